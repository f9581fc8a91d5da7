"""Who may ask: this machine alone without a token, and whoever has the token with one."""

import hmac
import ipaddress
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qs, unquote, urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse

from crowdtool.errors import InputError
from crowdtool.web.pages import render

SHORTEST_TOKEN = 16
_MOST_FORM_BYTES = 16_384


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_token(host: str, token: str | None) -> None:
    if len(token or "") < SHORTEST_TOKEN and (token is not None or not is_loopback(host)):
        raise InputError(
            f"Serving on '{host}' needs a token, or has one that is too short. Set "
            f"CROWDTOOL_TOKEN to a secret of at least {SHORTEST_TOKEN} characters."
        )


def _typed(query: str) -> list[str]:
    """What may be meant by ?token=, since people paste a token without escaping its & or %."""
    rest = f"&{query}".partition("&token=")[2]
    return [rest, unquote(rest), unquote(rest.partition("&")[0])]


def _is_local(request: Request) -> bool:
    try:
        return is_loopback(urlsplit(f"//{request.headers.get('Host', '')}").hostname)
    except ValueError:
        return False


def _among(secret: str, offers: list[str]) -> bool:
    wanted = secret.encode(errors="surrogateescape")
    return any(hmac.compare_digest(offer.encode(), wanted) for offer in offers)


class Access:
    """A middleware. Only the files under /static/ are open to all."""

    def __init__(self, token: str | None, port: int) -> None:
        self.token, self.cookie = token, f"crowdtool{port}"
        # A browser sends its cookies to every port of a host, so this one is not the token.
        key = (token or "").encode(errors="surrogateescape")
        self.proof = hmac.new(key, self.cookie.encode(), "sha256").hexdigest()

    def _signed_in(self) -> Response:
        response = RedirectResponse("./", 303)  # out of the address bar, and into a cookie
        response.set_cookie(self.cookie, self.proof, httponly=True, samesite="lax")
        return response

    async def _sign_in(self, request: Request, token: str) -> Response:
        form = b""
        async for part in request.stream():
            if len(form := form + part) > _MOST_FORM_BYTES:
                break
        if _among(token, parse_qs(form.decode(errors="replace")).get("token", [])):
            return self._signed_in()
        return HTMLResponse(render("sign_in", wrong=True), 401)

    async def _refusal(self, request: Request) -> Response | None:
        """The answer to a request that does not reach the app."""
        path, headers = request.scope["path"], request.headers
        if self.token is None:
            # Or a page elsewhere could read this one, through a name of its own that points here.
            if not _is_local(request):
                return PlainTextResponse("Open this page as localhost.", 403)
        elif (request.method, path) == ("POST", "/sign-in"):
            return await self._sign_in(request, self.token)
        elif not path.startswith("/static/"):
            typed = _among(self.token, _typed(request.scope["query_string"].decode("latin-1")))
            if typed and path == "/":
                return self._signed_in()
            bearer = headers.get("Authorization", "").removeprefix("Bearer ")
            # Not parsed, since other applications' cookies may follow no rule.
            cookies = [part.strip() for part in ";".join(headers.getlist("Cookie")).split(";")]
            kept = _among(f"{self.cookie}={self.proof}", cookies)
            if not (typed or kept or _among(self.token, [bearer])):
                if path == "/":
                    return HTMLResponse(render("sign_in", wrong=bool(request.url.query)), 401)
                return PlainTextResponse("Add ?token=TOKEN to the address.", 401)
        # A page elsewhere can make a browser post a form here, but not JSON.
        as_json = headers.get("Content-Type", "").startswith("application/json")
        if request.method not in ("GET", "HEAD") and not as_json:
            return PlainTextResponse("Send JSON, with Content-Type: application/json.", 415)
        return None

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        return await self._refusal(request) or await call_next(request)
