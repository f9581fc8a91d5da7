"""How well Gauge reads body size, on simulated scenes that it has not seen.

Usage: python benchmarks/bodies.py [MODEL [SPLIT]]
"""

import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
from model_cards import groups, row

from crowdtool import CrowdInferencer
from crowdtool.apis.runtimes import OnnxRuntime
from crowdtool.datasets import RenderedImages
from crowdtool.evaluation.matching import match_nearest
from crowdtool.geometry import Grid
from crowdtool.readout import read
from crowdtool.readout.people import Blocks, weigh_people

CROWDS = {
    "Only children": dict(child_share=1.0),
    "Only adults of BMI under 20": dict(child_share=0.0, bmi=(15.0, 20.0)),
    "Only adults of BMI over 35": dict(child_share=0.0, bmi=(35.0, 60.0)),
}


def both_ways(sample):
    return {"known": sample, "unknown": replace(sample, camera=None)}


def benchmark_errors(runtime, readout, sample):
    """Litres off, per person: at the true heads, and end to end under ANTHROPOS-V's rule."""
    arrays, grid, people = runtime.run(sample.image), Grid(sample.size, 4), sample.people
    found, seen = read(arrays, grid, readout), people[people.head_visible]
    rest = Blocks.on(grid, arrays["blocks"]), runtime.run_bodies, sample.image, sample.camera, 1
    at_heads = weigh_people(replace(found, points=seen.head_px), *rest).point_volume_l
    whole = weigh_people(found, *rest, in_frame=True).volume_l
    return (at_heads - seen.body_volume_l).mean(), (whole - people.volume_l) / sample.human_num


def pp_mae(gauge, samples):
    """The baseline is given the true count, and the mean of these very people."""
    runtime = OnnxRuntime(gauge.weights)
    row("PP-MAE, litres", "At the true heads", "End to end")
    for name in ("known", "unknown"):
        errors = [benchmark_errors(runtime, gauge.readout, both_ways(s)[name]) for s in samples]
        row(f"Camera {name}", *np.abs(errors).mean(0).round(2))
    seen = [s.people.body_volume_l[s.people.head_visible] for s in samples]
    litres, persons = np.array([(s.people.volume_l, s.human_num) for s in samples]).T
    at_heads = np.abs([own.mean() for own in seen] - np.concatenate(seen).mean()).mean()
    whole = np.abs(litres / persons - litres.sum() / persons.sum()).mean()
    row("True count x mean", f"{at_heads:.2f}", f"{whole:.2f}")


def records(gauge, dataset, samples):
    """Of the people who are found within 25 cm of a true head."""
    row("Camera", "Scale", "Height", "Volume", "Feet, m", "Intervals that hold the first three")
    for way in ("known", "unknown"):
        rows, sums = [], defaultdict(lambda: defaultdict(float))
        for path, sample in zip(dataset.frames, samples):
            [result], people = gauge(both_ways(sample)[way]), sample.people
            seen, found = np.flatnonzero(people.head_visible), result.people
            reach_px = 0.25 * np.median(people.px_per_m)
            kinds = groups(dataset.open_labels(path))
            for true, own in match_nearest(people.head_px[seen], result.points, reach_px)[0]:
                at, person = seen[true], found[own]
                truth = people.px_per_m[at], people.height_m[at], people.body_volume_l[at]
                names = "px_per_m{}", "height{}_m", "volume{}_l"
                value, low, high = (
                    np.array([person[n.format(end)] for n in names])
                    for end in ("", "_low", "_high")
                )
                feet_m = np.hypot(*(person["foot_px"] - people.foot_px[at])) / truth[0]
                rows.append([*abs(value / truth - 1), feet_m, *((low <= truth) & (truth <= high))])
                for kind, members in kinds.items():
                    sums[kind][members[at]] += np.array([value[2], truth[2]])
        *errors, feet_m, a, b, c = np.mean(rows, 0)
        row(way, *(f"{e:.1%}" for e in errors), f"{feet_m:.2f}", f"{a:.0%}, {b:.0%}, {c:.0%}")
        for kind, by_name in sums.items():
            signed = (f"{n} {x[0] / x[1] - 1:+.0%}" for n, x in sorted(by_name.items()) if n)
            row("", kind, "; ".join(signed))


def unusual_crowds(gauge, split):
    """The weight that `predict` gives, against that of the people whose heads show."""
    row("Crowd", "Camera", "Frames", "kg each", "Bias", "Mean error", "Interval holds")
    for name, changes in CROWDS.items():
        changes = changes | dict(frames_per_scene=1, population_spread=0.0)
        samples = list(RenderedImages("demo", 7, changes, split=split, sizes=True))
        truth = np.array([s.people.body_volume_l[s.people.head_visible].sum() for s in samples])
        each = truth.sum() / sum(s.people.count for s in samples)
        for way in ("known", "unknown"):
            results = gauge([both_ways(sample)[way] for sample in samples])
            value, low, high = np.array([(r.volume_l, *r.volume_interval_l) for r in results]).T
            bias, error = value.sum() / truth.sum() - 1, np.abs(value / truth - 1).mean()
            held = ((low <= truth) & (truth <= high)).mean()
            row(name, way, len(truth), f"{each:.0f}", f"{bias:+.0%}", f"{error:.0%}", f"{held:.0%}")


def main(model="gauge", split="test"):
    gauge, dataset = CrowdInferencer(model), RenderedImages("demo", split=split, sizes=True)
    pp_mae(gauge, samples := list(dataset))
    records(gauge, dataset, samples)
    unusual_crowds(gauge, split)


if __name__ == "__main__":
    main(*sys.argv[1:])
