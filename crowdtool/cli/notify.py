"""Send a test message to each of a site's receivers."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.cli.terminal import say
from crowdtool.errors import InputError, did_you_mean


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("site", type=Path, help="the site file; see docs/alarms.md")
    parser.add_argument("receivers", nargs="*", help="their names (default: all)")


def run(args: Namespace) -> None:
    from crowdtool.monitoring.messages import trial_message
    from crowdtool.monitoring.receivers import cause_of, receiver_of
    from crowdtool.monitoring.site import read_site_file

    site = read_site_file(args.site)
    if not site.receivers:
        raise InputError(f"{args.site} has no receivers. docs/alarms.md shows how to add them.")
    for name in (name for name in args.receivers if name not in site.receivers):
        raise InputError(
            f"{args.site} has no receiver '{name}'. {did_you_mean(name, site.receivers)}"
        )
    chosen = {n: receiver_of(n, site.receivers[n]) for n in args.receivers or site.receivers}
    failed = []
    for name, receiver in chosen.items():
        receiver.open(watching=False)
        try:
            receiver.send(trial_message(str(site.name)))
            say(f"{name!r} has the test message.")
        except Exception as error:  # its own text may hold a secret
            say(f"{name!r} did not get the test message. {cause_of(error)}")
            failed.append(repr(name))
        receiver.close()
    if failed:
        raise InputError(f"The test message did not reach {', '.join(failed)}.")
