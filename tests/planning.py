"""A served set-up page in a folder of recordings whose true cameras are known."""

import json
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import yaml
from footage import scene, write_video
from PIL import Image
from test_from_people import SIZE, camera_at, crowd, seen

from crowdtool.apis import auto_calibrate
from crowdtool.geometry.camera_file import described
from crowdtool.web.server import Server
from crowdtool.web.setup.draft import Draft
from crowdtool.web.setup.routes import Setup

TOKEN = "a secret for the tests"
TRUE = {"south": camera_at(0, -12, 6), "east": camera_at(11, 3, 5)}
SQUARE_M = np.array([(-2, -2), (2, -2), (2, 2), (-2, 2)], float)
MARKS_M = np.array([(-4, -3), (0, -4), (4, -3), (-5, 1), (0, 0), (5, 2), (-4, 6), (3, 7)], float)


def shares(camera, points_m):
    """Where points of the floor are in a camera's picture, or on `plan.png` for None."""
    if camera is None:  # it shows 20 x 15 m around the origin, with y up
        return (0.5 + np.asarray(points_m) / (20, -15)).tolist()
    camera = TRUE.get(camera, camera)
    return (camera.project(np.pad(points_m, ((0, 0), (0, 1))))[0] / camera.size[::-1]).tolist()


def furnish(folder):
    picture = scene(SIZE)
    for name, camera in TRUE.items():
        write_video(folder / f"{name}.mp4", [picture], preset="ultrafast")
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(described(camera)))
    Image.new("RGB", (400, 300), "white").save(folder / "plan.png")


def without_the_model(source, ignore_px=(), certificate=None, device="cpu", progress=None):
    """Only the measuring of people is stood in for. The camera is fitted as ever."""
    progress(1, 2)
    picture = np.zeros((*SIZE, 3), np.uint8)
    return seen(TRUE[source.stem], crowd(150), len(source.stem), moments=20), picture, picture


class Desk(ExitStack):
    def __init__(self, path, scratch, monkeypatch=None, root=None):
        super().__init__()
        if monkeypatch:
            monkeypatch.setattr(auto_calibrate, "sightings_of", without_the_model)
        scratch.mkdir(exist_ok=True)
        self.path, self.setup = path, Setup(Draft(path, scratch, root))
        self.server = self.enter_context(Server(self.setup.routes, token=TOKEN))
        self.callback(self.setup.close)

    def ask(self, path, body=None, **headers):
        usual = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.server.url + path, data, usual | headers)
        try:
            with build_opener(ProxyHandler({})).open(request) as answer:
                return answer.status, answer.read()
        except HTTPError as error:
            with error:
                return error.code, error.read()

    def do(self, step, **arguments):
        """The page's layout after a step that must succeed."""
        status, body = self.ask(f"api/steps/{step}", arguments)
        assert status == 200, body
        return json.loads(body)["site"]

    def refusal(self, step, **arguments):
        before = self.setup.scene.draft.state
        status, body = self.ask(f"api/steps/{step}", arguments)
        assert status == 400 and self.setup.scene.draft.state is before, body
        return json.loads(body)["detail"]
