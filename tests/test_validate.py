"""`crowdtool validate`, a site's correction, and single-image weights in the monitor."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from PIL import Image

from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.camera_file import described
from crowdtool.monitoring.correction import corrected_estimate, corrections_of
from crowdtool.monitoring.correction_file import ZoneCorrection
from crowdtool.monitoring.counts import Count, read_at, read_counts
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.single_views import Setting, SingleViews, ViewMaps
from crowdtool.monitoring.site import Zone, read_site
from crowdtool.monitoring.validation import score, try_correction
from crowdtool.readout import read_out
from crowdtool.readout.intervals import Estimate
from crowdtool.structures import CrowdSample

CORNERS_M = [[0, 0], [4, 0], [4, 5], [0, 5]]
ZONE = Zone(np.column_stack([CORNERS_M, np.zeros(4)]), "queue", 4)
CAMERA = Camera.looking_at(np.array([2.0, -6, 6]), np.array([2.0, 2.5, 0]), 50, (360, 640))
TERRACE = Path(__file__).parents[1] / "examples/terrace.yaml"


def read_as(truth, factor, seed, reach=3.0):
    values = (factor * truth + np.random.default_rng(seed).normal(0, 1.5, len(truth))).clip(0)
    return [Estimate(value, max(value - reach, 0), value + reach) for value in values]


def crowds(seed, counts=15):
    return np.random.default_rng([1, seed]).integers(5, 40, counts).astype(float)


def test_scores_by_hand():
    found = score([Estimate(3, 2, 4), Estimate(5, 4, 6), Estimate(1, 0, 2)], [2, 9, 1])
    assert (found.counts, found.mean_count, found.bias) == (3, 4, -1)
    assert (found.mae, found.coverage) == pytest.approx((5 / 3, 2 / 3))
    assert found.bias_margin == pytest.approx(2.920 * (7 / 3) ** 0.5, rel=1e-3)


def test_a_correction_mends_new_readings_and_their_intervals():
    truth, readings = [], []
    for seed in range(30):
        correction = try_correction(read_as(crowds(seed), 0.7, seed, 1), crowds(seed), ZONE)[0]
        assert correction.factor == pytest.approx(1 / 0.7, rel=0.1)
        truth += list(new := crowds(100 + seed))
        for own in read_as(new, 0.7, 100 + seed, 1):
            readings.append(corrected_estimate(own, correction, own.value / 20))
    found = score(readings, truth)
    assert abs(found.bias) < 0.4 and 0.88 < found.coverage < 0.97


def test_noise_alone_seldom_earns_a_correction():
    trials = [try_correction(read_as(crowds(s), 1, s), crowds(s), ZONE) for s in range(60)]
    assert sum(trial.correction is not None for trial in trials) <= 6


@pytest.mark.parametrize(
    ("truth", "factor", "cause"),
    [(crowds(0, 9), 0.7, "too few"), (np.zeros(30), 1, "too few"), (crowds(0), 0.2, "threefold")],
)
def test_a_correction_is_refused_with_its_cause(truth, factor, cause):
    trial = try_correction(read_as(truth, factor, 0), truth, ZONE)
    assert trial.correction is None and cause in trial.refusal


def test_counts_of_a_thin_crowd_do_not_talk_down_a_crush():
    halving = ZoneCorrection(factor=0.5, widening=1, densest_per_m2=0.4, counts=10, outline="a")
    assert corrected_estimate(Estimate(0.4, 0.3, 0.5), halving, 0.4).value == pytest.approx(0.2)
    crush = corrected_estimate(Estimate(5, 4, 6), halving, 5)
    assert (crush.value, crush.high) == pytest.approx((4.8, 5.8))


@pytest.fixture
def site_file(tmp_path):
    (tmp_path / "a").mkdir()
    for frame in range(13):
        noise = np.random.default_rng(frame).integers(0, 255, (36, 64, 3), np.uint8)
        Image.fromarray(noise).save(tmp_path / f"a/{10 * frame}.png")
    camera = {"source": "a", "fps": 5, "calibration": described(CAMERA)}
    zone = {"corners_m": CORNERS_M, "use": "queue", "max_people_per_m2": 4}
    site = {"cameras": {"a": camera}, "zones": {"Entrée": zone}}
    (tmp_path / "site.yaml").write_text(json.dumps(site, ensure_ascii=False), "utf-8")
    return tmp_path / "site.yaml"


def counts_in(site_file, text):
    (path := site_file.with_name("counts.csv")).write_bytes(text.encode())
    return read_counts(path, read_site(site_file))


@pytest.mark.parametrize(
    "text",
    [
        "time_s,zone,people\n62,Entrée,3",
        "\ufeffMy counts\r\nZone;Time (s);Count;Note\r\n\r\nENTRÉE;62,0;3;rain\r\nEntrée;70;;\r\n",
        "time_s\tzone\tpeople\n0:01:02\tentrée\t3",
        "frame,zone,people\n310,Entrée,3",
    ],
)
def test_counts_as_people_save_them(site_file, text):
    assert [count[1:] for count in counts_in(site_file, text)] == [(62, "Entrée", 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("zone,people\nEntrée,3", "time_s or frame"),
        ("frame,zone,people\n1,Entre,3", "line 2.*Entrée"),
        ("frame,zone,people\n1,Entrée,-3", "line 2.*people"),
        ("frame,zone,people\n1.5,Entrée,3", "whole number"),
        ("time_s,zone,people\nnan,Entrée,3", "time_s"),
        ("time_s,zone,people\n", "no counts"),
    ],
)
def test_bad_counts_are_refused(site_file, text, cause):
    with pytest.raises(InputError, match=cause):
        counts_in(site_file, text)


@pytest.mark.parametrize(
    ("times_s", "cause"),
    [([2, 3], "no usable frame at 3"), ([1e12], "no usable"), ([2, 2.1], "again")],
)
def test_a_count_needs_a_frame_of_its_own(site_file, times_s, cause):
    reading = SimpleNamespace(zones={"Entrée": {"people": None}})
    monitor = SimpleNamespace(site=read_site(site_file), read=lambda moment: reading)
    with pytest.raises(InputError, match=cause):
        read_at(monitor, [Count("line", time_s, "Entrée", 1) for time_s in times_s])


def test_a_real_site_is_corrected_and_says_so(cli, cli_error, real_data, tmp_path):
    """The user's counts are twice the labels of one camera's zone, so the factor is about 2."""
    root, site = real_data("EPFL_Terrace"), tmp_path / "site.yaml"
    fields = TERRACE.read_text()
    site.write_text(fields[: fields.index("  C2:")] + fields[fields.index("zones:") :])
    rows = ["frame,zone,people"]
    for frame in range(1000, 1600, 50):
        people = json.loads((root / f"annotations_positions/{frame}.json").read_text())
        at_m = [np.divmod(own["positionID"], 30)[::-1] for own in people]
        x_m, y_m = ((np.array(at_m) + 0.5) * 0.25 - (0.5, 1.5)).T
        rows.append(
            f"{frame},north,{2 * shapely.contains_xy(shapely.box(1, 4, 5.5, 7), x_m, y_m).sum()}"
        )
    (counts := tmp_path / "counts.csv").write_text("\n".join(rows[:3]))
    common = "--root", root, "--model", "gauge"
    assert "none was stored" in cli_error("validate", site, counts, "--save", *common)
    stored = tmp_path / "site.correction.yaml"
    assert not stored.exists()
    counts.write_text("\n".join(rows))
    assert "north: multiply by" in cli("validate", site, counts, "--save", *common)

    plain = Monitor(replace(corrected := read_site(site, root), correction=None), "gauge")
    monitor, moment = Monitor(corrected, "gauge"), [Count("", 44.0, "north", 0)]
    factor = monitor.corrections["north"].factor
    [north], [was_north] = read_at(monitor, moment), read_at(plain, moment)
    assert factor == pytest.approx(2, rel=0.3)
    assert north.value == pytest.approx(factor * was_north.value, abs=0.01) and north.value > 1

    said = f"corrected by a factor of {factor:.2f}"
    assert said in cli("monitor", site, "--out", tmp_path / "out", "--duration-s", 0.1, *common)
    assert said in next((tmp_path / "out").rglob("report*.html")).read_text()

    weights, mounted = monitor.model.weights.path, corrected.cameras["C1"]
    moved = replace(mounted, camera=mounted.camera.in_world(np.eye(3), (0.05, 0, 0)))
    for cause, changed, file in [
        ("other weights", corrected, stored),
        ("other cameras", replace(corrected, cameras={"C1": moved}), weights),
        ("other corners", replace(corrected, zones={"north": ZONE}), weights),
    ]:
        with pytest.raises(InputError, match=cause):
            corrections_of(changed, file)
    assert corrections_of(replace(corrected, cameras={"x": replace(mounted, source=0)}), weights)


class Heads:
    """A model that finds exactly these people, and does not measure them."""

    margins, kg_per_litre = (1.0, 1.0), 1.0

    def __init__(self, at_m, level_m):
        self.heads_m = np.column_stack([at_m, np.full(len(at_m), level_m + 1.5)])

    def __call__(self, view):
        maps = np.zeros((4, 180, 320), np.float32)
        cols, rows = (CAMERA.project(self.heads_m)[0] / 2).astype(int).T
        maps[:, rows, cols] = [[1], [70], [0.01], [0.01]]
        return [read_out(maps, Grid(view.size, 2), self.margins)]


@pytest.mark.parametrize("level_m", [0, 1])
def test_single_views_put_each_person_once_where_they_stand(level_m):
    ground = Grid((7, 6), 0.1, (-1, -1), "m", level_m)
    inside = shapely.contains_xy(ZONE.outline, *ground.world_points_m([0])[:, :, 0, :2].T).T

    def read(at_m, names, blind=()):
        views = [CrowdSample(np.zeros((360, 640, 3), np.uint8), n, camera=CAMERA) for n in names]
        found = SingleViews(
            Heads(at_m, level_m), None, views, dict.fromkeys(names, Setting(level_m, blind))
        )
        steepness = dict.fromkeys(names, np.ones(ground.size))
        layers, found_m = found.on_floor(steepness, ground, ZONE.outline.boundary)
        assert len(found_m) == (0 if blind else len(at_m))
        assert all(np.linalg.norm(at_m - own, axis=1).min() < 0.1 for own in found_m)
        maps = ViewMaps(layers[0], layers[1], layers[2:], (), None, None)
        return *(inside * layers[:2]).sum((1, 2)), maps.half_widths(inside)[0]

    for names in "a", "abc":
        people, kg, sure = read([(1.5, 2), (2.5, 3), (4.7, 2)], names)
        assert (people, kg) == pytest.approx((2, 140), rel=0.01) and sure < 0.5
    assert read(np.zeros((0, 2)), "a")[0] == 0
    assert read([(2, 2)], "a", [np.array([(0, 0), (1, 0), (1, 1), (0, 1)])])[0] == 0
    people, _, unsure = read([(2, 0)], "a")
    assert people == pytest.approx(0.5, abs=0.15) and unsure > 0.5
