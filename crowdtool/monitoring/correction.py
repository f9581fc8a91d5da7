"""A site's stored correction: what it was made for, and what it does to a measure."""

import hashlib
from collections.abc import Iterable
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.errors import InputError
from crowdtool.monitoring.correction_file import ZoneCorrection, read_correction
from crowdtool.monitoring.site import Site, Zone
from crowdtool.monitoring.zones import Measure
from crowdtool.readout.intervals import Estimate


def _digest(parts: Iterable[Any]) -> str:
    # Rounded, so that another machine's arithmetic gives the same.
    text = repr([(np.round(np.asarray(part, float), 3) + 0.0).tolist() for part in parts])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def weights_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def cameras_digest(site: Site) -> str:
    """Of how they see. Their names and sources may change, as from a recording to a stream."""
    digests = []
    for mounted in site.cameras.values():
        camera = mounted.camera
        lens: Any = camera.lens
        optics = camera.size, camera.intrinsics, astuple(lens) if lens else ()
        blind = *mounted.blind_m, *mounted.blind_px
        digests.append(_digest([*optics, camera.rotation, camera.translation_m, *blind]))
    return _digest(list(own.encode()) for own in sorted(digests))


def outline_digest(zone: Zone) -> str:
    return _digest([zone.corners_m])


def corrections_of(site: Site, weights: Path) -> dict[str, ZoneCorrection]:
    """By zone. A correction that was made for other weights, cameras or corners is refused."""
    if site.correction is None:
        return {}
    stored = read_correction(site.correction)
    zones = {name: own for name, own in stored.zones.items() if name in site.zones}
    changed = {
        "other weights": stored.weights != weights_digest(weights),
        "other cameras": stored.cameras != cameras_digest(site),
        "a zone that the site no longer has": len(zones) < len(stored.zones),
    } | {
        f"other corners of '{name}'": own.outline != outline_digest(site.zones[name])
        for name, own in zones.items()
    }
    if causes := [cause for cause, differs in changed.items() if differs]:
        raise InputError(
            f"{site.correction} was made for {' and '.join(causes)}. Make it again with "
            "`crowdtool validate --save`, or delete it."
        )
    return zones


def _gain(correction: ZoneCorrection, per_m2: float) -> float:
    """Counts of a thin crowd are no reason to lower the reading of a dense one any further."""
    if correction.factor >= 1 or per_m2 <= correction.densest_per_m2:
        return correction.factor
    return 1 - (1 - correction.factor) * correction.densest_per_m2 / per_m2


def corrected_estimate(estimate: Estimate, correction: ZoneCorrection, per_m2: float) -> Estimate:
    """Of any amount in a zone that reads that many people per m². Its interval never narrows."""
    gain = _gain(correction, per_m2)
    value, wider = gain * estimate.value, max(gain, 1) * correction.widening
    under, over = estimate.value - estimate.low, estimate.high - estimate.value
    return Estimate(value, max(value - wider * under, 0.0), value + wider * over)


def corrected(measure: Measure, correction: ZoneCorrection) -> Measure:
    per_m2, patch_per_m2 = measure.people_per_m2.value, measure.patch_people_per_m2
    patch = Estimate(patch_per_m2, 0, measure.patch_high_per_m2)
    patch = corrected_estimate(patch, correction, patch_per_m2)
    return replace(
        measure,
        people_per_m2=corrected_estimate(measure.people_per_m2, correction, per_m2),
        kg_per_m2=corrected_estimate(measure.kg_per_m2, correction, per_m2),
        patch_people_per_m2=patch.value,
        patch_high_per_m2=patch.high,
        patch_kg_per_m2=_gain(correction, patch_per_m2) * measure.patch_kg_per_m2,
    )
