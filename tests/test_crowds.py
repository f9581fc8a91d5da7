"""Who is simulated, and where they stand."""

import numpy as np
import pytest
import torch
from scipy.spatial import ConvexHull, KDTree

from crowdtool.bodies import POPULATIONS
from crowdtool.simulation.people.cast import local_population
from crowdtool.simulation.people.poses import Action
from crowdtool.simulation.places.kinds import KINDS
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import FrameId, Simulator

PACKED = dict(
    formations=(0, 1, 0, 0, 0), packed_per_m2=(6, 6), per_m2=(0.5, 6), distance_m=(25, 25)
)


def frame_of(scene=0, seed=0, **changes):
    return Simulator(preset("tiny", **changes), seed).frame(FrameId("train", scene, 0))


def assert_apart(crowd):
    """No vertex of one body lies within the outline, seen from above, of another."""
    flat, at = crowd.bodies.vertices_m[..., :2].astype(float), crowd.facts["position_m"][:, :2]
    sides = [ConvexHull(points).equations for points in flat]
    low, high = flat.min(1), flat.max(1)
    for i, j in KDTree(at).query_pairs(1.8):
        if (low[i] > high[j]).any() or (low[j] > high[i]).any():
            continue
        for a, b in ((i, j), (j, i)):
            near = flat[a][((flat[a] >= low[b]) & (flat[a] <= high[b])).all(1)]
            assert ((near @ sides[b][:, :2].T + sides[b][:, 2]).max(1) > -1e-4).all()


@pytest.mark.parametrize("scene", range(len(KINDS)), ids=KINDS)
def test_people_stand_on_free_ground_and_apart(scene):
    frame = frame_of(scene, people=(25, 40), per_m2=(1, 2), distance_m=(12, 15))
    crowd, place = frame.world.crowd, frame.scene.place
    at, standing = crowd.facts["position_m"], crowd.facts["action"] != Action.SITTING
    assert place.kind == list(KINDS)[scene] and 25 <= len(at) <= 40
    assert place.is_free(at[standing, :2]).all()
    np.testing.assert_allclose(
        crowd.bodies.vertices_m[standing, :, 2].min(1), place.elevation_m(at[standing]), atol=1e-4
    )
    assert_apart(crowd)


def test_a_packed_crowd_reaches_six_to_the_square_metre():
    slim = dict(size=(540, 960), population="ansur", population_spread=0, places="car_park")
    crowd = frame_of(people=(500, 500), **slim, **PACKED).world.crowd
    at = crowd.facts["position_m"][:, :2]
    within_2_m = KDTree(at).query_ball_point(at, 2.0, return_length=True)
    assert np.quantile(within_2_m, 0.95) / (4 * np.pi) == pytest.approx(6, abs=0.25)
    assert_apart(crowd)


def test_five_thousand_people_fit_one_frame():
    frame = frame_of(
        people=(5000, 5000),
        size=(1080, 1920),
        pitch_deg=(45, 45),
        fov_deg=(60, 60),
        per_m2=(1.5, 1.5),
        distance_m=(60, 60),
        places="festival",
    )
    assert len(frame.world.crowd.keypoints_m) == 5000


def test_seated_people_have_their_sitting_height():
    frame = frame_of(
        places="park", people=(30, 30), formations=(9, 0, 0, 0, 1), distance_m=(20, 20)
    )
    facts, seated = frame.world.crowd.facts, frame.shot.cast.action == Action.SITTING
    crown_m = frame.world.crowd.keypoints_m[:, 0, 2] - facts["position_m"][:, 2]
    share = (crown_m - frame.shot.cast.seat_m) / facts["height_m"]
    # Sitting height is about 52% of stature, and less with a stoop.
    assert seated.sum() > 15 and (abs(share[seated] - 0.52) < 0.07).all()
    assert (share[~seated] > 0.85).all()


def test_shape_pose_and_translation_rebuild_the_unclothed_body(body):
    crowd = frame_of(people=(6, 8)).world.crowd
    posed = body(*(torch.from_numpy(crowd.facts[key]) for key in ("betas", "pose")))
    skin_m = posed.vertices_m.numpy() + crowd.facts["translation_m"][:, None]
    clothes_m = np.linalg.norm(skin_m - crowd.bodies.vertices_m, axis=2)
    assert clothes_m.mean() > 0.004 and clothes_m.max() < 0.04 and clothes_m.min(1).max() < 1e-4
    np.testing.assert_allclose(
        crowd.keypoint_volume_l.sum(1),
        body.volume_l(torch.from_numpy(crowd.facts["betas"])),
        rtol=1e-3,
    )


def test_a_video_keeps_its_people_and_moves_them_smoothly():
    simulator = Simulator(
        preset(
            "tiny",
            fps=10.0,
            frames_per_scene=40,
            people=(20, 20),
            distance_m=(12, 12),
            per_m2=(0.6, 0.6),
        ),
        1,
    )
    crowds = [simulator.frame(FrameId("train", 0, n)).world.crowd for n in range(0, 40, 3)]
    track = np.stack([crowd.facts["position_m"] for crowd in crowds])
    speed_m_s, walking = (
        np.linalg.norm(np.diff(track[..., :2], axis=0), axis=2) / 0.3,
        crowds[0].facts["action"] == Action.WALKING,
    )
    assert (
        speed_m_s.max() < 2
        and speed_m_s[:, walking].mean() > 0.5
        and not speed_m_s[:, ~walking].any()
    )
    for crowd in crowds:
        for key in ("ids", "betas"):
            assert np.array_equal(crowd.facts[key], crowds[0].facts[key])
        assert_apart(crowd)


def test_populations_differ_between_scenes_and_average_to_the_whole():
    rng, whole = np.random.default_rng(0), POPULATIONS["nhanes"]
    masses = np.array([local_population(whole, 1.0, rng).means()[1] for _ in range(500)])
    assert (
        masses.mean() == pytest.approx(whole.means()[1], rel=0.02)
        and masses.std() > 0.07 * masses.mean()
    )
    assert local_population(whole, 0.0, rng) == whole


def test_empty_frames_are_made_even_when_crowds_have_a_minimum():
    assert len(frame_of(people=(5, 8), empty_share=1.0).world.crowd.keypoints_m) == 0
