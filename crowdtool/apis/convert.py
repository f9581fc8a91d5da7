"""A checkpoint of a method's authors, to one that crowdtool's commands open."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from crowdtool import __version__
from crowdtool.apis.authors_files import read_authors_file
from crowdtool.apis.layouts import LAYOUTS, Fitted, Layout, State
from crowdtool.engine.checkpoints import misfits, write_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.engine.config_text import config_text
from crowdtool.errors import InputError, check_choice
from crowdtool.registry import MODELS


def _renamed(theirs: State, layout: Layout, path: Path) -> State:
    ours = {}
    for name, tensor in theirs.items():
        pattern = next((p for p in layout.names if re.match(p, name)), None)
        if pattern is None:
            raise InputError(_not_theirs(path, layout, f"it has the unknown weight {name!r}"))
        if (replacement := layout.names[pattern]) is not None:
            ours[re.sub(pattern, replacement, name, count=1)] = tensor
    return ours


def _not_theirs(path: Path, layout: Layout, why: str) -> str:
    return (
        f"{path} is not {layout.title} as {layout.repository} saves it: {why}. Check the method "
        "and the file."
    )


def method_key(method: str) -> str:
    """From a name as papers write it too, such as STEERER-V or Bayesian+."""
    return check_choice("method", method.lower().replace("-", "_").rstrip("+"), LAYOUTS)


def convert_checkpoint(method: str, source: Path, out: Path) -> Fitted:
    """Write the authors' weights to `out`, a new .pth or .safetensors file, with their config.

    Every weight of our model comes from `source`, or it is refused.
    """
    layout = LAYOUTS[method_key(method)]
    if out.suffix.lower() not in (".pth", ".safetensors"):
        raise InputError(f"{out}: give --out a .pth or .safetensors file.")
    if out.exists():
        raise InputError(f"{out} exists already. Give --out another name.")
    theirs = read_authors_file(source)
    fitted = layout.fit(Fitted(_renamed(theirs, layout, source), layout.config), theirs)
    config = load_config(fitted.config, dict(fitted.overrides))
    model = MODELS.build(config.model)
    # No output depends on these: counters that old files lack, and a threshold that we would tune.
    unused = "num_batches_tracked", "threshold.tuned"
    state = {k: v for k, v in model.state_dict().items() if k.endswith(unused)} | fitted.state
    if wrong := misfits(model, state):
        why = f"{len(wrong)} weights are missing or do not fit, such as our {wrong[0]!r}"
        raise InputError(_not_theirs(source, layout, why))
    model.load_state_dict(state)
    if not all(tensor.isfinite().all() for tensor in model.state_dict().values()):
        raise InputError(f"{source} has weights that are not finite numbers. Use another file.")
    record = {
        "crowdtool": __version__,
        "cfg": config_text(config),
        "meaning": model.meaning,
        "converted_from": f"{source.name}, in the layout of {layout.repository}",
    }
    if fitted.training_data:
        record |= {"training_data": fitted.training_data, "earlier_data": []}
    checkpoint = {"meta": record, "state_dict": model.state_dict()}
    if out.suffix.lower() == ".pth":
        write_checkpoint(out, checkpoint)
        return fitted
    from crowdtool.apis.export import export_weights  # it loads ONNX

    with TemporaryDirectory() as folder:
        write_checkpoint(path := Path(folder, "converted.pth"), checkpoint)
        export_weights(config, path, out)
    return fitted
