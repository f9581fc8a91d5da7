"""The dashboard's routes: its page, its JSON and its pictures."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Query, Response
from fastapi.responses import HTMLResponse

from crowdtool.monitoring.history import History, Record
from crowdtool.monitoring.kinds import KINDS
from crowdtool.monitoring.metrics import health, metrics
from crowdtool.monitoring.outlines import zone_in_view
from crowdtool.monitoring.peaks import smoothed
from crowdtool.monitoring.pictures import Pictures, jpeg
from crowdtool.monitoring.site import CELL_M
from crowdtool.monitoring.times import parse_time
from crowdtool.web.board import Board
from crowdtool.web.heat import GRADIENT, SCALE, heat_png
from crowdtool.web.pages import render
from crowdtool.web.report import report_page

_Time = Annotated[float | None, Query(gt=-1e11, lt=1e11)]


def _json(content: Any, status: int = 200) -> Response:
    """Not through FastAPI's encoder, which takes a second over a month's trends."""
    return Response(json.dumps(content), status, media_type="application/json")


def _layout(board: Board, pictures: Pictures, description: dict[str, Any]) -> dict[str, Any]:
    """All that a page draws only once. Its `edition` tells an open page that it has changed."""
    site = board.site
    cameras = [
        {
            "name": name,
            "size_px": pictures.size(name)[::-1],
            "zones": [zone_in_view(zone, mounted.camera) for zone in site.zones.values()],
        }
        for name, mounted in site.cameras.items()
    ]
    layout = description | {
        "cameras": cameras,
        "live": site.live,
        "dated": site.live or site.start_s is not None,
        "stale_s": board.stale_s,
        "pictures": site.pictures.model_dump(include={"show", "heads"}),
        "kinds": {name: kind._asdict() for name, kind in KINDS.items()},
    }
    return layout | {"edition": hashlib.sha256(json.dumps(layout).encode()).hexdigest()[:16]}


def _history_routes(history: History) -> APIRouter:
    routes = APIRouter()

    @routes.get("/api/period")
    def period(
        from_s: _Time = None,
        to_s: _Time = None,
        points: Annotated[int, Query(ge=1, le=2000)] = 300,
        most: Annotated[int, Query(ge=0, le=2000)] = 200,
    ) -> Response:
        runs = [
            {"start_s": run["start_s"], "end_s": run["end_s"]}
            | {"limits": {zone["name"]: zone["limits"] for zone in run["description"]["zones"]}}
            for run in history.runs(from_s, to_s)
        ]
        return _json(
            history.trends(from_s, to_s, points)
            | {
                "stored": history.period(),
                "runs": runs,
                "gaps": history.gaps(from_s, to_s),
                "totals": history.totals(from_s, to_s),
                "episodes": history.episodes(from_s, to_s, most=most),
            }
        )

    @routes.post("/api/episodes/{episode}/acknowledge")
    def acknowledge(episode: int, who: Annotated[str, Body(embed=True)]) -> Response:
        if (found := history.acknowledge(episode, who)) is None:
            raise HTTPException(404, "There is no such episode.")
        return _json(found)

    @routes.get("/report")
    def report(from_s: _Time = None, to_s: _Time = None) -> Response:
        return HTMLResponse(report_page(history, from_s, to_s))

    return routes


def dashboard_routes(
    board: Board,
    history: History,
    description: dict[str, Any],
    receivers: Callable[[], Mapping[str, Record]] = dict,
) -> APIRouter:
    """`receivers` is `Outbox.receivers`."""
    routes, site, pictures = APIRouter(), board.site, Pictures(board.site)
    layout = _layout(board, pictures, description)
    routes.include_router(_history_routes(history))

    def check_edition(edition: str | None) -> None:
        if edition not in (None, layout["edition"]):
            raise HTTPException(409, "The site has changed.")

    @routes.get("/")
    def page() -> Response:
        return HTMLResponse(render("dashboard", gradient=GRADIENT, scale=list(SCALE)))

    @routes.get("/api/site")
    def site_layout() -> Response:
        return _json(layout)

    @routes.get("/api/status")
    def status() -> Response:
        return _json(board.status())

    @routes.get("/api/history")
    def recent() -> Response:
        return _json(board.past())

    @routes.get("/api/live")
    def live() -> Response:
        status, shown = board.status(), board.on_show()
        read_s = (
            status["time"] and parse_time(status["time"]) if layout["dated"] else status["time_s"]
        )
        return _json(
            status
            | {
                "edition": layout["edition"],
                "read_s": read_s,  # on the history's clock, as is the next
                "now_s": time.time() if site.live else read_s or site.start_s or 0,
                "standing": history.standing(),
                "receivers": dict(receivers()),
                "pictures": list(shown.pictures) if shown else [],
            }
        )

    @routes.get("/plan.png")
    def plan(edition: str | None = None) -> Response:
        check_edition(edition)
        if (reading := board.latest) is None:
            raise HTTPException(404, "There is no reading yet.")
        return Response(heat_png(smoothed(reading.people_per_m2, CELL_M)), media_type="image/png")

    @routes.get("/cameras/{number}.jpg")
    def camera(number: int, edition: str | None = None) -> Response:
        check_edition(edition)
        reading, name = board.on_show(), dict(enumerate(site.cameras)).get(number)
        if reading is None or name not in reading.pictures:
            raise HTTPException(404, "There is no picture to show.")
        return Response(jpeg(pictures.of(reading, name)), media_type="image/jpeg")

    @routes.get("/metrics")
    def prometheus() -> Response:
        body, kind = metrics(board.status(), receivers())
        return Response(body, headers={"Content-Type": kind})

    @routes.get("/healthz")
    def healthz() -> Response:
        code, body = health(board.status(), receivers())
        return _json(body, code)

    return routes
