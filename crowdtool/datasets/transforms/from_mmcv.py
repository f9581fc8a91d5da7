"""mmcv's image transforms in our pipelines, with labels and cameras moved along."""

import inspect
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from crowdtool.datasets.transforms.geometric import cut_down
from crowdtool.errors import InputError, check_choice
from crowdtool.plugins import refuse_upstream
from crowdtool.registry import TRANSFORMS
from crowdtool.structures import CrowdSample

PREFIX = "mmcv."
_WRAPPERS = ("Compose", "RandomApply", "RandomChoice")
_RESIZERS = ("RandomResize", "RandomChoiceResize")
_NO_LOADING = "the dataset loads images and labels"
_NO_TENSORS = "the model's data_preprocessor makes tensors and normalises them"
_NO_KEYS = "a sample has one image. For the views of a rig, use EachView"
_NO_TTA = "test-time augmentation is not part of a pipeline here"
_REFUSED = {
    **dict.fromkeys(("LoadImageFromFile", "LoadAnnotations"), _NO_LOADING),
    **dict.fromkeys(("Normalize", "ToTensor", "ImageToTensor"), _NO_TENSORS),
    **dict.fromkeys(("KeyMapper", "TransformBroadcaster"), _NO_KEYS),
    **dict.fromkeys(("MultiScaleFlipAug", "TestTimeAug"), _NO_TTA),
}
# Of each of these we know how it moves every pixel.
_FOLLOWED = (*_WRAPPERS, *_RESIZERS, "Resize", "Pad", "CenterCrop", "RandomFlip", "RandomGrayscale")


def _mmcv_transforms() -> Any:
    refuse_upstream("onedl-mmcv", "mmcv", "mmcv-lite", "mmcv-full")
    try:
        import mmcv.transforms
    except ImportError as error:
        raise InputError(
            f"This pipeline needs mmcv ({error}). Run: pip install --no-deps onedl-mmcv"
        ) from error
    return mmcv.transforms


def _check_padding(settings: dict[str, Any]) -> None:
    if settings.get("padding_mode", "constant") != "constant" or (
        settings.get("type", "Pad") != "Pad"
    ):
        raise InputError(
            "mmcv.Pad may only pad with a constant: repeating the picture would show people who "
            "have no labels."
        )


def _build(config: Any) -> Any:
    """mmcv's own transform, or a list of them. Names within its wrappers are mmcv's too."""
    if isinstance(config, list | tuple):
        return [_build(child) for child in config]
    settings = dict(config)
    name = str(settings.pop("type")).removeprefix(PREFIX)
    if name in _REFUSED:
        raise InputError(f"Remove mmcv.{name} from the pipeline: {_REFUSED[name]}.")
    kind = getattr(_mmcv_transforms(), check_choice("transform of mmcv", name, _FOLLOWED))
    if name in _WRAPPERS and "transforms" in settings:
        settings["transforms"] = _build(settings["transforms"])
    if name in _RESIZERS:
        check_choice("resize_type", settings.get("resize_type", "Resize"), ["Resize"])
        settings["resize_type"] = _mmcv_transforms().Resize
    _check_padding(settings if name == "Pad" else settings.get("pad_cfg", {}))
    if name == "RandomGrayscale":
        settings.setdefault("keep_channels", True)
    if name in _RESIZERS or "clip_object_border" in inspect.signature(kind).parameters:
        settings["clip_object_border"] = False  # `People.within` deals with what is cut off
    if name == "CenterCrop":  # it looks its padding up by name at each call
        settings["pad_cfg"] = {**settings.get("pad_cfg", {}), "type": _mmcv_transforms().Pad}
    try:
        return kind(**settings)
    except (AssertionError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split()) or "a value is out of range"
        raise InputError(f"mmcv.{name} refuses its settings ({cause}).") from error


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """mmcv draws from the global generators, and a run must repeat whatever its workers."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@TRANSFORMS.register_module()
class MMCVTransform:
    """Runs one of mmcv's transforms. In a pipeline, write it as `dict(type="mmcv.Resize", ...)`."""

    def __init__(self, transform: dict[str, Any]) -> None:
        self.name, self.transform = transform["type"], _build(transform)

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        if not isinstance(sample, CrowdSample):
            raise InputError(f"{self.name} works on one image. For a rig, put it inside EachView.")
        with _seeded(int(rng.integers(2**32))):
            return self._apply(self.transform, sample)

    def _apply(self, transform: Any, sample: CrowdSample) -> CrowdSample:
        """Step by step, so that someone who is cropped away stays away when padding follows."""
        match type(transform).__name__:
            case "Compose":
                for step in transform:
                    sample = self._apply(step, sample)
                return sample
            case "RandomApply":
                chosen = transform.random_apply()
                return self._apply(transform.transforms, sample) if chosen else sample
            case "RandomChoice":
                return self._apply(transform.transforms[transform.random_pipeline_index()], sample)
        return _followed(transform, sample)


def _followed(transform: Any, sample: CrowdSample) -> CrowdSample:
    """Where the box around the whole image ends up tells how every pixel moved."""
    size_px = np.array(sample.size[::-1], float)
    done = transform({"img": sample.image, "gt_bboxes": np.array([[0, 0, *size_px]])})
    image, (low, high) = np.ascontiguousarray(done["img"]), done["gt_bboxes"].reshape(2, 2)
    if image.shape[2:] != (3,):
        raise InputError(
            "Models need three channels. Give mmcv.RandomGrayscale keep_channels=True."
        )
    direction = done.get("flip_direction")
    mirrored = np.array([direction in (way, "diagonal") for way in ("horizontal", "vertical")])
    # A hair less than the far edge, so that 0 stays inside the half-open window.
    shift_px = np.where(mirrored, high - 1e-9, low)
    moved = sample.moved(image, np.where(mirrored, -1, 1) * (high - low) / size_px, shift_px)
    if (low < 0).any() or (high > np.add(moved.size[::-1], 1e-6)).any():
        return cut_down(moved, min(sample.size))
    return moved


def build_transform(config: dict[str, Any]) -> Any:
    """One of ours or a plugin's, or one of mmcv's if its type starts with "mmcv."."""
    if str(config["type"]).startswith(PREFIX):
        return MMCVTransform(config)
    transform = TRANSFORMS.build(config)
    if any(kind.__module__.startswith(PREFIX) for kind in type(transform).__mro__):
        # It was found among mmengine's, where importing mmcv registers them.
        return MMCVTransform(config)
    return transform
