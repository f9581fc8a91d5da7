"""Convert a checkpoint of svishwa/crowdcount-mcnn, an HDF5 file, for the config `mcnn_shb`."""

import argparse
import sys
from pathlib import Path

import h5py
import torch

from crowdtool.engine.checkpoints import load_weights, write_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.io.files import reading
from crowdtool.registry import MODELS


def convert(source: Path, out: Path) -> None:
    layers = {"DME.fuse.0": "head.layers.0"} | {
        f"DME.branch{column + 1}.{n}": f"backbone.columns.{column}.{n}.0"
        for column in range(3)
        for n in (0, 2, 4, 5)
    }
    with reading(source, "MCNN checkpoint"), h5py.File(source) as file:
        state = {
            f"{ours}.{kind}": torch.from_numpy(file[f"{theirs}.conv.{kind}"][()])
            for theirs, ours in layers.items()
            for kind in ("weight", "bias")
        }
    model = MODELS.build(load_config("mcnn_shb").model)
    load_weights(model, state, str(source))
    write_checkpoint(out, {"state_dict": state, "meta": {"meaning": model.meaning}})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="such as mcnn_shtechB_110.h5")
    parser.add_argument("out", type=Path, help="a new .pth file")
    args = parser.parse_args()
    if args.out.exists():
        sys.exit(f"{args.out} exists already. Choose another name.")
    try:
        convert(args.source, args.out)
    except InputError as error:
        sys.exit(str(error))
