"""How the authors' code names each method's weights, and which of our configs runs them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

State = dict[str, Any]  # tensors by name


class Fitted(NamedTuple):
    """A method's weights under our names, with the config that runs them."""

    state: State
    config: str
    overrides: Mapping[str, Any] = {}
    training_data: dict[str, Any] | None = None


class Layout(NamedTuple):
    """`names` maps a pattern for the start of their names to ours, or to None for unused weights.

    The first pattern that matches applies. `fit` does what renaming cannot.
    """

    title: str
    repository: str  # on GitHub
    config: str
    names: Mapping[str, str | None]
    checked: str  # how far the conversion has been compared with the authors' own
    fit: Callable[[Fitted, State], Fitted] = lambda ours, _: ours


_REAL_FILE = "It gives the authors' counts with their ShanghaiTech Part B checkpoint."
_SAME_OUTPUTS = (
    "It gives the outputs of the authors' code on made-up weights, but has not met their real file."
)
_LAYOUT_ONLY = (
    "It follows the authors' published code, but has not met their real file. Check its test "
    "score against theirs."
)

# Their adaptors are numbered from the coarsest level, and ours from the finest.
_ADAPTOR_PARTS = {
    "channels_down.": "lateral.",
    **{
        f"modulation_layer_{size}.{3 * block + layer}.": f"{size}.{block}.{layer}."
        for size in ("small", "big")
        for block in (0, 1)
        for layer in (0, 1)
    },
    "soft_mask.cls.2.0.": "mask.2.",
    "soft_mask.cls.": "mask.",
}
_STEERER = {
    r"counter_copy\.|gaussian\.": None,
    r"upsample_module.multi_outputs.3.(modulation_layer_small|soft_mask)\.": None,
    r"backbone\.": "backbone.net.",
    r"upsample_module.multi_outputs.0.channels_down\.": "neck.coarsest.",
    **{
        f"upsample_module.multi_outputs.{3 - level}.{theirs}": f"neck.adaptors.{level}.{ours}"
        for level in range(3)
        for theirs, ours in _ADAPTOR_PARTS.items()
    },
    **{
        rf"multi_counters.decoder.{first + layer}\.": f"head.decoder.{block}.{layer}."
        for first, block in ((1, 1), (4, 2), (8, 4))
        for layer in (0, 1)
    },
    r"multi_counters.decoder.11\.": "head.decoder.5.",
}


def _fit_steerer(ours: Fitted, theirs: State) -> Fitted:
    """Only the recipe for ShanghaiTech Part A has an 11 x 11 kernel, and it doubles its images."""
    kernel = theirs.get("gaussian.gaussian.gkernel.weight")
    part_a = kernel is not None and kernel.shape[-1:] == (11,)
    return ours._replace(config="steerer_hrnet_w48_sha") if part_a else ours


_P2PNET = {
    r"(regression|classification)\.conv[34]\.|fpn\.(P3_[12]|P5_2)\.": None,
    # VGG16's layers, which they cut into four parts and number afresh in each.
    **{
        rf"backbone.body{part}.{n - start}\.": f"backbone.net.features_{n}."
        for part, (start, stop) in enumerate(((0, 13), (13, 23), (23, 33), (33, 43)), 1)
        for n in range(start, stop)
    },
    r"fpn.P4_1\.": "neck.laterals.0.1.",
    r"fpn.P5_1\.": "neck.laterals.1.1.",
    r"fpn.P4_2\.": "neck.blends.0.",
    **{
        rf"{tower}.{theirs}\.": f"head.towers.{n}.{ours}."
        for n, tower in enumerate(("classification", "regression"))
        for theirs, ours in (("conv1", "0.0"), ("conv2", "1.0"), ("output", "2"))
    },
}
_MCNN = {
    **{rf"DME.branch{n + 1}.(\d).conv\.": rf"backbone.columns.{n}.\1.0." for n in range(3)},
    r"DME.fuse.0.conv\.": "head.layers.0.",
}
_CSRNET = {
    r"frontend\.": "backbone.net.features_",
    **{rf"backend.{2 * n}\.": f"head.layers.{n}.0." for n in range(6)},
    r"output_layer\.": "head.layers.6.",
}
_VGG19 = {
    r"features\.": "backbone.net.features_",
    r"reg_layer.0\.": "head.layers.0.0.",
    r"reg_layer.2\.": "head.layers.1.0.",
}
_MVDET = {
    r"base_pt1.0\.": "backbone.net.conv1.",
    r"base_pt1.1\.": "backbone.net.bn1.",
    **{rf"base_pt1.{3 + n}\.": f"backbone.net.layer{n}." for n in (1, 2, 3)},
    r"base_pt2.[07]\.": "backbone.net.layer4.",  # a slice may keep its layers' numbers
    r"img_classifier.0\.": "image_head.layers.0.0.",
    r"img_classifier.2\.": "image_head.layers.1.",
    r"map_classifier.0\.": "fusion.merge.0.",
    r"map_classifier.2\.": "head.layers.0.0.",
    r"map_classifier.4\.": "head.layers.1.",
}
_MULTIVIEWX = {"data_root": "data/MultiviewX", "data.type": "MultiviewX", "model.fusion.views": 6}


