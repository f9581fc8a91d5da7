import os
import pickle
import sys
import types
from dataclasses import replace

import numpy as np
import pytest
import smplx.lbs
import torch
import trimesh
from scipy import sparse
from scipy.spatial.transform import Rotation

from crowdtool.bodies import JOINTS, KEYPOINTS, PARTS, POPULATIONS, Subjects, fit_shapes, load_body
from crowdtool.bodies.body import rotation_matrices
from crowdtool.bodies.load import BUILT_IN
from crowdtool.bodies.population import LogNormal
from crowdtool.bodies.skeleton import PARENTS
from crowdtool.errors import InputError

SMPL_PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21)
HEIGHTS_M = np.array([0.95, 1.3, 1.5, 1.5, 1.95, 1.95, 1.7])
BMIS = np.array([15.5, 17, 15, 45, 15, 45, 25])
EXTREMES = Subjects(
    np.arange(7) % 2 == 1, np.array([3, 9, 20, 70, 30, 40, 50]), HEIGHTS_M, BMIS * HEIGHTS_M**2
)


@pytest.fixture(scope="module")
def betas(body):
    return fit_shapes(body, EXTREMES, np.random.default_rng(0))


def rest_mesh(body, shape):
    return trimesh.Trimesh(body.rest_vertices_m(shape[None])[0], body.faces, process=False)


def test_the_built_in_body_is_compact_and_complete(body):
    posed = body(torch.zeros(1, body.num_betas), torch.zeros(1, 24, 3))
    assert BUILT_IN.stat().st_size < 3e6
    assert PARENTS == SMPL_PARENTS
    assert (posed.keypoints_m.shape, len(set(body.markers.values()))) == ((1, 22, 3), 67)
    top, head, neck = posed.keypoints_m[0, :3, 1]
    assert top == pytest.approx(posed.vertices_m[0, :, 1].max().item(), abs=0.01)
    assert 0.08 < top - head < 0.14 and head > neck
    arm = posed.joints_m[0, JOINTS["left_wrist"]] - posed.joints_m[0, JOINTS["left_shoulder"]]
    assert arm[0] / arm.norm() > 0.999  # the zero pose is a T


def test_markers_mirror_each_other(body):
    posed = body(torch.zeros(1, body.num_betas), torch.zeros(1, 24, 3))
    markers = dict(zip(body.markers, posed.markers_m[0]))
    for name in filter(lambda name: name.startswith("left"), markers):
        mirrored = markers[name.replace("left", "right")] * torch.tensor([-1, 1, 1])
        assert markers[name][0] > 0 and (markers[name] - mirrored).norm() < 1e-4, name


def test_shapes_have_the_height_and_mass_asked_for(body, betas):
    for shape, height_m, mass_kg in zip(betas, EXTREMES.height_m, EXTREMES.mass_kg):
        mesh = rest_mesh(body, shape)
        assert mesh.is_watertight
        assert (mesh.extents[1], 1000 * mesh.volume) == pytest.approx((height_m, mass_kg), rel=2e-3)
        assert body.volume_l(shape[None]) == pytest.approx(1000 * mesh.volume, rel=1e-4)


def test_parts_are_closed_and_sum_to_the_whole(body, betas):
    for shape, litres in zip(betas, body.part_volumes_l(betas)):
        meshes = [
            trimesh.Trimesh(*mesh, process=False) for mesh in body.part_meshes(shape).values()
        ]
        assert all(mesh.is_watertight and mesh.is_winding_consistent for mesh in meshes)
        np.testing.assert_allclose(litres, [1000 * mesh.volume for mesh in meshes], rtol=1e-3)
        assert litres.min() > 0
        assert litres.sum() == pytest.approx(1000 * rest_mesh(body, shape).volume, rel=1e-4)


