"""Turn a checkpoint into a weights file, or a single-image model into ONNX."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.cli.options import add_assignments, read_config
from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "config",
        help="a config, followed by its checkpoint; or a trained model alone, for ONNX",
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
    from crowdtool.apis.export import export_onnx, export_weights, parts_to_import, prepare_weights
    from crowdtool.apis.runtimes import open_model
    from crowdtool.engine.config import building

    suffix = args.out.suffix.lower()
    if suffix not in (".onnx", ".safetensors") or (suffix != ".onnx" and not args.checkpoint):
        raise InputError(
            "Export CONFIG CHECKPOINT to a .safetensors or .onnx file, or a model to .onnx."
        )
    if args.checkpoint:
        with building(config := read_config(args)):
            if suffix == ".onnx":
                weights = prepare_weights(config, args.checkpoint, args.half, args.reports)
            else:
                weights = export_weights(config, args.checkpoint, args.out, args.half, args.reports)
    elif args.half or args.reports or args.cfg_options:
        raise InputError("--half, --reports and --cfg-options need a CONFIG and its CHECKPOINT.")
    elif not (weights := open_model(args.config)).tensors:
        raise InputError(f"{weights.path} is an ONNX file already.")
    if suffix == ".onnx":
        difference = export_onnx(weights, args.out)
        print(f"Its outputs differ from torch's by {difference:.1e} of their size.")
    elif weights.graph is None and (parts := parts_to_import(weights)):
        print(
            f"It needs the code of {', '.join(parts)}. Give `predict` its --config too, or install "
            "that code as a plugin."
        )
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB)")
