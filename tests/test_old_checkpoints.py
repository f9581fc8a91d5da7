"""A run that version 0.1.0 began. The expected scores are those that it printed itself."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from toy_runs import report

CHECKPOINT = Path(__file__).with_name("checkpoint_0_1_0.pth")  # last.pth, after one epoch
CONFIG = """
_base_ = "crowdtool::counting/mcnn_light_shb.py"
data_root = "images"
data = dict(_delete_=True, type="UCFCC50", fold=0)
crops = dict(pipeline=[dict(type="RandomFlip")])
model = dict(backbone=dict(columns=[[(4, 3)] * 4]))
optim_wrapper = dict(optimizer=dict(lr=0.02))
train_cfg = dict(max_epochs=2, val_interval=1)
train_dataloader = dict(batch_size=2, sampler=dict(epoch_size=8))
"""


def write_inputs():
    """Image k is flat grey, with k labels."""
    Path("own.py").write_text(CONFIG)
    Path("images").mkdir()
    for k in range(1, 51):
        Image.new("L", (32, 32), 5 * k).save(f"images/{k}.jpg")
        savemat(f"images/{k}_ann.mat", {"annPoints": np.linspace((2, 2), (30, 30), k)})


def test_it_tests_and_resumes_to_the_same_scores(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    cli("train", "own.py", "--work-dir", ".", "--resume", CHECKPOINT)
    for checkpoint, mae in ((CHECKPOINT, 20.2485), ("last.pth", 17.1481)):
        cli("test", "own.py", checkpoint, "--work-dir", ".")
        assert report(tmp_path)["metrics"]["count/mae"] == pytest.approx(mae, rel=1e-4)
