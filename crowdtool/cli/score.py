"""Score a file of predicted points against a benchmark's truth file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=["nwpu"], type=str.lower, required=True)
    parser.add_argument("truth", type=Path)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _show(value: Any) -> str:
    if isinstance(value, dict):
        return "".join(f"\n  {key}: {_show(item)}" for key, item in value.items())
    if isinstance(value, list):
        return " ".join(map(_show, value))
    return f"{value:.4f}" if isinstance(value, float) else "-" if value is None else str(value)


def run(args: Namespace) -> None:
    from crowdtool.evaluation.nwpu import score_files

    scores = score_files(args.truth, args.predictions)
    if args.json:
        print(json.dumps(scores))
    else:
        for key in sorted(scores, key=lambda key: isinstance(scores[key], dict)):
            print(f"{key}: {_show(scores[key])}")
