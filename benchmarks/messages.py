"""The time from a frame over the limit to the alarm's message, for a running `crowdtool monitor`.

Usage: python benchmarks/messages.py [CAMERAS [ALARMS]]

Simulated 360p cameras send Motion JPEG at ten frames a second, and their crowd jumps from far under
the limit to far over it. A webhook takes the message. All of it is on loopback.
"""

import json
import os
import queue
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import ThreadingHTTPServer
from itertools import count, pairwise
from pathlib import Path

import cv2
from live import Streams, described
from monitor import crowd, monitor_of

from crowdtool.monitoring.alarms import HOLD_S
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import Simulator

SHARES = 0.05, 0.5  # of the full crowd, which is up to 6 people per m²
LIMIT_PER_M2 = 1.5


class CamerasAndHook(Streams):
    def pictures(self, camera):
        for number in count():
            if (full := self.server.full) and self.server.full_since_s is None:
                self.server.full_since_s = time.monotonic()
            yield self.server.frames[full][number % len(self.server.frames[full])][camera]

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if message["kind"] == "density":
            self.server.messages.put((message["level"], message["event"], time.monotonic()))
        self.send_response(200)
        self.end_headers()


def serve(folder, views):
    simulator = Simulator(preset("rig_packed"), 2)
    site = monitor_of(simulator, 1, views).site
    server = ThreadingHTTPServer(("127.0.0.1", 0), CamerasAndHook)
    server.full, server.messages, url = (
        False,
        queue.Queue(),
        f"http://127.0.0.1:{server.server_port}",
    )
    server.frames = [
        [
            [cv2.imencode(".jpg", x[..., ::-1])[1].tobytes() for x in pictures]
            for pictures, _ in (crowd(simulator, 1, n, share + n / 100, views) for n in range(5))
        ]
        for share in SHARES
    ]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cameras = {
        name: {"source": f"{url}/{name}", "calibration": described(own.camera)}
        for name, own in site.cameras.items()
    }
    zone = {"corners_m": site.zones["near"].corners_m.tolist(), "use": "queue"}
    zones = {"near": zone | {"max_people_per_m2": LIMIT_PER_M2}}
    settings = {"cameras": cameras, "zones": zones, "receivers": {"desk": {"webhook": url}}}
    (folder / "site.yaml").write_text(json.dumps(settings))
    return server


def arrival_s(server, *wanted):
    while (message := server.messages.get(timeout=120))[:2] != wanted:
        pass
    return message[2]


def main(folder, views=2, alarms=10):
    server, delays_s, log = serve(folder, views), [], folder / "readings.jsonl"
    options = "--out", folder, "--log", "jsonl", "--port", "0"
    command = sys.executable, "-m", "crowdtool", "monitor", folder / "site.yaml", *options
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        try:
            while process.poll() is None and not (
                log.exists() and '"state": "ok"' in log.read_text()
            ):
                time.sleep(0.5)
            for _ in range(alarms):
                time.sleep(
                    random.uniform(2, 3)
                )  # so that the crowd comes at any point of a reading
                server.full_since_s, server.full = None, True
                delays_s.append(arrival_s(server, "alarm", "started") - server.full_since_s)
                server.full = False
                arrival_s(server, "warning", "ended")
        finally:
            process.terminate()
    times_s = [json.loads(line)["time_s"] for line in log.read_text().splitlines()]
    step_s = statistics.median(b - a for a, b in pairwise(times_s))
    print(
        f"{views} cameras, a reading every {step_s:.2f} s, a hold time of {HOLD_S:g} s: the "
        f"message came after {statistics.median(delays_s):.2f} s, and {max(delays_s):.2f} s at most"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), *map(int, sys.argv[1:]))
