"""People and load in each zone of a site, from its cameras or their recordings."""

import math
import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crowdtool.cli.options import add_site_model, add_site_root
from crowdtool.cli.stopping import Stopper
from crowdtool.cli.terminal import say
from crowdtool.errors import InputError

if TYPE_CHECKING:
    from crowdtool.monitoring.feeds import Moment
    from crowdtool.monitoring.site import Site


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("site", type=Path, help="the site file; see docs/monitoring.md")
    parser.add_argument(
        "--out", type=Path, help="for the log, the history and the report (default: work_dirs/SITE)"
    )
    parser.add_argument("--log", choices=["csv", "jsonl"], default="csv", type=str.lower)
    add_site_root(parser)
    parser.add_argument(
        "--start", help="when a recording's first frame was taken, as in '2027-06-30 18:05'"
    )
    parser.add_argument(
        "--notify",
        action=BooleanOptionalAction,
        help="send messages to the site's receivers (default: only for live sources)",
    )
    parser.add_argument(
        "--save-frames", action="store_true", help="also store the pictures, with people blurred"
    )
    add_running_arguments(parser)


def add_running_arguments(parser: ArgumentParser) -> None:
    """Those that `crowdtool demo` has too."""
    parser.add_argument("--duration-s", type=float, default=math.inf, help="stop after this long")
    parser.add_argument(
        "--host", default="127.0.0.1", help="any other needs CROWDTOOL_TOKEN to be set"
    )
    parser.add_argument(
        "--port", type=int, help="of the dashboard (default: 8300 for live sources, else none)"
    )
    add_site_model(parser)


def _event_line(event: dict[str, Any]) -> str:
    cause = f" ({event['cause']})" if event["cause"] else ""
    return "{time_s:9.1f} s  {name!r} {kind}: {state}".format(**event) + cause


def _outlasts(site: Site, duration_s: float) -> bool:
    """Whether a recording goes on beyond `duration_s`."""
    from crowdtool.monitoring.feeds import recorded_moments

    times_s = (moment.time_s for moment in recorded_moments(site, lambda _: None))
    first_s = next(times_s)
    return any(time_s - first_s >= duration_s for time_s in times_s)


def _monitor(
    args: Namespace,
    site: Site,
    out: Path,
    stopper: Stopper,
    moments: Generator[Moment] | None,
    served: Callable[[str], None] | None,
) -> None:
    from crowdtool.io.files import write_bytes
    from crowdtool.monitoring.description import describe
    from crowdtool.monitoring.folder import (
        RunFiles,
        begin_live,
        begin_recording,
        end_recording,
        recording_files,
    )
    from crowdtool.monitoring.frames import Frames, when_kept
    from crowdtool.monitoring.history import History
    from crowdtool.monitoring.log import Log
    from crowdtool.monitoring.monitor import Monitor
    from crowdtool.monitoring.outbox import Outbox
    from crowdtool.monitoring.peaks import Peaks
    from crowdtool.monitoring.recorder import Recorder
    from crowdtool.monitoring.run import watch
    from crowdtool.web.board import Board
    from crowdtool.web.report import report_page

    keep = when_kept(site, args.save_frames)
    Log(RunFiles(out, args.log).log, list(site.zones))  # refuses a file that is not a log
    files = (begin_live if site.live else recording_files)(out, args.log)
    history, written = History(files.history), 0
    outbox = Outbox(history, site, say)
    monitor = Monitor(site, args.model, args.device)
    for name, correction in monitor.corrections.items():
        say(f"{name!r} is corrected by a factor of {correction.factor:.2f}, from {site.correction}")
    if site.live:
        monitor.resume(history.standing())
    board, description = Board(site), describe(site, args.model)
    port = 8300 if args.port is None and site.live else args.port
    with ExitStack() as stack:
        if port is not None:
            from crowdtool.web.dashboard import dashboard_routes
            from crowdtool.web.server import Server

            routes = dashboard_routes(board, history, description, outbox.receivers)
            server = Server(routes, args.host, port, os.environ.get("CROWDTOOL_TOKEN") or None)
            say(f"The dashboard is at {stack.enter_context(server).url}")
            if served:
                served(server.url)
        readings = stack.enter_context(closing(watch(monitor, board, args.duration_s, moments)))
        shortfall: str | None = "The run ended with an error."
        try:
            with ExitStack() as outputs:
                for reading in stopper.items(readings):
                    if not written:  # only now, so that a false start moves nothing
                        if not site.live:
                            begin_recording(files)
                        log, frames = Log(files.log), Frames(files.frames, site, keep)
                        recorder = outputs.enter_context(
                            Recorder(history, site, description, outbox)
                        )
                        peaks = outputs.enter_context(
                            Peaks(history, monitor.ground, site.retention.keep_days)
                        )
                        outputs.enter_context(outbox)
                    recorder.add(reading)
                    log.write(reading)
                    written += 1
                    peaks.add(recorder.time_of(reading), reading.people_per_m2)
                    frames.add(reading)
                    for event in board.recent.news:
                        say(_event_line(event))
                if written:
                    outbox.drain(1 if site.live or stopper.received else 60)
            if stopper.received:
                shortfall = "The run was stopped before the recording ended."
            elif not site.live and args.duration_s < math.inf and _outlasts(site, args.duration_s):
                shortfall = f"Only the first {args.duration_s:g} s of the recording were asked for."
            else:
                shortfall = None
        except InputError as error:
            shortfall = f"The run ended with an error: {error}"
            raise
        finally:
            if written and not site.live:
                write_bytes(files.report, report_page(history, shortfall=shortfall))
                files = end_recording(files, whole=shortfall is None)
                partial = f", which is partial. {shortfall}" if shortfall else ""
                say(f"{written} readings are in {files.log}, beside {files.report.name}{partial}")


def _site(args: Namespace) -> Site:
    from crowdtool.monitoring.site import read_site
    from crowdtool.monitoring.times import parse_time

    site = read_site(args.site, args.root)
    if args.start is not None:
        if site.live:
            raise InputError("--start is for recordings. Live readings carry the time of day.")
        site = replace(site, start_s=parse_time(args.start))
    if site.receivers and not (site.live if args.notify is None else args.notify):
        say("No messages are sent. Give --notify to send them.")
        site = replace(site, receivers={})
    return site


def operate(
    args: Namespace,
    site: Site,
    out: Path,
    stopper: Stopper,
    moments: Generator[Moment] | None = None,
    served: Callable[[str], None] | None = None,
) -> None:
    """`moments` stand in for the site's sources. `served` is told the dashboard's address."""
    from crowdtool.io.journals import sole_writer

    if not args.duration_s > 0:
        raise InputError(f"--duration-s is {args.duration_s}: give a time above 0.")
    with sole_writer(out, "monitor"):
        _monitor(args, site, out, stopper, moments, served)


def run(args: Namespace) -> None:
    with Stopper() as stopper:
        operate(args, _site(args), args.out or Path("work_dirs", args.site.stem), stopper)
