"""Score a file of predicted points against a benchmark's truth file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=["nwpu", "mvdet"], type=str.lower, required=True)
    parser.add_argument("truth", type=Path)
    parser.add_argument("predictions", type=Path)
    parser.add_argument(
        "--frames",
        type=int,
        nargs=2,
        metavar=("FIRST", "LAST"),
        help="mvdet: the span to score (default: the one that the predictions cover)",
    )
    parser.add_argument(
        "--radius", type=float, help="mvdet: in the files' unit (default: 20, or 0.5 m of 2.5 cm)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _show(value: Any) -> str:
    if isinstance(value, dict):
        return "".join(f"\n  {key}: {_show(item)}" for key, item in value.items())
    if isinstance(value, list):
        return " ".join(map(_show, value))
    return f"{value:.4f}" if isinstance(value, float) else "-" if value is None else str(value)


def run(args: Namespace) -> None:
    from crowdtool.evaluation import mvdet, nwpu

    if args.format == "mvdet":
        radius = 20.0 if args.radius is None else args.radius
        scores = mvdet.score_files(args.truth, args.predictions, radius, args.frames)
    elif args.frames or args.radius is not None:
        raise InputError("--frames and --radius apply to --format mvdet only.")
    else:
        scores = nwpu.score_files(args.truth, args.predictions)
    if args.json:
        print(json.dumps(scores))
    else:
        for key in sorted(scores, key=lambda key: isinstance(scores[key], dict)):
            print(f"{key}: {_show(scores[key])}")
