import cv2
import numpy as np
import pytest
import torch

from crowdtool.datasets.rigs.citystreet import citystreet_cameras
from crowdtool.errors import InputError
from crowdtool.geometry import Camera, FisheyeLens, Grid, OpenCVLens, TsaiLens
from crowdtool.geometry.calibration import opencv_camera, read_opencv, read_tsai
from crowdtool.geometry.rig import read_rig

MATRIX = np.array([[900.0, 0, 950], [0, 880, 530], [0, 0, 1]])
DISTORTION, RVEC, TVEC = (
    np.array([-0.2, 0.05, 0.002, -0.003, 0.01]),
    np.array([2.0, 0.1, -0.1]),
    np.array([-3, 1, 9.0]),
)
POINTS = np.random.default_rng(0).uniform((0, 0, 0), (6, 5, 2), (100, 3))
RIG = """
ground: {x_m: [0, 6], y_m: [0, 5]}
cameras:
  01: {width: 1920, height: 1080, fx: 900, fy: 880, cx: 950, cy: 530, unit: CM,
       distortion: [-0.2, 0.05, 2e-3, -0.003, 0.01], rvec: [2, 0.1, -0.1], tvec: [-300, 100, 900]}
"""


def by_opencv(distortion=DISTORTION):
    return cv2.projectPoints(POINTS, RVEC, TVEC, MATRIX, distortion)[0][:, 0] + 0.5


@pytest.mark.parametrize(
    "distortion", [np.zeros(4), DISTORTION, np.r_[DISTORTION, 0.1, -0.02, 0.003]]
)
def test_projection_matches_opencv(distortion):
    camera = opencv_camera((1080, 1920), MATRIX, distortion, RVEC, TVEC)
    np.testing.assert_allclose(camera.project(POINTS)[0], by_opencv(distortion), atol=1e-8)
    np.testing.assert_allclose(
        camera.resized((540, 960)).project(POINTS)[0], by_opencv(distortion) / 2
    )


@pytest.mark.parametrize("suffix", ["xml", "yml"])
@pytest.mark.parametrize("flags", [0, cv2.FILE_STORAGE_BASE64])
def test_files_that_opencv_writes(tmp_path, suffix, flags):
    storage = cv2.FileStorage(
        str(written := tmp_path / f"a.{suffix}"), cv2.FILE_STORAGE_WRITE | flags
    )
    for key, value in dict(
        camera_matrix=MATRIX,
        distortion_coefficients=DISTORTION[None],
        rvec=RVEC[:, None],
        tvec=TVEC[:, None],
    ).items():
        storage.write(key, value)
    storage.release()
    assert ("binary" in written.read_text()) == bool(flags)
    (saved := tmp_path / "caméra 1").write_bytes(
        b"\xef\xbb\xbf" + written.read_bytes().replace(b"\n", b"\r\n")
    )
    np.testing.assert_allclose(read_opencv([saved], (1080, 1920)).project(POINTS)[0], by_opencv())
    saved.write_text(written.read_text().replace("rvec", "other"))
    with pytest.raises(InputError, match=r"caméra 1.*rvec"):
        read_opencv([saved], (1080, 1920))
    saved.write_text("<not")
    with pytest.raises(InputError, match="caméra 1"):
        read_opencv([saved], (1080, 1920))


def test_tsai_check_values(real_data):
    camera = read_tsai(real_data("PETS2009/calibration/View_001.xml"))
    pixels = camera.project(np.array([[0, 0, 0], [-4.1554, -7.3591, 0]]))[0]
    np.testing.assert_allclose(pixels - 0.5, [(351.87, 175.76), (513.00, 232.00)], atol=0.01)
    np.testing.assert_allclose(camera.centre_m, (-28.940, -19.529, 7.066), atol=1e-3)


def test_multiviewx_check_value():
    matrix = [903.07413, 0, 927.52313, 0, 898.05671, 537.65894, 0, 0, 1]
    pose = (-0.04237982, -2.00505380, -2.38903329), (6.09776046, 0.25649969, -16.11704067)
    pixel, depth_m = opencv_camera((1080, 1920), matrix, [], *pose).project(
        np.array([11.025, 6.075, 0])
    )
    np.testing.assert_allclose([*(pixel - 0.5), depth_m], (1363.80, 610.76, -9.750), atol=0.01)


@pytest.mark.parametrize(("lens", "radius_px"), [("authors", 705), ("opencv", 591)])
def test_citystreet_check_values(lens, radius_px):
    cameras = citystreet_cameras(lens)
    np.testing.assert_allclose([c.centre_m[2] for c in cameras], (8.316, 8.540, 8.983), atol=1e-3)
    assert 1243.4 * cameras[0].lens.distort(np.array([0.5, 0]))[0][0] == pytest.approx(
        radius_px, abs=1
    )
    assert all(camera.sees(np.zeros(3)) for camera in cameras)


@pytest.mark.parametrize("kappa", [-0.8, 0.0, 0.3])
def test_tsai_solves_its_equation_up_to_the_fold(kappa):
    ideal = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    bent, holds = TsaiLens(kappa).distort(ideal)
    np.testing.assert_allclose(
        (bent * (1 + kappa * (bent**2).sum(1, keepdims=True)))[holds], ideal[holds]
    )
    limit = 2 / 3 * np.sqrt(-1 / (3 * kappa)) if kappa < 0 else np.inf
    np.testing.assert_array_equal(holds, np.hypot(*ideal.T) < limit)


