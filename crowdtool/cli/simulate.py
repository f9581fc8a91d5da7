"""Render a labelled crowd dataset, with one camera or many."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from crowdtool.cli.options import add_assignments, parse_assignments


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or int(match[1]) >= int(match[2]):
        raise ArgumentTypeError(f"expected I/N with I from 0 to N-1, got '{text}'")
    return int(match[1]), int(match[2])


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "preset", help="such as tiny, demo, video, diverse, halls, rig_small or rig_diverse"
    )
    parser.add_argument("--out", type=Path, required=True, help="a new folder, or one to finish")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--shard", type=_shard, default=(0, 1), metavar="I/N", help="render part I of N, from 0"
    )
    parser.add_argument("--workers", type=int, help="threads (default: one per core)")
    parser.add_argument(
        "--estimate", action="store_true", help="only say how long it would take, and how much disk"
    )
    add_assignments(parser, "--set", "change the recipe, such as people=200,800 places=park fps=25")


def run(args: Namespace) -> None:
    from crowdtool.simulation.generate import simulate
    from crowdtool.simulation.recipe import preset

    recipe = preset(args.preset, **parse_assignments(args.set))
    complete = simulate(recipe, args.out, args.seed, args.shard, args.workers, args.estimate)
    if complete:
        from crowdtool.visualization.simulation_page import write_statistics

        print(f"{args.out} is complete. See {write_statistics(recipe, args.out)}")
    elif not args.estimate:
        print("Other shards are still to be rendered.")
