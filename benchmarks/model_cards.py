"""The tables of the packaged models' cards, through `CrowdInferencer` as users call it.

Usage: python benchmarks/model_cards.py DATA gauge|gauge-multiview
DATA holds ShanghaiTech, EPFL_Terrace, PETS2009, Mall, UCF_CC_50 and MultiviewX.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.io import loadmat
from scipy.spatial import KDTree

from crowdtool import CrowdInferencer
from crowdtool.apis.sources import instants
from crowdtool.datasets import MultiviewX, RenderedImages, RenderedRigs, ShanghaiTech, Terrace
from crowdtool.evaluation.matching import match_nearest
from crowdtool.geometry import Grid
from crowdtool.geometry.calibration import read_tsai
from crowdtool.simulation.labels import frame_labels
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import Simulator
from crowdtool.structures import GroundPeople, RigSample


def row(*cells):
    print("", *cells, sep=" | ", end=" |\n", flush=True)


def totals(truths, results, total):
    """Mean truth, MAE, bias, the intervals' coverage and their mean half-width."""
    name = {"count": "count_interval", "volume_l": "volume_interval_l"}[total]
    truth, (low, high) = np.array(truths), np.array([getattr(r, name) for r in results]).T
    errors = np.array([getattr(r, total) for r in results]) - truth
    covered = ((low <= truth) & (truth <= high)).mean()
    return (
        f"{truth.mean():.1f}",
        f"{abs(errors).mean():.2f}",
        f"{errors.mean():+.1f}",
        f"{covered:.0%}",
        f"{(high - low).mean() / 2:.1f}",
    )


def moda(samples, results):
    hits = sum(
        len(match_nearest(s.people.position_m[:, :2], r.points, 0.5)[1])
        for s, r in zip(samples, results)
    )
    points, people = sum(len(r.points) for r in results), sum(len(s.people) for s in samples)
    return f"{100 * (2 * hits - points) / people:.1f}"


def groups(facts):
    """For each way of dividing people, each person's group."""
    height_m, litres, age, tone = (
        np.array(facts[key]) for key in ("height_m", "volume_l", "age_years", "skin_tone")
    )
    bmi = np.array(["under 20", "20 to 25", "25 to 30", "30 to 35", "35 and over"])[
        np.digitize(litres / height_m**2, (20, 25, 30, 35))
    ]
    light = "day" if 6 <= facts["hour"] < 18.5 else "night"
    light = (
        "rain or fog by day"
        if light == "day" and facts["weather"] in ("rain", "thunder", "foggy")
        else light
    )
    return {
        "Sex": np.where(facts["female"], "female", "male"),
        "BMI of adults": np.where(age >= 18, bmi, ""),
        "Age": np.array(["3 to 15", "18 to 39", "40 to 59", "60 to 80"])[
            np.digitize(age, (17, 40, 60))
        ],
        "Skin tone": np.array(["dark", "medium", "light"])[np.digitize(tone, (1 / 3, 2 / 3))],
        "Lighting": np.full(
            len(age), "indoors" if facts["place"] in ("station", "mall") else light
        ),
    }


def tally(sums, facts, rows, true_l, points, owners, result, grid):
    """Each cell's litres go to the owner of the nearest point, so misses count too."""
    if len(points):
        cells = np.argwhere(result.volume_density > 0)
        nearest = KDTree(points).query(grid.from_cells(cells[:, ::-1] + 0.5))[1]
        found_l = np.bincount(owners[nearest], result.volume_density[tuple(cells.T)], len(true_l))
        for kind, names in groups(facts).items():
            for name in filter(None, set(names[rows])):
                own = names[rows] == name
                sums[kind][name] += np.array([found_l[own].sum(), true_l[own].sum(), own.sum()])


def print_groups(sums):
    for kind, by_name in sums.items():
        row(
            kind,
            "; ".join(
                f"{name} {found / true - 1:+.0%} ({count:,.0f})"
                for name, (found, true, count) in sorted(by_name.items())
            ),
        )


def pets(data):
    """Every tenth frame of S2L1's first view, with its boxes at the calibrated size."""
    frames = ElementTree.parse(data / "PETS2009/annotations/PETS2009-S2L1.xml").findall("frame")
    for sample, frame, _ in instants(data / "PETS2009/video_S2L1_View_001/vtest.mp4", 10, 0, print):
        yield (
            sample,
            np.array(
                [
                    [float(box.get(k)) for k in ("xc", "yc", "h")]
                    for box in frames[frame].iter("box")
                ]
            ).reshape(-1, 3),
        )


