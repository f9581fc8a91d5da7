"""A shot in a room: where the camera is, who sits where, and how they sit."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from crowdtool.bodies import JOINTS
from crowdtool.geometry import Camera
from crowdtool.simulation.cameras import HEAD_M, log_uniform, rolled
from crowdtool.simulation.mesh import join
from crowdtool.simulation.people.cast import Cast
from crowdtool.simulation.people.clothing import Fashion
from crowdtool.simulation.people.formations import Ground, Plan
from crowdtool.simulation.people.poses import Action
from crowdtool.simulation.places.place import Place
from crowdtool.simulation.rooms.furniture import belongings
from crowdtool.simulation.rooms.room import HEADROOM_M, ROOMS

ELBOW_ROOM = 0.6  # the share of a seated person's footprint that neighbours keep out of
_SEAT_M2 = 0.6


def room_camera(place: Place, size: tuple[int, int], rng: Generator) -> Camera:
    """A camera under the ceiling at the front or the back, or a photographer's."""
    mounted, end = rng.random() < 0.68, rng.choice([-1, 1], p=(0.8, 0.2))
    across = rng.choice((-1, 1)) * rng.random() ** 0.5
    along = 1.0 if mounted or end > 0 else rng.uniform(0.55, 1)
    foot_m = (place.half_m - 0.3) * (across, end * along)
    height_m = rng.uniform(2.4, HEADROOM_M - 0.2) if mounted else rng.uniform(1.25, 2.1)
    target_m = place.seats[:, :2].mean(0) + rng.normal(0, 0.2, 2) * place.half_m
    fov_deg = log_uniform(rng, (30, 85) if mounted else (16, 55))
    centre_m = np.r_[foot_m, place.elevation_m(foot_m) + height_m]
    # A mounted camera has the far rows near the top of its picture.
    dip = np.radians(fov_deg) * (rng.uniform(0, 0.28) if mounted else rng.uniform(-0.1, 0.12))
    level_m = place.elevation_m(target_m) + 1 - np.tan(dip) * np.linalg.norm(target_m - foot_m)
    camera = Camera.looking_at(centre_m, np.r_[target_m, level_m], fov_deg, size)
    return rolled(camera, rng.normal(0, 0.07 if mounted else 0.02))


def seats_in_shot(camera: Camera, place: Place, head_px: tuple[float, float]) -> Ground:
    """The ground's spots are the seats at which the camera would see a head."""
    farthest_m, nearest_m = camera.intrinsics[0, 0] * HEAD_M / np.array(head_px)

    def contains(points_m: np.ndarray) -> np.ndarray:
        _, depth_m, seen = camera.locate(np.c_[points_m, place.elevation_m(points_m) + 1.1])
        return seen & (depth_m > max(nearest_m, 1.2)) & (depth_m < farthest_m)

    spots_m = place.seats[contains(place.seats[:, :2]), :2]
    return Ground(place, spots_m, _SEAT_M2 * len(spots_m), contains)


def plan_audience(count: int, ground: Ground, rng: Generator) -> Plan:
    """Up to `count` people: a few on their feet, and the rest seated, often side by side."""
    place = ground.place
    spots_m = rng.uniform(-place.half_m, place.half_m, (200, 2))
    spots_m = spots_m[place.is_free(spots_m) & ground.contains(spots_m)]
    spots_m = spots_m[: min(rng.binomial(count, 0.3 * rng.random() ** 5) + rng.integers(2), count)]
    seats = place.seats[ground.contains(place.seats[:, :2])]
    waves = rng.normal(0, (1.2, 2.5), (4, 2))
    appeal = np.sin(seats[:, :2] @ waves.T + rng.uniform(0, 7, 4)).sum(1) * rng.uniform(0, 1.5)
    appeal += rng.normal(0.1, 0.3) * seats[:, 1] + rng.gumbel(size=len(seats))
    seats = seats[np.argsort(-appeal)[: count - len(spots_m)]]
    afoot = rng.choice([Action.STANDING, Action.WALKING], len(spots_m))
    return Plan(
        np.vstack([seats[:, :2] + rng.normal(0, 0.025, (len(seats), 2)), spots_m]),
        np.r_[rng.normal(seats[:, 3], 0.15), rng.uniform(0, 2 * np.pi, len(spots_m))],
        np.r_[np.full(len(seats), Action.SITTING), afoot].astype(int),
        np.r_[seats[:, 2], np.zeros(len(spots_m))],
    )


def indoor_fashion(fashion: Fashion, rng: Generator) -> Fashion:
    """Few hats, many dark coats, and in most rooms nearly all hair is black."""
    black_hair = 0.97 if rng.random() < 0.7 else 0.2 + 0.7 * rng.random()
    return fashion._replace(
        cold=fashion.cold**0.5,
        colourful=0.8 * fashion.colourful,
        hats=0.02,
        bags=0.3 * fashion.bags,
        black_hair=black_hair,
    )


def lean_on_desks(cast: Cast, place: Place, rng: Generator) -> None:
    """Those who sit listen, write, prop up their chins or sleep. It alters `cast`."""
    cast.outfits.wears["umbrella"][:] = False
    who = np.flatnonzero(cast.action == Action.SITTING)
    count, rest_deg, desks = len(who), cast.manner.rest_deg, ROOMS[place.kind].desks
    busy = rng.random(count) < rng.random() * (1 if desks else 0.3)
    asleep = busy & desks & (rng.random(count) < 0.08)
    lean_deg = np.select(
        [asleep, busy], [58, rng.uniform(15, 42, count)], rng.uniform(-6, 18, count)
    )
    rest_deg[who, JOINTS["spine1"], 1] = lean_deg
    rest_deg[who, JOINTS["spine1"], 0] += rng.normal(0, 5, count)
    rest_deg[who, JOINTS["head"], 1] += np.where(busy, rng.uniform(0, 28, count), -0.7 * lean_deg)
    if desks:
        arms_deg = rng.normal((4, 30, 50, 52, 0), (3, 6, 12, 8, 0), (count, 2, 5))
        arms_deg[rng.random((count, 2)) < 0.2] = (0, 38, 22, 128, 0)
        arms_deg[..., 1] += lean_deg[:, None]
        resting = busy | (rng.random(count) < 0.65)
        cast.manner.gesture_deg[who[resting]] = arms_deg[resting]


def with_belongings(place: Place, position_m: np.ndarray, rng: Generator) -> Place:
    """The room with the things of people at (N, 2) positions, and of others who have left."""
    seats = place.seats.copy()
    seats[:, 2] = place.elevation_m(seats)
    taken = KDTree(position_m).query(seats[:, :2])[0] < 0.2
    things = belongings(seats, taken, ROOMS[place.kind].desks, rng)
    return place._replace(mesh=join([*things, place.mesh]))
