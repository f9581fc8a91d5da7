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
_FULLNESS = (0, 45, 70, 110, CYCLE_S), (0.1, 1, 1, 0.1, 0.1)  # seconds, and the share of the crowd
_SIZE, _HALF_M = (540, 960), np.array([6.4, 3.4])
_CAMERAS = {"South-east camera": -55, "North-west camera": 115}  # bearings from the middle
_ZONES = {  # x and y from and to, use, and the limits for people and kN per m²
    "Ticket gates": (2.5, 6, -3, 3, "queue", 3.0, 4.0),
    "North hall": (-2.5, 2.5, 0, 3, "queue", 3.0, 4.0),
    "South hall": (-2.5, 2.5, -3, 0, "queue", 4.0, 4.0),
    "Entrance": (-6, -2.5, -3, 3, "walkway", 2.0, None),
}


class Concourse:
    """People gather at the gates, and back up into the hall."""

    def __init__(self) -> None:
        recipe = preset("rig_packed", places="station", people=(20, 400), size=_SIZE, fps=1.0)
        self.simulator = Simulator(recipe, seed=2)
        mounted = [
            cameras.aimed_camera(np.array([0, 0, 0.3]), 16.5, np.radians(bearing), 38, 33, _SIZE)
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

    def pictures(self, fullness: float, number: int) -> dict[str, np.ndarray]:
        """With that share of the crowd. Each `number` has its own sensor noise."""

        def arrived(at_m: np.ndarray) -> np.ndarray:
            turn = np.random.default_rng(0).random(len(at_m)) - 0.07 * at_m[:, 0]
            return turn.argsort().argsort() < 0.72 * fullness * len(at_m)

        frame = self.simulator.frame(FrameId("test", 0, 0), arrived)
        frame = frame._replace(which=FrameId("test", 0, number))
        return {name: self.simulator.view(frame, n).image for n, name in enumerate(self.cameras)}

    def site(self, folder: Path) -> Site:
        """Its stills of the empty place are written into `folder`."""
        mounted = {}
        for number, (name, still) in enumerate(self.pictures(0, 0).items()):
            write_jpeg(path := folder / f"empty{number}.jpg", still)
            mounted[name] = SiteCamera(self.cameras[name], SOURCE, reference=path)
        zones = {
            name: Zone(np.array([(x0, y0, 0), (x1, y0, 0), (x1, y1, 0), (x0, y1, 0.0)]), *rest)
            for name, (x0, x1, y0, y1, *rest) in _ZONES.items()
        }
        return Site("Simulated station concourse", mounted, zones, interval_s=1.0)

    def moments(self, interval_s: float) -> Generator[Moment]:
        """In real time, without end. A slow machine gets fewer."""
        started_s = time.monotonic()
        for number in count(1):
            time_s = time.monotonic() - started_s
            fullness = float(np.interp(time_s % CYCLE_S, *_FULLNESS))
            yield Moment(time_s, dict(self.pictures(fullness, number)))
            time.sleep(max(started_s + time_s + interval_s - time.monotonic(), 0))
