"""The monitor never reads `ok` over a crowd that it cannot see. The sites are simulated."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from crowdtool.geometry import Camera
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.site import Site, SiteCamera, Zone, within
from crowdtool.simulation.cameras import aimed_camera
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.rendering.conditions import CONDITIONS, under_condition
from crowdtool.simulation.rendering.sensor import Sensor
from crowdtool.simulation.rendering.view import render
from crowdtool.simulation.simulator import FrameId, Simulator

rng_of = np.random.default_rng
FLOOR_M = np.array([(-2.5, -2.5, 0), (2.5, -2.5, 0), (2.5, 2.5, 0), (-2.5, 2.5, 0)])


def camera_at(distance_m=12.0, bearing=0.0, step_m=0.0):
    fov_deg = 2 * np.degrees(np.arctan(128 / 35 / distance_m))
    return aimed_camera(np.array([-step_m, 0, 1]), distance_m, bearing, 35, fov_deg, (256, 384))


@cache
def world(share):
    simulator = Simulator(preset("rig_packed", places="car_park"), 3)
    return simulator.frame(FrameId("test", 0, 0), lambda m: rng_of(0).random(len(m)) < share).world


@cache
def picture(share, *pose):
    return render(world(share), camera_at(*pose), Sensor(noise=1.0), 2, rng_of(0)).image


def per_m2(share):
    return (
        within(Zone(FLOOR_M, "queue", 1).outline, world(share).crowd.facts["position_m"]).sum() / 25
    )


class Watch:
    """A monitor of one zone, whose crowd of this `share` is 25% over its limit."""

    def __init__(self, *poses, share=0.6, reference=True, zone=None):
        poses = poses or [()]
        cameras = {str(i): SiteCamera(camera_at(*pose)) for i, pose in enumerate(poses)}
        zone = replace(zone or Zone(FLOOR_M, "queue", per_m2(share) / 1.25), hold_s=0)
        self.monitor, self.time_s = Monitor(Site("", cameras, {"z": zone})), 0.0
        for name, pose in zip(cameras, poses) if reference else ():
            self.monitor.cameras.refer_to(name, picture(0, *pose), name)

    def __call__(self, *pictures, after_s=6.0, **known):
        self.time_s += after_s
        moment = Moment(self.time_s, {str(i): x for i, x in enumerate(pictures)}, **known)
        self.reading = self.monitor.read(moment)
        return self.reading.zones["z"]


def under(image, name, severity, seed=0):
    return under_condition(image, name, severity, rng_of(seed), rng_of(1))


@pytest.mark.parametrize("name", [name for name, own in CONDITIONS.items() if not own.sound])
def test_a_spoilt_picture_is_never_ok_and_never_clears_an_alarm(name):
    assert Watch()(under(picture(0.6), name, 0.9))["density_alarm"] != "ok"
    watch = Watch()
    assert watch(picture(0.6))["density_alarm"] == "alarm"
    for severity in (0.2, 0.4, 0.6, 0.8, 1, 1):  # it creeps in, and stays
        zone = watch(under(picture(0.6), name, severity))
        assert zone["density_alarm"] == "alarm", severity
    if name in ("drops", "plume"):  # most of the crowd still shows beside these
        assert zone["people"] is None or zone["people_per_m2_high"] >= per_m2(0.6)
    else:
        assert zone["people"] is None and zone["sight_alarm"] == "alarm"
        assert watch.reading.causes["0"]
    assert [watch(picture(0.1))["density_alarm"] for _ in range(2)] == ["alarm", "ok"]


@pytest.mark.parametrize("name", [name for name, own in CONDITIONS.items() if own.sound])
def test_a_sound_picture_is_read(name):
    watch = Watch()
    for share in (0, 0.1, 1):
        zone = watch(under(picture(share), name, 0.8))
        assert watch.reading.cameras == {"0": "ok"}
        assert zone["people_per_m2_low"] <= per_m2(share) <= zone["people_per_m2_high"]


def test_without_a_reference_a_cover_is_caught_and_floor_is_learnt_as_people_leave():
    watch = Watch(reference=False)
    assert watch(0 * picture(0))["people"] is None  # and a dark start is not taken for the scene
    assert watch(picture(0.6))["density_alarm"] == "alarm"
    covered = under(picture(0.6), "textured_cover", 0.7)
    assert {watch(covered)["people"] for _ in range(12)} == {None}
    states = [watch(picture(share))["density_alarm"] for share in (0.6, 0.4, 0.2, 0.1, 0.05, 0)]
    assert states[-1] == "ok" and watch.reading.cameras == {"0": "ok"}


def test_a_crowd_that_vanishes_behind_the_colour_of_a_plain_floor_is_still_there():
    def on_plain_floor(share):
        view = render(world(share), camera_at(), Sensor(), 2, rng_of(0))
        plain = np.where(view.mask[..., None] >= 0, view.image, 120)
        plain[:20] = view.image[:20] // 64 * 64  # something to keep the picture from being blank
        return plain

    watch = Watch(reference=False)
    watch(on_plain_floor(0))
    watch(on_plain_floor(0.6))
    zones = [watch(on_plain_floor(0), after_s=after_s) for after_s in (0.5, 60, 60)]
    assert [(zone["people"], zone["density_alarm"]) for zone in zones] == [(None, "alarm")] * 3


def test_a_camera_that_sways_is_sound_and_one_that_turns_is_moved():
    watch, crowd, states = Watch(), picture(0.1), []
    for image in (np.roll(crowd, 2, 1), np.roll(crowd, 12, 1), picture(0.1, 12, 2), crowd):
        watch(image)
        states.append(watch.reading.cameras["0"])
    assert states == ["ok", "moved", "moved", "ok"]


def test_a_covered_camera_does_not_thin_the_crowd_that_another_sees():
    watch, other = Watch((), (12, 2)), picture(0.6, 12, 2)
    alone = watch("dead", other)["people"]
    for _ in range(2):
        zone = watch(under(picture(0.6), "textured_cover", 0.6), other)
    assert zone["people"] == alone and watch.reading.cameras == {"0": "covered", "1": "ok"}


def test_cameras_out_of_step_are_not_read_together_or_else_widen_the_interval():
    watch, pictures = Watch((), (12, 3)), (picture(0.3), picture(0.3, 12, 3))
    newest = watch("dead", pictures[1])["people"]
    assert watch(*pictures, taken_s={"0": 0.0, "1": 0.5})["people"] == newest
    watch.monitor.cameras.refer_to("1", picture(0, 12, 3, 0.65), "")
    assert watch(pictures[0], picture(0.3, 12, 3, 0.65))["people_per_m2_high"] >= per_m2(0.3)


def test_a_zoomed_camera_far_away_holds_the_truth_or_is_unknown():
    far, farther = (Watch((m,), reference=m < 45)(picture(1, m)) for m in (35, 60))
    assert far["people_per_m2"] < per_m2(1) <= far["people_per_m2_high"]
    assert farther["people"] is None and farther["density_alarm"] == "unknown"


def test_a_local_crush_alarms_in_a_zone_that_is_mostly_empty():
    zone = Zone(FLOOR_M * 8, "queue", 4.0)
    states = [
        Watch(zone=own)(picture(share))["density_alarm"]
        for own, share in ((zone, 1), (zone, 0.3), (replace(zone, max_patch_people_per_m2=1), 0.3))
    ]
    at_m = world(1).crowd.facts["position_m"][:, :2]
    assert (np.abs(at_m[:, None] - at_m).max(2) < 1).sum(1).max() / 4 > 5
    assert states == ["alarm", "unknown", "alarm"]  # unknown, since it sees little of this zone


def test_work_follows_the_zones_and_not_the_ground_between_them():
    zones = {"z": Zone(FLOOR_M, "queue", 4.0), "far": Zone(FLOOR_M + [150, 150, 0], "queue", 4.0)}  # noqa: RUF005
    monitor = Monitor(Site("", {"0": SiteCamera(camera_at())}, zones))
    reading = monitor.read(Moment(0, {"0": picture(0.3)}))
    assert [area.ground.size for area in monitor.areas] == [(70, 70)] * 2
    assert reading.zones["z"]["people"] == Watch(reference=False)(picture(0.3))["people"]
    assert reading.zones["far"]["people"] is None
    assert np.isfinite(reading.people_per_m2[10:60, 10:60]).all()


def test_a_zone_on_the_horizon_does_not_change_the_checks_of_a_near_one():
    camera = Camera.looking_at(np.array([0.0, -6, 2]), np.array([0.0, 0, 1]), 50, (288, 360))
    near, far = (Zone(x, "queue", 4.0) for x in (FLOOR_M, 2 * FLOOR_M + np.array([0, 200, 0])))
    sizes = {
        Monitor(Site("", {"0": SiteCamera(camera)}, zones)).cameras.sights["0"].camera.size
        for zones in ({"near": near}, {"near": near, "far": far})
    }
    assert camera.sees(far.corners_m).all() and len(sizes) == 1


def test_weights_without_a_head_for_single_views_are_guarded_too():
    watch = Watch(reference=False)
    watch.monitor.model.network.image_head = None
    cameras = watch.monitor.cameras
    watch.monitor.cameras = type(cameras)(cameras.site, FLOOR_M, watch.monitor.model, "cpu")
    spoilt = cv2.rectangle(picture(0.6).copy(), (100, 40), (280, 170), (30, 140, 30), -1)
    people = [watch(image)["people"] for image in (picture(0), picture(0.6), spoilt)]
    assert people[0] < 1 and people[1] > 50 and people[2] is None


def test_the_simulator_keeps_a_videos_cover_and_leaves_its_labels():
    def views(**changes):
        simulator = Simulator(preset("tiny", fps=5, **changes), 0)
        return [simulator.view(simulator.frame(FrameId("train", 0, n))) for n in (0, 2)]

    clear, covered = views(), views(camera_conditions="plain_cover")
    first, last = (
        np.abs(a.image.astype(int) - b.image).max(2) > 15 for a, b in zip(clear, covered)
    )
    assert first.mean() > 0.03 and (first == last).mean() > 0.95
    assert np.array_equal(clear[1].mask, covered[1].mask)
