"""An app with the sign-in and the static files, served from a thread of its own."""

import mimetypes
import socket
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from crowdtool.errors import InputError
from crowdtool.web.access import Access, check_token

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data: blob:; "
    "connect-src 'self'; style-src 'self' 'unsafe-inline'; script-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
mimetypes.add_type("text/javascript", ".js")  # Windows may have it down as plain text


async def _with_headers(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


def build_app(routes: APIRouter, token: str | None, port: int) -> FastAPI:
    # FastAPI's own pages load outside scripts, and a trace would hold an address's token.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    app.include_router(routes)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_exception_handler(InputError, lambda _, e: JSONResponse({"detail": str(e)}, 400))
    app.middleware("http")(Access(token, port))
    app.middleware("http")(_with_headers)
    return app


class Server:
    """Serves `routes` inside a `with` block. Port 0 takes any that is free."""

    def __init__(
        self, routes: APIRouter, host: str = "127.0.0.1", port: int = 0, token: str | None = None
    ) -> None:
        check_token(host, token)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self.socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Cannot serve on {host}, port {port} ({error}). Choose another --port."
            ) from error
        self.port: int = self.socket.getsockname()[1]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}/"
        config = uvicorn.Config(
            build_app(routes, token, self.port),
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # an address may hold the token
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self.socket],), daemon=True)

    def __enter__(self) -> Server:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join(3)
        self.socket.close()
