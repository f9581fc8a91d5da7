"""How Gauge cuts out, measures and weighs people, against closed forms and the simulator."""

import pickle
from dataclasses import replace
from multiprocessing.reduction import ForkingPickler

import cv2
import numpy as np
import pytest
import torch

from crowdtool.datasets import AnthroposV
from crowdtool.datasets.batches import shared_collate
from crowdtool.datasets.transforms import (
    CutBodies,
    RandomBlank,
    RandomCondition,
    RandomFlip,
    RandomTurn,
)
from crowdtool.datasets.transforms.conditions import contrast_kept
from crowdtool.engine.interval_hook import count_margins
from crowdtool.geometry import Camera, Grid
from crowdtool.models import PeopleHead
from crowdtool.readout import bodies
from crowdtool.readout.bodies import cut_people, encode_sizes, frame_people, measure_people
from crowdtool.readout.people import Blocks, read_people, weigh_people
from crowdtool.structures import CrowdSample, People

rng_of = np.random.default_rng
UP = np.array([0.0, 0, 1])


def camera_at(height_m):
    return Camera.looking_at(np.array([0, -12, height_m]), UP, 40, (480, 640))


@pytest.mark.parametrize("height_m", [1.6, 4.0, 30.0])
def test_a_metre_spans_the_focal_length_over_the_distance(height_m):
    camera = camera_at(height_m)
    px_per_m, down = camera.scale_at(UP[None])
    distance_m = np.hypot(12, height_m - 1)
    assert px_per_m == pytest.approx(240 / np.tan(np.radians(20)) / distance_m, rel=1e-3)
    np.testing.assert_allclose(down, [[0, 12 / distance_m]], atol=1e-3)
    np.testing.assert_allclose(camera.rays(np.array([[320.0, 240]])), camera.rotation[2:])


def test_a_high_camera_sets_the_scale_and_a_low_one_leaves_it_to_how_people_look():
    def ratio(height_m, head_m=1.5):
        """The scale chosen over the true one, for someone who looks a fifth too small."""
        camera, head = camera_at(height_m), np.array([[1.0, 2, head_m]])
        px_per_m, down = camera.scale_at(head)
        framing = frame_people(camera.project(head)[0], 0.8 * 1.65 * px_per_m, down, camera)
        return (framing.px_per_m / px_per_m).item(), bool(framing.cues[0, 0])

    assert ratio(12) == (pytest.approx(1, abs=0.01), True)
    assert ratio(1.5) == (pytest.approx(0.8, abs=0.01), True)
    assert ratio(6, head_m=7) == (pytest.approx(0.8, abs=0.01), False)  # on a balcony


@pytest.mark.parametrize("seed", range(8))
def test_a_cut_person_stands_upright_at_one_scale(seed):
    rng, image = rng_of(seed), np.zeros((900, 900, 3), np.uint8)
    px_per_m, angle, head = rng.uniform(30, 250), rng.uniform(-3, 3), rng.uniform(400, 500, (1, 2))
    down = np.array([[np.sin(angle), np.cos(angle)]])
    foot = (head + 1.5 * px_per_m * down - 0.5)[0]
    cv2.circle(image, (16 * foot).round().astype(int), round(1.6 * px_per_m), [255] * 3, -1, 16, 4)
    framing = frame_people(head, np.array([1.65 * px_per_m]), down, None)
    [crop] = cut_people(image, head, framing.axes)[..., 0].astype(float)
    middle = (np.indices(crop.shape) + 0.5).reshape(2, -1) @ crop.ravel() / crop.sum()
    np.testing.assert_allclose(middle, (16 + 60, 24), atol=0.2)


def test_people_at_and_beyond_the_edge_of_a_very_wide_image_are_cut():
    heads = np.array([[0.0, 0], [39_999, 9], [50_000, -70]])
    axes = frame_people(heads, np.full(3, 66.0), np.array([[0.0, 1]] * 3), None).axes
    crops = cut_people(np.full((10, 40_000, 3), 200, np.uint8), heads, axes)
    assert crops[0, 20, 30, 0] == crops[1, 12, 10, 0] == 200 and not crops[2].any()


def answering(measures):
    spreads = np.full_like(measures, 0.1)
    found = dict(measures=measures, spreads=spreads, crowd_spread=[0.05], above=spreads)
    return lambda crops, cues: found


def test_the_sizes_that_are_taught_are_read_back(tiny_dataset):
    sample = max(AnthroposV(tiny_dataset, split="train", sizes=True), key=lambda s: s.people.count)
    own = sample.people
    down = (own.below_px - own.head_px) / own.px_per_m[:, None]
    framing = frame_people(own.head_px, 1.2 * own.px_per_m * own.height_m, down, sample.camera)
    truth = own.body_volume_l, own.height_m, own.px_per_m, own.foot_px
    found = measure_people(answering(encode_sizes(framing, *truth)), sample.image, framing, down)
    for ours, true in zip((found.volume_l, found.height_m, found.px_per_m, found.foot_px), truth):
        np.testing.assert_allclose(ours, true, rtol=1e-4)
    crops = CutBodies(most=2)(sample, rng_of(0)).people.crops
    assert crops.images.shape == (2, 96, 48, 3)
    assert all(np.isclose(own.body_volume_l, 70 * np.exp(x), 1e-4).any() for x in crops.truth[:, 0])
    flipped = RandomFlip(1)(sample, rng_of(0)).resized(2).people
    np.testing.assert_allclose(flipped.px_per_m, 2 * own.px_per_m)
    np.testing.assert_allclose(flipped.foot_px[:, 0], 2 * (sample.size[1] - own.foot_px[:, 0]))


