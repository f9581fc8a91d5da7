"""Score a checkpoint and write report.json, report.md and report.html."""

from argparse import ArgumentParser, Namespace

from crowdtool.cli.options import add_runner_arguments, read_config


def add_arguments(parser: ArgumentParser) -> None:
    add_runner_arguments(parser)
    parser.add_argument("checkpoint", help="such as work_dirs/steerer_v/best.pth")
    parser.add_argument("--show-dir", help="also draw every frame's prediction into this folder")


def run(args: Namespace) -> None:
    from crowdtool.engine.run import test

    test(read_config(args), args.checkpoint, args.show_dir)
