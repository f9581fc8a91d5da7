"""`crowdtool calibrate`, against cameras that are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from crowdtool.geometry import Camera
from crowdtool.geometry.calibration import read_tsai
from crowdtool.geometry.fitting import HeightNeeded, fit_camera, to_level_m
from crowdtool.geometry.lenses import OpenCVLens
from crowdtool.geometry.rig import camera_from
from crowdtool.io.settings import read_yaml

SIZE = 720, 1280
MARKS_M = np.array(
    [(x, y, 0.0) for x, y in ((0, 0), (6, 0), (6, 9), (0, 9), (2, 3), (5, 6), (1, 7))]
)
CAMERA = Camera.looking_at(np.array([-2.0, -7, 5]), np.array([3.0, 4, 0]), 45, SIZE)
OVERHEAD = Camera.looking_at(np.array([3.0, 4.4, 14]), np.array([3.0, 4.5, 0]), 50, SIZE)


def clicked(camera, marks_m, seed=0):
    return camera.project(marks_m)[0] + np.random.default_rng(seed).normal(
        0, 0.7, (len(marks_m), 2)
    )


@pytest.fixture
def command(tmp_path):
    Image.new("RGB", SIZE[::-1], "grey").save(tmp_path / "still é.png")

    def arguments(pixels, marks_m, *options):
        rows = (
            ";".join(f"{v:.3f}".replace(".", ",") for v in row)
            for row in np.c_[pixels, marks_m[:, :2]]
        )
        (tmp_path / "p.csv").write_text(
            "\ufeffMy marks\r\nX_px;y px;X (m);Y_m\r\n" + "\r\n".join(rows), "utf-8"
        )
        return (
            "calibrate",
            tmp_path / "still é.png",
            "--points",
            tmp_path / "p.csv",
            "--out",
            tmp_path / "c/a.yaml",
            *options,
        )

    return arguments


def written(folder):
    described = read_yaml(folder / "c/a.yaml", "camera")
    assert (folder / "c" / described.pop("reference")).is_file()
    return camera_from(described, "", folder / "c")


def test_six_points_give_the_camera(cli, cli_error, command, tmp_path):
    printed = cli(*command(clicked(CAMERA, MARKS_M[:6]), MARKS_M[:6]))
    assert "Leave-one-out error: mean 0.0" in printed
    np.testing.assert_allclose(written(tmp_path).centre_m, CAMERA.centre_m, atol=0.15)
    heads_m = MARKS_M + np.array([0, 0, 1.7])
    np.testing.assert_allclose(
        written(tmp_path).project(heads_m)[0], CAMERA.project(heads_m)[0], atol=3
    )
    assert np.array(Image.open(tmp_path / "c/a.check.jpg"))[:700].std() > 5
    assert "--force" in cli_error(*command(clicked(CAMERA, MARKS_M), MARKS_M))


def test_four_points_need_the_intrinsics(cli, cli_error, command, tmp_path):
    bent = replace(CAMERA, lens=OpenCVLens(-0.2, 0.05))
    four = bent.project(MARKS_M[:4])[0], MARKS_M[:4]
    assert "from 4 if the focal length is known" in cli_error(*command(*four))
    storage = cv2.FileStorage(str(tmp_path / "k.xml"), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", CAMERA.intrinsics - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
    storage.write("distortion_coefficients", np.array([-0.2, 0.05, 0, 0]))
    storage.release()
    cli(*command(*four, "--intrinsics", tmp_path / "k.xml"))
    np.testing.assert_allclose(
        written(tmp_path).project(MARKS_M)[0], bent.project(MARKS_M)[0], atol=0.01
    )


def test_an_overhead_camera_is_asked_for_its_height(cli, cli_error, command, tmp_path, monkeypatch):
    arguments = command(clicked(OVERHEAD, MARKS_M), MARKS_M)
    assert "--height-m" in cli_error(*arguments) and not (tmp_path / "c").exists()
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: "14,0")
    cli(*arguments)
    assert written(tmp_path).intrinsics[0, 0] == pytest.approx(OVERHEAD.intrinsics[0, 0], rel=0.01)


PIXELS = clicked(CAMERA, MARKS_M)
LINE_M = np.array([(t, 1.5 * t, 0.0) for t in range(6)] + [(5, 0, 0)])


@pytest.mark.parametrize(
    ("pixels", "marks_m", "options", "cause"),
    [
        (clicked(CAMERA, LINE_M), LINE_M, (), "on a line"),
        (PIXELS, MARKS_M[:, [1, 0, 2]], (), "swapped"),
        (PIXELS[:, ::-1], MARKS_M, (), "swapped"),
        (PIXELS[:, ::-1] * 0.7, MARKS_M[:, [1, 0, 2]], (), "swapped"),
        (PIXELS, MARKS_M * (1, -1, 1), (), "wrong way"),
        (PIXELS, 100 * MARKS_M, (), "centimetres"),
        (PIXELS, 100 * MARKS_M, ("--height-m", 5), "centimetres"),
        (PIXELS, MARKS_M / 0.3048, ("--height-m", 5), "metres|height"),
        (PIXELS + 70 * (np.arange(7) == 4)[:, None], MARKS_M, (), "point 5"),
        (PIXELS * np.nan, MARKS_M, (), "line 3"),
    ],
)
def test_mistakes_are_caught(cli_error, command, tmp_path, pixels, marks_m, options, cause):
    message = cli_error(*command(pixels, marks_m, *options))
    assert "p.csv" in message and any(part in message for part in cause.split("|"))
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize("seed", range(12))
def test_a_fitted_camera_puts_heads_over_their_feet_near_and_far(seed):
    """The floor's own homography would put the far heads metres too far."""
    rng = np.random.default_rng(seed)
    eye_m = np.array([rng.uniform(-4, 10), rng.uniform(-12, -7), rng.uniform(4, 10)])
    true = Camera.looking_at(eye_m, np.array([3.0, 4, 0]), rng.uniform(40, 60), SIZE)
    true = replace(true, lens=OpenCVLens(-0.15) if seed % 2 else None)
    marks_m = np.vstack([MARKS_M, rng.uniform(0, (6, 9, 0), (5 * (seed % 2), 3))])
    far_away = np.array([5e5, 4e6, 0])  # as on a map
    given = clicked(true, marks_m, seed), marks_m + far_away, SIZE
    try:
        fit = fit_camera(*given)
    except HeightNeeded:
        fit = fit_camera(*given, height_m=eye_m[2])
    assert fit.left_out_m.mean() < 0.1
    heads_m = np.column_stack([rng.uniform(-1, 10, (60_000, 2)), np.full(60_000, 1.65)])
    found_m = to_level_m(fit.camera, true.project(heads_m)[0], 1.65) - far_away
    found, expected = (
        np.histogram2d(*at[:, :2].T, [(0, 6), (0, 3, 6, 9)])[0][0] for at in (found_m, heads_m)
    )
    near, _, far = found / expected
    assert (near, far, far / near) == pytest.approx((1, 1, 1), abs=0.05)


def test_real_calibrations_import(cli, cli_error, real_data, tmp_path):
    root, out = real_data("EPFL_Terrace"), ("--out", tmp_path / "c/a.yaml", "--force")
    tsai, picture = root / "calibrations/terrace-tsai-c0.xml", root / "Image_subsets/C1/100.jpg"
    cli("calibrate", picture, "--tsai", tsai, *out)
    np.testing.assert_array_equal(written(tmp_path).matrix, read_tsai(tsai).matrix)
    root = real_data("Wildtrack/calibrations")
    files = "--opencv", root / "intrinsic_zero/intr_CVLab1.xml", root / "extrinsic/extr_CVLab1.xml"
    Image.new("RGB", (1920, 1080)).save(picture := tmp_path / "still.jpg")
    assert "centimetres" in cli_error("calibrate", picture, *files, *out)
    assert "2.89 m high" in cli("calibrate", picture, *files, "--unit", "cm", *out)
