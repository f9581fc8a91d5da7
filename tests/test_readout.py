"""The read-out, against closed forms, other libraries and the models' own predictions."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import ndimage

from crowdtool.apis.results import Result
from crowdtool.engine.config import load_config
from crowdtool.geometry import Camera, Grid
from crowdtool.models import DensityCodec
from crowdtool.models.estimators.deployed import predict_deployed
from crowdtool.readout import predict_image, seen_cells, seen_ground
from crowdtool.readout.peaks import local_maxima
from crowdtool.readout.tiles import tiled_arrays
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, Prediction, RigSample


def build(name, **changes):
    torch.manual_seed(0)
    return MODELS.build(load_config(name).model.to_dict() | changes).eval().requires_grad_(False)


def test_it_needs_no_torch():
    code = "import sys, crowdtool.readout; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("seed", range(20))
def test_tiles_with_a_halo_give_what_the_whole_gives(seed):
    rng = np.random.default_rng(seed)
    image, stride = rng.random(rng.integers(1, 60, 2)), int(rng.choice([1, 2, 4]))

    def network(part):
        return ndimage.uniform_filter(part, 9, mode="constant")[None, ::stride, ::stride]

    side = 4 * int(rng.integers(1, 8))
    tiled = tiled_arrays(lambda *at: {"x": network(image[at])}, image.shape, side, 4, {"x": stride})
    np.testing.assert_allclose(tiled["x"], network(image), atol=1e-12)


def test_local_maxima_are_scipys():
    values = np.random.default_rng(0).integers(-9, 0, (17, 23)).astype(np.float32)
    expected = values == ndimage.maximum_filter(values, 3, mode="nearest")
    np.testing.assert_array_equal(local_maxima(values), expected)


def test_litres_are_never_reported_as_people():
    ground = Grid((2, 2), 0.5, unit="m")
    found = DensityCodec("part_volume").decode(torch.full((4, 4), 70.0), ground)
    found.seen = np.ones((4, 4), bool)
    result = Result(
        **vars(found), source="", frame=None, time_s=None, kg_per_litre=1.0, ground=ground
    )
    assert result.count is None and result.density is None and result.people_per_m2 is None
    assert result.mass_kg == 16 * 70 and (result.kg_per_m2 == 280).all()


def test_boxes_are_scaled_with_their_points():
    found = Prediction.of_points(np.array([[2.0, 4]]), box_px=np.array([[[1.0, 3], [3, 9]]]))
    assert found.scaled(2).points.tolist() == [[4, 8]]
    assert found.scaled(2).box_px.tolist() == [[[2, 6], [6, 18]]]


def level_camera(focal_px):
    """It is 3 m up and looks along x, with 45 degrees of view below its axis."""
    size = (2 * focal_px,) * 2
    return Camera.looking_at(np.array([0, 0.25, 3.0]), np.array([9, 0.25, 3.0]), 90, size)


STRIP = Grid((0.5, 30), 0.5, unit="m")
X_M = np.arange(0.25, 30, 0.5)


def test_ground_is_seen_from_where_the_chest_enters_the_frame_to_15_pixels_a_metre():
    expected = (X_M > 3 - 1) & (X_M < 300 / 15)
    np.testing.assert_array_equal(seen_cells(level_camera(300), STRIP)[0], expected)
    pillar_m = np.array([[5, -1], [7, -1], [7, 1], [5, 1]])
    np.testing.assert_array_equal(
        seen_cells(level_camera(300), STRIP, [pillar_m])[0], expected & (np.abs(X_M - 6) > 1)
    )
    for focal_px in (300, 90, 300):  # each rig has its own answer
        assert X_M[seen_ground([level_camera(focal_px)], STRIP)[0]].max() == focal_px / 15 - 0.25


@pytest.mark.parametrize("scale", [None, 0.5, 2])
def test_resizing_a_rigs_views_does_not_change_what_it_sees(scale):
    view = CrowdSample(np.zeros((180, 180, 3), np.uint8), camera=level_camera(90))
    found = predict_deployed(
        build("mvdet_light_small", fusion=PROJECTION), RigSample([view], STRIP), scale
    )
    np.testing.assert_array_equal(found.seen[0], (X_M > 2) & (X_M < 6))


PROJECTION = dict(type="GroundProjection", channels=4)
CENTRES = dict(type="CentreHead", boxes="body", threshold=0.1)


@pytest.mark.parametrize(
    "name, changes",
    [
        ("mcnn_light_shb", {}),
        ("bayesian_light_shb", {"tile": 64}),
        ("bayesian_light_shb", {"head": CENTRES}),
        ("bayesian_volume_light", {}),
        ("steerer_light_shb", {}),
        ("steerer_v_light", {}),
        ("p2pnet_volume_light", {}),
        ("cltr_light_shb", {}),
    ],
)
def test_arrays_and_stored_settings_give_the_models_own_prediction(name, changes):
    model = build(name, **changes)
    if model.readout["kind"] == "points":
        model.head.threshold.fixed = 0.001
    sample = CrowdSample(np.random.default_rng(0).integers(256, size=(141, 99, 3), dtype=np.uint8))
    expected = vars(model.test_step([sample])[0].prediction)
    found = predict_image(
        model.run, sample.image, model.stride, json.loads(json.dumps(model.readout))
    )
    assert found.count or found.volume_l
    for field, value in vars(found).items():
        assert (value is None) == (expected[field] is None), field
        if value is not None:
            np.testing.assert_allclose(value, expected[field], rtol=1e-3, atol=1e-3, err_msg=field)
