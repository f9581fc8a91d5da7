"""Compare a site's readings with your own counts, and store a correction."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from crowdtool.cli.options import add_site_model, add_site_root
from crowdtool.cli.terminal import say
from crowdtool.errors import InputError

if TYPE_CHECKING:
    from crowdtool.monitoring.validation import Score, Trial


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("site", type=Path, help="a site file whose sources are recordings")
    parser.add_argument("counts", type=Path, help="a CSV of time_s or frame, zone and people")
    parser.add_argument(
        "--save", action="store_true", help="store a correction beside the site file, if it helps"
    )
    add_site_root(parser)
    add_site_model(parser)


def _say_scores(scores: list[tuple[str, Score]]) -> None:
    width = max(len(name) for name, _ in scores)
    say(f"{'Zone':{width}}  Counts  Mean count            Bias  Mean error  Coverage")
    for name, own in scores:
        margin = "" if math.isnan(own.bias_margin) else f" ± {own.bias_margin:.2f}"
        say(
            f"{name:{width}}  {own.counts:6}  {own.mean_count:10.2f}  "
            f"{f'{own.bias:+.2f}{margin}':>14}  {own.mae:10.2f}  {own.coverage:8.0%}"
        )
    say("In people, without any correction. A bias above 0 reads too many. Coverage should be 90%.")


def _verdict(trial: Trial, before: Score) -> str:
    found = trial.correction
    verdict = f"multiply by {found.factor:.2f}." if found else f"no correction: {trial.refusal}."
    if after := trial.left_out:
        verdict += (
            f" With each count left out in turn, the mean error goes from {before.mae:.2f} to "
            f"{after.mae:.2f}, and the coverage from {before.coverage:.0%} to {after.coverage:.0%}."
        )
    return verdict


def run(args: Namespace) -> None:
    from crowdtool.monitoring.correction_file import correction_path, write_correction
    from crowdtool.monitoring.site import read_site
    from crowdtool.monitoring.validation import validate

    site, path = read_site(args.site, args.root), correction_path(args.site)
    found = validate(site, args.counts, args.model, args.device)
    _say_scores([*found.zones.items(), ("All zones", found.overall)])
    if found.unknown:
        say(f"{len(found.unknown)} left out, with the zone unknown. The first: {found.unknown[0]}")
    for name, trial in found.trials.items():
        say(f"{name}: {_verdict(trial, found.zones[name])}")
    if not args.save:
        if found.correction:
            say("Give --save to store the correction.")
    elif found.correction:
        write_correction(path, found.correction)
        say(f"Wrote {path}. `crowdtool monitor` applies it from its next start.")
    else:
        kept = f" {path} is as it was." if site.correction else ""
        raise InputError(f"No zone has a correction, so none was stored.{kept}")
