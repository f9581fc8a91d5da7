"""The tables of the packaged models' cards, through `CrowdInferencer` as users call it.

Usage: python benchmarks/model_cards.py DATA images|spoilt|rigs [MODEL]
DATA holds ShanghaiTech, Beijing-BRT, SCUT-HEAD, no_people, EPFL_Terrace, PETS2009, Mall, UCF_CC_50
and MultiviewX.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from scipy.io import loadmat
from scipy.spatial import KDTree

from crowdtool import CrowdInferencer
from crowdtool.apis.sources import instants
from crowdtool.datasets import (
    BeijingBRT,
    MultiviewX,
    NoPeople,
    RenderedImages,
    RenderedRigs,
    SCUTHead,
    ShanghaiTech,
    Terrace,
)
from crowdtool.evaluation.matching import match_nearest
from crowdtool.geometry import Grid
from crowdtool.geometry.calibration import read_tsai
from crowdtool.simulation.labels import frame_labels
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import Simulator
from crowdtool.structures import GroundPeople, RigSample

DENSE = 500  # people in one picture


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


def real_images(data):
    """By name, pairs of a picture and its true count."""
    mall = loadmat(data / "Mall/mall_dataset/mall_gt.mat")["count"].ravel()
    terrace = Terrace(data_root=data / "EPFL_Terrace", split="test")
    shanghai = dict(data_root=data / "ShanghaiTech")
    datasets = {
        "ShanghaiTech B, test": ShanghaiTech(part="B", split="test", **shanghai),
        "ShanghaiTech A, validation": ShanghaiTech(part="A", split="val", **shanghai),
        "Beijing-BRT, set aside": BeijingBRT(data_root=data / "Beijing-BRT", split="test"),
        "SCUT-HEAD": SCUTHead(data_root=data / "SCUT-HEAD", split="test"),
        "No people": NoPeople(data_root=data / "no_people", split="test"),
        "Terrace, test, each view": (replace(v, camera=None) for r in terrace for v in r.views),
    }
    return {name: ((s, s.people.count) for s in own) for name, own in datasets.items()} | {
        "PETS2009 S2L1": ((sample, len(boxes)) for sample, boxes in pets(data)),
        "Mall": (
            (path, mall[int(path.stem[4:]) - 1]) for path in (data / "Mall").rglob("seq_*.jpg")
        ),
        "UCF_CC_50": (
            (path, len(loadmat(path.with_name(f"{path.stem}_ann.mat"))["annPoints"]))
            for path in (data / "UCF_CC_50").glob("*.jpg")
        ),
        "Terrace, camera known": ((v, v.people.count) for rig in terrace for v in rig.views),
        "PETS2009, camera known": ((r.views[0], len(r.people)) for r in pets_on_the_ground(data)),
    }


def kg_each(results):
    return f"{sum(r.mass_kg for r in results) / sum(r.count for r in results):.0f}"


def print_dense(counts):
    """From pairs of a true and an estimated count."""
    if dense := [pair for pair in counts if pair[0] >= DENSE]:
        true, found = np.sum(dense, 0)
        print(f"Of those, {len(dense)} crowds of {DENSE} or more: bias {found / true - 1:+.1%}")


def single_images(data, model="gauge"):
    gauge, counts = CrowdInferencer(model), []
    row("Data", "Images", "Mean truth", "MAE", "Bias", "Coverage", "Half-width", "kg each")
    for name, pairs in real_images(data).items():
        truths, results = zip(*((truth, gauge(image)[0]) for image, truth in pairs))
        row(name, len(truths), *totals(truths, results, "count"), kg_each(results))
        counts += [(truth, r.count) for truth, r in zip(truths, results)]
    print_dense(counts)
    for name in ("diverse", "halls"):
        samples = list(RenderedImages(name, split="test", sizes=True))
        results = gauge([replace(sample, camera=None) for sample in samples])
        counts = [sample.people.count for sample in samples]
        litres = [s.people.body_volume_l[s.people.head_visible].sum() for s in samples]
        row(f"Simulated, {name}", len(samples), *totals(counts, results, "count"), kg_each(results))
        row(
            "The same, litres",
            "",
            *totals(litres, results, "volume_l"),
            f"{sum(litres) / sum(counts):.0f} true",
        )
        print_dense([(truth, r.count) for truth, r in zip(counts, results)])


def _jpeg(image, quality):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)


SPOILT = {
    "As taken": lambda image: image,
    "A quarter of the light": lambda image: image // 4,
    "A twentieth of the light": lambda image: image // 20,
    "Blurred by 3 px": lambda image: cv2.GaussianBlur(image, (0, 0), 3),
    "Blurred by 8 px": lambda image: cv2.GaussianBlur(image, (0, 0), 8),
    "JPEG quality 3": lambda image: _jpeg(image, 3),
    "Left half black": lambda image: image * (np.arange(image.shape[1]) > 512)[:, None],
    "Sideways": lambda image: np.rot90(image).copy(),
    "Upside down": lambda image: np.rot90(image, 2).copy(),
}


def spoilt(data, model="gauge"):
    """Every eighth test image of ShanghaiTech B. Flagged is with under 95% of the picture seen."""
    gauge = CrowdInferencer(model)
    samples = list(
        ShanghaiTech(part="B", split="test", data_root=data / "ShanghaiTech", share=1 / 8)
    )
    truths = [sample.people.count for sample in samples]
    row("Picture", "Mean truth", "MAE", "Bias", "Coverage", "Half-width", "Flagged", "Quietly low")
    for name, spoil in SPOILT.items():
        results = gauge([spoil(sample.image) for sample in samples])
        flagged = np.array([r.seen is not None and r.seen.mean() < 0.95 for r in results])
        low = np.less([r.count_interval[1] for r in results], truths) & ~flagged
        row(name, *totals(truths, results, "count"), f"{flagged.mean():.0%}", f"{low.mean():.0%}")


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


def rigs(data, model="gauge-multiview"):
    gauge, sums = CrowdInferencer(model), defaultdict(lambda: defaultdict(float))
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
    row("Data", "Frames", "MODA", "Mean truth", "MAE", "Bias", "Coverage", "Half-width", "kg each")
    for name, dataset in sets.items():
        results = gauge(samples := list(dataset))
        row(
            name,
            len(samples),
            moda(samples, results),
            *totals([len(s.people) for s in samples], results, "count"),
            kg_each(results),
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
    task = {"images": single_images, "spoilt": spoilt, "rigs": rigs}[sys.argv[2]]
    task(Path(sys.argv[1]), *sys.argv[3:])
