"""Live cameras against mocks: their faults, clocks and logins."""

import base64
import csv
import hashlib
import json
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener, parse_http_list, parse_keqv_list

import cv2
import numpy as np
import pytest
from footage import (
    following,
    free_port,
    mounted,
    noisy,
    panning,
    scene,
    self_signed,
    states,
    wait_for,
    write_video,
)

from crowdtool.io import streams
from crowdtool.io.decoding import Frame
from crowdtool.monitoring import frozen, live
from crowdtool.monitoring.feeds import Fault
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.run import watch
from crowdtool.monitoring.site import read_site

PASSWORD, QUOTED = "hunter2/#@", "hunter2%2F%23%40"


class MockCamera(BaseHTTPRequestHandler):
    """Motion JPEG at /video, a snapshot at /still, and the files of `server.files`."""

    def log_message(self, *args):
        pass

    def admitted(self):
        scheme, _, given = self.headers.get("Authorization", "").partition(" ")
        if self.server.login == "Basic":
            return given == base64.b64encode(f"user:{PASSWORD}".encode()).decode()
        if scheme != "Digest":
            return False

        def digest(*parts):  # RFC 7616, section 3.4
            name = self.server.login.replace("-", "")
            return hashlib.new(name, ":".join(parts).encode()).hexdigest()

        own = parse_keqv_list(parse_http_list(given))
        secret, asked = digest("user", "camera", PASSWORD), digest("GET", self.path)
        return own["response"] == digest(secret, "n", own["nc"], own["cnonce"], "auth", asked)

    def answer(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in (
            headers | ({} if body is None else {"Content_Length": len(body)})
        ).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body or b"")

    def jpeg(self):
        server = self.server
        fresh = noisy(server.picture, server.rng)
        spoilt = {"frozen": server.picture, "covered": fresh // 60, "moved": np.roll(fresh, 30, 1)}
        return cv2.imencode(".jpg", spoilt.get(server.mode, fresh)[..., ::-1])[1].tobytes()

    def do_GET(self):
        server, digest = self.server, 'Digest realm="camera", nonce="n", qop="auth", algorithm='
        if not self.admitted():
            asks = 'Basic realm="camera"' if server.login == "Basic" else digest + server.login
            return self.answer(401, b"", WWW_Authenticate=asks)
        server.asked.append(self.path)
        if self.path == "/still":
            return self.answer(200, self.jpeg(), Content_Type="image/jpeg")
        if self.path != "/video":
            return self.answer(
                200 if self.path in server.files else 404, server.files.get(self.path)
            )
        self.answer(200, Content_Type="multipart/x-mixed-replace; boundary=f")
        with suppress(OSError):
            while server.mode != "dead":
                data = self.jpeg()
                head = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data)
                self.wfile.write(b"" if server.mode == "lagging" else head + data + b"\r\n")
                time.sleep(0.06)


@contextmanager
def serving(login="Basic", tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockCamera) as server:
        server.picture, server.mode, server.rng = scene(), "ok", np.random.default_rng(0)
        server.login, server.asked, server.files = login, [], {}
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' * bool(tls)}://user:{QUOTED}@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.mode = "dead"
            server.shutdown()


@pytest.mark.parametrize("login", ["Basic", "MD5", "SHA-256"])
@pytest.mark.parametrize("path", ["/still", "/video"])
def test_snapshots_and_motion_jpeg_behind_each_kind_of_login(login, path):
    with serving(login) as server:
        wrong = server.url.replace(QUOTED, "guess")
        with following(a=mounted(server.url + path), b=mounted(wrong + path)) as moments:
            first = wait_for(moments, {"a": "ok", "b": "dead"})
            later = next(m for m in moments if m.taken_s["a"] > first.taken_s["a"] + 0.1)
    assert np.abs(later.pictures["a"] - 1.0 * scene()).mean() < 8
    assert not np.array_equal(first.pictures["a"], later.pictures["a"])
    assert "password" in first.causes["b"]


