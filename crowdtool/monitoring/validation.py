"""How a site's readings compare with a user's own counts, and the correction that follows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from crowdtool.errors import InputError
from crowdtool.monitoring.correction import (
    cameras_digest,
    corrected_estimate,
    outline_digest,
    weights_digest,
)
from crowdtool.monitoring.correction_file import MOST_FACTOR, CorrectionFile, ZoneCorrection
from crowdtool.monitoring.counts import read_at, read_counts
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.site import Site, Zone
from crowdtool.readout.intervals import Estimate

FEWEST, FEWEST_PEOPLE = 10, 20  # counts of a zone with anyone in it, and people in all of them
_SURE = 0.8  # one-sided confidence that the error falls
_MOST_WIDENING = 5.0


class Score(NamedTuple):
    """Of readings against counts, in people."""

    counts: int
    mean_count: float
    bias: float  # above 0 if it reads too many
    bias_margin: float  # half of its 90% interval; NaN from one count
    mae: float
    coverage: float  # the share of the counts that lie in their reading's interval


class Trial(NamedTuple):
    """A zone's correction, or why it has none."""

    correction: ZoneCorrection | None
    left_out: Score | None  # with each count corrected by the others
    refusal: str = ""


class Validation(NamedTuple):
    overall: Score
    zones: dict[str, Score]  # without any correction
    trials: dict[str, Trial]
    unknown: list[str]  # the lines whose zone could not be seen
    correction: CorrectionFile | None  # of the zones where one helps


def score(readings: Sequence[Estimate], truth: Sequence[float]) -> Score:
    value, low, high = np.array([(own.value, own.low, own.high) for own in readings]).T
    errors, n = value - truth, len(truth)
    margin = stdtrit(n - 1, 0.95) * errors.std(ddof=1) / n**0.5 if n > 1 else math.nan
    held = (low <= truth) & (high >= truth)
    figures = np.mean(truth), errors.mean(), margin, np.abs(errors).mean(), held.mean()
    return Score(n, *map(float, figures))


def _fitted(rows: np.ndarray, area_m2: float, outline: str) -> ZoneCorrection:
    """From (N, 4) readings, their bounds and the counts."""
    value, low, high, truth = rows.T
    factor = float(np.clip(truth.sum() / (value.sum() + 1e-9), 1 / MOST_FACTOR, MOST_FACTOR))
    errors = truth - factor * value
    reach = max(factor, 1) * np.where(errors > 0, high - value, value - low)
    misses = np.sort(np.abs(errors) / (reach + 1e-9) * (np.abs(errors) > 1e-6))
    widening = misses[min(math.ceil(0.9 * (len(rows) + 1)), len(rows)) - 1]
    return ZoneCorrection.model_construct(
        factor=factor,
        widening=float(np.clip(widening, 1, _MOST_WIDENING)),
        densest_per_m2=float(value.max() / area_m2),
        counts=len(rows),
        outline=outline,
    )


def try_correction(readings: Sequence[Estimate], truth: Sequence[float], zone: Zone) -> Trial:
    """One factor for a zone. It is kept if it helps with counts that it was not fitted to."""
    if (occupied := np.count_nonzero(truth)) < FEWEST or sum(truth) < FEWEST_PEOPLE:
        return Trial(
            None,
            None,
            f"too few counts. It takes {FEWEST} with anyone in the zone, and {FEWEST_PEOPLE} "
            f"people in all; there are {occupied}, with {sum(truth):g}",
        )
    rows = np.array([(r.value, r.low, r.high, people) for r, people in zip(readings, truth)])
    about = area_m2, _ = zone.outline.area, outline_digest(zone)
    whole = _fitted(rows, *about)
    if not 1 / MOST_FACTOR < whole.factor < MOST_FACTOR:
        cause = "counts and readings differ threefold or more. Check the zone, times and cameras"
        return Trial(None, None, cause)
    held_out = [
        corrected_estimate(own, _fitted(np.delete(rows, i, 0), *about), own.value / area_m2)
        for i, own in enumerate(readings)
    ]
    gains = np.abs(rows[:, 0] - truth) - np.abs([r.value for r in held_out] - rows[:, 3])
    if gains.mean() <= stdtrit(len(rows) - 1, _SURE) * gains.std(ddof=1) / len(rows) ** 0.5 + 1e-9:
        return Trial(None, score(held_out, truth), "it does not clearly help")
    return Trial(whole, score(held_out, truth))


def validate(
    site: Site, counts_file: Path, model: str | Path = "gauge-multiview", device: str = "cpu"
) -> Validation:
    """Compare a site's uncorrected readings of its recordings with a table of counts."""
    if site.live:
        raise InputError(
            "Counts are compared with a recording. Record the cameras, and name the recordings "
            "as their sources in a copy of the site file."
        )
    counts = read_counts(counts_file, site)
    monitor = Monitor(replace(site, correction=None), model, device)
    readings = read_at(monitor, counts)
    pairs = [(count, own) for count, own in zip(counts, readings) if own is not None]
    if not pairs:
        raise InputError(
            f"{counts_file}: at every count its zone was unknown. `crowdtool monitor` says why."
        )
    scores, trials = {}, {}
    for name, zone in site.zones.items():
        if own := [(reading, count.people) for count, reading in pairs if count.zone == name]:
            read, truth = zip(*own)
            scores[name], trials[name] = score(read, truth), try_correction(read, truth, zone)
    stored = CorrectionFile.model_construct(
        weights=weights_digest(monitor.model.weights.path),
        cameras=cameras_digest(site),
        zones={name: trial.correction for name, trial in trials.items() if trial.correction},
    )
    return Validation(
        score([own for _, own in pairs], [count.people for count, _ in pairs]),
        scores,
        trials,
        [count.where for count, own in zip(counts, readings) if own is None],
        stored if stored.zones else None,
    )
