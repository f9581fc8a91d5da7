"""Gauge against the papers' full-size models, its two runtimes, a cold start, and 48 megapixels.

The papers' models have random weights, which take the same time.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timing import compare, seconds

from crowdtool import CrowdInferencer
from crowdtool.datasets import RenderedImages, RenderedRigs
from crowdtool.engine.config import load_config
from crowdtool.geometry import Grid
from crowdtool.registry import MODELS


def published(name, device):
    return MODELS.build(load_config(name).model).to(device).eval().requires_grad_(False).test_step


def command(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "crowdtool", "predict", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    # A child's peak starts from this process's own, so it is an upper bound.
    return f"{time.perf_counter() - start:.2f} s, at most {usage.ru_maxrss / 1e6:.2f} GB"


def commands(image):
    with tempfile.TemporaryDirectory() as folder:
        for name, size in (("0.8", (768, 1024)), ("4.8", (1900, 2530)), ("48", (6000, 8000))):
            Image.fromarray(np.tile(image, (6, 5, 1))[: size[0], : size[1]]).save(
                path := Path(folder, f"{name}.jpg")
            )
            print(
                f"crowdtool predict, {name} megapixels: {command(path)}; with --out "
                f"{command(path, '--out', Path(folder, name))}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    sample = RenderedImages(
        "demo", changes=dict(size=(1080, 1920), people=(100, 100)), split="test"
    )[0]
    if device == "cpu":
        commands(sample.image)
    gauge = CrowdInferencer(device=device)
    others = {
        "one_scale": partial(CrowdInferencer(device=device, scale=1), sample),
        "torch": partial(CrowdInferencer(device=device, runtime="torch"), sample),
        "steerer_v": partial(published("steerer_v_hrnet_w48", device), [sample]),
    }
    compare("1080p", partial(gauge, sample), **others)
    print(
        f"Ten times a 432 x 768 frame: {seconds(partial(gauge, [sample.resized(0.4)] * 10)):.2f} s"
    )

    rig = RenderedRigs("synmvcrowd", changes=dict(size=(720, 1280)), split="test", views=5)[0]
    baseline = replace(rig, ground=Grid((110.0, 130.0), 0.2, unit="m"))
    multiview = CrowdInferencer("gauge-multiview", device)
    ours, same_area = (
        replace(rig, ground=Grid(e, 0.1, unit="m")) for e in ((55.0, 65.0), (110.0, 130.0))
    )
    compare(
        "5 views of 720p, 550 x 650 cells",
        partial(multiview, ours),
        ours_on_the_baselines_area=partial(multiview, same_area),
        baseline=partial(published("baseline", device), [baseline]),
    )


if __name__ == "__main__":
    with torch.no_grad():
        main()
