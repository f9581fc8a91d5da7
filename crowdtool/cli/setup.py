"""Make or change a site file in the browser: calibrate, draw zones, set limits, see a reading."""

import os
import secrets
import signal
import threading
import webbrowser
from argparse import ArgumentParser, Namespace
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from urllib.parse import quote

from crowdtool.cli.options import add_site_root
from crowdtool.cli.terminal import say
from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "site",
        type=Path,
        nargs="?",
        default=Path("site.yaml"),
        help="the site file to open, or to make (default: site.yaml)",
    )
    add_site_root(parser)
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: any free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--model", default="gauge-multiview", help="for the reading")
    parser.add_argument("--device", default="cpu")


def _open(address: str, scratch: Path) -> None:
    """Through a private file, since other users can read a browser's command line."""
    page = scratch / "open.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={escape(address)}">')
    # From a thread, since some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()


def run(args: Namespace) -> None:
    if args.site.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(
            f"{args.site}: a site file's name ends in .yaml. Videos are added on the page."
        )
    from crowdtool.web.server import Server
    from crowdtool.web.setup.draft import Draft
    from crowdtool.web.setup.routes import Setup

    own_token = os.environ.get("CROWDTOOL_TOKEN")
    token = own_token or secrets.token_urlsafe(24)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the scratch folder goes
    with TemporaryDirectory(prefix="crowdtool-setup-") as scratch:
        draft = Draft(args.site, Path(scratch), args.root)
        setup = Setup(draft, args.model, args.device)
        with Server(setup.routes, port=args.port, token=token) as server:
            address = f"{server.url}?token={quote(token, errors='surrogateescape')}"
            say(f"Set up {args.site} at {server.url if own_token else address}")
            say("Ctrl-C ends it.")
            if not args.no_browser:
                _open(address, Path(scratch))
            try:
                while True:
                    sleep(3600)
            except KeyboardInterrupt:
                setup.close()
    if draft.unsaved:
        say(f"The last changes were not saved to {draft.path}.")
