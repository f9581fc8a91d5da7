"""Count and weigh the people in images, folders, videos or rigs."""

import hashlib
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

from crowdtool import __version__
from crowdtool.cli.options import add_format_argument
from crowdtool.cli.terminal import discard, one_line, say
from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="an image, a folder, a video or a rig file"
    )
    parser.add_argument(
        "--model",
        metavar="NAME_OR_FILE",
        help="a checkpoint, or a file from `export` (default: gauge, or gauge-multiview for rigs)",
    )
    parser.add_argument(
        "--config", help="the model's config, needed only if it imports parts of your own"
    )
    parser.add_argument(
        "--camera",
        metavar="FILE|auto",
        help="for sizes, areas and densities in metres: the camera file from `calibrate`, or "
        "auto to find the camera from the people in each still or video",
    )
    parser.add_argument(
        "--zone",
        action="append",
        metavar='"[NAME=]X,Y X,Y X,Y"',
        help="also read the people whose feet are in this polygon of pixels; repeat it for more",
    )
    parser.add_argument(
        "--ignore",
        action="append",
        metavar='"X,Y X,Y X,Y"',
        help="count no head in this polygon, such as a screen or a mannequin; repeat it for more",
    )
    parser.add_argument(
        "--out", type=Path, help="write results.jsonl, results.csv and overlays into this folder"
    )
    parser.add_argument(
        "--resume", action="store_true", help="finish the run that was cut short in --out"
    )
    add_format_argument(parser)
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print a JSON line for each result")
    forms.add_argument("--csv", action="store_true", help="print a table (of the zones, if any)")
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


def _job(args: Namespace, models: list[Any]) -> dict[str, Any]:
    """What decides the results, besides the inputs' content."""
    files = dict.fromkeys(model.weights.path for model in models)
    camera = "auto" if models[0].finds_camera else None
    if models[0].camera is not None:
        camera = hashlib.sha256(Path(args.camera).expanduser().read_bytes()).hexdigest()
    return {
        "inputs": hashlib.sha256(ascii([Path(item) for item in args.inputs]).encode()).hexdigest(),
        "model": [hashlib.sha256(path.read_bytes()).hexdigest() for path in files],
        **(
            {"--config": [str(model.weights.about["model"]) for model in models]}
            if args.config
            else {}
        ),
        "--camera": camera,
        **models[0].regions.listed(),
        "--every": str(args.every),
        "--scale": args.scale,
        "--device": args.device,
        "--runtime": sorted({model.runtime for model in models}),
        "version of crowdtool": __version__,
    }


def _show(text: str, args: Namespace) -> None:
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        if not args.out:
            raise
        discard(sys.stdout)  # the folder is still wanted


def run(args: Namespace) -> None:
    from crowdtool.apis import outputs
    from crowdtool.apis.inferencer import CrowdInferencer
    from crowdtool.apis.result_folder import FolderError, ResultFolder
    from crowdtool.apis.sources import rig_file, what_became_of

    if args.config and not args.model:
        raise InputError("--config needs --model, the checkpoint or weights file trained with it.")
    if args.resume and not args.out:
        raise InputError("--resume needs --out, the folder of the run to finish.")
    if args.format and not args.out:
        raise InputError("--format needs --out, the folder for submission.txt.")
    names = [
        args.model or ("gauge-multiview" if rig_file(item) else "gauge") for item in args.inputs
    ]
    settings = args.device, args.runtime, args.scale, args.config, args.camera
    loaded = {name: CrowdInferencer(name, *settings, args.zone, args.ignore) for name in set(names)}
    models, failures, sole_failure = [loaded[name] for name in names], list[str](), None

    def report(error: InputError) -> None:
        failures.append(one_line(str(error)))
        say(f"crowdtool: {what_became_of(error)}", sys.stderr)

    def sentence(row: outputs.Record) -> str:
        lines = outputs.sentence(row), *map(outputs.zone_sentence, row.get("zones", ()))
        return "".join(f"{one_line(line)}\n" for line in lines)

    @lru_cache(1)  # once for a video
    def explain(source: str, cause: str) -> None:
        say(one_line(f"crowdtool: {source} has no figures in metres: {cause}"), sys.stderr)

    header, table = outputs.CSV_HEADER, outputs.csv_line
    if args.zone:
        header, table = outputs.ZONES_HEADER, outputs.zone_lines
    as_line = outputs.json_line if args.json else table if args.csv else sentence
    folder = args.out and ResultFolder(args.out, _job(args, models), args.resume, args.format)
    overlays = folder.overlays if folder else None
    with folder or nullcontext():
        _show(header if args.csv else "", args)
        for item, model in zip(args.inputs, models):
            try:
                for at in model.instants(item, args.every, report, overlays):
                    row = folder.record(at, model.result) if folder else model.result(at).record()
                    if "no_camera" in row:
                        explain(row["source"], row["no_camera"])
                    _show(as_line(row), args)
            except FolderError:
                raise
            except InputError as error:
                if len(args.inputs) > 1:
                    report(error)
                else:
                    sole_failure = error
                    failures.append(one_line(str(error)))
        if folder:
            folder.finish(failures)
    if failures:
        if args.format:
            say("crowdtool: no submission.txt was written, since it would have gaps.", sys.stderr)
        raise sole_failure or InputError(
            f"{len(failures)} of the inputs could not be used in full, as listed above."
        )
