import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from crowdtool.evaluation import report
from crowdtool.evaluation.matching import match_points
from crowdtool.evaluation.metrics import CountMetric, LocalizationMetric, VolumeMetric
from crowdtool.structures import CrowdSample, People, Prediction

TRUTH = "1 2 10 10 2 5 1 50 50 2 5 2\n2 0\n0003 1 7 7 2 5 0\n"
PREDICTED = "1 2 13 14 90 90\n2 1 4 4\n3 1 7 8\n"


def test_nwpu_matches_the_official_evaluator(real_data, golden, cli):
    folder, official = real_data("eval_fixtures/NWPU"), golden("metrics")["nwpu_val_raz"]
    files = folder / "val_gt_loc.txt", folder / "Raz_loc_val_0.5.txt"
    ours = json.loads(cli("score", "--format", "nwpu", *files, "--json"))
    for key in ("images", "mae", "rmse", "nae"):
        assert ours[key] == pytest.approx(official[key], rel=1e-9)
    for sigma in ("sigma_small", "sigma_large"):
        # Which heads a largest matching takes is not unique, so levels agree only roughly.
        by_level = official[sigma].pop("recall_by_level")
        assert ours[sigma].pop("recall_by_level") == pytest.approx(by_level, abs=0.01)
        assert ours[sigma] == pytest.approx(official[sigma], rel=1e-9)
    assert ours["f1"] == ours["sigma_large"]["f1"]


@pytest.fixture
def score_args(tmp_path):
    def write(predicted, truth=TRUTH):
        for name, text in (("truth.txt", truth), ("found.txt", predicted)):
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return "score", "--format", "nwpu", tmp_path / "truth.txt", tmp_path / "found.txt", "--json"

    return write


@pytest.mark.parametrize(
    "text",
    [
        PREDICTED,
        "\ufeff" + PREDICTED.replace("\n", "\r\n\r\n"),
        "Results of run 3\nid,n,x1,y1\n" + PREDICTED.replace(" ", ","),
        PREDICTED.replace(" ", ", "),
        PREDICTED.replace(" ", ";").replace("\n", ";;\n").replace("90", "90,5"),
        PREDICTED.replace(" ", "\t").replace("7", "7.0"),
    ],
)
def test_nwpu_files_as_people_save_them(cli, score_args, text):
    scores = json.loads(cli(*score_args(text)))
    assert (scores["precision"], scores["recall"], scores["mae"]) == pytest.approx(
        (1 / 2, 2 / 3, 1 / 3)
    )
    assert scores["sigma_small"]["tp"] == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 13 14\n", "line 1"),
        (PREDICTED + "3 0\n", "listed twice"),
        ("1 0\n2 0\n", "no line for image 3"),
        (PREDICTED.replace("90 90", "nan 9"), "finite"),
        (PREDICTED.replace("90 90", "x 9"), "line 1"),
        (PREDICTED.encode("utf-16"), "UTF-8"),
        ("", "no image"),
    ],
)
def test_bad_nwpu_files_are_named(cli_error, score_args, text, cause):
    message = cli_error(*score_args(text))
    assert "found.txt" in message and cause in message


def test_scoring_does_not_load_torch(score_args):
    script = "import sys; from crowdtool.cli import main; main(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, *score_args(PREDICTED)], check=True)


@pytest.mark.parametrize("seed", range(20))
def test_matching_is_as_large_as_the_hungarian_one(seed):
    rng = np.random.default_rng(seed)
    truth, found = (rng.integers(25, size=(rng.integers(40), 2)) for _ in range(2))
    radii = rng.integers(1, 6, len(truth))
    allowed = cdist(truth, found) <= radii[:, None]
    assert (
        match_points(truth, found, [radii]).sum() == allowed[linear_sum_assignment(~allowed)].sum()
    )


def scored(metric, *frames):
    """Each frame is (litres of each person, prediction)."""
    metric.dataset_meta = {"litres_per_person": 70.0, "litres_per_head": 80.0}
    for litres, prediction in frames:
        heads, litres = np.arange(2.0 * len(litres)).reshape(-1, 2) * 50, np.array(litres, float)
        people = People(heads, litres > 0, heads[:, None], litres[:, None], litres)
        sample = CrowdSample(
            np.zeros((9, 9, 3)), "<b>a|b</b>.jpg", people, len(litres), np.full(2, 2.0), prediction
        )
        metric.process(None, [sample])
    return metric.evaluate(len(frames))


def test_volume_scores_by_hand():
    frames = [([], 6.0), ([100], 90.0), ([50, 50, 50, 50], 240.0)]
    scores = scored(VolumeMetric(), *((litres, Prediction(volume_l=v)) for litres, v in frames))
    assert scores["volume/mae"] == pytest.approx((6 + 10 + 40) / 3)
    assert scores["volume/pp_mae"] == pytest.approx((10 / 1 + 40 / 4) / 2)
    assert scores["volume/nae"] == pytest.approx((0.1 + 0.2) / 2)
    assert scores["volume/true_count_x_mean/mae"] == pytest.approx((0 + 30 + 80) / 3)
    assert scored(VolumeMetric(), ([100], Prediction(count=2.0)))["volume/mae"] == 60


def test_counts_and_points_by_hand():
    frames = (
        ([1, 1], Prediction(5.0, points=np.array([[0, 66.0]]))),
        ([], Prediction(4.0, points=np.zeros((0, 2)))),
    )
    scores = scored(CountMetric(), *frames) | scored(LocalizationMetric((7.9, 8)), *frames)
    assert [scores[f"count/{key}"] for key in ("mae", "rmse", "nae")] == [3.5, 12.5**0.5, 1.5]
    # 16 px in a doubled image is 8 px in its file.
    assert scores["localization/within_7.9_px/f1"] == 0
    assert scores["localization/within_8_px/f1"] == pytest.approx(2 / 3)


def test_a_report_of_empty_frames_keeps_names_as_text(tmp_path):
    scored(metric := VolumeMetric(), ([], Prediction(volume_l=3.0)))
    protocol = dict(
        dataset="d",
        simulated=True,
        labelled=True,
        split="test",
        frames=1,
        label_rule="r",
        enlarge=1,
        max_side=None,
        short_side=None,
    )
    content = report.summarize([metric], (0, 1, 25)) | dict(
        config="c", checkpoint="k", protocol=protocol, training={}
    )
    content |= dict(parameters=1, flops=1, peak_bytes=1, seconds_per_frame=0.1, device="CPU")
    report.write(tmp_path, content, {0: np.zeros((9, 9, 3), np.uint8)})
    page, text = ((tmp_path / f"report.{kind}").read_text() for kind in ("html", "md"))
    assert "<b>" not in page and "&lt;b&gt;a|b" in page and r"\<b\>a\|b" in text
    rows = json.loads((tmp_path / "report.json").read_text())["by_crowd_size"]["Volume (litres)"]
    assert (rows[2]["people"], rows[2]["mae"], rows[2]["pp_mae"]) == ("0", 3, None)
