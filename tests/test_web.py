"""The dashboard's server: its JSON, its pictures and who may ask."""

import json
from urllib.parse import quote, urlencode

import numpy as np
import pytest
from control_room import Room, cameras_of, zones_of
from fastapi import APIRouter
from shapely import Polygon, contains_xy

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.monitoring.outlines import zone_in_view
from crowdtool.monitoring.picture_settings import PictureSettings
from crowdtool.web import board
from crowdtool.web.server import Server

JSON = {"Content_Type": "application/json"}
PATHS = "/ /api/status /api/history /api/live /api/site /api/period /report /metrics /healthz"
PATHS = [*PATHS.split(), "/plan.png", "/cameras/0.jpg"]


def test_the_json_never_reads_safe_when_it_is_stale(tmp_path, monkeypatch):
    with Room(tmp_path) as room:

        def state():
            status = json.loads(room.ask("/api/status")[1])
            zone = status["zones"]["gate"]
            return status["stale"], zone["density_alarm"], zone["sight_alarm"], zone["people"]

        assert state() == (True, "unknown", "starting", None)
        monkeypatch.setattr(board, "START_UP_S", -1)
        assert state() == (True, "unknown", "alarm", None)
        room.hold(1)
        assert state() == (False, "ok", "ok", 20) and room.ask("/healthz")[0] == 200
        room.hold(1, age_s=60)
        assert state() == (True, "unknown", "alarm", None) and room.ask("/healthz")[0] == 503
        room.hold(5, 6, age_s=60)
        assert state() == (True, "alarm", "alarm", None)
        assert {"trends", "events", "tallies"} <= json.loads(room.ask("/api/history")[1]).keys()


def test_without_a_token_only_this_machine_may_ask(tmp_path):
    for host, token in (
        ("0.0.0.0", None),
        ("", None),
        ("0.0.0.0", "short"),
        ("127.0.0.1", "short"),
    ):
        with pytest.raises(InputError, match="CROWDTOOL_TOKEN"):
            Server(APIRouter(), host, token=token)
    with Room(tmp_path) as room:
        room.hold(1)
        assert room.server.socket.getsockname()[0] == "127.0.0.1"
        for path in PATHS:
            status, body, headers = room.ask(path)
            assert (
                status == 200 and b"hunter2" not in body and headers["Cache-Control"] == "no-store"
            )
            assert room.ask(path, Host="elsewhere.example")[0] == 403
        assert room.ask("/", Host="[")[0] == 403
        assert {room.ask(f"/cameras/{n}.jpg")[0] for n in (2, -1)} == {404}
        assert room.ask("/api/period?from_s=nan")[0] == 422 and room.ask("/docs")[0] == 404
        assert room.ask("/report?to_s=5")[0] == 400
        with pytest.raises(InputError, match="--port"):
            Server(APIRouter(), port=room.server.port)


@pytest.mark.parametrize("token", ["correct horse+battery", "a&b=c;d%41e/f?g&token=h"])
def test_every_way_to_give_the_token(tmp_path, token, capfd):
    with Room(tmp_path, token=token) as room:
        room.hold(1)
        assert {room.ask(path)[0] for path in (*PATHS, "/?token=%C3%A9", "/?token=")} == {401}
        assert room.ask("/api/episodes/1/acknowledge", '{"who": "me"}', **JSON)[0] == 401
        assert {room.ask(path, Authorization=f"Bearer {token}")[0] for path in PATHS} == {200}
        for typed in (token.replace(" ", "%20"), quote(token), f"{quote(token)}&more=1"):
            assert room.ask(f"/api/status?token={typed}")[0] == 200
            status, _, headers = room.ask(f"/?token={typed}")
            assert (status, headers["Location"]) == (303, "./")
        cookie = headers["Set-Cookie"].split(";")[0]
        assert "HttpOnly" in headers["Set-Cookie"] and token[:7] not in cookie
        assert room.ask("/", Cookie=f'a={{"b": "c d"}}; "; {cookie}; {cookie[:-1]}')[0] == 200
        assert room.ask("/", Cookie=cookie[:-1])[0] == 401
        assert room.ask("/sign-in", urlencode({"token": token}))[0] == 303
        assert room.ask("/sign-in", urlencode({"token": token[:-1]}))[0] == 401
    assert capfd.readouterr() == ("", "")


def test_a_program_acknowledges_with_json_and_a_form_cannot(tmp_path):
    with Room(tmp_path) as room:
        room.hold(5, 6)
        path = f"/api/episodes/{room.history.standing()[0]['id']}/acknowledge"
        assert room.ask(path, '{"who": "a form"}', Content_Type="text/plain")[0] == 415
        assert room.ask(path, '{"who": " "}', **JSON)[0] == 400
        assert room.ask("/api/episodes/99/acknowledge", '{"who": "me"}', **JSON)[0] == 404
        assert (
            json.loads(room.ask(path, '{"who": "Desk 1"}', **JSON)[1])["acknowledged_by"]
            == "Desk 1"
        )


@pytest.mark.parametrize(
    ("show", "expected"), [("never", [404] * 4), ("alarms", [404, 200, 200, 404])]
)
def test_pictures_are_served_only_when_the_site_allows(tmp_path, show, expected):
    with Room(tmp_path, pictures=PictureSettings(show=show)) as room:
        statuses = []
        for seconds, per_m2 in ((1, 1), (5, 6), (12, 1), (6, 1)):
            room.hold(seconds, per_m2)
            statuses.append(room.ask("/cameras/0.jpg")[0])
        assert statuses == expected and room.ask("/plan.png")[0] == 200


def test_a_zones_outline_holds_the_pixels_of_its_floor():
    """Also for a zone that runs out of the frame, or passes under and behind the camera."""
    rng, [zone] = np.random.default_rng(0), zones_of(["gate"]).values()
    floor_m, shown = rng.uniform((-3, -3, 0), (8, 7, 0), (3000, 3)), 0
    for _ in range(40):
        centre_m, target_m = rng.uniform((-3, -3, 2), (8, 7, 6)), rng.uniform(-9, 9, 3) * (1, 1, 0)
        camera = Camera.looking_at(centre_m, target_m, 60, (90, 160))
        pixels, _, seen = camera.locate(floor_m)
        inside = contains_xy(zone.outline, *floor_m[seen, :2].T)
        place = zone_in_view(zone, camera)
        drawn = Polygon(place and place["corners"])
        assert (contains_xy(drawn, *(pixels[seen] / (160, 90)).T) != inside).sum() <= 3
        shown += bool(place and contains_xy(drawn, *place["middle"]))
    assert 10 < shown < 40 and zone_in_view(zone, cameras_of("a")["a"].camera)
