"""A simulated station concourse that fills and empties, as a live site for the monitor."""

import time
from collections.abc import Generator
from itertools import count
from pathlib import Path

import numpy as np

from crowdtool.io.images import write_jpeg
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.site import Site, SiteCamera, Zone
from crowdtool.simulation import cameras
from crowdtool.simulation.places.place import build_place
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.rendering.sensor import Sensor
from crowdtool.simulation.simulator import FrameId, Simulator

SOURCE = "simulated"
CYCLE_S = 120.0
_FULLNESS = (0, 40, 70, 110, CYCLE_S), (0.2, 1, 1, 0.2, 0.2)  # seconds, and the share of the crowd
_PACKED = (-6, -2.5, 2.5, 6), (0.1, 0.25, 0.85, 1.0)  # x, and the share of places taken when full
_SIZE, _HALF_M = (486, 864), np.array([6.4, 3.4])
_CAMERAS = {"South camera": -68, "North camera": 112}  # bearings from the middle
_ZONES = {  # from which x to which, the use, and the limits for people and kN per m²
    "Ticket gates": (2.5, 6, "queue", 3.0, 4.0),
    "Main hall": (-2.5, 2.5, "queue", 2.5, 4.0),
    "Entrance": (-6, -2.5, "walkway", 2.0, 4.0),
}


def fullness(time_s: float) -> float:
    return float(np.interp(time_s % CYCLE_S, *_FULLNESS))


class Concourse:
    """People gather at the gates, and back up into the hall."""

    def __init__(self) -> None:
        recipe = preset("rig_packed", places="station", people=(20, 500), size=_SIZE, fps=1.0)
        self.simulator = Simulator(recipe, seed=2)
        mounted = [
            cameras.aimed_camera(np.array([0, 0, 0.3]), 16.5, np.radians(bearing), 42, 32, _SIZE)
            for bearing in _CAMERAS.values()
        ]
        corners_m = _HALF_M * [(1, 1), (-1, 1), (-1, -1), (1, -1)]
        # No pillar may stand on the floor that is watched, or between it and a camera.
        clear_m = np.mgrid[-8:8.1, -11:11.1].reshape(2, -1).T
        place = build_place(np.random.default_rng(8), "station", 18, 14, clear_m, True)
        scene = self.simulator.scene(0)._replace(
            place=place,
            site=cameras.Site(corners_m, mounted),
            sensors=[Sensor(noise=2.0)] * len(mounted),
        )
        self.simulator.scene = lambda _: scene  # type: ignore[assignment]
        self.cameras = dict(zip(_CAMERAS, mounted))

    def pictures(self, share: float, number: int) -> dict[str, np.ndarray]:
        """With that share of the crowd. Each `number` has its own sensor noise."""

        def arrived(at_m: np.ndarray) -> np.ndarray:
            turn = np.random.default_rng(0).random(len(at_m))
            return turn < share * np.interp(at_m[:, 0], *_PACKED)

        frame = self.simulator.frame(FrameId("test", 0, 0), arrived)
        frame = frame._replace(which=FrameId("test", 0, number))
        return {name: self.simulator.view(frame, n).image for n, name in enumerate(self.cameras)}

    def site(self, folder: Path) -> Site:
        """Its stills of the empty place are written into `folder`."""
        mounted = {}
        for number, (name, still) in enumerate(self.pictures(0, 0).items()):
            write_jpeg(path := folder / f"empty{number}.jpg", still)
            mounted[name] = SiteCamera(self.cameras[name], SOURCE, reference=path)
        zones = {}
        for name, (x0, x1, use, people_per_m2, kn_per_m2) in _ZONES.items():
            corners_m = np.array([(x0, -3, 0), (x1, -3, 0), (x1, 3, 0), (x0, 3, 0.0)])
            zones[name] = Zone(corners_m, use, people_per_m2, kn_per_m2)
        return Site("Simulated station concourse", mounted, zones, interval_s=1.0)

    def moments(self, interval_s: float) -> Generator[Moment]:
        """In real time, without end. A slow machine gets fewer."""
        started_s = time.monotonic()
        for number in count(1):
            time_s = time.monotonic() - started_s
            yield Moment(time_s, dict(self.pictures(fullness(time_s), number)))
            time.sleep(max(started_s + time_s + interval_s - time.monotonic(), 0))
