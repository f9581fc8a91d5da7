"""Where a volume error comes from."""

from dataclasses import replace

import numpy as np
import pytest

from crowdtool.bodies.skeleton import KEYPOINTS
from crowdtool.datasets import AnthroposV
from crowdtool.evaluation.metrics import VolumeMetric
from crowdtool.evaluation.volume_errors import MapStyle
from crowdtool.geometry import Grid
from crowdtool.models.codec import DensityCodec
from crowdtool.structures import CrowdSample, People, Prediction

TORSO = np.array([part == "torso" for part in KEYPOINTS.values()])


def tables(samples, style):
    """Each table by its subject, such as "cause", and each of its rows by name."""
    metric = VolumeMetric()
    metric.dataset_meta = {"litres_per_person": 70.0, "litres_per_head": 80.0, "map_style": style}
    scores = metric.score(samples)
    found = {
        title.split()[3]: {next(iter(row.values())): row for row in rows}
        for title, rows in metric.analyse(metric.frames).items()
    }
    *causes, everything = found["cause"].values()
    assert sum(row["bias"] for row in causes) == pytest.approx(scores["volume/bias"], abs=1e-6)
    assert everything["pp_mae"] == pytest.approx(scores["volume/pp_mae"], abs=1e-6)
    return found


def biases(rows):
    return {name: round(row["bias"], 2) for name, row in rows.items() if abs(row["bias"]) > 0.01}


def drawn(people, size, quantity):
    codec, grid = DensityCodec(quantity, 2.0), Grid(size, 2.0)
    return codec.decode(codec.encode([people], [grid], "cpu")[0][0], grid)


@pytest.fixture
def three():
    """Upright people of 66, 44 and 22 litres, who are 210, 105 and 42 px tall."""
    x, step = np.array([[100.0], [300], [500]]), np.array([[10.0], [5], [2]])
    keypoints = np.stack(np.broadcast_arrays(x, 20 + step * np.arange(22)), 2)
    litres = np.ones((3, 22)) * [[3], [2], [1]]
    people = People.of_heads(
        keypoints[:, 1],
        keypoints_px=keypoints,
        keypoint_volume_l=litres,
        head_volume_l=litres.sum(1),
        hidden_share=np.array([0, 0.1, 0.8]),
    )
    return CrowdSample(np.zeros((300, 800, 3), np.uint8), "1.jpg", people, 3)


@pytest.mark.parametrize("quantity", ["part_volume", "head_volume"])
def test_a_perfect_map_of_a_crowd_has_no_error_anywhere(tiny_dataset, quantity):
    sample = max(AnthroposV(tiny_dataset, split="train"), key=lambda s: s.human_num)
    sample.prediction = drawn(sample.labels, sample.size, quantity)
    found = tables([sample], MapStyle(quantity == "part_volume", 2.0))
    assert len(found["body"]) == (9 if quantity == "part_volume" else 0)
    assert sum(row["people"] for row in found["occlusion"].values()) == sample.human_num > 5
    assert max(row["mae"] for rows in found.values() for row in rows.values()) < 0.01


def test_each_fault_of_a_map_is_put_down_to_its_cause(three):
    # The first person is a tenth too large, the second is right and the third is left out.
    litres = three.labels.keypoint_volume_l * [[1.1], [1], [0]]
    found = drawn(replace(three.labels, keypoint_volume_l=litres), three.size, "part_volume")
    found.volume_density[140, 380] += 50  # near no one
    found.volume_density[67, 65] += 5  # beside the first one's torso, beyond any Gaussian
    three.prediction = replace(found, volume_l=found.volume_l + 55)
    found = tables([three], MapStyle(True, 2.0))
    expected = {"Missed people": -22, "Invented people": 50, "Body size": 11.6, "All": 39.6}
    assert biases(found["cause"]) == expected
    assert biases(found["occlusion"]) == {"Under 10%": 11.6, "70% or more": -22}
    assert biases(found["size"]) == {"128 to under 256 px": 11.6, "32 to under 64 px": -22}
    assert found["size"]["32 to under 64 px"]["mae_if_found"] is None
    assert found["body"]["torso"]["bias"] == pytest.approx((0.3 * TORSO.sum() + 5) / 2, abs=0.05)
    assert found["body"]["head"]["bias"] == pytest.approx(0.9 / 2, abs=0.05)


def test_points_boxes_and_counts_are_analysed_too(three):
    heads, litres = three.labels.head_px, np.array([60.0, 30, 50])
    # Two points on the first person, one on the second and none on the third.
    at = np.array([heads[0] + 1, heads[0] + 9, heads[1]])
    middles = np.add(at, [[0, 95], [0, 95], [0, 47]])
    boxes = np.stack([middles - 20, middles + 20], 1)
    expected = {"Missed people": -22, "Invented people": 30, "Body size": -6 + 6, "All": 8}
    for found in (
        Prediction.of_points(at, point_volume_l=litres),
        Prediction.of_points(0 * at, point_volume_l=litres, box_px=boxes),
    ):
        result = tables([replace(three, prediction=found)], MapStyle())
        assert biases(result["cause"]) == {name: bias for name, bias in expected.items() if bias}
        assert biases(result["occlusion"])["10 to under 30%"] == 6 and not result["body"]
    counted = replace(three, prediction=drawn(three.labels[:2], three.size, "count"))
    expected = {"Missed people": -22, "Body size": 160 - 110, "All": 28}
    assert biases(tables([counted], MapStyle(False, 2.0))["cause"]) == expected


def test_a_miss_beside_a_found_head_is_not_taken_for_small_bodies(three):
    heads = three.labels.head_px[0] + np.array([[0, 0], [3, 0], [0, 3]])
    three.people = replace(three.labels, head_px=heads)
    three.prediction = replace(drawn(three.labels[:1], three.size, "count"), points=heads[:1])
    expected = {"Missed people": -66, "Body size": 80 - 66, "All": -52}
    assert biases(tables([three], MapStyle(False, 2.0))["cause"]) == expected


def test_empty_frames_and_empty_predictions(three):
    nothing = Prediction.of_points(np.zeros((0, 2)), point_volume_l=np.zeros(0))
    blank = Prediction(volume_l=0.0, volume_density=np.zeros((75, 200)), cell=4.0)
    haze = replace(blank, volume_l=15.0, volume_density=blank.volume_density + 0.001)
    empty = replace(three, people=three.labels[:0], human_num=0, prediction=haze)
    samples = [replace(three, prediction=nothing), replace(three, prediction=blank), empty]
    expected = {"Missed people": -88, "Invented people": 5, "All": -83}
    assert biases(tables(samples, MapStyle(True))["cause"]) == expected
