"""A served dashboard whose readings a test dictates, zone by zone."""

import time
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPConnection

import numpy as np
from shifts import Shift, measure

from crowdtool.geometry import Camera
from crowdtool.monitoring.description import describe
from crowdtool.monitoring.history import History
from crowdtool.monitoring.peaks import Peaks
from crowdtool.monitoring.recorder import Recorder
from crowdtool.monitoring.site import SiteCamera, Zone, within
from crowdtool.web.board import Board
from crowdtool.web.dashboard import dashboard_routes
from crowdtool.web.server import Server

MARKUP = '=1+1 <img src=x onerror="document.title=1"></script>'
COLOURS = {"east": (200, 40, 40), "west": (40, 40, 200)}  # of all that each camera shows


def zones_of(names, across=3, limit=4.0):
    """Of 5 x 4 m each, adjoining."""
    corners_m = np.array([(0, 0, 0), (5, 0, 0), (5, 4, 0), (0, 4, 0.0)])
    return {
        name: Zone(corners_m + np.array([n % across * 5, n // across * 4, 0]), "queue", limit, 5.0)
        for n, name in enumerate(names)
    }


def cameras_of(names):
    camera = Camera.looking_at(np.array([8, -12, 14.0]), np.array([8, 4, 0.0]), 45, (90, 160))
    return {
        name: SiteCamera(camera, "rtsp://admin:hunter2@camera/", error_m=0.12) for name in names
    }


class Room(ExitStack):
    """One run of a monitor. With `port` None, it only stores."""

    def __init__(self, folder, names=("gate",), port=0, token=None, start_s=None, **changes):
        super().__init__()
        usual = {"zones": zones_of(names), "cameras": cameras_of(COLOURS), "interval_s": 1.0}
        self.shift = Shift(time.time() - 300 if start_s is None else start_s, **usual | changes)
        self.site, self.history = self.shift.site, History(folder / "history.sqlite")
        self.board, self.ground, self.receivers = Board(self.site), self.site.ground(), {}
        description = describe(self.site, "/some/folder/our-model.safetensors")
        self.recorder = self.enter_context(Recorder(self.history, self.site, description))
        self.peaks = self.enter_context(Peaks(self.history, self.ground))
        if port is not None:
            routes = dashboard_routes(self.board, self.history, description, self.receivers.copy)
            self.server = self.enter_context(Server(routes, port=port, token=token))

    def hold(self, seconds, per_m2=1, age_s=-3600, faults=(), **by_zone):
        """A reading each second. Unless it is given an `age_s`, the last never goes stale."""
        centres_m, plan = self.ground.world_points_m([0])[:, :, 0], np.zeros(self.ground.size)
        densities = {name: by_zone.get(name, per_m2) for name in self.site.zones}
        for name, zone in self.site.zones.items():
            plan[within(zone.outline, centres_m)] = densities[name]
        sound = [name for name in self.site.cameras if name not in faults]
        for _ in range(seconds):
            self.shift.alarms, alarms = {}, self.shift.alarms
            reading, self.shift.alarms = self.shift(None, 1), alarms
            reading = replace(
                reading,
                zones={
                    name: alarms[name].update(
                        measure(own), reading.time_s, "alarm" if own is None else "ok"
                    )
                    for name, own in densities.items()
                },
                cameras=dict.fromkeys(faults, "dead") | dict.fromkeys(sound, "ok"),
                causes=dict.fromkeys(faults, "Wrong <b>password</b>."),
                people_per_m2=plan,
                pictures={name: np.full((90, 160, 3), COLOURS[name], np.uint8) for name in sound},
            )
            self.recorder.add(reading)
            self.peaks.add(self.recorder.time_of(reading), plan)
            self.board.add(reading, time.monotonic() - age_s)
        return reading

    def ask(self, path, body=None, **headers):
        """The status, body and headers of a GET, or of a POST if there is a `body`."""
        connection = HTTPConnection("127.0.0.1", self.server.port, timeout=60)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers
