"""Gather tested runs into tables: Markdown, CSV, LaTeX and HTML."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN", help="a report.json, or a folder above some"
    )
    parser.add_argument("--out", type=Path, default=Path("work_dirs"), help="default: work_dirs")


def run(args: Namespace) -> None:
    from crowdtool.evaluation.comparison import read_runs, write_comparison

    write_comparison(runs := read_runs(args.runs), args.out)
    print(f"Wrote tables.md, .csv, .tex and .html to {args.out}, from {len(runs)} reports")
