"""Turn a checkpoint of a method's authors into one for predict, test and train."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.apis.layouts import LAYOUTS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("method", metavar="METHOD", help=", ".join(LAYOUTS))
    parser.add_argument("file", metavar="FILE", type=Path, help="the authors' checkpoint")
    parser.add_argument(
        "--out", type=Path, help="a new .pth or .safetensors file (default: METHOD_converted.pth)"
    )


def run(args: Namespace) -> None:
    from crowdtool.apis.convert import convert_checkpoint, method_key

    method = method_key(args.method)
    out = (args.out or Path(f"{method}_converted.pth")).expanduser()
    fitted = convert_checkpoint(method, args.file.expanduser(), out)
    options = [
        f"{key}={value}" for key, value in {"data_root": "FOLDER", **fitted.overrides}.items()
    ]
    test = shlex.join(["crowdtool", "test", fitted.config, str(out), "--cfg-options", *options])
    print(f"Wrote {out}, for the config {fitted.config}. To score it:\n  {test}")
    if fitted.config.endswith("_sha"):
        print("It was trained on doubled images, so give `predict` --scale 2.")
    print(f"About this conversion: {LAYOUTS[method].checked}")
