"""`crowdtool monitor` on four simulated 720p streams: its readings a second, and its memory.

Usage: python benchmarks/live.py [SECONDS]

It reads as often as it can. The streams are Motion JPEG at ten frames a second, served on loopback
from this process, which also fetches the dashboard's data and pictures once a second. Linux only.
"""

import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import cv2
from monitor import crowd, monitor_of
from scipy.spatial.transform import Rotation

from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import Simulator

PAGES = "api/live", "plan.png", *(f"cameras/{n}.jpg" for n in range(4))


class Streams(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def pictures(self, camera):
        return cycle(self.server.frames[camera])

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=f")
        self.end_headers()
        with suppress(OSError):
            for data in self.pictures(int(self.path[1:])):
                head = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data)
                self.wfile.write(head + data + b"\r\n")
                time.sleep(0.1)


def described(camera):
    (fx, _, cx), (_, fy, cy), _ = camera.intrinsics.tolist()
    height, width = map(int, camera.size)
    return dict(width=width, height=height, fx=fx, fy=fy, cx=cx - 0.5, cy=cy - 0.5) | {
        "rvec": Rotation.from_matrix(camera.rotation).as_rotvec().tolist(),
        "tvec": camera.translation_m.tolist(),
    }


def serve(folder):
    """Start the streams, and write their site file."""
    simulator = Simulator(preset("rig_packed", size=(720, 1280)), 2)
    site, server = (
        monitor_of(simulator, 1, views=4).site,
        ThreadingHTTPServer(("127.0.0.1", 0), Streams),
    )
    crowds = [crowd(simulator, 1, step, 0.5 + step / 20, views=4)[0] for step in range(7)]
    server.frames = [
        [cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes() for picture in own]
        for own in zip(*crowds)
    ]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cameras = {
        n: {
            "source": f"http://127.0.0.1:{server.server_port}/{n}",
            "calibration": described(c.camera),
        }
        for n, c in site.cameras.items()
    }
    zones = {
        name: {"corners_m": zone.corners_m.tolist(), "use": "queue", "max_people_per_m2": 4}
        for name, zone in site.zones.items()
    }
    settings = {"interval_s": 0.01, "cameras": cameras, "zones": zones}
    (folder / "site.yaml").write_text(json.dumps(settings))


def follow(folder, seconds):
    options = "--out", folder, "--log", "jsonl", "--port", "0"
    command = sys.executable, "-m", "crowdtool", "monitor", folder / "site.yaml", *options
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        url, browser = process.stdout.readline().split()[-1], build_opener(ProxyHandler({}))
        threading.Thread(target=process.stdout.read, daemon=True).start()
        try:
            time.sleep(10)  # to connect and warm up
            for part in range(1, 7):
                before, started = len(readings(folder)), time.monotonic()
                while (spent := time.monotonic() - started) < seconds / 6:
                    for page in PAGES:
                        browser.open(url + page).read()
                    time.sleep(1)
                new = map(json.loads, readings(folder)[before:])
                sound = [set(reading["cameras"].values()) == {"ok"} for reading in new]
                kb = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                print(
                    f"At {part * seconds / 6:.0f} s: {len(sound) / spent:.1f} readings a second, "
                    f"{sound.count(False)} without every camera; {int(kb[1]) / 1e3:.0f} MB",
                    flush=True,
                )
        finally:
            process.terminate()


def readings(folder):
    return (folder / "readings.jsonl").read_text().split("\n")[:-1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        serve(Path(name))
        follow(Path(name), float((*sys.argv[1:], 60)[0]))
