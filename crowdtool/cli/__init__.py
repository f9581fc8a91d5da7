"""The `crowdtool` command. Subcommands import what they need only when they run."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from crowdtool import __version__
from crowdtool.errors import InputError

_COMMANDS = "predict calibrate monitor finetune train test report simulate score browse export list"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crowdtool", description="Crowd counting, localization and body-volume estimation."
    )
    parser.add_argument("--version", action="version", version=f"crowdtool {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS.split():
        module = import_module(f"crowdtool.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not stop a monitor
    try:
        args.run(args)
    except (InputError, OSError) as error:
        # An error from a DataLoader worker arrives at the end of that worker's traceback.
        message = str(error).rpartition("crowdtool.errors.InputError: ")[2].strip()
        print(f"crowdtool: error: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("crowdtool: interrupted", file=sys.stderr)
        return 130
    return 0
