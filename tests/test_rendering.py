"""Pixels, and the labels that must agree with them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from crowdtool.geometry import Camera
from crowdtool.simulation.labels import adds_volume
from crowdtool.simulation.mesh import SECOND, TEXTURE, join, material, solid
from crowdtool.simulation.people.cast import draw_cast
from crowdtool.simulation.people.clothing import Fashion
from crowdtool.simulation.people.formations import Plan
from crowdtool.simulation.people.poses import Action, poses
from crowdtool.simulation.places.place import Place
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.rendering.raster import rasterize
from crowdtool.simulation.rendering.sensor import Sensor
from crowdtool.simulation.rendering.view import render, with_lens
from crowdtool.simulation.rendering.world import assemble, batches
from crowdtool.simulation.simulator import FrameId, Simulator
from crowdtool.simulation.weather import Conditions, Light, sample_light

RNG = np.random.default_rng(0)
GREY = material(RNG, np.full(3, 0.6))
GROUND = solid("box", (200, 200, 1), (0, 0, -1), GREY)
LIGHT = Light(
    np.array([0.8, 0, 0.6]),
    np.full(3, 0.8),
    np.full(3, 0.3),
    np.full(3, 0.3),
    1e9,
    np.zeros(3),
    0.0,
    0.0,
)
FRONT = Camera.looking_at(np.array([0, -6, 1.0]), np.array([0, 0, 1.0]), 30, (240, 320))


@pytest.fixture(scope="module")
def simulator():
    return Simulator(preset("tiny", size=(288, 384), people=(8, 20), distance_m=(6, 12)), seed=3)


def world_with(simulator, positions_m, *props, light=LIGHT):
    at, rng = np.reshape(positions_m, (-1, 2)).astype(float), np.random.default_rng(0)
    place = Place(
        "plaza",
        join([GROUND, *props]),
        np.full(2, 9.0),
        np.ones((120, 120), np.uint8),
        np.zeros((1, 2)),
        np.zeros((0, 4)),
    )
    plan, mannequin = (
        Plan(at, 0 * at[:, 0], np.full(len(at), Action.PACKED), 0 * at[:, 0]),
        simulator.mannequin,
    )
    adults = replace(simulator.scene(0).population, child_share=0)
    cast = draw_cast(mannequin.body, adults, Fashion.sample(rng), plan, place, 0.0, rng)
    crowd = mannequin.stand(
        cast, mannequin.pose(cast, poses(cast.manner, plan.yaw, plan.yaw)), at, place
    )
    return assemble(place, crowd, light, np.array([[-4, 0, 0], [4, 0, 0.0]]), 512)


def view_of(world, camera, samples=2):
    return render(world, camera, Sensor(), samples, RNG)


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
    frame = simulator.frame(FrameId("train", scene, 0))
    camera, drawn = frame.shot.cameras[0], batches(frame.world.crowd, frame.world.mesh)
    raster, rng = rasterize(drawn, camera), np.random.default_rng(scene)
    a, b, c = (
        np.vstack([v[:, f].reshape(-1, 3, 3) for v, f in drawn]).astype(float).transpose(1, 0, 2)
    )
    body_faces = len(drawn[0][0]) * len(drawn[0][1])
    on_people = rng.choice(np.argwhere((raster.face >= 0) & (raster.face < body_faces)), 10)
    for row, col in np.vstack([on_people, rng.integers(camera.size, size=(10, 2))]):
        # Möller and Trumbore's ray test against every triangle.
        ray = camera.rotation.T @ np.linalg.solve(camera.intrinsics, (col + 0.5, row + 0.5, 1))
        p, start = np.cross(ray, c - a), camera.centre_m - a
        q, det = np.cross(start, b - a), ((b - a) * p).sum(1) + 1e-30
        u, v, depth = (start * p).sum(1) / det, q @ ray / det, ((c - a) * q).sum(1) / det
        hits = depth[(det > 0) & (u >= 0) & (v >= 0) & (u + v <= 1) & (depth > 0)]
        assert raster.nearness[row, col] == pytest.approx(1 / hits.min(initial=np.inf), rel=1e-5)


@pytest.mark.parametrize("scene", range(15))
def test_labels_agree_with_the_pixels(simulator, scene):
    frame = simulator.frame(FrameId("train", scene, 1))
    world, samples = frame.world, 1 + scene % 3
    camera = with_lens(frame.shot.cameras[0], Sensor(k1=(-0.08, 0, 0.01)[scene // 5]))
    view = view_of(world, camera, samples)
    clear = view.occlusion == 0
    clear[:, 0] = False  # the top of the head lies on the outline
    people, _ = np.nonzero(clear)
    cols, rows = view.keypoints_px[clear].astype(int).T
    assert (view.mask[rows, cols] == people).mean() > 0.95
    assert (view.occlusion[~view.in_frame] == 1).all()
    hidden = (view.occlusion == 1) & view.in_frame
    cols, rows = view.keypoints_px[hidden].astype(int).T
    assert (view.mask[rows, cols] == np.nonzero(hidden)[0]).sum() <= 1

    corners_px = camera.project(world.crowd.bodies.vertices_m)[0]
    whole = view.in_frame.all(1)
    np.testing.assert_allclose(
        view.box_px[whole], np.hstack([corners_px.min(1), corners_px.max(1)])[whole], atol=1
    )

    # Dye one person, and exactly the pixels of their mask change, give or take its edge.
    who = np.bincount(view.mask[view.mask >= 0]).argmax()
    world.crowd.bodies.materials[who, :, :TEXTURE] = (1, 0, 1) * 2
    world.mesh.materials[world.mesh.face_material[world.mesh.face_owner == who], :TEXTURE] = (
        1,
        0,
        1,
    ) * 2
    quiet = world._replace(light=world.light._replace(rain=0.0))
    dyed = view_of(quiet, camera, samples).image
    world.crowd.bodies.materials[who, :, [0, 2, SECOND, SECOND + 2]] = 0
    world.mesh.materials[
        np.ix_(world.mesh.face_material[world.mesh.face_owner == who], [0, 2, SECOND, SECOND + 2])
    ] = 0
    changed, own = (
        (view_of(quiet, camera, samples).image != dyed).any(2),
        (view.mask == who).astype(np.uint8),
    )
    assert changed[own > 0].mean() > 0.99
    assert (changed & (cv2.dilate(own, np.ones((3, 3))) == 0)).sum() <= 0.01 * own.sum()


@pytest.mark.parametrize("k1", [0, -0.08])
def test_the_picture_is_bent_as_opencv_bends_the_labels(simulator, k1):
    spot_m, white = np.array([1.9, 0, 2.3]), material(RNG, np.ones(3), glow=9.0)
    lamp = solid("ball", [0.2] * 3, spot_m - (0, 0, 0.1), white)
    camera = with_lens(FRONT, Sensor(k1=k1))
    image = view_of(world_with(simulator, [], lamp, light=LIGHT._replace(glow=1.0)), camera).image
    pose, bend = (
        (cv2.Rodrigues(camera.rotation)[0], camera.translation_m),
        np.array([getattr(camera.lens, "k1", 0.0), 0, 0, 0]),
    )
    expected = cv2.projectPoints(spot_m, *pose, camera.intrinsics, bend)[0].ravel()
    np.testing.assert_allclose(
        np.argwhere(image.min(2) > 240).mean(0)[::-1] + 0.5, expected, atol=0.3
    )


def test_a_wall_hides_what_is_behind_it_from_one_camera_only(simulator):
    world = world_with(simulator, [(-1, 0), (1, 0)], solid("box", (2, 0.2, 3), (1.1, -1, 0), GREY))
    assert adds_volume(view_of(world, FRONT)).tolist() == [True, False]
    behind = Camera.looking_at(np.array([0, 6, 1.0]), np.array([0, 0, 1.0]), 30, (240, 320))
    assert (view_of(world, behind).occlusion[:, 1] == 0).all()


def test_a_low_wall_hides_the_legs_only(simulator):
    view = view_of(
        world_with(simulator, [(0, 0)], solid("box", (3, 0.2, 0.7), (0, -1, 0), GREY)), FRONT
    )
    assert view.occlusion[0, [1, 17, 18, 20, 21]].tolist() == [0, 1, 1, 1, 1]


def test_a_shadow_falls_where_the_sun_is_blocked(simulator):
    world = world_with(simulator, [], solid("box", (1, 1, 3), (0, 0, 0), GREY))
    above = Camera.looking_at(np.array([0, -6, 12.0]), np.zeros(3), 50, (240, 320))
    image = view_of(world, above).image
    # The sun rises 3 in 4, so the shadow ends 4 m behind the box, at x = -4.5.
    spots = above.project(np.array([[-2, 0, 0], [-4.1, 0, 0], [-4.9, 0, 0], [2, 0, 0.0]]))[0]
    near, tip, beyond, sunny = (int(image[int(y), int(x), 0]) for x, y in spots)
    assert max(near, tip) < 0.8 * min(beyond, sunny)


def test_night_has_a_dark_sky_and_lit_ground_and_fog_lowers_contrast(simulator):
    def picture(*conditions):
        light = sample_light(Conditions(*conditions), False, 6.0, np.random.default_rng(0))
        return view_of(world_with(simulator, [(0, 0)], light=light), FRONT).image.mean(2)

    noon, night, fog = picture("overcast", 12), picture("overcast", 1), picture("foggy", 12)
    assert night[:20].mean() < 0.5 * noon[:20].mean() and night[-20:].mean() > 60
    assert fog[60:200, 150:170].min() > noon[60:200, 150:170].min() + 20
