"""`crowdtool validate` on the real EPFL Terrace, whose labels stand for a user's counts.

    python benchmarks/validation.py FOLDER [--model M] [--cameras C1 ...] [--every N]

The correction is fitted on the training frames, and all figures are from the test frames.
"""

import json
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crowdtool.io.tables import csv_bytes
from crowdtool.monitoring.correction import corrected_estimate
from crowdtool.monitoring.counts import Count, read_at
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.site import read_site, within
from crowdtool.monitoring.validation import score, validate

FIRST_TEST_FRAME, FPS = 2520, 25


def labelled_counts(root, site, test, every):
    """Rows of frame, zone and people. Positions are numbered along a grid of 25 cm."""
    files = {int(file.stem): file for file in (root / "annotations_positions").glob("*.json")}
    for frame in sorted(n for n in files if (n >= FIRST_TEST_FRAME) == test)[::every]:
        ids = np.array([person["positionID"] for person in json.loads(files[frame].read_text())])
        at_m = (np.column_stack([ids % 30, ids // 30]) + 0.5) * 0.25 - (0.5, 1.5)
        for name, zone in site.zones.items():
            yield frame, name, int(within(zone.outline, at_m).sum())


def show(what, found):
    print(
        f"{what}: {found.counts} counts of {found.mean_count:.2f}, bias {found.bias:+.2f}, "
        f"MAE {found.mae:.2f}, coverage {found.coverage:.0%}",
        flush=True,
    )


def main(root, model, cameras, every):
    site = read_site(Path(__file__).parents[1] / "examples/terrace.yaml", root)
    site = replace(site, cameras={name: site.cameras[name] for name in cameras or site.cameras})
    with TemporaryDirectory() as folder:
        rows = [("frame", "zone", "people"), *labelled_counts(root, site, False, every)]
        (table := Path(folder, "counts.csv")).write_bytes(csv_bytes(rows))
        trained = validate(site, table, model)
    show(f"{Path(model).name}, {len(site.cameras)} cameras, training frames", trained.overall)
    for name, trial in trained.trials.items():
        print(f"  {name}: {trial.refusal or round(trial.correction.factor, 2)}")
    counts = [Count("", n / FPS, *rest) for n, *rest in labelled_counts(root, site, True, every)]
    pairs = [pair for pair in zip(counts, read_at(Monitor(site, model), counts)) if pair[1]]
    truth, readings = [count.people for count, _ in pairs], [own for _, own in pairs]
    show(f"  test frames, {len(counts) - len(pairs)} unknown", score(readings, truth))
    print(f"  mean width of the interval {np.mean([own.high - own.low for own in readings]):.2f}")
    if trained.correction:
        for row, (count, own) in enumerate(pairs):
            if correction := trained.correction.zones.get(count.zone):
                per_m2 = own.value / site.zones[count.zone].outline.area
                readings[row] = corrected_estimate(own, correction, per_m2)
        show("  corrected", score(readings, truth))


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("root", type=Path)
    parser.add_argument("--model", default="gauge-multiview")
    parser.add_argument("--cameras", nargs="+")
    parser.add_argument("--every", type=int, default=1, help="take every Nth labelled frame")
    main(**vars(parser.parse_args()))