def test_a_certificate_is_checked_unless_the_site_says_otherwise(tmp_path):
    with serving(tls=(tls := self_signed(tmp_path))) as server:
        trusted = {
            "own": tls[0],
            "any": "any",
            "none": None,
            "other": self_signed(tmp_path, "b")[0],
        }
        cameras = {n: mounted(server.url + "/still", certificate=c) for n, c in trusted.items()}
        with following(**cameras) as moments:
            moment = wait_for(moments, {"own": "ok", "any": "ok", "none": "dead", "other": "dead"})
    assert all("certificate is not trusted" in cause for cause in moment.causes.values())


def test_a_page_or_half_a_snapshot_is_a_fault_that_says_so():
    with serving() as server:
        server.files = {
            "/page": b"<html>Please log in.</html>",
            "/half": cv2.imencode(".jpg", scene())[1].tobytes()[:2000],
        }
        words = {"/page": "not a video", "/half": "not a whole picture", "/none": "no stream"}
        with following(**{path: mounted(server.url + path) for path in words}) as moments:
            causes = wait_for(moments, "dead").causes
    assert all(words[path] in causes[path] for path in words), causes


def playlist(*names):
    entries = "".join(f"#EXTINF:1,\n{name}\n" for name in names)
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{entries}".encode()


def test_an_old_playlist_is_not_taken_for_live_and_cannot_name_a_local_file(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "STARTING_S", 0.5)
    with serving() as server:
        for n in range(2):
            path = write_video(tmp_path / f"{n}.ts", panning(25), stamps=range(25 * n, 25 * n + 25))
            server.files[f"/{n}.ts"] = path.read_bytes()
        server.files |= {"/a.m3u8": playlist("0.ts"), "/b.m3u8": playlist(path.as_uri())}
        with following(**{n: mounted(f"{server.url}/{n}.m3u8") for n in "ab"}) as moments:
            assert next(m for m in moments if states(m)["a"] != "starting").pictures == {
                "a": "dead",
                "b": "dead",
            }
            server.files["/a.m3u8"] = playlist("0.ts", "1.ts")
            server.files["/b.m3u8"] = playlist(path.as_uri(), path.as_uri())
            assert states(wait_for(moments, {"a": "ok"}))["b"] == "dead"


def test_silent_cameras_hold_up_neither_a_sound_one_nor_the_end():
    with serving() as server, socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        cameras = {s: mounted(f"{s}://127.0.0.1:{port}/a") for s in streams.SCHEMES if s != "udp"}
        with following(**cameras, sound=mounted(server.url + "/video")) as moments:
            moment, ending_s = wait_for(moments, {"sound": "ok"}), time.monotonic()
        assert time.monotonic() - ending_s < 2.5
    assert moment.time_s < 3 and {states(moment)[name] for name in cameras} == {"starting"}


def test_a_silent_camera_is_starting_until_it_times_out(monkeypatch):
    monkeypatch.setattr(streams, "TIMEOUT_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        cameras = {s: mounted(f"{s}://127.0.0.1:{port}/a") for s in streams.SCHEMES if s != "udp"}
        with following(**cameras) as moments:
            assert set(states(next(moments)).values()) == {"starting"}
            causes = wait_for(moments, "dead").causes
    assert all("timed out" in cause for cause in causes.values()), causes


def test_an_unknown_host_is_called_that(monkeypatch):
    def unknown(*args, **options):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    cameras = {s: mounted(f"{s}://127.0.0.1:{free_port()}/a") for s in ("rtsp", "http")}
    with following(**cameras) as moments:
        assert all("host name" in cause for cause in wait_for(moments, "dead").causes.values())


def test_a_device_gives_rgb_until_it_is_unplugged(monkeypatch):
    frames = iter([(True, scene()[..., ::-1]), (False, None)])
    device = SimpleNamespace(read=lambda: next(frames), release=lambda: None)
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: device)
    arriving = streams.arrivals(0)
    assert np.array_equal(next(arriving).frame.picture(), scene())
    with pytest.raises(Exception, match="unplugged"):
        next(arriving)


