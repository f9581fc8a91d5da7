"""The live page and its JSON, and the same page as a recording's report."""

import hmac
import ipaddress
import json
import socket
import sys
import threading
import time
from http.cookies import CookieError, SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

import cv2
import numpy as np

from crowdtool.errors import InputError
from crowdtool.geometry import Grid
from crowdtool.io.files import write_bytes
from crowdtool.monitoring.limits import unseen
from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.pictures import HOTTEST_PER_M2, draw_overlay, draw_plan
from crowdtool.monitoring.recent import Recent
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import ALARM, STARTING, UNKNOWN
from crowdtool.visualization.pages import data_uri, render_page

SHORTEST_TOKEN = 16
START_UP_S = 60.0  # a monitor that has made no reading by then is stuck, and no longer starting
_PARTIAL = b'<p id="partial"'  # in a report's page
_POLICY = (
    "default-src 'none'; img-src 'self' data:; connect-src 'self'; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'; frame-ancestors 'none'"
)


def is_whole_report(path: Path) -> bool:
    return path.exists() and _PARTIAL not in path.read_bytes()


class Board:
    """What is known of a site. One thread adds readings, and any may look."""

    def __init__(self, site: Site, ground: Grid) -> None:
        self.site, self.ground, self.recent = site, ground, Recent()
        self.stale_s, self._lock = max(5.0, 3 * site.interval_s), threading.Lock()
        self.latest: Reading | None = None
        self.busiest: Reading | None = None
        self._began_s = time.monotonic()

    def add(self, reading: Reading, began_s: float) -> None:
        """`began_s` is when its pictures were taken up, on the monotonic clock."""

        def people(of: Reading) -> float:
            return sum(zone["people"] or 0 for zone in of.zones.values())

        with self._lock:
            self.recent.add(reading)
            self.latest, self._began_s = reading, began_s
            if not self.site.live:
                self.busiest = max(self.busiest or reading, reading, key=people)

    def status(self) -> dict[str, Any]:
        """The newest reading. Once that is stale, nothing in it reads as safe."""
        with self._lock:
            reading, age_s = self.latest, time.monotonic() - self._began_s
        if reading is not None and age_s <= self.stale_s:
            return reading.record() | {"stale": False, "age_s": round(age_s, 2)}
        record = reading.record() if reading else {"time": None, "time_s": None, "zones": {}}
        zones, starting = {}, reading is None and age_s <= START_UP_S
        for name in self.site.zones:
            zones[name] = unseen(self.site.zones[name], record["zones"].get(name))
            zones[name]["sight_alarm"] = STARTING if starting else ALARM
        return record | {
            "cameras": dict.fromkeys(self.site.cameras, STARTING if starting else UNKNOWN),
            "causes": {},
            "zones": zones,
            "stale": True,
            "age_s": reading and round(age_s, 2),
        }

    def past(self) -> dict[str, Any]:
        with self._lock:
            return self.recent.record()

    def page(self, report: dict[str, Any] | None = None) -> str:
        ground, zones = self.ground, self.site.zones.items()
        site = {
            "name": self.site.name,
            "live": self.site.live,
            "stale_s": self.stale_s,
            "hottest": HOTTEST_PER_M2,
            "origin_m": ground.origin,
            "size_m": [side * ground.cell for side in ground.size[::-1]],
            "cameras": list(self.site.cameras),
            "zones": [
                vars(z) | {"name": name, "corners_m": z.corners_m.tolist()} for name, z in zones
            ],
        }
        return render_page(
            "dashboard.html", {"title": self.site.name, "site": site, "report": report}
        )

    def write_report(
        self, path: Path, with_pictures: bool = False, shortfall: str | None = None
    ) -> None:
        """Its plan, and its pictures if they are asked for, are of the busiest moment.

        `shortfall` is a sentence on why it does not cover the whole recording.
        """
        reading = self.busiest
        assert reading is not None
        pictures = {
            name: data_uri(draw_overlay(reading, self.site, self.ground, name), "jpeg")
            for name in reading.pictures
            if with_pictures
        }
        plan = data_uri(draw_plan(reading), "png")
        report = {
            "status": reading.record(),
            "past": self.past(),
            "plan": plan,
            "pictures": pictures,
            "shortfall": shortfall,
        }
        write_bytes(path, self.page(report).encode(errors="backslashreplace"))


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _jpeg(image: np.ndarray) -> tuple[bytes, str]:
    return cv2.imencode(".jpg", image[..., ::-1])[1].tobytes(), "image/jpeg"


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        """Silent, since an address may hold the token."""

    def _send(self, code: int, body: bytes = b"", kind: str = "text/plain", **headers: str) -> None:
        self.send_response(code)
        fixed = {
            "Content-Type": kind,
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "Content-Security-Policy": _POLICY,
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
        }
        for name, value in (fixed | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _content(self, path: str) -> tuple[bytes, str] | None:
        board = self.server.board
        if path == "/":
            return board.page().encode(), "text/html; charset=utf-8"
        if path in ("/api/status", "/api/history"):
            record = board.status() if path == "/api/status" else board.past()
            return json.dumps(record).encode(), "application/json"
        if (reading := board.latest) is None:
            return None
        if path == "/plan.jpg":
            return _jpeg(draw_plan(reading))
        name = {f"/cameras/{n}.jpg": name for n, name in enumerate(board.site.cameras)}.get(path)
        if name in reading.pictures:
            return _jpeg(draw_overlay(reading, board.site, board.ground, name))
        return None

    def do_GET(self) -> None:
        url, token, cookie = (
            urlsplit(self.path),
            self.server.token,
            f"crowdtool{self.server.server_port}",
        )
        if token is None:
            # Or a page elsewhere could read this one, through a name of its own that points here.
            if not _is_loopback(urlsplit(f"//{self.headers.get('Host', '')}").hostname):
                return self._send(403, b"Open this page as localhost.")
        else:
            try:
                kept = SimpleCookie(self.headers.get("Cookie", "")).get(cookie)
            except CookieError:
                kept = None
            typed = parse_qs(url.query.replace("+", "%2B")).get("token", [""])[0]
            bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
            offers = typed, bearer, unquote(kept.value) if kept else ""
            if not any(hmac.compare_digest(offer.encode(), token.encode()) for offer in offers):
                return self._send(401, b"Add ?token=TOKEN to the address.")
            if typed and url.path == "/":  # out of the address bar, and into a cookie
                value = f"{cookie}={quote(token, safe='')}; HttpOnly; SameSite=Lax; Path=/"
                return self._send(303, b"", "text/plain", Location="/", **{"Set-Cookie": value})
        content = self._content(url.path)
        self._send(404, b"Not found.") if content is None else self._send(200, *content)


class Dashboard(ThreadingHTTPServer):
    """Serves from its own thread inside a `with` block. Port 0 takes any that is free."""

    def __init__(
        self, board: Board, host: str = "127.0.0.1", port: int = 0, token: str | None = None
    ) -> None:
        if len(token or "") < SHORTEST_TOKEN and (token is not None or not _is_loopback(host)):
            raise InputError(
                f"Serving on '{host}' needs a token, or has one that is too short. Set "
                f"CROWDTOOL_TOKEN to a secret of at least {SHORTEST_TOKEN} characters."
            )
        self.board, self.token = board, token
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Cannot serve on {host}, port {port} ({error}). Choose another --port."
            ) from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # a browser that leaves is no fault
            super().handle_error(request, client_address)

    def __enter__(self) -> Dashboard:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *args: Any) -> None:
        self.shutdown()
        self.server_close()
