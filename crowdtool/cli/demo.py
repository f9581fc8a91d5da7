"""Open the dashboard on a simulated station concourse that fills up."""

import threading
import webbrowser
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from crowdtool.cli.monitor import add_running_arguments, operate
from crowdtool.cli.stopping import Stopper
from crowdtool.cli.terminal import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="keep the log and the history in this folder")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    add_running_arguments(parser)
    parser.set_defaults(log="csv", save_frames=False)


def _open(url: str) -> None:
    # From a thread, since some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def run(args: Namespace) -> None:
    with Stopper() as stopper, TemporaryDirectory(prefix="crowdtool-demo-") as scratch:
        say("Building a simulated site. The first run also compiles the renderer. Ctrl-C stops it.")
        from crowdtool.monitoring.demo import Concourse

        concourse = Concourse()
        site = concourse.site(Path(scratch))
        moments, served = concourse.moments(site.interval_s), None if args.no_browser else _open
        operate(args, site, args.out or Path(scratch, "readings"), stopper, moments, served)
