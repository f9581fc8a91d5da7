"""Live cameras as frames, each with the time at which it was taken on `time.monotonic`'s clock."""

import errno
import io
import math
import re
import socket
import ssl
import time
from collections.abc import Generator, Iterator
from http.client import HTTPException
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

import av
import cv2
from av.container import InputContainer
from PIL import Image

from crowdtool.errors import InputError
from crowdtool.io.decoding import NOTHING_ELSE, Decoder, Frame, open_container, video_stream
from crowdtool.io.images import as_rgb
from crowdtool.io.settings import existing
from crowdtool.io.webcams import MAX_BYTES, Webcam

SCHEMES = "rtsp", "rtsps", "rtmp", "http", "https", "udp"
TIMEOUT_S, HLS_TIMEOUT_S, SNAPSHOT_S = 5.0, 30.0, 0.2
DRIFT = 0.002  # how slow a camera's clock may run. 29.97 frames a second stamped as 30 is half
WRONG_PASSWORD = "The camera refused the user name or password."

Certificate = Path | Literal["any"] | None
_BRIEF_PROBE = {"analyzeduration": "500000", "fpsprobesize": "0"}
_UNCLOCKED = "mpjpeg", "mjpeg", "_pipe"  # FFmpeg makes up their timestamps
_STATUSES: dict[type, int] = {
    av.HTTPBadRequestError: 400,
    av.HTTPUnauthorizedError: 401,
    av.HTTPForbiddenError: 403,
    av.HTTPNotFoundError: 404,
}


class Arrival(NamedTuple):
    frame: Frame | None  # None when data came, but no whole picture
    wait_s: float = 0.0  # how much later than others' this source's frames come when all is well


class _Fault(Exception):
    """Its message is fit to show."""


def source_of(text: str, where: str, folder: Path) -> Path | str | int:
    """A recording's path within `folder`, a stream's address, or a device's number."""
    device = re.fullmatch(r"(?:device ?|/dev/video)?(\d{1,3})", text, re.IGNORECASE)
    if device and not (text.isdigit() and (folder / text).exists()):
        return int(device[1])
    if "://" not in text:
        return existing(text, where, folder)
    scheme, _, rest = text.partition("://")
    if scheme.lower() not in SCHEMES:
        raise InputError(f"{where}: a stream's address starts with one of {', '.join(SCHEMES)}.")
    return f"{scheme.lower()}://{rest}"


def cause_of(error: BaseException) -> str:
    """A sentence for the operator. It quotes no message, since those hold the address."""
    if isinstance(error, URLError) and isinstance(error.reason, Exception):
        error = error.reason
    status = error.code if isinstance(error, HTTPError) else _STATUSES.get(type(error))
    if isinstance(error, _Fault):
        return str(error)
    if status in (401, 403):
        return WRONG_PASSWORD
    if status in (400, 404):
        return f"The camera has no stream at this path, or none at present (status {status})."
    if status:
        return f"The camera answered with an error (status {status})."
    if isinstance(error, ssl.SSLCertVerificationError):
        why = "it is for another host" if error.verify_code in (62, 64) else error.verify_message
        return f"The camera's certificate is not trusted ({why}). See the `certificate` setting."
    if isinstance(error, ssl.SSLError):
        return "The TLS handshake failed. Check that this port uses TLS."
    if isinstance(error, ConnectionRefusedError):
        return "The connection was refused. Check the port, and that the camera is on."
    if isinstance(error, TimeoutError | av.ExitError):
        return "The camera timed out: it does not answer, or has stopped sending."
    if isinstance(error, socket.gaierror):
        return "The camera's host name is not known."
    if isinstance(error, ConnectionError | EOFError):
        return "The camera closed the connection."
    if isinstance(error, av.InvalidDataError | HTTPException | InputError):
        return "What the camera sends is not a video or a picture that can be read."
    if (number := getattr(error, "errno", None)) == errno.EIO:  # all that RTMP ever says
        return "The camera broke off the connection. Check the path and the login."
    return f"The stream failed ({errno.errorcode.get(number or 0, type(error).__name__)})."


class StreamClock:
    """Turns timestamps into local time, taking the quickest packet so far to have had no delay."""

    def __init__(self) -> None:
        self.offset_s, self.updated_s = math.inf, 0.0

    def arrived(self, stamp_s: float, now_s: float) -> None:
        forgiven_s = DRIFT * (now_s - self.updated_s)
        self.offset_s, self.updated_s = min(self.offset_s + forgiven_s, now_s - stamp_s), now_s

    def taken_s(self, stamp_s: float | None, now_s: float) -> float:
        return now_s if stamp_s is None else min(stamp_s + self.offset_s, now_s)


def _decoded(container: InputContainer) -> Iterator[Frame | None]:
    if (stream := video_stream(container)) is None:
        raise _Fault("The stream holds no video that can be decoded.")
    clock, tick_s, decoded_s = StreamClock(), float(stream.time_base or 0), -math.inf
    clocked = not container.format.name.endswith(_UNCLOCKED)

    def taken_s(frame: av.VideoFrame) -> float:
        return clock.taken_s(None if frame.pts is None else frame.pts * tick_s, time.monotonic())

    decoder = Decoder(stream, taken_s, threaded=False)
    for packet in container.demux():  # sound too, or a stream of sound alone would never yield
        now_s, frames = time.monotonic(), list[Frame | None]()
        if packet.size and packet.stream_index == stream.index:
            if clocked and packet.pts is not None:  # before decoding, so that its delay counts
                clock.arrived(packet.pts * tick_s, now_s)
            # Where no clock would show a backlog, passing over JPEGs keeps one from forming.
            if clocked or now_s - decoded_s > 0.05:
                frames = [frame for frame in decoder.decode(packet) if frame.whole]
                decoded_s = time.monotonic()
        yield from frames or [None]


