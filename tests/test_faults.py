"""Kills, a full disk, and damaged files of every kind that we parse."""

import json
import multiprocessing
import os
import random
import re
import resource
import shutil
import signal
import threading

import numpy as np
import pytest
import torch

from crowdtool.apis.calibrate import read_points
from crowdtool.cli import main
from crowdtool.datasets import AnthroposV, CrowdHuman, SynMVCrowd
from crowdtool.datasets.images.clicks import read_clicks
from crowdtool.engine import checkpoint_hook, checkpoints
from crowdtool.errors import InputError
from crowdtool.evaluation import mvdet, nwpu
from crowdtool.geometry.rig import read_rig
from crowdtool.io.files import reading
from crowdtool.io.images import read_image
from crowdtool.monitoring.site import read_site


def training(root, folder):
    return [
        *("train", "p2pnet_volume_light", "--resume", "--work-dir", str(folder), "--cfg-options"),
        *(f"data_root={root}", "model.backbone.pretrained=False", "crops.pipeline.0.size=64"),
        *("train_cfg.max_epochs=6", "train_cfg.val_interval=2", "train_dataloader.batch_size=1"),
        *("train_dataloader.sampler.epoch_size=3", "model.backbone.drop_path_rate=0.2"),
    ]


def _child(args, fault, amount):
    torch.set_num_threads(1)

    def kill(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    if fault == "kill":  # that long after training starts
        checkpoint_hook.CheckpointHook.after_train_iter = lambda *_, **__: threading.Timer(
            amount, kill
        ).start()
    elif fault == "kill in a save":  # once the bytes are written, and before they take the name
        saves = iter(range(amount, -1, -1))
        checkpoints.os.fsync = lambda _: next(saves) or kill()
    elif fault == "full disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (amount, amount))
    os._exit(main(args))


def run(args, fault=None, amount=0):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["crowdtool.models", "crowdtool.datasets", "crowdtool.engine.run"]
    )
    (process := context.Process(target=_child, args=(args, fault, amount))).start()
    process.join()
    return process.exitcode


def test_training_resumes_to_the_same_weights_after_any_fault(tiny_dataset, tmp_path):
    assert run(training(tiny_dataset, tmp_path / "whole")) == 0
    args, rng = training(tiny_dataset, folder := tmp_path / "broken"), random.Random(0)
    assert run(args, "kill in a save", 2) == -signal.SIGKILL and list(folder.glob(".*.tmp"))
    before = (folder / "last.pth").read_bytes()
    assert run(args, "full disk", 200_000) == 1 and (folder / "last.pth").read_bytes() == before
    for _ in range(3):
        assert run(args, "kill", rng.uniform(0.01, 0.3)) in (0, -signal.SIGKILL)
    assert run(args) == 0 and not list(folder.glob(".*.tmp"))
    for name in ("last.pth", "best.pth"):
        whole, broken = (
            checkpoints.read_checkpoint(f / name)["state_dict"]
            for f in (tmp_path / "whole", folder)
        )
        torch.testing.assert_close(broken, whole, rtol=0, atol=0)


