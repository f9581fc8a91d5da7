"""People and load in each zone of a site, from its cameras or their recordings."""

import math
import os
import signal
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("site", type=Path, help="the site file; see docs/monitoring.md")
    parser.add_argument(
        "--out", type=Path, help="for the log and the report (default: work_dirs/SITE)"
    )
    parser.add_argument("--log", choices=["csv", "jsonl"], default="csv", type=str.lower)
    parser.add_argument(
        "--root", type=Path, help="that the site's paths start from (default: its folder)"
    )
    parser.add_argument("--duration-s", type=float, default=math.inf, help="stop after this long")
    parser.add_argument(
        "--save-frames", action="store_true", help="also store the cameras' pictures"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="any other needs CROWDTOOL_TOKEN to be set"
    )
    parser.add_argument(
        "--port", type=int, help="of the dashboard (default: 8300 for live sources, else none)"
    )
    parser.add_argument("--model", default="gauge-multiview", help="or a weights file")
    parser.add_argument("--device", default="cpu")


def run(args: Namespace) -> None:
    from crowdtool.monitoring.site import read_site

    if not args.duration_s > 0:
        raise InputError(f"--duration-s is {args.duration_s}: give a time above 0.")
    site, out = read_site(args.site, args.root), args.out or Path("work_dirs", args.site.stem)

    from crowdtool.monitoring.dashboard import Board, Dashboard
    from crowdtool.monitoring.log import Log
    from crowdtool.monitoring.monitor import Monitor
    from crowdtool.monitoring.run import save_frames, watch

    monitor = Monitor(site, args.model, args.device)
    board, port = (
        Board(site, monitor.ground),
        8300 if args.port is None and site.live else args.port,
    )
    with ExitStack() as stack:
        if port is not None:
            dashboard = Dashboard(board, args.host, port, os.environ.get("CROWDTOOL_TOKEN") or None)
            print(f"The dashboard is at {stack.enter_context(dashboard).url}", flush=True)
        log = Log(out / f"readings.{args.log}")
        # A service manager's stop is as orderly as Ctrl-C.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        try:
            for reading in stack.enter_context(closing(watch(monitor, board, args.duration_s))):
                log.write(reading)
                if args.save_frames:
                    save_frames(reading, monitor, out / "frames")
                for event in board.history.news:
                    print("{time_s:9.1f} s  {name!r} {kind}: {state}".format(**event), flush=True)
        finally:
            if board.busiest is not None:
                board.write_report(out / "report.html", args.save_frames)
                print(f"{board.history.readings} readings are in {log.path}, beside report.html")