def two_people(blind=False):
    grid, maps, blocks = Grid((32, 64), 4), np.zeros((1, 8, 16), "f"), np.zeros((8, 2, 4), "f")
    maps[0, 2, 3], maps[0, 5, 12] = 1, 0.9
    coarse = Blocks(*blocks)
    coarse.bodies[0, 0], coarse.noise[0, 0], coarse.unseen[:] = 3, 0.24, 5
    coarse.sight[:], coarse.log_stature_px[:], coarse.down_y[:] = 1, 3, 1
    coarse.sight[1, :2] = not blind
    return read_people(grid, (1, 1, 2, 2), maps, blocks), coarse


def test_the_weight_is_that_of_the_people_counted_except_under_the_papers_rule():
    measures = np.zeros((2, 5))
    measures[:, 0] = np.log([30 / 70, 100 / 70])
    rest = answering(measures), np.zeros((32, 64, 3), np.uint8), None, 2
    found, benchmark = (weigh_people(*two_people(), *rest, rule) for rule in (False, True))
    assert found.count_interval == pytest.approx((1.4, 2.4))
    assert (found.volume_l, found.volume_density.sum()) == pytest.approx((120, 120))
    assert found.volume_interval_l[1] == pytest.approx(120 * (1 + np.hypot(0.5 / 1.9, 0.1)))
    assert benchmark.volume_l == pytest.approx(3 * 120 / 1.9)


def test_what_cannot_be_seen_raises_only_the_upper_bound():
    found, _ = two_people(blind=True)
    assert found.seen.mean() == 0.75 and found.count_interval == pytest.approx((1.4, 2.4 + 20))


def test_a_large_crowd_takes_the_size_of_those_who_are_measured(monkeypatch):
    monkeypatch.setattr(bodies, "MOST_MEASURED", 2)
    down, measures = np.array([[0.0, 1]] * 5), np.zeros((2, 5))
    measures[:, 0] = np.log([20 / 70, 40 / 70])
    framing = frame_people(np.zeros((5, 2)), np.full(5, 33.0), down, None)
    found = measure_people(answering(measures), np.zeros((9, 9, 3), np.uint8), framing, down)
    np.testing.assert_allclose(found.volume_l, [20, 30, 30, 30, 40])
    assert found.volume_spread[1] > found.volume_spread[0] and found.foot_px[1, 1] == 30


def test_the_contrast_that_survives_is_measured_on_empty_floor():
    gains = np.repeat([1, 0.3, 0], 64).astype(np.float32)[None, :, None]
    _, kept = contrast_kept(np.full((64, 192, 3), 120, np.uint8), lambda image: gains * image + 9)
    np.testing.assert_allclose(kept[:, [1, 5, 10]], [[1, 0.3, 0]] * 4, atol=0.01)


def test_heads_under_a_cover_stop_counting_and_turned_ones_stay_on_their_pixels():
    heads = np.mgrid[8:256:24, 8:256:24].reshape(2, -1).T + 0.5
    sample = CrowdSample(np.full((256, 256, 3), 120, np.uint8), people=People.of_heads(heads))
    sample.image[tuple(heads.astype(int).T[::-1])] = 255
    covered = RandomCondition(1, ["plain_cover"])(sample, rng_of(4))
    shown, hidden = covered.people.head_px, covered.people.obscured.head_px
    assert len(shown) and len(hidden) and len(shown) + len(hidden) == len(heads)
    assert covered.image[tuple(hidden.astype(int).T[::-1])].mean(1).max() < 250
    assert len(RandomBlank(1)(sample, rng_of(0)).people.obscured.head_px) == len(heads)
    for seed in range(4):
        turned = RandomTurn(1)(replace(sample, image=sample.image[:, :250].copy()), rng_of(seed))
        assert (turned.image[tuple(turned.people.head_px.astype(int).T[::-1])] == 255).all()


def test_margins_tell_errors_that_average_out_from_those_that_do_not():
    rng = rng_of(0)
    noise, bias = rng.uniform(1, 400, 4000), rng.uniform(0, 30, 4000) ** 2 / 30
    errors = np.abs(rng.normal(0, np.hypot(0.5 * noise**0.5, 2 * bias)))
    margins = count_margins(errors, noise, bias, np.full(4000, 1 / 4000))
    np.testing.assert_allclose(margins, 1.645 * np.array([0.5, 2]), rtol=0.12)


def test_a_batch_passes_through_shared_memory_whole(tiny_dataset):
    samples = list(AnthroposV(tiny_dataset, split="train", sizes=True))[:3]
    message = ForkingPickler.dumps(shared_collate(samples))
    assert len(message) < samples[0].image.nbytes
    for ours, sample in zip(pickle.loads(message), samples, strict=True):
        assert np.array_equal(ours.image, sample.image)
        assert np.array_equal(ours.people.foot_px, sample.people.foot_px)


def test_a_head_a_hair_inside_the_edge_can_be_learnt():
    at, ones = np.full((1, 2), 64 - 1e-9), np.ones(1)
    people = People.of_heads(at, below_px=at + 9, px_per_m=9 * ones, height_m=ones)
    pyramid = [torch.rand(2, 4, 64 // stride, 64 // stride) for stride in (4, 8, 16, 32)]
    losses = PeopleHead([4] * 4).loss(pyramid, Grid((64, 64), 4), [people] * 2)
    assert losses["loss_looks"] > 0 and sum(losses.values()).isfinite()