def test_points_behind_or_folded_back_are_masked():
    camera = Camera((1080, 1920), MATRIX, np.eye(3), np.zeros(3), OpenCVLens(k1=-0.3))
    assert camera.lens.fold_radius == pytest.approx(np.sqrt(1 / 0.9), abs=1e-3)
    pixels, _, seen = camera.locate(np.array([[0.5, 0, 1], [1.7, 0, 1], [0.1, 0, -1], [0, 0, 0]]))
    assert ((pixels[:3] > 0) & (pixels[:3] < (1920, 1080))).all()  # all three land in the frame
    assert seen.tolist() == [True, False, False, False]


@pytest.mark.parametrize("seed", range(4))
def test_a_fisheye_matches_opencv_on_arrays_and_tensors(seed):
    rng = np.random.default_rng(seed)
    terms, points = rng.normal(0, (0.03, 0.005, 0.001, 0.0001)), rng.uniform(-9, 9, (300, 3))
    camera = opencv_camera((1080, 1920), MATRIX, terms, RVEC, TVEC, model="fisheye")
    points = np.vstack([points, camera.centre_m + camera.rotation[2]])  # and one on the axis
    pixels, depths_m, seen = camera.locate(points)
    ahead = depths_m > 0
    expected = cv2.fisheye.projectPoints(points[None], RVEC, TVEC, MATRIX, terms)[0][0] + 0.5
    np.testing.assert_allclose(pixels[ahead], expected[ahead], atol=1e-6)
    np.testing.assert_allclose(abs(depths_m), np.linalg.norm(points - camera.centre_m, axis=1))
    assert seen[-1] and not ahead.all() and not seen[~ahead].any()
    on_tensor = camera.locate(torch.from_numpy(points).float())
    np.testing.assert_allclose(on_tensor[0][ahead], expected[ahead], atol=0.01)
    np.testing.assert_array_equal(on_tensor[2], seen)


@pytest.mark.parametrize(
    "lens", [None, OpenCVLens(*DISTORTION), FisheyeLens(-0.03, 0.004), TsaiLens(0.2)]
)
def test_a_pixels_ray_is_the_one_that_made_it(lens):
    camera = Camera((1080, 1920), MATRIX + np.diag([3, 0], 1), np.eye(3), np.zeros(3), lens)
    ideal = np.random.default_rng(0).uniform(-4, 4, (3000, 2))
    pixels, _, seen = camera.locate(np.c_[ideal, np.ones(3000)])
    assert seen.sum() > 50
    np.testing.assert_allclose(camera.ideal(pixels[seen]), ideal[seen], atol=1e-5)


def test_a_picture_may_be_stretched_to_square_pixels_and_to_no_other_shape():
    wide = Camera.looking_at(np.array([0, -9, 5.0]), np.zeros(3), 50, (576, 1024))
    squeezed = wide.resized((576, 704))
    np.testing.assert_allclose(squeezed.for_size((576, 1024), "").matrix, wide.matrix)
    for camera, size in (squeezed, (576, 768)), (wide, (576, 704)):
        with pytest.raises(InputError, match="another shape"):
            camera.for_size(size, "")


def test_heights_are_relative_to_the_ground():
    ground = Grid((1.0, 1.5), 0.5, (10, 20), "m", np.array([[0, 1, 2], [3, 4, 5.0]]))
    assert ground.world_points_m([0, 1.7])[1, 2].tolist() == [
        [11.25, 20.75, 5],
        [11.25, 20.75, 6.7],
    ]
    np.testing.assert_array_equal(
        ground.window(1, 1, 1, 2).world_points_m([1]), ground.world_points_m([1])[1:, 1:]
    )


def test_the_rig_file(tmp_path):
    (path := tmp_path / "rig.yaml").write_bytes(
        ("\ufeff" + RIG.replace("fx", "FX").replace("\n", "\r\n")).encode()
    )
    rig = read_rig(path)
    assert rig.ground.size == (50, 60)
    np.testing.assert_allclose(rig.cameras["01"].project(POINTS)[0], by_opencv())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("rvec", "rvecs", "cameras.01: unknown field 'rvecs'. Did you mean 'rvec'"),
        ("fy: 880,", "", "add the field 'fy'"),
        ("fy: 880", "fx: 880", "twice"),
        ("fy: 880", "fy: wide", "cameras.01"),
        ("unit: CM", "unit: m", "Check its unit"),
        ("[0, 6]", "[0, 600000]", "in metres"),
        ("[0, 6]", "6", "ground"),
        ("[0, 6]", "[6, 6]", "ground.x_m"),
        ("[-300, 100, 900]", "[-3, 1, 9]", "0.5 to 200 m above the ground"),
        ("fx: 900", "fx: '1,100'", "cameras.01.fx.*thousands"),
        ("unit: CM", "lens: fish", "cameras.01.lens.*Did you mean 'fisheye'"),
        ("unit: CM", "lens: fisheye", "cameras.01.*four terms"),
        (
            "[-0.2, 0.05, 2e-3, -0.003, 0.01]",
            "[-0,2, 0, 0, 0]",
            r"01.distortion.*\[-0.2, 0, 0, 0\]",
        ),
        ("[-0.2, 0.05, 2e-3, -0.003, 0.01]", "[-0,2,0,0,0]", "01.distortion.*decimal mark"),
        ("[-0.2, 0.05, 2e-3, -0.003, 0.01]", "[0,1, 0,05, 0]", "01.distortion.*decimal mark"),
        ("cameras:", "cameras:" + "".join(f"\n  c{i}: absent" for i in range(255)), "limit of 255"),
        ("900,", "!!python/object/apply:os.getpid [],", "cameras.01"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_in_the_rig_file_are_named(tmp_path, old, new, cause):
    (path := tmp_path / "rig.yaml").write_text(RIG.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_rig(path)
