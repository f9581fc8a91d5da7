"""Every subcommand, reader and metric at a usual size and at ten times it, on made-up inputs.

Commands run in this process, so their start-up is left out; `commands.py` times that. A growth
well above 10 is a fault. Give part of a name to run only those that have it.
"""

import contextlib
import gc
import io
import json
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from readers import RNG, image_readers, lines, put, rig_readers

from crowdtool.cli import main
from crowdtool.evaluation import metrics
from crowdtool.evaluation.benchmark_metrics import GameMetric, NAPMetric
from crowdtool.geometry import Camera, Grid
from crowdtool.structures import CrowdSample, GroundPeople, People, Prediction, RigSample


def crowdtool(*args):
    said = io.StringIO()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said):
        failed = main([str(arg) for arg in args])
    # Made-up labels may well make the weights worse, which `finetune` finds after all its work.
    assert not failed or "The new weights count worse" in said.getvalue(), (args, said.getvalue())


def commands(shared, folder, k):
    """Name, usual size, and what to time."""
    data, rigs, run = shared / "tiny", shared / "rigs", shared / "run"
    options = ["--cfg-options", f"data_root={data}", "model.backbone.pretrained=False"]
    picture = next(data.rglob("*.jpg"))
    (images := folder / "images").mkdir()
    for n in range(4 * k):
        noisy = np.array(Image.open(picture).resize((768, 512))) // 2 + RNG.integers(
            9, size=(512, 768, 1), dtype=np.uint8
        )
        Image.fromarray(noisy).save(images / f"{n}.jpg")
    put(images / "heads.csv", lines(["image,x,y", *(f"{n}.jpg,50,60" for n in range(4 * k))]))
    yield "predict", "4 images", ("predict", images, "--out", folder / "out")
    camera = Camera.looking_at(np.array([0.0, -9, 5]), np.zeros(3), 50, (512, 768))
    marks_m = RNG.uniform(-3, 3, (12 * k, 3)) * (1, 1, 0)
    rows = np.column_stack(
        [camera.project(marks_m)[0] + RNG.normal(0, 0.5, (12 * k, 2)), marks_m[:, :2]]
    )
    points = put(
        folder / "p.csv", lines(["x_px,y_px,x_m,y_m", *(",".join(map(str, row)) for row in rows)])
    )
    yield (
        "calibrate",
        "12 points",
        ("calibrate", images / "0.jpg", "--points", points, "--out", folder / "a.yaml", "--force"),
    )
    if not (folder / "a.yaml").exists():
        crowdtool("calibrate", images / "0.jpg", "--points", points, "--out", folder / "a.yaml")
    zone = dict(corners_m=[[-3, -3], [3, -3], [3, 3], [-3, 3]], use="queue", max_people_per_m2=4)
    site = dict(
        cameras={"a": dict(source="images", fps=1, calibration="a.yaml")}, zones={"z": zone}
    )
    yield (
        "monitor",
        "4 readings",
        ("monitor", put(folder / "s.yaml", json.dumps(site)), "--out", folder),
    )
    yield "finetune", "2 steps", ("finetune", images, "--steps", 2 * k, "--out", folder / "tuned")
    steps = "train_cfg.max_epochs=1", f"train_dataloader.sampler.epoch_size={12 * k}"
    yield (
        "train",
        "3 steps",
        ("train", "steerer_v_light", "--work-dir", folder / "run", *options, *steps),
    )
    many = shutil.copytree(data, folder / "many")
    put(many / "txts/test2.txt", (data / "txts/test2.txt").read_text() * 4 * k)
    tested = (
        "steerer_v_light",
        run / "best.pth",
        "--work-dir",
        folder / "test",
        "--cfg-options",
        f"data_root={many}",
    )
    yield "test", "24 frames", ("test", *tested)
    for n in range(10 * k):
        report = json.loads((run / "report.json").read_text()) | {"config": f"method_{n}.py"}
        put(folder / f"runs/{n}/report.json", json.dumps(report))
    yield "report", "10 runs", ("report", folder / "runs", "--out", folder)
    yield (
        "simulate",
        "9 frames",
        ("simulate", "tiny", "--out", folder / "made", "--set", f"scenes={k},{k},{k}"),
    )
    at = put(
        folder / "at.txt",
        lines(
            f"{n // 25} {x} {y}" for n, (x, y) in enumerate(RNG.integers(900, size=(10_000 * k, 2)))
        ),
    )
    yield "score", "10,000 people", ("score", "--format", "mvdet", at, at)
    yield (
        "browse",
        "8 pictures",
        (
            "browse",
            "light_small",
            "--count",
            8 * k,
            "--out",
            folder,
            "--cfg-options",
            f"data_root={rigs}",
        ),
    )
    yield (
        "export",
        "one size only",
        ("export", "steerer_v_light", run / "best.pth", "--out", folder / "w.safetensors"),
    )
    yield "list", "one size only", ("list",)


def scorers(k):
    count, side = 1000 * k, (1000 * k) ** 0.5
    at = RNG.uniform(0, side, (count, 2))
    near, litres = at + RNG.normal(0, 0.2, at.shape), np.full((count, 1), 70.0)
    people = People.of_heads(20 * at, keypoints_px=20 * at[:, None], keypoint_volume_l=litres)
    image = CrowdSample(
        np.zeros((1, 1, 3)),
        people=people,
        human_num=count,
        prediction=Prediction(count, 70.0 * count, 20 * near),
    )
    rig = RigSample(
        [],
        Grid((side, side)),
        people=GroundPeople(np.pad(at, ((0, 0), (0, 1)))),
        prediction=Prediction(points=near),
    )
    views = replace(rig, views=[image] * 5)
    for metric, sample in (
        (metrics.CountMetric(), image),
        (metrics.VolumeMetric(), image),
        (metrics.PersonVolumeMetric(70.0), image),
        (metrics.LocalizationMetric(), image),
        (GameMetric(), image),
        (NAPMetric(), image),
        (metrics.GroundMetric(), rig),
        (metrics.ViewCountMetric(), views),
    ):
        metric.dataset_meta = {"litres_per_person": 70.0}

        def run(metric=metric, sample=sample):
            metric.process(None, [sample] * 10)
            metric.compute_metrics(metric.results)

        yield type(metric).__name__, "10 frames of 1,000 people", run


def timings(shared, k):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs = (
            (f"crowdtool {n}", size, lambda a=a: crowdtool(*a))
            for n, size, a in commands(shared, folder, k)
        )
        for group in (runs, image_readers(folder, k), rig_readers(folder, k), scorers(k)):
            for title, size, run in group:
                if all(part in title for part in sys.argv[1:]):
                    gc.freeze()  # or one sweep of torch's objects would land on some short run
                    start = time.perf_counter()
                    run()
                    yield (title, size), time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        shared = Path(name)
        crowdtool("simulate", "tiny", "--out", shared / "tiny")
        crowdtool("simulate", "rig_tiny", "--out", shared / "rigs")
        common = "--work-dir", shared / "run", "--cfg-options", f"data_root={shared / 'tiny'}"
        short = "model.backbone.pretrained=False", "train_dataloader.sampler.epoch_size=1"
        crowdtool("train", "steerer_v_light", *common, *short)
        crowdtool("test", "steerer_v_light", shared / "run/best.pth", *common)
        _, usual, tenfold = (dict(timings(shared, k)) for k in (1, 1, 10))  # the first warms up
    for key, time_s in usual.items():
        print(
            "",
            *key,
            f"{time_s:.3f} s",
            f"{tenfold[key]:.3f} s",
            f"{tenfold[key] / time_s:.1f}x |",
            sep=" | ",
        )
