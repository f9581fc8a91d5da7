"""Turn a checkpoint into a weights file, or a Gauge model into ONNX."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.cli.options import add_assignments, read_config
from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "config",
        help="a config, followed by its checkpoint; or a model's name or weights file alone",
    )
    parser.add_argument("checkpoint", nargs="?")
    parser.add_argument("--out", type=Path, required=True, help="a .safetensors or .onnx file")
    parser.add_argument("--half", action="store_true", help="store 16-bit floats, at half the size")
    parser.add_argument(
        "--reports",
        type=Path,
        nargs="+",
        default=[],
        help="report.json files whose scores to record",
    )
    add_assignments(parser, "--cfg-options", "those that the checkpoint was trained with")


def run(args: Namespace) -> None:
    from crowdtool.apis.export import export_onnx, export_weights
    from crowdtool.engine.config import building
    from crowdtool.engine.weights import read_weights

    suffix = args.out.suffix.lower()
    if suffix not in (".onnx", ".safetensors") or (suffix != ".onnx" and not args.checkpoint):
        raise InputError(
            "Export CONFIG CHECKPOINT to a .safetensors or .onnx file, or a model to .onnx."
        )
    with tempfile.TemporaryDirectory() as folder:
        if args.checkpoint:
            out = Path(folder, "model.safetensors") if suffix == ".onnx" else args.out
            with building(config := read_config(args)):
                weights = export_weights(config, args.checkpoint, out, args.half, args.reports)
        else:
            weights = read_weights(args.config)
        if suffix == ".onnx":
            print(
                f"Its maps differ from torch's by {export_onnx(weights, args.out):.1e} of their "
                "size."
            )
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB)")
