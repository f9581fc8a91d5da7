import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from crowdtool.datasets import AnthroposV
from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.simulation import generate, writers
from crowdtool.simulation.mesh import join, material, solid
from crowdtool.simulation.places import Place
from crowdtool.simulation.raster import rasterize
from crowdtool.simulation.recipe import SPLITS, preset
from crowdtool.simulation.shading import Light
from crowdtool.simulation.simulator import FrameId, Simulator, adds_volume
from crowdtool.simulation.view import assemble, render

GREY = material(np.full(3, 0.6), np.full(3, 0.6))
GROUND = solid("box", (200, 200, 1), (0, 0, -1), GREY)
LIGHT = Light(np.array([0.8, 0, 0.6]), np.full(3, 0.8), np.full(3, 0.3), 1e9)
FRONT = Camera.looking_at(np.array([0, -6, 1.0]), np.array([0, 0, 1.0]), 30, (240, 320))


@pytest.fixture(scope="module")
def simulator():
    return Simulator(replace(preset("tiny"), size=(288, 384), people=(8, 12)), seed=3)


def world_with(simulator, positions_m, *props):
    crowd = simulator.casts["train"].gather(np.array(positions_m, float), np.random.default_rng(0))
    return assemble(Place(join([GROUND, *props]), np.zeros((0, 3)), 8.0), crowd, LIGHT, 512)