def test_legs_agree_with_a_plane_cut_by_trimesh(body):
    zero = torch.zeros(body.num_betas)
    hip = body.joint_basis[0, JOINTS["left_hip"]].numpy().astype(float)
    whole = rest_mesh(body, zero)
    vertices, faces, _ = trimesh.intersections.slice_faces_plane(
        whole.vertices, whole.faces, np.array([0, -1.0, 0]), hip
    )
    # About a point on the plane, the missing cap adds no volume.
    a, b, c = (vertices - hip)[faces].transpose(1, 0, 2)
    litres = dict(zip(PARTS, body.part_volumes_l(zero[None])[0]))
    legs = litres["thighs"] + litres["left_calf"] + litres["right_calf"]
    assert legs == pytest.approx(1000 * (a * np.cross(b, c)).sum() / 6, rel=5e-3)


def test_part_shares_lie_near_published_segment_masses(body, betas):
    shares = dict(zip(PARTS, 100 * body.part_volumes_l(betas[-1:])[0] / body.volume_l(betas[-1:])))
    # Percent of body mass across Zatsiorsky, Dempster and Clauser; hands and feet included.
    published = dict(head=(6.7, 8.2), torso=(42.6, 50.7), thighs=(20.0, 29.6))
    published |= dict(left_arm=(2.5, 2.8), right_forearm=(1.9, 2.3), left_calf=(5.7, 6.2))
    for part, (low, high) in published.items():
        assert 0.7 * low < shares[part] < 1.2 * high, part


def test_keypoints_carry_their_parts_share(body, betas):
    on_keypoints, parts = body.keypoint_volumes_l(betas), body.part_volumes_l(betas)
    members = dict(head=[0, 1, 2], torso=[11, 12, 13, 14, 15], thighs=[16, 19], right_arm=[3, 4])
    members |= dict(left_arm=[7, 8], right_forearm=[5, 6], left_forearm=[9, 10])
    members |= dict(right_calf=[17, 18], left_calf=[20, 21])
    assert list(KEYPOINTS)[1] == "head_centre"
    for part, indices in members.items():
        for index in indices:
            torch.testing.assert_close(
                on_keypoints[:, index], parts[:, PARTS.index(part)] / len(indices)
            )


def test_rotations_match_scipy():
    vectors = np.vstack([np.random.default_rng(0).normal(0, 2, (20, 3)), np.zeros(3)])
    expected = Rotation.from_rotvec(vectors).as_matrix()
    np.testing.assert_allclose(rotation_matrices(torch.tensor(vectors)), expected, atol=1e-9)


@pytest.mark.parametrize("name", POPULATIONS)
@pytest.mark.parametrize("child_share", [0, 0.3])
def test_sampled_bodies_have_the_populations_means(body, name, child_share):
    population, rng = replace(POPULATIONS[name], child_share=child_share), np.random.default_rng(1)
    people = population.sample(4000, rng)
    shapes, (height_m, mass_kg) = fit_shapes(body, people, rng), population.means()
    assert body.height_m(shapes).mean() == pytest.approx(height_m, rel=0.01)
    assert body.volume_l(shapes).mean() == pytest.approx(mass_kg, rel=0.03)
    assert (people.age_years < 18).mean() == pytest.approx(child_share, abs=0.03)


def test_ansur_has_the_surveys_means():
    men = replace(POPULATIONS["ansur"], female_share=0)
    assert men.means() == pytest.approx((1.756, 85.5), rel=2e-3)


def test_the_default_population_is_the_nhanes_fit(real_data):
    table = np.genfromtxt(real_data("NHANES/nhanes_2015_2016.csv"), delimiter=",", names=True)
    table = table[np.isfinite(table["BMXHT"] + table["BMXWT"])]
    for code, ours in ((1, POPULATIONS["nhanes"].men), (2, POPULATIONS["nhanes"].women)):
        rows = table[table["RIAGENDR"] == code]
        assert ours == pytest.approx(LogNormal.fit(rows["BMXHT"] / 100, rows["BMXWT"]), abs=1e-4)
    people = POPULATIONS["nhanes"].sample(20_000, np.random.default_rng(0))
    assert people.height_m.mean() == pytest.approx(table["BMXHT"].mean() / 100, rel=0.01)
    assert people.mass_kg.mean() == pytest.approx(table["BMXWT"].mean(), rel=0.03)
    bmi = people.mass_kg / people.height_m**2
    assert bmi.std() == pytest.approx(table["BMXBMI"].std(), rel=0.1)