def _fit_mvdet(ours: Fitted, theirs: State) -> Fitted:
    """Turn the ground's kernels, and the two coordinate channels, from their maps' axes to ours.

    On Wildtrack their rows run along x. On MultiviewX they run against our y.
    """
    state, first = dict(ours.state), "fusion.merge.0.weight"
    kernels = [first, "head.layers.0.0.weight", "head.layers.1.weight"]
    if any(name not in state or state[name].ndim != 4 for name in kernels):
        return ours  # refused later, with all else that does not fit
    wildtrack = state[first].shape[1] != 6 * 512 + 2
    for name in kernels:
        state[name] = state[name].transpose(2, 3).clone() if wildtrack else state[name].flip(2)
    if wildtrack:
        state[first][:, -2:] = state[first][:, -2:].flip(1)
    else:
        state[first][:, -1] *= -1
    data: dict[str, Any] = {
        "dataset": "Wildtrack" if wildtrack else "MultiviewX",
        "simulated": not wildtrack,
    }
    data |= {"split": "train", "frames": 360, "labelled": True, "cell_m": 0.1}
    return Fitted(state, ours.config, {} if wildtrack else _MULTIVIEWX, data)


LAYOUTS = {
    "steerer": Layout(
        "STEERER",
        "taohan10200/STEERER",
        "steerer_hrnet_w48_shb",
        _STEERER,
        _SAME_OUTPUTS,
        _fit_steerer,
    ),
    "steerer_v": Layout(
        "STEERER-V",
        "colloroneluca/Crowd-Volume-Estimation",
        "steerer_v_hrnet_w48_anthropos_v",
        _STEERER,
        _SAME_OUTPUTS,
    ),
    "p2pnet": Layout(
        "P2PNet", "TencentYoutuResearch/CrowdCounting-P2PNet", "p2pnet_shb", _P2PNET, _SAME_OUTPUTS
    ),
    "mcnn": Layout("MCNN", "svishwa/crowdcount-mcnn", "mcnn_shb", _MCNN, _REAL_FILE),
    "csrnet": Layout("CSRNet", "leeyeehoo/CSRNet-pytorch", "csrnet_shb", _CSRNET, _LAYOUT_ONLY),
    "dm_count": Layout(
        "DM-Count",
        "cvlab-stonybrook/DM-Count",
        "dm_count_shb",
        _VGG19 | {r"density_layer.0\.": "head.layers.2."},
        _LAYOUT_ONLY,
    ),
    "bayesian": Layout(
        "Bayesian+",
        "ZhihengCV/Bayesian-Crowd-Counting",
        "bayesian_shb",
        _VGG19 | {r"reg_layer.4\.": "head.layers.2."},
        _LAYOUT_ONLY,
    ),
    "mvdet": Layout(
        "MVDet", "hou-yz/MVDet", "mvdet_official_wildtrack", _MVDET, _LAYOUT_ONLY, _fit_mvdet
    ),
}
