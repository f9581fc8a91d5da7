"""The set-up page's routes. Each POST is one step, and is answered with the whole layout."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated, Any

import cv2
import numpy as np
from fastapi import APIRouter, Body, Depends, Header, HTTPException, Response
from fastapi.responses import HTMLResponse
from pydantic import ValidationError, validate_call

from crowdtool.errors import InputError
from crowdtool.io.images import read_image
from crowdtool.monitoring.pictures import jpeg
from crowdtool.web.pages import render
from crowdtool.web.setup import calibrating, drawing, sources
from crowdtool.web.setup.calibrating import Search
from crowdtool.web.setup.draft import Draft
from crowdtool.web.setup.layout import layout
from crowdtool.web.setup.preview import Preview
from crowdtool.web.setup.scene import Scene

SIDE_PX = 2560
_SEARCHES = calibrating.from_people, calibrating.by_people


def undo(scene: Scene) -> None:
    scene.draft.undo()


def save(scene: Scene) -> dict[str, str]:
    return {"notice": scene.draft.save()}


_STEPS: tuple[Callable[..., Any], ...] = (
    *(sources.set_source, sources.remove_camera, sources.place_plan, sources.remove_plan),
    *(*_SEARCHES, calibrating.from_marks, calibrating.by_points),
    *(drawing.add_zone, drawing.move_corner, drawing.set_zone, drawing.rename_zone),
    *(drawing.remove_zone, drawing.add_blind, drawing.remove_blind, drawing.rename_site),
    *(undo, save),
)


def _own_page(sec_fetch_site: Annotated[str, Header()] = "none") -> None:
    """A page on another port of this machine is sent the cookie too."""
    if sec_fetch_site not in ("same-origin", "none"):
        raise HTTPException(403, "Only the set-up page itself may ask this.")


def _json(content: Any) -> Response:
    return Response(json.dumps(content), media_type="application/json")  # names need not be UTF-8


def _shown(picture: np.ndarray) -> Response:
    if (zoom := SIDE_PX / max(picture.shape)) < 1:
        picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return Response(jpeg(picture), media_type="image/jpeg")


class Setup:
    """`model` makes the reading."""

    def __init__(self, draft: Draft, model: str = "gauge-multiview", device: str = "cpu") -> None:
        self.scene, self.search, self.model = Scene(draft), Search(device), model
        self.preview: Preview | None = None
        self.routes, api = APIRouter(), APIRouter(prefix="/api", dependencies=[Depends(_own_page)])
        for route in (self.site, self.folder, self.still, self.image, self.progress, self.frame):
            api.get(f"/{route.__name__}")(route)
        for command in (self.stop, self.start, self.reading):
            api.post(f"/{command.__name__}")(command)
        api.post("/steps/{name}")(self.step)
        self.routes.get("/")(lambda: HTMLResponse(render("setup")))
        self.routes.include_router(api)

    def site(self) -> Response:
        return _json(layout(self.scene))

    def folder(self, path: str = "", images: bool = False) -> Response:
        return _json(sources.listing(self.scene, path, images))

    def still(self, camera: str) -> Response:
        return _shown(self.scene.on_show(camera))

    def image(self, path: str) -> Response:
        return _shown(read_image(sources.path_of(self.scene, path), upright=True))

    def step(self, name: str, arguments: Annotated[dict[str, Any], Body()]) -> Response:
        if (step := {own.__name__: own for own in _STEPS}.get(name)) is None:
            raise HTTPException(404, "There is no such step.")
        given = (self.scene, self.search) if (searching := step in _SEARCHES) else (self.scene,)
        checked_step = validate_call(config={"arbitrary_types_allowed": True})(step)
        with self.scene.draft.step(), self.search.running() if searching else nullcontext():
            try:
                outcome = checked_step(*given, **arguments)
            except ValidationError as error:  # its own message would quote a password
                first = error.errors()[0]
                raise InputError(f"{first['loc'][0]}: {first['msg']}.") from None
        return _json({"outcome": outcome or {}, "site": layout(self.scene)})

    def progress(self) -> Response:
        return _json(self.search.done)

    def stop(self) -> None:
        """Whatever a model is doing."""
        self.search.stopped = True
        if self.preview:
            self.preview.stopped.set()

    def close(self) -> None:
        self.stop()
        if self.preview:
            self.preview.join(10)  # a model that is cut off at exit aborts the process

    def start(self) -> None:
        with self.scene.draft.step():
            self.stop()
            self.preview = Preview(self.scene.draft.site(), self.model, self.search.device)
            self.preview.start()

    def _started(self) -> Preview:
        if self.preview is None:
            raise InputError("No reading has been started.")
        return self.preview

    def reading(self) -> Response:
        return _json(self._started().status())

    def frame(self, camera: str) -> Response:
        return Response(self._started().picture(camera), media_type="image/jpeg")
