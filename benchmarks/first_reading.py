"""Time the machine's part of the way from a video to a first reading on the set-up page.

python benchmarks/first_reading.py DATA/PETS2009

It starts `crowdtool setup`, and sends the steps that the page sends. A user's clicks come on top.
"""

import os
import re
import secrets
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests

VIDEO = "video_S2L1_View_001/vtest.mp4"
JUNCTION = (0.3, 0.4), (0.85, 0.33), (0.95, 0.7), (0.7, 0.68)  # as shares of the picture


def walk_through(url: str, token: str, video: Path, began_s: float) -> None:
    def post(path: str, **body: Any) -> Any:
        headers = {"Authorization": f"Bearer {token}"}
        answer = requests.post(f"{url}api/{path}", json=body, headers=headers, timeout=3600)
        if not answer.ok:
            sys.exit(answer.text)
        return answer.json()

    def note(what: str) -> None:
        print(f"{time.monotonic() - began_s:6.1f} s  {what}", flush=True)

    note("The page is served")
    camera = post("steps/set_source", source=str(video))["outcome"]["camera"]
    [found] = post("steps/from_people", camera=camera)["site"]["cameras"]
    note(f"The camera is {found['height_m']:.1f} m high")
    zone = post("steps/add_zone", view=camera, corners=JUNCTION)["outcome"]["zone"]
    post("steps/set_zone", zone=zone, key="max_people_per_m2", value="2")
    post("start")
    while (status := post("reading"))["time_s"] is None:
        if not status["running"]:
            sys.exit(status["failure"])
        time.sleep(0.2)
    reading = status["zones"][zone]
    note(f"The zone holds {reading['people']} people, or {reading['people_per_m2']} per m²")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        secret, start_s = secrets.token_urlsafe(), time.monotonic()
        command = [sys.executable, "-m", "crowdtool", "setup", f"{folder}/a.yaml", "--no-browser"]
        environment = os.environ | {"CROWDTOOL_TOKEN": secret}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as page:
            try:
                assert page.stdout is not None
                [address] = re.findall(r"http://\S+", page.stdout.readline())
                walk_through(address, secret, Path(sys.argv[1], VIDEO).resolve(), start_s)
            finally:
                page.terminate()
                page.communicate()
