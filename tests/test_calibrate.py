"""`crowdtool calibrate`, against cameras that are known."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import shapely
from PIL import Image

from crowdtool.datasets.rigs.own import OwnRig
from crowdtool.errors import InputError
from crowdtool.geometry import Camera, FisheyeLens
from crowdtool.geometry.calibration import read_tsai
from crowdtool.geometry.camera_file import camera_from, described
from crowdtool.geometry.fitting import HeightNeeded, fit_camera
from crowdtool.geometry.lenses import OpenCVLens, TsaiLens
from crowdtool.geometry.marks import read_points
from crowdtool.geometry.uncertainty import area_spread, on_level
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
            ";".join(f"{v:.4f}".replace(".", ",") for v in row)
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
    assert (folder / "c" / read_yaml(folder / "c/a.yaml", "camera")["reference"]).is_file()
    return camera_from("c/a.yaml", "", folder)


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
    found_m = on_level(fit.camera, true.project(heads_m)[0], 1.65) - far_away
    found, expected = (
        np.histogram2d(*at[:, :2].T, [(0, 6), (0, 3, 6, 9)])[0][0] for at in (found_m, heads_m)
    )
    near, _, far = found / expected
    assert (near, far, far / near) == pytest.approx((1, 1, 1), abs=0.05)


def assert_heads_match(camera, true, atol_px=3):
    heads_m = MARKS_M + np.array([0, 0, 1.7])
    np.testing.assert_allclose(camera.project(heads_m)[0], true.project(heads_m)[0], atol=atol_px)


WIDE = Camera.looking_at(np.array([3.0, -2, 4]), np.array([3.0, 3, 0]), 80, SIZE)
FISHEYE = replace(WIDE, lens=FisheyeLens(-0.02, 0.005, -0.002, 0.0003))
MORE_M = np.vstack([MARKS_M, [(-2, 1, 0), (8, 1, 0), (3, 0, 0), (-3, 6, 0), (9, 7, 0)]])


@pytest.mark.parametrize("marks_m", [MARKS_M, MORE_M], ids=len)
def test_marks_show_a_fisheye(cli, command, tmp_path, marks_m):
    assert "fisheye" in cli(*command(clicked(FISHEYE, marks_m), marks_m))
    assert_heads_match(written(tmp_path), FISHEYE, 4)


def four_terms(path, camera, terms):
    matrix = camera.intrinsics - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]
    path.write_text(f"K: {matrix.tolist()}\nD: {terms}")
    return "--intrinsics", path


@pytest.mark.parametrize("kind", [FisheyeLens, OpenCVLens])
def test_marks_settle_what_four_coefficients_mean(cli, command, tmp_path, kind):
    true = replace(WIDE, lens=kind(*(terms := [-0.02, 0.005, -0.002, 0.0003])))
    cli(*command(clicked(true, MARKS_M), MARKS_M, *four_terms(tmp_path / "k.yml", true, terms)))
    assert written(tmp_path).lens == true.lens


def test_or_else_it_asks(cli, cli_error, command, tmp_path):
    true = replace(CAMERA, lens=FisheyeLens(*(terms := [-0.02, 0.005, -0.002, 0.0003])))
    central_m = np.array([(2, 3, 0), (4, 3, 0), (4, 5, 0), (2, 5, 0.0)])
    given = command(
        true.project(central_m)[0], central_m, *four_terms(tmp_path / "k.yml", true, terms)
    )
    assert "--lens fisheye" in cli_error(*given)
    cli(*given, "--lens", "fisheye")
    assert_heads_match(written(tmp_path), true, 0.1)


@pytest.mark.parametrize("lens", [FisheyeLens(-0.02), TsaiLens(0.1)])
def test_a_camera_file_lends_its_intrinsics(cli, command, tmp_path, lens):
    true = replace(CAMERA, intrinsics=CAMERA.intrinsics + np.diag([8, 0], 1), lens=lens)
    elsewhere = replace(true.resized((1440, 2560)), translation_m=np.ones(3))
    (lender := tmp_path / "old.yaml").write_text(str(described(elsewhere)))
    cli(*command(true.project(MARKS_M[:4])[0], MARKS_M[:4], "--intrinsics", lender))
    assert_heads_match(written(tmp_path), true, 0.01)


@pytest.mark.parametrize(
    ("size", "cause"), [("", "Add image_width"), ("width: 2560\nheight: 1920", "another shape")]
)
def test_intrinsics_of_another_size_are_not_trusted(cli_error, command, tmp_path, size, cause):
    (path := tmp_path / "k.yml").write_text(f"K: [1700, 0, 960, 0, 1700, 540, 0, 0, 1]\n{size}")
    assert cause in cli_error(*command(PIXELS, MARKS_M, "--intrinsics", path))


@pytest.mark.parametrize("size", [(576, 704), (480, 720), (1080, 1440), (480, 640)])
def test_pixels_that_are_not_square(cli, cli_error, command, tmp_path, size):
    true = CAMERA.resized(size)
    Image.new("RGB", size[::-1]).save(tmp_path / "still é.png")
    given = command(true.project(MARKS_M)[0], MARKS_M, "--force")
    if size == (480, 640):  # a usual size of square pixels, which only the height betrays
        assert "squeezed from 16:9" in cli_error(*given, "--height-m", 5)
    else:
        assert "--aspect" in cli_error(*given)
        cli(*given, "--height-m", 5)
        assert_heads_match(written(tmp_path), true, 0.1)
    cli(*given, "--aspect", "16:9", "--height-m", 5)
    assert_heads_match(written(tmp_path), true, 0.1)


@pytest.mark.parametrize(("orientation", "turn_deg"), [(6, 90), (3, 180)])
def test_pixels_are_a_viewers_in_the_still_and_the_rig(
    cli, command, tmp_path, orientation, turn_deg
):
    shown = Image.fromarray(np.random.default_rng(0).integers(0, 255, (*SIZE, 3), np.uint8))
    (exif := Image.Exif())[274] = orientation
    (tmp_path / "test/a").mkdir(parents=True)
    for name in "still é.png", "test/a/1.png":
        shown.rotate(turn_deg, expand=True).save(tmp_path / name, exif=exif)
    cli(*command(PIXELS, MARKS_M))
    assert_heads_match(written(tmp_path), CAMERA)
    (tmp_path / "rig.yaml").write_text("ground: {x_m: [0, 6], y_m: [0, 9]}\ncameras: {a: c/a.yaml}")
    (tmp_path / "test/people.csv").write_text("frame,x_m,y_m\n1,2,3")
    np.testing.assert_array_equal(
        OwnRig(data_root=tmp_path, split="test").load(0, None).views[0].image, shown
    )


def test_a_video_gives_its_first_picture_at_its_displayed_shape(cli, command, tmp_path):
    with av.open(str(video := tmp_path / "north.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 25, width=960, height=720)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        for grey in 200, 50:
            frame = av.VideoFrame.from_ndarray(np.full((720, 960, 3), grey, np.uint8), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert "--points" in cli("calibrate", video, "--out", tmp_path / "c/a.yaml")
    assert [path.name for path in (tmp_path / "c").iterdir()] == ["a.still.png"]
    cli("calibrate", video, *command(PIXELS, MARKS_M)[2:])
    assert_heads_match(written(tmp_path), CAMERA)
    still = np.array(Image.open(tmp_path / "c" / read_yaml(tmp_path / "c/a.yaml", "")["reference"]))
    assert still.shape[:2] == SIZE and still.mean() == pytest.approx(200, abs=4)


def table(folder, columns, *cells):
    rows = (f"1,2,3,4,{cell}" for cell in cells)
    (folder / "p.csv").write_text("\n".join([f"x_px,y_px,x_m,y_m,{columns}", *rows]))
    return read_points(folder / "p.csv")[1][:, 2].tolist()


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *((name, 1.524) for name in ("z", "Z (m)", "Height", "height_m", "Elevation [m]", "h")),
        *(("z_cm", 152.4), ("Height in mm", 1524), ("level (ft)", 5), ("z_in", 60)),
    ],
)
def test_any_usual_name_gives_the_height(tmp_path, column, cell):
    found = table(tmp_path, f"{column},ID,Note,where", f"{cell},7,2nd step,door", ",9,,gate")
    assert found == pytest.approx([1.524, 0])


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("höhe", ["1.5"]),
        ("rise", ["15 cm"]),
        ("z,height", ["1,2"]),
        ("unit", ["ft"]),
        ("use", "yn"),
    ],
)
def test_a_column_that_could_matter_is_refused_by_name(tmp_path, columns, cells):
    with pytest.raises(InputError, match=columns.split(",")[-1]):
        table(tmp_path, columns, *cells)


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
    off_centre = root / "intrinsic_original/intr_IDIAP2.xml", root / "extrinsic/extr_IDIAP2.xml"
    cli("calibrate", picture, "--opencv", *off_centre, "--unit", "cm", *out)


def from_a_map(seed, marks_m):
    errors_m = np.random.default_rng([1, seed]).normal(0, 0.4, marks_m.shape) * (1, 1, 0)
    return marks_m + errors_m


SEEN_M = MORE_M[CAMERA.sees(MORE_M)]


def test_rough_marks_give_a_camera_file_that_says_so(cli, command, tmp_path):
    corners_px, spreads = CAMERA.project(MARKS_M[:4])[0], []
    for marks_m in SEEN_M, from_a_map(0, SEEN_M):
        cli(*command(clicked(CAMERA, SEEN_M), marks_m, "--force"))
        spreads.append(area_spread(written(tmp_path), corners_px))
    assert 0 < spreads[0] < 0.02 and 0.03 < spreads[1] < 0.25


@pytest.mark.parametrize(
    ("spoil", "height_m", "cause"),
    [
        (lambda m: m + np.outer(np.arange(len(m)) == 4, (5, 0, 0)), None, "point 5"),
        (lambda m: m[[2, 1, 0, *range(3, len(m))]], None, "Check"),
        (lambda m: m[:, [1, 0, 2]], None, "swapped"),
        (lambda m: 100 * m, None, "centimetres"),
        (lambda m: m / 0.3048, 5, "metres|height"),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_mistakes_are_caught_among_rough_marks(spoil, height_m, cause, seed):
    with pytest.raises(InputError, match=cause):
        fit_camera(clicked(CAMERA, SEEN_M), spoil(from_a_map(seed, SEEN_M)), SIZE, (), height_m)


@pytest.mark.parametrize("rough", [False, True])
def test_the_stated_spread_of_an_area_is_its_real_one(rough):
    corners_px, misses = CAMERA.project(MARKS_M[:4])[0], []
    for seed in range(25):
        pixels = CAMERA.project(SEEN_M)[0] + np.random.default_rng(seed).normal(
            0, 1, (len(SEEN_M), 2)
        )
        marks_m = from_a_map(seed, SEEN_M) if rough else SEEN_M
        camera = fit_camera(pixels, marks_m, SIZE, lens="plain", aspect=16 / 9).camera
        area_m2 = shapely.Polygon(on_level(camera, corners_px)[:, :2]).area
        misses.append(np.log(area_m2 / 54) / area_spread(camera, corners_px))
    assert 0.6 < np.sqrt(np.mean(np.square(misses))) < 1.3
