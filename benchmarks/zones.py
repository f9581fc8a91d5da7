"""How often the intervals of `predict`'s zones hold the truth, in zones that are drawn at random.

Usage: python benchmarks/zones.py DATA [SPLIT] [PICTURES]
DATA holds EPFL_Terrace, PETS2009 and ShanghaiTech. PICTURES is how many to take of each (12).
"""

import sys
from dataclasses import astuple, replace
from itertools import islice
from pathlib import Path

import numpy as np
from model_cards import pets_on_the_ground, row
from scipy.spatial import KDTree

from crowdtool import CrowdInferencer
from crowdtool.datasets import RenderedImages, ShanghaiTech, Terrace
from crowdtool.geometry.polygons import inside_any
from crowdtool.readout.zones import read_zones

ZONES = 20  # in each picture


def some(dataset, count):
    return (dataset[i] for i in np.linspace(0, len(dataset) - 1, count).astype(int))


def simulated(split, count):
    """Each source yields a picture, and its people's feet and litres as far as they are known."""
    for sample in some(RenderedImages("diverse", split=split, sizes=True), count):
        people = sample.people[sample.people.head_visible]
        yield sample, people.foot_px, people.body_volume_l


def on_the_ground(rigs):
    for number, rig in enumerate(rigs):
        view, places_m = rig.views[number % len(rig.views)], rig.people.position_m[:, :2]
        feet_px, depths_m = view.camera.project(np.insert(places_m, 2, 0, 1))
        yield view, feet_px[depths_m > 0], None


def random_zones(feet_px, size, rng):
    """Boxes around people, of 15 to 70% of the picture's sides before they are cut to fit."""
    extent = np.array(size[::-1])
    for foot_px in rng.choice(feet_px.clip(0, extent), ZONES):
        sides = extent * rng.uniform(0.15, 0.7, 2)
        low = foot_px - sides * rng.random(2)
        (x0, y0), (x1, y1) = np.clip([low, low + sides], 2, extent - 2)
        if min(x1 - x0, y1 - y0) > 8:
            yield np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])


def scores(rows):
    """From rows of the truth, the estimate and its bounds."""
    truth, value, low, high = np.array(rows).T
    return (
        f"{truth.mean():.1f}",
        f"{abs(value - truth).mean():.2f}",
        f"{(value - truth).mean():+.2f}",
        f"{((low <= truth) & (truth <= high)).mean():.0%}",
        f"{(high - low).mean() / 2:.1f}",
    )


def report(name, pictures, gauge):
    rng, counts, litres = np.random.default_rng(0), [], []
    for sample, feet_px, true_l in pictures:
        [found] = gauge(sample)
        if feet_px is None:  # only heads are labelled, so this cannot test the feet
            heads_px = sample.people.head_px
            nearest = KDTree(found.points).query(heads_px)[1]
            feet_px = heads_px + (found.bodies.foot_px - found.points)[nearest]
        zones = list(random_zones(feet_px, sample.size, rng)) if len(feet_px) else []
        for zone in read_zones(found, sample.size, zones, gauge.margins, sample.camera):
            inside = inside_any([zone.corners_px], feet_px)
            counts.append((inside.sum(), *astuple(zone.count)))
            if true_l is not None:
                litres.append((true_l[inside].sum(), *astuple(zone.volume_l)))
    row(name, len(counts), *scores(counts))
    if litres:
        row("The same, litres", len(litres), *scores(litres))


def main(data, split="test", count=12):
    data, count, gauge = Path(data), int(count), CrowdInferencer()
    terrace = Terrace(data_root=data / "EPFL_Terrace", split=split)
    streets = ShanghaiTech(part="B", split=split, data_root=data / "ShanghaiTech")
    sets = {
        "Simulated `diverse`": simulated(split, count),
        "Terrace": on_the_ground(some(terrace, count)),
        "PETS2009": on_the_ground(islice(pets_on_the_ground(data), 0, 6 * count, 6)),
    }
    row("Data", "Zones", "Mean truth", "MAE", "Bias", "Coverage", "Half-width")
    for name, pictures in sets.items():
        report(f"{name}, with its camera", pictures := list(pictures), gauge)
        report("Without", [(replace(s, camera=None), *rest) for s, *rest in pictures], gauge)
    report("ShanghaiTech B", ((sample, None, None) for sample in some(streets, count)), gauge)


if __name__ == "__main__":
    main(*sys.argv[1:])