def _tls(certificate: Certificate) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(
            cafile=certificate if isinstance(certificate, Path) else None
        )
    except OSError as error:
        raise _Fault("The `certificate` file cannot be read as a PEM certificate.") from error
    if certificate is not None:  # a camera's own certificate seldom names its address
        context.check_hostname = False
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    if certificate == "any":
        context.verify_mode = ssl.CERT_NONE
    return context


def _rtsps_options(url: str, certificate: Certificate) -> dict[str, str]:
    """FFmpeg checks the certificate but cannot say what is wrong with it, so Python looks first."""
    if certificate == "any":
        return {"tls_verify": "0"}
    parts, context = urlsplit(url), _tls(certificate)
    with (
        socket.create_connection((parts.hostname, parts.port or 322), TIMEOUT_S) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        shown: Any = secure.getpeercert()
    options = {"tls_verify": "1"}
    if trusted := certificate or ssl.get_default_verify_paths().cafile:
        options["ca_file"] = str(trusted)
    names = [*shown.get("subjectAltName", ()), *(pair for own in shown["subject"] for pair in own)]
    hosts = [name for kind, name in names if kind in ("DNS", "IP Address", "commonName")]
    return options | ({"verifyhost": hosts[0]} if certificate and hosts else {})


def _stream(url: str, certificate: Certificate) -> Iterator[Arrival]:
    scheme, host = urlsplit(url).scheme, urlsplit(url).hostname
    if scheme != "udp":
        socket.getaddrinfo(host, None)  # FFmpeg would call an unknown name an I/O error
    options = _BRIEF_PROBE | {"protocol_whitelist": "rtmp,rtp,srtp,tcp,tls,udp"}
    if scheme.startswith("rtsp"):
        options["rtsp_flags"] = "prefer_tcp"  # UDP loses parts of pictures
    if scheme == "rtsps":
        options |= _rtsps_options(url, certificate)
    heard_s = time.monotonic()
    try:
        with open_container(url, options, timeout=(2 * TIMEOUT_S, TIMEOUT_S)) as container:
            for frame in _decoded(container):
                yield Arrival(frame)
                heard_s = time.monotonic()
    except av.InvalidDataError:  # which is also how RTSP reports silence
        if time.monotonic() - heard_s < TIMEOUT_S:
            raise
    if time.monotonic() - heard_s >= TIMEOUT_S:
        raise TimeoutError


def _web_stream(webcam: Webcam, file: Any) -> Iterator[Arrival]:
    options, more = _BRIEF_PROBE | NOTHING_ELSE, {}
    if hls := isinstance(file, io.BytesIO):
        options |= {"live_start_index": "-1", "http_persistent": "0", "http_multiple": "0"}
        more = {"format": "hls", "io_open": webcam.open_part, "timeout": HLS_TIMEOUT_S}
    try:
        with open_container(file, options, **more) as container:
            for frame in _decoded(container):
                if webcam.failure:
                    break
                # A segment comes when it is complete, and is asked for up to half its length late.
                wait_s = 1.5 * min(webcam.segment_s, HLS_TIMEOUT_S)
                yield Arrival(frame if webcam.advancing or not hls else None, wait_s)
    except av.FFmpegError:
        if not webcam.failure:
            raise
    if webcam.failure:
        raise webcam.failure


def _web(url: str, certificate: Certificate) -> Iterator[Arrival]:
    webcam = Webcam(url, _tls(certificate), TIMEOUT_S)
    while True:
        asked_s = time.monotonic()
        with webcam.get(webcam.url) as response:
            jpeg = response.length and response.peek(2).startswith(b"\xff\xd8")
            if not (jpeg or response.headers.get_content_maintype() == "image"):
                yield from _web_stream(webcam, webcam.file(response))
                return
            snapshot = io.BytesIO(response.read(MAX_BYTES))
        try:
            picture = as_rgb(Image.open(snapshot))
        except (OSError, InputError) as error:
            raise _Fault("The camera's snapshot is not a whole picture.") from error
        yield Arrival(Frame.still(picture, asked_s))
        time.sleep(max(asked_s + SNAPSHOT_S - time.monotonic(), 0))


def _device(number: int) -> Iterator[Arrival]:
    """Through OpenCV, which numbers devices on every system."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # type: ignore[attr-defined]
    capture = cv2.VideoCapture(number)
    try:
        while (read := capture.read())[0]:
            yield Arrival(Frame.still(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), time.monotonic()))
    finally:
        capture.release()
    raise _Fault("The device gives no picture. It is unplugged, in use, or not open to this user.")


def arrivals(source: str | int, certificate: Certificate = None) -> Generator[Arrival]:
    """One connection's frames. It ends only by raising: `cause_of` words the error."""
    if isinstance(source, int):
        yield from _device(source)
        return
    try:
        parts = urlsplit(source)
        _ = parts.port
    except ValueError:
        raise _Fault(
            "The address is not valid. In a password, write / as %2F, ? as %3F and # as %23."
        ) from None
    yield from (_web if parts.scheme.startswith("http") else _stream)(source, certificate)
    raise _Fault("The camera ended the stream.")
