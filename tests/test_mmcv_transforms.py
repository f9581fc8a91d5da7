"""mmcv's transforms, judged by where coloured dots end up in the picture."""

import numpy as np
import pytest

from crowdtool.datasets import AnthroposV
from crowdtool.datasets.transforms import build_transform
from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.structures import CrowdSample, People, RigSample

pytest.importorskip("mmcv.transforms")

HEADS_PX = np.array([[70.0, 40.0], [100.0, 62.0], [10.0, 10.0]])  # a red, a green and a blue one
CAMERA = Camera(
    (96, 160), np.array([[90, 0, 80], [0, 90, 48], [0, 0, 1.0]]), np.eye(3), np.zeros(3)
)
HEADS_M = np.c_[(HEADS_PX - (80, 48)) / 90, np.ones(3)] * 5


def dotted():
    image = np.zeros((96, 160, 3), np.uint8)
    for channel, (x, y) in enumerate(HEADS_PX.astype(int)):
        image[y - 3 : y + 3, x - 3 : x + 3, channel] = 255
    return CrowdSample(image, people=People.of_heads(HEADS_PX), camera=CAMERA)


def mmcv(name, **settings):
    return {"type": f"mmcv.{name}", **settings}


FLIP = mmcv("RandomFlip", prob=0.9, direction=["horizontal", "vertical", "diagonal"])
CROP, PAD = mmcv("CenterCrop", crop_size=(101, 60)), mmcv("Pad", size=(200, 120))
TRANSFORMS = [
    *(FLIP, CROP, PAD),
    mmcv("Resize", scale=(200, 70)),
    mmcv("Resize", scale=(333, 333), keep_ratio=True),
    mmcv("RandomResize", scale=(160, 96), ratio_range=(0.6, 2.0)),
    mmcv("RandomChoiceResize", scales=[(120, 90), (250, 100)]),
    mmcv("CenterCrop", crop_size=(100, 128), auto_pad=True),
    mmcv("Compose", transforms=[FLIP, CROP, FLIP, PAD, FLIP]),
    mmcv("RandomApply", transforms=[CROP, {"type": "Resize", "scale_factor": 1.5}]),
    mmcv("RandomChoice", transforms=[[FLIP, PAD], CROP]),
    {"type": "Resize", "scale_factor": 2.0},
]


@pytest.mark.parametrize("config", TRANSFORMS, ids=lambda config: config["type"])
def test_labels_and_camera_follow_the_pixels(config):
    transform, changed = build_transform(config), False
    for seed in range(8):
        sample = transform(dotted(), np.random.default_rng(seed))
        changed |= not np.array_equal(sample.image, dotted().image)
        people, dots = sample.labels, sample.image.transpose(2, 0, 1).astype(float)
        assert people.head_visible.tolist() == dots.any((1, 2)).tolist()
        centres_px = np.mgrid[: sample.size[0], : sample.size[1]][::-1] + 0.5
        for dot, head_px in zip(dots[people.head_visible], people.head_px[people.head_visible]):
            np.testing.assert_allclose(
                (centres_px * dot).sum((1, 2)) / dot.sum(), head_px, atol=0.3
            )
        np.testing.assert_allclose(sample.camera.project(HEADS_M)[0], people.head_px, atol=1e-6)
        assert sample.camera.size == sample.size
    assert changed


def test_the_samples_own_generator_decides_and_the_global_one_is_left_alone():
    transform = build_transform(mmcv("RandomResize", scale=(160, 96), ratio_range=(0.5, 2.0)))
    np.random.seed(0)
    sizes = [transform(dotted(), np.random.default_rng(seed)).size for seed in (1, 2, 1)]
    assert sizes[0] == sizes[2] != sizes[1]
    assert np.random.random() == np.random.RandomState(0).random()


def test_in_a_dataset_and_on_each_view(tiny_dataset):
    pipeline = [mmcv("RandomGrayscale", prob=1.0), mmcv("Resize", scale=(64, 48)), FLIP]
    plain, sample = (AnthroposV(tiny_dataset, split="train", pipeline=p)[0] for p in ([], pipeline))
    assert sample.size == (48, 64) and not np.ptp(sample.image, axis=2).any()
    assert sample.labels.volume_l == plain.labels.volume_l > 0
    rig, rng = RigSample([dotted()], Grid((4, 4), 1, unit="m")), np.random.default_rng(0)
    [view] = build_transform({"type": "EachView", "transforms": [CROP]})(rig, rng).views
    assert view.camera.size == (60, 101) and view.labels.count == 2
    with pytest.raises(InputError, match="inside EachView"):
        build_transform(CROP)(rig, rng)


@pytest.mark.parametrize(
    "config, cause",
    [
        (mmcv("Normalize", mean=[0] * 3, std=[1] * 3), "data_preprocessor"),
        (mmcv("RandomApply", transforms=[mmcv("LoadImageFromFile")]), "the dataset loads"),
        (mmcv("Pad", size_divisor=32, padding_mode="reflect"), "no labels"),
        (mmcv("CenterCrop", crop_size=9, pad_cfg={"padding_mode": "symmetric"}), "no labels"),
        (mmcv("Resise", scale=9), "Did you mean 'Resize'"),
        (mmcv("Resize", scales=9), "scales"),
        (mmcv("RandomGrayscale", prob=1.0, keep_channels=False), "three channels"),
    ],
)
def test_what_cannot_be_followed_is_refused(config, cause):
    with pytest.raises(InputError, match=cause):
        build_transform(config)(dotted(), np.random.default_rng(0))
