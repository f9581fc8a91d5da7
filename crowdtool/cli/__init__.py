"""The `crowdtool` command. Subcommands import what they need only when they run."""

import argparse
import sys
from collections.abc import Sequence

from crowdtool import __version__
from crowdtool.cli import (
    browse,
    calibrate,
    export,
    finetune,
    monitor,
    predict,
    report,
    score,
    simulate,
    test,
    train,
)
from crowdtool.errors import InputError

_COMMANDS = (
    predict,
    calibrate,
    monitor,
    finetune,
    train,
    test,
    report,
    simulate,
    score,
    browse,
    export,
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="crowdtool", description="Crowd counting, localization and body-volume estimation."
    )
    parser.add_argument("--version", action="version", version=f"crowdtool {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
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
