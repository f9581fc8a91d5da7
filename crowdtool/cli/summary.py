"""A report for a client, from what a monitor has stored of a recording or a live site."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the monitor's --out")
    for flag, end in (("--from", "first"), ("--to", "last")):
        parser.add_argument(
            flag,
            metavar="TIME",
            help=f"as in '2027-06-30 18:05', or 0:12:30 into a recording (default: {end} reading)",
        )
    parser.add_argument("--start", help="when a recording began, if the monitor was not told")
    parser.add_argument("--out", type=Path, help="the page (default: FOLDER/summary.html)")


def _on_clock(text: str | None, zero_s: float | None, first_s: float | None) -> float | None:
    """`zero_s` is when the history's clock read 0. `first_s` is a recording's start on it."""
    from crowdtool.monitoring.times import parse_time

    if text is None:
        return None
    if first_s is not None and re.fullmatch(r"(\d{1,4}:\d\d?:)?\d{1,9}(\.\d+)?", text.strip()):
        return first_s + sum(60**n * float(part) for n, part in enumerate(text.split(":")[::-1]))
    if zero_s is None:
        raise InputError(
            f"'{text[:60]}' is not a time into the recording. Write it in seconds or as 0:12:30, "
            "or say when the recording began with --start."
        )
    return parse_time(text) - zero_s


def run(args: Namespace) -> None:
    from crowdtool.io.files import write_bytes
    from crowdtool.monitoring.history import FILE, History
    from crowdtool.monitoring.times import parse_time
    from crowdtool.web.report import report_page

    history = History(args.folder if args.folder.suffix == ".sqlite" else args.folder / FILE)
    if not (runs := history.runs()):
        raise InputError(
            f"{history.path} is not there, or holds no readings. Give the folder that was the "
            "monitor's --out."
        )
    out = args.out or history.path.with_name("summary.html")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out is {out}: give a name that ends in .html, and print that to PDF.")
    first, start_s = runs[0], None if args.start is None else parse_time(args.start)
    clock: tuple[float | None, float | None]
    if first["dated"]:
        if start_s is not None:
            raise InputError(f"The readings in {history.path} have their dates. Drop --start.")
        clock = 0.0, None if first["live"] else first["start_s"]
    else:
        clock = start_s and start_s - first["start_s"], 0.0
    from_s, to_s = (_on_clock(vars(args)[end], *clock) for end in ("from", "to"))
    if from_s is not None and to_s is not None and from_s >= to_s:
        raise InputError("--from must come before --to.")
    write_bytes(out, report_page(history, from_s, to_s, start_s))
    print(f"Wrote {out}. Open it in a browser, and print it for paper or a PDF.")
