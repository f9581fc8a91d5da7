"""The `crowdtool` command. Subcommands import what they need only when they run."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from crowdtool import __version__
from crowdtool.cli.terminal import discard, prepare_streams, say
from crowdtool.errors import InputError

_COMMANDS = (
    "demo predict setup calibrate join monitor validate notify summary finetune train test "
    "report simulate score browse export convert list print-config flops"
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crowdtool", description="Crowd counting, localization and body-volume estimation."
    )
    parser.add_argument("--version", action="version", version=f"crowdtool {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS.split():
        module = import_module(f"crowdtool.cli.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """With `argv` it runs inside another program, and gives that its signal handlers back."""
    prepare_streams()
    args = build_parser().parse_args(argv)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        discard(sys.stdout)
        return 141  # what a shell reports for any tool that SIGPIPE ends
    except (InputError, OSError) as error:
        # An error from a DataLoader worker arrives at the end of that worker's traceback.
        message = str(error).rpartition("crowdtool.errors.InputError: ")[2].strip()
        say(f"crowdtool: error: {message}", sys.stderr)
        return 1
    except KeyboardInterrupt:
        say("crowdtool: interrupted", sys.stderr)
        return 130
    finally:
        for number, handler in handlers.items():
            if argv is not None and signal.getsignal(number) != handler:
                signal.signal(number, handler)
    return 0