def single_image(data):
    gauge, sums = CrowdInferencer(), defaultdict(lambda: defaultdict(float))
    shanghai = dict(data_root=data / "ShanghaiTech")
    mall = loadmat(data / "Mall/mall_dataset/mall_gt.mat")["count"].ravel()
    terrace = Terrace(data_root=data / "EPFL_Terrace", split="test")
    sets = {
        "ShanghaiTech B, test": (
            (s, s.people.count) for s in ShanghaiTech(part="B", split="test", **shanghai)
        ),
        "ShanghaiTech A, validation": (
            (s, s.people.count) for s in ShanghaiTech(part="A", split="val", **shanghai)
        ),
        "PETS2009 S2L1": ((sample, len(boxes)) for sample, boxes in pets(data)),
        "Terrace, test, each view": (
            (view, view.people.count) for rig in terrace for view in rig.views
        ),
        "Mall": (
            (path, mall[int(path.stem[4:]) - 1]) for path in (data / "Mall").rglob("seq_*.jpg")
        ),
        "UCF_CC_50": (
            (path, len(loadmat(path.with_name(f"{path.stem}_ann.mat"))["annPoints"]))
            for path in (data / "UCF_CC_50").glob("*.jpg")
        ),
    }
    row("Data", "Images", "Mean truth", "MAE", "Bias", "Coverage", "Half-width")
    for name, pairs in sets.items():
        truths, results = zip(*((truth, gauge(image)[0]) for image, truth in pairs))
        row(name, len(truths), *totals(truths, results, "count"))

    simulated, people, results = RenderedImages("varied", split="test"), [], []
    for path, sample in zip(simulated.frames, simulated):
        [result], own = gauge(sample), sample.people
        people.append(own), results.append(result)
        facts = simulated.open_labels(path)
        # A visible head carries its person's litres; anyone else's lie on their keypoints.
        carries = (own.keypoint_volume_l > 0) & (
            ~own.head_visible[:, None] | (np.arange(own.keypoints_px.shape[1]) == 1)
        )
        tally(
            sums,
            facts,
            slice(None),
            own.head_volume_l,
            own.keypoints_px[carries],
            np.nonzero(carries)[0],
            result,
            Grid(sample.size, result.cell),
        )
    row("Simulated, count", len(people), *totals([p.count for p in people], results, "count"))
    row(
        "Simulated, litres", len(people), *totals([p.volume_l for p in people], results, "volume_l")
    )
    empty = [r.count for p, r in zip(people, results) if not len(p)]
    print(f"{len(empty)} empty scenes: mean count {np.mean(empty):.2f}, most {max(empty):.2f}")
    print_groups(sums)


def pets_on_the_ground(data):
    """The truth is where the bottom of each box meets the ground."""
    camera = read_tsai(data / "PETS2009/calibration/View_001.xml")
    ground, fine = (Grid((26.0, 28.0), cell_m, (-21.0, -16.0), "m") for cell_m in (0.1, 0.025))
    floor_m = fine.world_points_m([0.0]).reshape(-1, 3)
    floor_px, _, seen = camera.locate(floor_m)
    lookup = KDTree(floor_px[seen])
    for view, boxes in pets(data):
        apart_px, nearest = lookup.query(boxes[:, :2] + np.outer(boxes[:, 2], (0, 0.5)))
        view = replace(view, camera=camera.resized(view.size))
        yield RigSample([view], ground, people=GroundPeople(floor_m[seen][nearest[apart_px < 2]]))


def multi_view(data):
    gauge, sums = CrowdInferencer("gauge-multiview"), defaultdict(lambda: defaultdict(float))
    terrace = dict(data_root=data / "EPFL_Terrace", split="test")
    sets = {f"Terrace, test, {views} views": Terrace(views=views, **terrace) for views in (4, 2, 1)}
    sets |= {
        "PETS2009 S2L1, 1 view": pets_on_the_ground(data),
        "MultiviewX, 6 views": MultiviewX(data_root=data / "MultiviewX", split="train"),
    }
    options = dict(split="test", cell_m=0.1, min_side_m=0, margin_m=1, hidden=True)
    sets |= {
        f"Simulated, {n} views": RenderedRigs("rig_varied", views=n, **options) for n in (4, 2, 1)
    }
    simulator = Simulator(preset("rig_varied"), 0)
    row("Data", "Frames", "MODA", "Mean truth", "MAE", "Bias", "Coverage", "Half-width")
    for name, dataset in sets.items():
        results = gauge(samples := list(dataset))
        row(
            name,
            len(samples),
            moda(samples, results),
            *totals([len(s.people) for s in samples], results, "count"),
        )
        if name.startswith("Simulated"):
            row(
                "The same, litres",
                "",
                "",
                *totals([s.people.volume_l for s in samples], results, "volume_l"),
            )
        for frame, sample, result in (
            zip(dataset.frames, samples, results) if name == "Simulated, 4 views" else ()
        ):
            facts, people = frame_labels(simulator.frame(dataset.which[frame])), sample.people
            rows = [
                np.abs(np.array(facts["volume_l"]) - litres).argmin()
                for litres in people.body_volume_l
            ]
            tally(
                sums,
                facts,
                rows,
                people.body_volume_l,
                people.position_m[:, :2],
                np.arange(len(people)),
                result,
                sample.ground,
            )
    print_groups(sums)


if __name__ == "__main__":
    {"gauge": single_image, "gauge-multiview": multi_view}[sys.argv[2]](Path(sys.argv[1]))