def files(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_projection_matches_opencv():
    camera = Camera.looking_at(np.array([3, -9, 5.0]), np.array([1, 2, 0.0]), 40, (1080, 1920))
    points = np.random.default_rng(0).uniform(-3, 3, (50, 3))
    rvec = cv2.Rodrigues(camera.rotation)[0]
    expected = cv2.projectPoints(points, rvec, camera.translation_m, camera.intrinsics, None)[0]
    np.testing.assert_allclose(camera.project(points)[0], expected[:, 0], atol=1e-6)
    assert camera.intrinsics[0, 0] == pytest.approx(1483.6, abs=0.1)
    np.testing.assert_allclose(camera.project(np.array([1, 2, 0.0]))[0], (960, 540))
    assert not camera.sees(2 * camera.centre_m - (1, 2, 0))


@pytest.mark.parametrize("scene", range(3))
def test_the_rasteriser_sees_what_rays_hit(simulator, scene):
    world, view = simulator.frame(FrameId("train", scene, 0))
    camera, raster = view.camera, rasterize(world.mesh, view.camera)
    a, b, c = world.mesh.vertices_m[world.mesh.faces].astype(float).transpose(1, 0, 2)
    rng = np.random.default_rng(scene)
    on_people = rng.choice(np.argwhere(view.mask >= 0), 20)
    for row, col in np.vstack([on_people, rng.integers(camera.size, size=(20, 2))]):
        # Möller and Trumbore's ray test against every triangle.
        ray = camera.rotation.T @ np.linalg.solve(camera.intrinsics, (col + 0.5, row + 0.5, 1))
        p, start = np.cross(ray, c - a), camera.centre_m - a
        q, det = np.cross(start, b - a), ((b - a) * p).sum(1) + 1e-30
        u, v, depth = (start * p).sum(1) / det, q @ ray / det, ((c - a) * q).sum(1) / det
        hits = depth[(det > 0) & (u >= 0) & (v >= 0) & (u + v <= 1) & (depth > 0)]
        assert raster.nearness[row, col] == pytest.approx(1 / hits.min(initial=np.inf), rel=1e-5)


@pytest.mark.parametrize("scene", range(4))
def test_labels_agree_with_the_pixels(simulator, scene):
    world, view = simulator.frame(FrameId("train", scene, 1))
    clear = view.occlusion == 0
    clear[:, 0] = False  # the top of the head lies on the outline
    people, _ = np.nonzero(clear)
    cols, rows = view.keypoints_px[clear].astype(int).T
    assert (view.mask[rows, cols] == people).mean() > 0.95
    assert set(np.flatnonzero(adds_volume(view))) <= set(np.unique(view.mask))
    assert (view.occlusion[~view.in_frame] == 1).all()
    assert pdist(world.crowd.facts["position_m"]).min() >= 0.6
    feet_m = world.crowd.mesh.vertices_m[:, 2].reshape(len(clear), -1).min(1)
    np.testing.assert_allclose(feet_m, 0, atol=1e-5)


def test_a_wall_hides_what_is_behind_it_from_one_camera_only(simulator):
    world = world_with(simulator, [(-1, 0), (1, 0)], solid("box", (2, 0.2, 3), (1.1, -1, 0), GREY))
    assert adds_volume(render(world, FRONT, 2)).tolist() == [True, False]
    behind = Camera.looking_at(np.array([0, 6, 1.0]), np.array([0, 0, 1.0]), 30, (240, 320))
    assert (render(world, behind, 2).occlusion[:, 1] == 0).all()


def test_a_low_wall_hides_the_legs_only(simulator):
    view = render(
        world_with(simulator, [(0, 0)], solid("box", (3, 0.2, 0.7), (0, -1, 0), GREY)), FRONT, 2
    )
    assert view.occlusion[0, [1, 17, 18, 20, 21]].tolist() == [0, 1, 1, 1, 1]


def test_a_shadow_falls_where_the_sun_is_blocked(simulator):
    world = world_with(simulator, np.zeros((0, 2)), solid("box", (1, 1, 3), (0, 0, 0), GREY))
    above = Camera.looking_at(np.array([0, -6, 12.0]), np.zeros(3), 50, (240, 320))
    image = render(world, above, 2).image
    # The sun rises 3 in 4, so the shadow ends 4 m behind the box, at x = -4.5.
    spots = above.project(np.array([[-2, 0, 0], [-4.1, 0, 0], [-4.9, 0, 0], [2, 0, 0.0]]))[0]
    near, tip, beyond, sunny = (int(image[int(y), int(x), 0]) for x, y in spots)
    assert max(near, tip) < 0.75 * min(beyond, sunny)


def test_splits_share_no_person_or_scene(tiny_dataset):
    people, scenes = [], []
    for split in SPLITS:
        folders = {image.parents[1].name for image in AnthroposV(tiny_dataset, split=split).frames}
        labels = [path for name in folders for path in (tiny_dataset / "jsons" / name).iterdir()]
        people.append({i for path in labels for i in json.loads(path.read_text())["ids"]})
        scenes.append(folders)
    for groups in (people, scenes):
        assert all(groups) and sum(map(len, groups)) == len(set.union(*groups))


def test_written_labels_are_consistent(tiny_dataset):
    for path in (tiny_dataset / "jsons").rglob("*.json"):
        labels = json.loads(path.read_text())
        assert labels["human_num"] == len(labels["points"])
        for points, parts in zip(labels["points"], labels["part_volumes_l"]):
            assert 1000 * np.array(points)[:, 2].sum() == pytest.approx(sum(parts), rel=1e-4)
    for sample in AnthroposV(tiny_dataset, split="train"):
        assert (sample.people.head_volume_l > 0).sum() == sample.human_num


def test_an_interrupted_simulation_is_refused_and_then_finished(
    tiny_dataset, tmp_path, monkeypatch
):
    write = writers.write_jpeg

    def fail_late(path, image):
        if "scene_0006" in str(path):
            raise KeyboardInterrupt
        write(path, image)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writers, "write_jpeg", fail_late)
        generate.simulate(preset("tiny"), tmp_path)
    with pytest.raises(InputError, match="not finished"):
        AnthroposV(tmp_path, split="train")
    assert generate.simulate(preset("tiny"), tmp_path, workers=1)
    assert files(tmp_path) == files(tiny_dataset)


def test_shards_give_the_same_files(tiny_dataset, tmp_path, cli):
    assert "Other shards" in cli("simulate", "tiny", "--out", tmp_path, "--shard", "1/2")
    assert "complete" in cli(
        "simulate", "TINY", "--out", tmp_path, "--shard", "0/2", "--workers", 3
    )
    assert files(tmp_path) == files(tiny_dataset)


def test_other_data_is_never_overwritten(tiny_dataset, tmp_path, cli_error):
    assert "another recipe or seed" in cli_error(
        "simulate", "tiny", "--out", tiny_dataset, "--seed", 1
    )
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds other files" in cli_error("simulate", "tiny", "--out", tmp_path)
    assert "Did you mean 'demo'" in cli_error("simulate", "dmeo", "--out", tmp_path / "new")
