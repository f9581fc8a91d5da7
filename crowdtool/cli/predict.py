"""Count and weigh the people in images, folders, videos or rigs."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="an image, a folder, a video or a rig file"
    )
    parser.add_argument(
        "--model", metavar="NAME_OR_FILE", help="default: gauge, or gauge-multiview for rigs"
    )
    parser.add_argument(
        "--out", type=Path, help="write results.jsonl, results.csv and overlays into this folder"
    )
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print a JSON line for each result")
    forms.add_argument("--csv", action="store_true", help="print a table")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="use every Nth frame of videos and rigs"
    )
    parser.add_argument(
        "--scale", type=float, help="resize images by this (default: found for each)"
    )
    parser.add_argument("--device", default="cpu", help="such as cuda (default: cpu)")
    parser.add_argument(
        "--runtime", choices=["onnx", "torch"], help="default: onnx where it applies"
    )


def run(args: Namespace) -> None:
    from crowdtool.apis import outputs
    from crowdtool.apis.inferencer import CrowdInferencer
    from crowdtool.apis.sources import rig_file

    failures = []

    def report(error: InputError) -> None:
        failures.append(error)
        print(f"crowdtool: skipped {error}", file=sys.stderr)

    folder = args.out and outputs.ResultFolder(args.out)
    names = [
        args.model or ("gauge-multiview" if rig_file(item) else "gauge") for item in args.inputs
    ]
    models = {
        name: CrowdInferencer(name, args.device, args.runtime, args.scale) for name in set(names)
    }
    show = (
        outputs.write_json
        if args.json
        else outputs.write_csv
        if args.csv
        else outputs.write_sentence
    )
    if args.csv:
        outputs.write_csv_header(sys.stdout)
    with folder or ExitStack():
        for item, name in zip(args.inputs, names):
            try:
                for sample, result in models[name].stream(
                    item, args.every, report, folder.overlays if folder else None
                ):
                    show(result, sys.stdout)
                    if folder:
                        folder.write(sample, result)
            except InputError as error:
                if len(args.inputs) == 1:
                    raise
                report(error)
    if failures:
        raise InputError(f"{len(failures)} of the inputs could not be used, as listed above.")
