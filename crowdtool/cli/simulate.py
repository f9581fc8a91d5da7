"""Render a labelled crowd dataset, with one camera or many."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or int(match[1]) >= int(match[2]):
        raise ArgumentTypeError(f"expected I/N with I from 0 to N-1, got '{text}'")
    return int(match[1]), int(match[2])


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("preset", help="tiny, demo, full_hd, rig_tiny, rig_small or synmvcrowd")
    parser.add_argument("--out", type=Path, required=True, help="a new folder, or one to finish")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--shard", type=_shard, default=(0, 1), metavar="I/N", help="render part I of N, from 0"
    )
    parser.add_argument("--workers", type=int, help="threads (default: one per core)")


def run(args: Namespace) -> None:
    from crowdtool.simulation.generate import simulate
    from crowdtool.simulation.recipe import preset

    complete = simulate(preset(args.preset), args.out, args.seed, args.shard, args.workers)
    print(f"{args.out} is complete." if complete else "Other shards are still to be rendered.")