def played(stamp_at, seconds, monkeypatch):
    """The state after each frame, at two a second, and the number of connections."""
    now_s, found, connections = [0.0], [], []
    still = Frame.still(np.zeros((8, 8, 3), np.uint8), 0)

    def arrivals(*_):
        connections.append(clock := streams.StreamClock())
        while now_s[0] < seconds:
            now_s[0] += 0.5
            clock.arrived(stamp_s := stamp_at(now_s[0]), now_s[0])
            yield streams.Arrival(still._replace(time_s=clock.taken_s(stamp_s, now_s[0])))
            found.append(own.state if isinstance(own := feed.frames(now_s[0]), Fault) else "ok")

    monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=lambda: now_s[0]))
    monkeypatch.setattr(live, "arrivals", arrivals)
    feed = live.LiveFeed(mounted(0))
    feed.check = SimpleNamespace(frozen=lambda frame: False)
    while now_s[0] < seconds:
        feed.follow()
    return found, len(connections)


@pytest.mark.parametrize("speed", [0.999, 0.9999, 1.001])
def test_a_clock_that_drifts_for_hours_is_never_lagging(speed, monkeypatch):
    found, connections = played(lambda now_s: speed * now_s, 8 * 3600, monkeypatch)
    assert set(found) == {"ok"} and connections == 1


@pytest.mark.parametrize("slip_s", [3, 3600])
def test_a_clock_that_slips_is_lagging_for_two_seconds(slip_s, monkeypatch):
    found, connections = played(lambda now_s: now_s - slip_s * (now_s > 10), 60, monkeypatch)
    assert found[20:24] == ["lagging"] * 4 and set(found[:20] + found[24:]) == {"ok"}
    assert connections == 2


@pytest.mark.parametrize("speed", [0.5, 0.9, 0.99])
def test_a_growing_backlog_is_lagging_and_then_dropped(speed, monkeypatch):
    found, connections = played(lambda now_s: speed * now_s, 300, monkeypatch)
    assert 2 < (1 - speed) * 0.5 * found.index("lagging") < 2.6 and connections > 1


@pytest.fixture
def site(tmp_path):
    """The file of a site whose one camera is a mock, and that camera."""
    with serving() as server:
        server.picture, corners_m = scene((360, 640)), [[-2, -1], [2, -1], [2, 1], [-2, 1]]
        calibration = dict(width=640, height=360, fx=600, fy=600, cx=320, cy=180)
        calibration |= dict(rvec=[2.3, 0, 0], tvec=[0, 0, 10])
        camera = {"source": server.url + "/video", "calibration": calibration}
        zone = {"corners_m": corners_m, "use": "queue", "max_people_per_m2": 7}
        settings = {"interval_s": 0.2, "cameras": {"a": camera}, "zones": {"z": zone}}
        (tmp_path / "site.yaml").write_text(json.dumps(settings))
        yield tmp_path / "site.yaml", server


def test_every_fault_of_a_live_camera_is_unknown_until_it_recovers(site, monkeypatch):
    monkeypatch.setattr(frozen, "FROZEN_S", 1.0)
    monkeypatch.setattr(live, "RETRY_S", 0.1)
    monkeypatch.setattr(live, "FROZEN_RETRY_S", 0.5)
    (path, server), faults = site, ("covered", "moved", "lagging", "frozen", "dead")
    with closing(watch(Monitor(read_site(path)), duration_s=120)) as readings:
        for server.mode in (mode for fault in faults for mode in ("ok", fault, "ok")):
            zone = next(r for r in readings if r.cameras["a"] == server.mode).zones["z"]
            found = zone["density_alarm"], zone["sight_alarm"], zone["people"] is None
            sound = server.mode == "ok"
            assert found == (("ok", "ok", False) if sound else ("unknown", "alarm", True))
    assert len(server.asked) >= 3


def test_readings_survive_a_kill_and_no_password_is_shown(site, tmp_path):
    command = sys.executable, "-m", "crowdtool", "monitor", site[0], "--out", tmp_path
    process = subprocess.Popen(
        [*command, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    try:
        url, browser = process.stdout.readline().split()[-1], build_opener(ProxyHandler({}))
        for least in (4, 8):
            while (seen := json.load(browser.open(url + "api/history"))["readings"]) < least:
                time.sleep(0.1)
            site[1].mode = "dead"
        served = b"".join(browser.open(url + p).read() for p in ("", "api/status", "api/history"))
    finally:
        process.kill()
    log = (tmp_path / "readings.csv").read_text("utf-8")
    rows = list(csv.DictReader(log.splitlines()))
    assert len(rows) >= seen - 1 and all(None not in row.values() for row in rows)
    assert "hunter2" not in served.decode() + log + process.communicate()[0]