def assert_poses_like_smplx(loaded, arrays, parents):
    torch.manual_seed(0)
    betas, pose = torch.randn(2, 10), torch.zeros(2, len(parents), 3)
    pose[:, :22] = 0.4 * torch.randn(2, 22, 3)
    t = {key: torch.tensor(value.astype(np.float32)) for key, value in arrays.items()}
    vertices, joints = smplx.lbs.lbs(
        betas,
        pose.flatten(1),
        t["v_template"],
        t["shapedirs"][..., :10],
        t["posedirs"].flatten(0, 1).T,
        t["J_regressor"],
        torch.tensor(parents),
        t["weights"],
    )
    posed = loaded(betas, pose[:, :24])
    torch.testing.assert_close(posed.vertices_m, vertices, atol=1e-5, rtol=0)
    torch.testing.assert_close(posed.joints_m[:, :22], joints[:, :22], atol=1e-5, rtol=0)


def test_smpl_pickle_with_chumpy_arrays(smpl_arrays, tmp_path, monkeypatch):
    module = types.ModuleType("chumpy")
    module.Ch = type("Ch", (), {"__module__": "chumpy"})
    shapes = module.Ch()
    shapes.x, shapes._dirty_vars = smpl_arrays["shapedirs"], set()
    stored = smpl_arrays | {
        "shapedirs": shapes,
        "J_regressor": sparse.csc_matrix(smpl_arrays["J_regressor"]),
    }
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "chumpy", module)
        (tmp_path / "smpl.pkl").write_bytes(pickle.dumps(stored, protocol=2))
    loaded = load_body(tmp_path / "smpl.pkl")
    assert_poses_like_smplx(loaded, smpl_arrays, SMPL_PARENTS)
    people = POPULATIONS["ansur"].sample(5, np.random.default_rng(0))
    shapes = fit_shapes(loaded, people, np.random.default_rng(0))
    volumes = [1000 * rest_mesh(loaded, shape).volume for shape in shapes]
    np.testing.assert_allclose(volumes, people.mass_kg, rtol=2e-3)
    np.testing.assert_allclose(loaded.part_volumes_l(shapes).sum(1), volumes, rtol=1e-4)
    assert not loaded.state_dict()


def test_smplx_with_eyeballs_and_an_open_mouth(smpl_arrays, tmp_path):
    arrays, eye = dict(smpl_arrays), trimesh.creation.icosphere(1, radius=0.012)
    top, count = arrays["v_template"][:, 1].argmax(), len(arrays["v_template"])
    closed_l = 1000 * trimesh.Trimesh(arrays["v_template"], arrays["f"]).volume
    for key in ("v_template", "shapedirs", "weights", "posedirs"):
        arrays[key] = np.concatenate([arrays[key], arrays[key][[top] * len(eye.vertices)]])
    arrays["v_template"][count:] += eye.vertices - (0, 0.1, 0)
    arrays["f"] = np.vstack([arrays["f"][1:], eye.faces + count])
    like = [*range(22), 15, 15, 15, *[22] * 15, *[23] * 15]
    arrays["J_regressor"] = np.pad(arrays["J_regressor"], ((0, 0), (0, len(eye.vertices))))[like]
    arrays["weights"] = (arrays["weights"] / np.bincount(like))[:, like]
    arrays["posedirs"] = np.pad(arrays["posedirs"], ((0, 0), (0, 0), (0, 486 - 207)))
    np.savez(tmp_path / "SMPLX_NEUTRAL.npz", **arrays)
    loaded = load_body(tmp_path / "SMPLX_NEUTRAL.npz")
    assert_poses_like_smplx(
        loaded, arrays, (*SMPL_PARENTS[:22], 15, 15, 15, *[20] * 15, *[21] * 15)
    )
    assert loaded.part_volumes_l(torch.zeros(1, 10)).sum() == pytest.approx(closed_l, rel=2e-5)


def test_a_pickle_that_runs_code_is_refused(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "smpl.pkl").write_bytes(pickle.dumps({"f": Payload()}))
    with pytest.raises(InputError, match=r"smpl\.pkl.*mkdir"):
        load_body(tmp_path / "smpl.pkl")
    assert not (tmp_path / "ran").exists()
