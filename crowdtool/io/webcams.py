"""Cameras reached over HTTP: snapshots, Motion JPEG and HLS.

Python makes the requests, because FFmpeg drops its TLS settings between a playlist and the
playlist's segments, and cannot say why a connection failed.
"""

import hashlib
import io
import re
import ssl
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib import request
from urllib.parse import unquote, urlsplit

MAX_BYTES = 64 * 2**20  # of a snapshot or a playlist


class _Digest(request.HTTPDigestAuthHandler):
    def get_algorithm_impls(self, algorithm: str) -> Any:
        if algorithm.upper() != "SHA-256":  # which Python knows only from 3.14
            return super().get_algorithm_impls(algorithm.upper())

        def digest(text: str) -> str:
            return hashlib.sha256(text.encode()).hexdigest()

        return digest, lambda secret, data: digest(f"{secret}:{data}")


class Webcam:
    """The password goes only to the camera's own host and port, and never through a proxy."""

    def __init__(self, url: str, tls: ssl.SSLContext, timeout_s: float) -> None:
        parts, passwords = urlsplit(url), request.HTTPPasswordMgrWithDefaultRealm()
        parts, login = parts._replace(netloc=parts.netloc.rpartition("@")[2]), parts
        if login.username is not None:
            secret = unquote(login.username), unquote(login.password or "")
            passwords.add_password(None, f"{parts.scheme}://{parts.netloc}", *secret)
        self.url, self.timeout_s, self.opener = parts.geturl(), timeout_s, request.OpenerDirector()
        for handler in (  # not the default ones, with which a playlist could name a local file
            request.HTTPSHandler(context=tls),
            *([request.HTTPHandler()] if parts.scheme == "http" else []),
            request.HTTPRedirectHandler(),
            request.HTTPCookieProcessor(),
            request.HTTPBasicAuthHandler(passwords),
            _Digest(passwords),
            request.HTTPErrorProcessor(),
            request.HTTPDefaultErrorHandler(),
            request.UnknownHandler(),
        ):
            self.opener.add_handler(handler)
        self.failure: Exception | None = None  # met while FFmpeg was the caller
        self.playlists: dict[str, bytes] = {}
        self.segment_s, self.advancing = 0.0, False

    def get(self, url: str, **headers: str) -> HTTPResponse:
        asked = request.Request(url, headers={"Cache-Control": "no-cache", **headers})
        return self.opener.open(asked, timeout=self.timeout_s)

    def file(self, response: HTTPResponse) -> Any:
        """The response as a file for FFmpeg."""
        if not response.peek(7).startswith(b"#EXTM3U"):
            return _Body(response, self)
        with response:
            text = response.read(MAX_BYTES)
        if longest := re.search(rb"#EXT-X-TARGETDURATION:\s*(\d+)", text):
            self.segment_s = float(longest[1])
            # A playlist outlives its camera. Only a change shows that its pictures are new.
            self.advancing |= self.playlists.setdefault(response.url, text) != text
        playlist = io.BytesIO(text)
        playlist.name = response.url  # its entries are relative to this
        return playlist

    def open_part(self, url: str, _: int, options: dict[str, str]) -> Any:
        """What a playlist names. An error raised here would be printed, so it is kept."""
        span = f"bytes={options.get('offset')}-{int(options.get('end_offset', 0)) - 1}"
        try:
            if self.failure is None:
                return self.file(self.get(url, **{"Range": span} if "offset" in options else {}))
        except (OSError, HTTPException, ValueError) as error:
            self.failure = error
        return io.BytesIO()


class _Body:
    def __init__(self, response: HTTPResponse, webcam: Webcam) -> None:
        self.response, self.webcam, self.close = response, webcam, response.close

    def read(self, size: int) -> bytes:
        """Whatever has arrived: waiting for all of `size` would hold a frame back."""
        try:
            return self.response.read1(size)
        except (OSError, HTTPException) as error:
            self.webcam.failure = self.webcam.failure or error
            return b""
