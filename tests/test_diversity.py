"""Unusual people, rooms, things that are not people, and cameras near and far."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from crowdtool.bodies import POPULATIONS
from crowdtool.bodies.skeleton import HEAD_KEYPOINT
from crowdtool.errors import InputError
from crowdtool.simulation import clutter, generate
from crowdtool.simulation.labels import anthropos_labels
from crowdtool.simulation.mesh import SCENERY
from crowdtool.simulation.people.cast import unusual_population
from crowdtool.simulation.people.poses import Action
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.rooms.room import ROOMS
from crowdtool.simulation.simulator import FrameId, Simulator


def frames_of(name, count, **changes):
    simulator = Simulator(preset(name, **changes), 0)
    return [simulator.frame(FrameId("train", scene, 0)) for scene in range(count)]


@pytest.mark.parametrize("low, high", [(14, 20), (35, 55)])
def test_the_meshes_of_a_crowd_are_within_its_range_of_bmi(low, high, body):
    (frame,) = frames_of("tiny", 1, people=(8, 8), child_share=0, bmi=(low, high))
    basis = body.vertex_basis.numpy()
    for betas in frame.world.crowd.facts["betas"]:
        mesh = trimesh.Trimesh(np.tensordot(np.r_[1, betas], basis, 1), body.faces, process=False)
        assert 0.99 * low < 1000 * mesh.volume / mesh.extents[1] ** 2 < 1.01 * high


def test_a_range_of_bmi_gives_those_whom_rejection_would_keep():
    rng, everyone = np.random.default_rng(0), replace(POPULATIONS["nhanes"], female_share=1)
    many = everyone.sample(200_000, rng)
    kept = many.mass_kg / many.height_m**2 > 35
    heavy = replace(everyone, bmi=(35, 200)).sample(50_000, rng)
    for found, wanted in ((heavy.height_m, many.height_m), (heavy.mass_kg, many.mass_kg)):
        np.testing.assert_allclose(
            np.percentile(found, (10, 50, 90)),
            np.percentile(wanted[kept], (10, 50, 90)),
            rtol=0.005,
        )


def test_unusual_crowds_run_from_infants_to_the_very_heavy():
    rng = np.random.default_rng(0)
    crowds = [unusual_population(POPULATIONS["nhanes"], rng).sample(30, rng) for _ in range(400)]
    bmi = np.array([crowd.mass_kg / crowd.height_m**2 for crowd in crowds])
    adults = np.array([crowd.age_years >= 18 for crowd in crowds])
    assert (~adults).all(1).mean() > 0.1
    assert (adults & (bmi < 20)).all(1).any() and (adults & (bmi > 35)).all(1).any()
    per_10_kg = np.histogram([crowd.mass_kg.mean() for crowd in crowds], range(10, 131, 10))[0]
    assert per_10_kg.all()


@pytest.mark.parametrize("room", ROOMS)
def test_people_in_a_room_sit_one_to_a_seat_and_in_view(room):
    (frame,) = frames_of("halls", 1, places=room, people=(4, 30), skew=0.01, unusual_share=0)
    crowd, (camera,) = frame.world.crowd, frame.shot.cameras
    seated = crowd.facts["action"] == Action.SITTING
    at_m, heads_m = crowd.facts["position_m"][seated], crowd.keypoints_m[seated, HEAD_KEYPOINT]
    apart_m = np.linalg.norm(at_m[:, None, :2] - frame.scene.place.seats[:, :2], axis=2)
    assert seated.mean() > 0.5 and apart_m.min(1).max() < 0.12
    assert len(set(apart_m.argmin(1))) == len(at_m)
    assert np.median(heads_m[:, 2] - at_m[:, 2]) == pytest.approx(1.2, abs=0.15)
    assert camera.sees(heads_m).mean() > 0.6


def test_statues_are_in_the_picture_but_in_no_label_or_mask(monkeypatch):
    settings = dict(people=(0, 0), places="car_park", level=True)
    bare, cluttered = (
        Simulator(preset("tiny", clutter_share=share, **settings), 0) for share in (0, 1)
    )
    which = FrameId("train", 0, 0)
    without = bare.frame(which)

    def statue(rng):
        return clutter.statues(bare.mannequin, without.scene.place, rng)

    monkeypatch.setattr(clutter, "LOOKALIKES", (statue,))
    view = cluttered.view(frame := cluttered.frame(which))
    changed = np.abs(view.image - bare.view(without).image.astype(int)).max(2) > 30
    assert 0.02 < changed.mean() < 0.8
    assert (view.mask == SCENERY).all() and anthropos_labels(frame, view)["human_num"] == 0


@pytest.mark.parametrize(
    "setup, distance_m, height_m, pitch_deg",
    [
        ("zoomed", (30, 100), (2, 75), (7, 45)),
        ("overhead", (7, 35), (6, 36), (58, 89)),
        ("ceiling", (2, 10), (3, 6), (30, 89)),
        ("eye_level", (3, 25), (1.4, 2.4), (2, 12)),
    ],
)
def test_a_setup_puts_its_camera_where_it_says(setup, distance_m, height_m, pitch_deg):
    for frame in frames_of("tiny", 3, setups=setup):
        (camera,) = frame.shot.cameras
        height, dip = camera.centre_m[2], -camera.rotation[2, 2]
        found = (height - 1) / dip, height, np.degrees(np.arcsin(dip))
        for value, (low, high) in zip(found, (distance_m, height_m, pitch_deg)):
            assert low - 0.01 < value < high + 0.01


def test_far_cameras_on_a_slope_see_the_crowd_closely_and_through_little_haze():
    changes = {"setups": "ordinary", "rig.mounts": "far", "people": (10, 10), "places": "beach"}
    for frame in frames_of("rig_diverse", 2, **changes):
        heads_m = frame.world.crowd.keypoints_m[:, HEAD_KEYPOINT]
        for camera in frame.shot.cameras:
            distance_m = np.linalg.norm(camera.centre_m)
            assert 25 < distance_m < 105 and frame.shot.light.haze_m > 1.3 * distance_m
            assert 14 < camera.intrinsics[0, 0] / distance_m < 92
            assert camera.sees(heads_m).mean() > 0.5


def test_a_courtyard_has_only_low_cameras_and_a_packed_site_is_packed():
    for frame in frames_of("rig_diverse", 3, setups="courtyard"):
        assert max(camera.centre_m[2] for camera in frame.shot.cameras) < 3.7
    (frame,) = frames_of("rig_diverse", 1, setups="packed", clutter_share=0)
    x, y = frame.scene.site.region_m.T
    area_m2 = (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    assert 3 < len(frame.world.crowd.facts["ids"]) / area_m2 < 6


def test_a_setting_that_a_setup_would_replace_is_refused():
    with pytest.raises(InputError, match=r"own distance_m.*setups=ordinary"):
        preset("diverse", distance_m=(5, 6))
    assert preset("diverse", distance_m=(5, 6), setups="ordinary").distance_m == (5, 6)


# Measured with the first release, whose datasets must stay valid.
@pytest.mark.parametrize(
    "name, digest, people, litres, east_m",
    [
        ("demo", "c338cfc0", 12, 70.136, 5.2468),
        ("varied", "d22ce6ca", 1, 44.524, 4.8954),
        ("rig_varied", "103a495f", 1, 59.792, 0.0573),
    ],
)
def test_released_presets_keep_their_identity_and_people(name, digest, people, litres, east_m):
    identity = json.dumps(generate._identity(preset(name), 0))
    assert hashlib.sha256(identity.encode()).hexdigest()[:8] == digest
    facts = Simulator(preset(name), 0).frame(FrameId("train", 3, 1)).world.crowd.facts
    assert len(facts["ids"]) == people
    assert facts["volume_l"].mean() == pytest.approx(litres, rel=2e-3)
    assert facts["position_m"][:, 0].mean() == pytest.approx(east_m, abs=0.01)


def test_the_presets_that_train_gauge_share_no_draws_with_those_that_test_it():
    names = "diverse", "halls", "rig_diverse", "demo"
    draws = [Simulator(preset(name), 0)._rng(0, 170).random() for name in names]
    assert len(set(draws)) == len(names)
