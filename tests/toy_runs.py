"""Configs that train a very small counter in a moment."""

import json

import torch

from crowdtool.engine.checkpoints import read_checkpoint

TOY = """
_base_ = "crowdtool::counting/mcnn_light_shb.py"
data_root = {root!r}
data = dict(_delete_=True, type="AnthroposV")
crops = dict(pipeline=[dict(type="RandomZoomCrop", size=64), dict(type="RandomFlip")])
model = dict(backbone=dict(columns=[[(4, 3)] * 4]))
train_cfg = dict(max_epochs=3, val_interval=1)
train_dataloader = dict(batch_size=2, sampler=dict(epoch_size=4))
"""


def toy_config(folder, data, settings=""):
    """A user's config of `settings`, over three epochs of two steps. It trains in `folder`."""
    folder.mkdir(exist_ok=True)
    (folder / "toy.py").write_text(TOY.format(root=str(data)), "utf-8")
    own = f"_base_ = 'toy.py'\nwork_dir = {str(folder)!r}\n{settings}\n"
    (folder / "own.py").write_text(own, "utf-8")
    return folder / "own.py"


def weights(path):
    return read_checkpoint(path)["state_dict"]


def assert_same_weights(first, second):
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)


def names(folder, pattern="*.pth"):
    return sorted(path.name for path in folder.glob(pattern))


def report(folder):
    return json.loads((folder / "report.json").read_text())
