"""GAME, nAP, per-head radii, recall by size and region masks."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from crowdtool.datasets import NWPU, Mall, SCUTHead
from crowdtool.errors import InputError
from crowdtool.evaluation import nwpu
from crowdtool.evaluation.benchmark_metrics import GameMetric, HeadRadiusMetric, NAPMetric
from crowdtool.evaluation.matching import match_nearest, match_ranked
from crowdtool.evaluation.metrics import CountMetric, LocalizationMetric
from crowdtool.evaluation.scores import average_precision
from crowdtool.geometry import Grid
from crowdtool.structures import CrowdSample, GroundPeople, People, Prediction, RigSample


def image(heads, found, size=(40, 80), **fields):
    heads = np.reshape(heads, (-1, 2)).astype(float)
    people = People.of_heads(heads, box_px=fields.pop("box_px", None))
    pixels = np.zeros((*size, 3), np.uint8)
    return CrowdSample(pixels, "1.jpg", people, len(heads), prediction=found, **fields)


def points(at, **columns):
    return Prediction.of_points(np.reshape(at, (-1, 2)).astype(float), **columns)


def test_a_pair_at_exactly_the_radius_counts_in_any_unit():
    # Wildtrack's lattice in metres, where 20 steps are 0.5 m only up to rounding.
    steps = np.column_stack([np.arange(0, 480, 7), np.arange(69) * 50])
    truth = steps / 40 - (3, 9)
    for offset in (20, 0), (12, 16):
        found = (steps + offset) / 40 - (3, 9)
        for own in found, found.astype(np.float32):
            distances = match_nearest(truth, own, 0.5)[1]
            assert len(distances) == 69 and distances.max() <= 0.5
    assert not len(match_nearest(truth, np.add(steps, (20, 1)) / 40 - (3, 9), 0.5)[1])
    scaled = image(truth * 1.1, points(np.add(truth, (3, 0)) * 1.1), scale=np.full(2, 1.1))
    assert LocalizationMetric([3]).score([scaled])["localization/within_3_px/recall"] == 1


def test_game_by_hand():
    heads = [(1, 1), (2, 2), (79, 39)]
    wrong_half = image(heads, points([(1, 1), (41, 1), (60, 25)]))
    assert list(GameMetric().score([wrong_half]).values()) == [0, 2, 4, 4]
    # One person a cell of 15 px, whose borders are not the blocks'. The last cells are partial.
    shares = np.outer([1, 1, 10 / 15], [1] * 5 + [5 / 15])
    even = image(heads, Prediction(16.0, density=16 * shares / shares.sum(), cell=15.0))
    assert list(GameMetric((0, 1, 2)).score([even]).values()) == pytest.approx([13, 13, 15])


def test_game_on_the_ground():
    ground, people = Grid((4, 8), 1.0, (-4, 10), "m"), GroundPeople(np.array([[-3.0, 11, 0]]))
    rigs = [RigSample([], ground, "", people, prediction=points([x, 11])) for x in (-1, 1)]
    assert [GameMetric([1]).score([rig])["game/level_1"] for rig in rigs] == [0, 2]


@pytest.mark.parametrize("seed", range(5))
def test_game_starts_at_the_mae_and_never_falls(seed):
    rng = np.random.default_rng(seed)
    density = rng.random((5, 10)) - 0.1
    sample = image(rng.random((30, 2)) * (77, 37), None, (37, 77))
    sample.prediction = Prediction(density.sum(), density=density, cell=8.0)
    levels = list(GameMetric(range(5)).score([sample]).values())
    assert levels[0] == pytest.approx(abs(density.sum() - 30)) and min(np.diff(levels)) > -1e-9


def test_nap_by_hand():
    # Each corner of a 3-4-5 rectangle is on average 40 px from the others.
    heads = [(0, 0), (30, 0), (0, 40), (30, 40)]
    # In order: 1 px off, a second point on that head, 10 px off, 14 px off.
    found = points([(30, 50), (1, 0), (0, 1), (44, 0)], scores=np.array([0.7, 0.9, 0.8, 0.6]))
    scores = NAPMetric().score([image(heads, found), image([], points([]))])
    one, two, three = 1 / 4, (1 + 2 / 3) / 4, (1 + 3 / 4 + 3 / 4) / 4
    assert scores == pytest.approx(
        {"nap/delta_0.05": one, "nap/delta_0.25": two, "nap/delta_0.5": three}
        | {"nap/mean": (4 * one + 2 * two + 4 * three) / 10}
    )
    # Without scores there is one point on the curve, whatever the order.
    unranked = NAPMetric().score([image(heads, replace(found, scores=None))])
    assert unranked["nap/delta_0.5"] == pytest.approx(3 / 4 * 3 / 4)
    assert NAPMetric().score([image([], found)]) == {}


@pytest.mark.parametrize("seed", range(5))
def test_nap_against_its_definition_spelt_out(seed):
    rng = np.random.default_rng(seed)
    truth, found, units = rng.random((40, 2)) * 30, rng.random((50, 2)) * 30, rng.random(40) * 9
    distances, expected = cdist(found, truth) / units, []
    for row in distances:
        expected.append(row.min() <= 0.5)
        if expected[-1]:
            distances[:, row.argmin()] = np.inf
    assert match_ranked(truth, found, units, [0.1, 0.5])[1].tolist() == expected
    precision = np.cumsum(expected) / np.arange(1, 51)
    area = sum(precision[n:].max() for n in np.flatnonzero(expected)) / 40
    assert average_precision(-np.arange(50.0), np.array(expected), 40) == pytest.approx(area)


def test_head_radii_match_the_official_evaluator(real_data, golden):
    folder, official = real_data("eval_fixtures/NWPU"), golden("metrics")["nwpu_val_raz"]
    truth = nwpu.read_points(folder / "val_gt_loc.txt", nwpu.TRUTH_COLUMNS)
    found = nwpu.read_points(folder / "Raz_loc_val_0.5.txt", nwpu.PREDICTION_COLUMNS)
    scale, metric = np.array([0.37, 0.41]), HeadRadiusMetric()
    scores = metric.score(
        [image([], points(found[n] * scale), scale=scale, head_radii=truth[n]) for n in truth]
    )
    [rows] = metric.analyse(metric.frames).values()
    for size in "small", "large":
        for name in "precision", "recall", "f1":
            expected = official[f"sigma_{size}"][name]
            assert scores[f"head_radius/{size}_radius/{name}"] == pytest.approx(expected, rel=1e-9)
        by_level = official[f"sigma_{size}"]["recall_by_level"]
        assert [row[f"{size}_radius"] for row in rows] == pytest.approx(by_level, abs=0.01)


def test_radii_come_from_the_official_file_or_else_from_boxes(tmp_path):
    for folder in "images", "jsons":
        (tmp_path / folder).mkdir()
    Image.new("RGB", (64, 48)).save(tmp_path / "images/0007.jpg")
    (tmp_path / "val.txt").write_text("0007 1 0\n")

    def radii(boxes):
        (tmp_path / "jsons/0007.json").write_text(f'{{"points": [[5, 5], [9, 9]]{boxes}}}')
        return NWPU(data_root=tmp_path, split="test", max_side=32)[0].head_radii

    boxes = ', "boxes": [[0, 0, 6, 8], [10, 10, 15, 30]]'  # an area of 100 opens level 2
    assert radii(boxes).tolist() == [[3, 4, 3, 5, 1], [12.5, 20, 2, 10, 2]]
    assert radii("") is None and radii(', "boxes": []') is None
    with pytest.raises(InputError, match="head boxes"):
        HeadRadiusMetric().score([image([(1, 1)], points([]))])
    (tmp_path / "val_gt_loc.txt").write_text("7 2 1 2 3 4 5\n")
    assert radii(boxes).tolist() == [[1, 2, 3, 4, 5]]


def test_real_head_boxes_give_radii(real_data):
    sample = SCUTHead(data_root=real_data("SCUT-HEAD"), split="test", enlarge=0.5)[0]
    sample.prediction = points(sample.labels.head_px)
    assert set(HeadRadiusMetric().score([sample]).values()) == {1}


def test_recall_by_size_is_in_the_files_pixels():
    heads, sides = np.array([(0.0, 0), (100, 0), (200, 0)]), [[10, 40], [10, 60], [300, 20]]
    boxes, metric = np.stack([heads, heads + sides], 1), LocalizationMetric([4])
    found, twice = points(heads[1:]), np.full(2, 2.0)
    metric.score([image(heads, found, box_px=boxes, scale=twice), image(heads, found)])
    by_size, by_spacing = (
        [[*r.values()] for r in t] for t in metric.analyse(metric.frames).values()
    )
    assert by_size == [["16 to under 32 px", 2, 0.5], ["128 to under 256 px", 1, 1]]
    assert by_spacing == [["64 to under 128 px", 1, 1], ["128 to under 256 px", 2, 0.5]]


def test_only_the_region_is_scored():
    region = np.zeros((20, 40), bool)
    region[:, :15] = True
    fields = {"region": region, "scale": np.full(2, 2.0)}
    even = Prediction(
        50.0, density=np.ones((5, 10)), cell=8.0, points=np.array([[5.0, 5], [31, 5]])
    )
    samples = [image([(5, 5)], found, **fields) for found in (even, points(even.points))]
    errors = [CountMetric().score([sample])["count/bias"] for sample in samples]
    assert errors == pytest.approx([50 * 15 / 40 - 1, 0])
    assert set(LocalizationMetric().score(samples).values()) == {1}


def test_malls_mask_and_a_mask_of_ones_own(real_data, tmp_path):
    def first(**options):
        return Mall(data_root=real_data("Mall/mall_dataset"), split="train", **options)[0]

    whole, masked = first(), first(region=True)
    assert masked.region.mean() == pytest.approx(0.9022, abs=1e-4)
    assert not masked.image[~masked.region].any() and whole.image[~masked.region].any()
    assert (masked.image == whole.image)[masked.region].all()
    mask = np.zeros((480, 640), np.uint8)
    mask[:, :320] = 1
    Image.fromarray(mask).save(path := tmp_path / "moitié.png")
    left = (whole.labels.head_px[:, 0] < 320).sum()
    assert first(region=path, enlarge=0.5).labels.count == left < whole.labels.count
    for wrong, cause in (mask[:100], "640 x 100"), (0 * mask, "all black"):
        Image.fromarray(wrong).save(path)
        with pytest.raises(InputError, match=cause):
            first(region=path)