def test_a_failed_save_names_its_file_and_cause(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"last\.pth: cannot be written \(No space left"):
        checkpoints.write_checkpoint(tmp_path / "last.pth", {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "error, cause",
    [
        (PermissionError(13, "Permission denied"), "Permission denied"),
        (OSError(24, "Too many open files"), "Too many open files"),
        (MemoryError(), "not enough free memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "not enough free memory"),
        (ModuleNotFoundError("No module named 'h5py'"), "h5py"),
        (FileNotFoundError(2, "No such file", "base.py"), "does not exist (base.py)"),
        (ValueError("bad header"), "Repair"),
    ],
)
def test_only_a_parsers_failure_is_called_damage(tmp_path, error, cause):
    (path := tmp_path / "file").touch()
    with pytest.raises(InputError) as raised, reading(path, "thing"):
        raise error
    assert cause in str(raised.value) and ("Repair" in str(raised.value)) == (cause == "Repair")


def test_a_folder_is_not_called_a_damaged_file(tmp_path):
    for read in (read_image, read_clicks):
        with pytest.raises(InputError, match="this is a folder"):
            read(tmp_path)


PIECES = [
    "",
    "-",
    "0",
    "1e999",
    "nan",
    "-1",
    "9" * 25,
    "null",
    "[]",
    "{}",
    "[[1]]",
    '"x"',
    ",",
    ";",
    ":",
    "\n",
    "é",
    "\0",
]


def damaged(text, rng):
    """With a word, or a stretch, swapped for something awkward."""
    words = list(re.finditer(r"[\w.-]+|\[[^][]*\]", text))
    start, stop = rng.choice(words).span()
    stop = stop if rng.random() < 0.8 else rng.randint(start, len(text))
    return text[:start] + rng.choice(PIECES) + text[stop:]


def survives(path, read, rounds=250):
    """It reads the file or refuses it, and nothing else."""
    text, rng, refused = path.read_text("utf-8"), random.Random(path.name), 0
    read(path)
    for _ in range(rounds):
        path.write_text(spoilt := damaged(text, rng), "utf-8")
        try:
            read(path)
        except InputError:
            refused += 1
        except Exception as error:
            raise AssertionError(spoilt[:2000]) from error
    assert refused


CAMERA = "{width: 64, height: 48, fx: 50, fy: 50, cx: 32, cy: 24, rvec: [2, 0, 0], tvec: [-2, 1, 9]"
BOX = {"tag": "person", "hbox": [1, 2, 3, 4], "fbox": [1, 2, 5, 9], "extra": {"ignore": 0}}
FILES = {
    "rig.yaml": (
        f"ground: {{x_m: [0, 6], y_m: [0, 5], z_m: 0}}\ncameras:\n  a: {CAMERA}, unit: m}}",
        read_rig,
    ),
    "site.yaml": (
        f"mean_mass_kg: 70\ncameras:\n  a:\n    source: device 0\n    calibration: {CAMERA}}}\n"
        "    blind_m: [[[0, 0], [2, 0], [2, 2]]]\nzones:\n  z:\n    use: queue\n"
        "    corners_m: [[0, 0, 0], [4, 0, 0], [4, 5, 1]]\n    max_people_per_m2: 2\n",
        read_site,
    ),
    "points.csv": ("x_px,y_px,x_m,y_m,z_m\n1,2,3,4,0\n5.5,6,7,8,0\n", read_points),
    "heads.csv": ("image,x,y\na.jpg,1,2\nb.jpg,3.5,4\n", read_clicks),
    "heads.json": (
        json.dumps(
            {
                "imagePath": "a.jpg",
                "imageHeight": 9,
                "imageWidth": 9,
                "shapes": [{"label": "h", "shape_type": "point", "points": [[1, 2]]}],
            }
        ),
        read_clicks,
    ),
    "heads.xml": (
        '<annotations><image name="a.jpg" width="9" height="9">'
        '<points label="h" points="1,2;3,4"/></image></annotations>',
        read_clicks,
    ),
    "mvdet.txt": ("1 0 0\n2 50.5 0\n", lambda path: mvdet.score_files(path, path, 20.0, None)),
    "nwpu.txt": (
        "1 1 5 5 2 3 1\n2 0\n",
        lambda path: nwpu.score_files(path, path.with_name("found")),
    ),
    "annotation_val.odgt": (
        json.dumps({"ID": "a,b", "gtboxes": [BOX]}),
        lambda path: CrowdHuman(path.parent, split="test"),
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_damaged_files_are_read_or_refused(name, tmp_path):
    (tmp_path / "Images").mkdir()
    (tmp_path / "found").write_text("1 1 5 5\n2 0\n")
    (tmp_path / name).write_text(FILES[name][0])
    survives(tmp_path / name, FILES[name][1])


def test_damaged_labels_are_read_or_refused(tiny_dataset, tiny_rigs, tmp_path):
    images = AnthroposV(shutil.copytree(tiny_dataset, tmp_path / "a"), split="val", bodies=True)
    index = int(np.argmax([sample.labels.count for sample in images]))
    survives(
        next((tmp_path / "a").glob(f"jsons/{images.frames[index].parts[-3]}/{index}.json")),
        lambda _: images[index],
        100,
    )
    survives(tmp_path / "a/txts/test.txt", lambda _: AnthroposV(tmp_path / "a", split="val"), 100)
    rigs = SynMVCrowd(shutil.copytree(tiny_rigs, tmp_path / "b"), split="val")
    survives(rigs.frames[0] / "jsons/0.json", lambda _: rigs.read_view(rigs.frames[0], 0))
