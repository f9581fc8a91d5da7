"""What video files and live streams share: opening with FFmpeg, and frames as RGB pictures."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from crowdtool.io.images import MAX_PIXELS

# Playlists and concat scripts name other files and addresses, which FFmpeg would open.
NOTHING_ELSE = {"protocol_whitelist": "none"}
# Older versions of PyAV refuse a file whose title is not UTF-8.
_LENIENT: Any = {"metadata_errors": "replace"} if hasattr(InputContainer, "metadata_errors") else {}


def open_container(source: Any, options: dict[str, str], **more: Any) -> InputContainer:
    return av.open(source, "r", container_options=options, **_LENIENT, **more)


def video_stream(container: InputContainer) -> av.VideoStream | None:
    """The first that can be decoded, and is not cover art."""
    art = av.stream.Disposition.attached_pic
    found = (s for s in container.streams.video if s.codec_context and not s.disposition & art)
    return next(found, None)


def nearest_shape(sizes: Sequence[tuple[int, int]], like: tuple[int, int]) -> int:
    """Which of these heights and widths is nearest in shape to `like`. A tie goes to the first."""
    return int(np.argmin([abs(np.log(w * like[0] / (h * like[1]))) for h, w in sizes]))


class Frame(NamedTuple):
    """Turning a decoded frame into RGB is slow, so it waits until the picture is wanted."""

    decoded: av.VideoFrame
    time_s: float
    pixel_aspect: float = 1.0  # a pixel's width over its height
    key: bool = True  # encoded by itself, not as a change to other frames
    whole: bool = True  # neither damaged, nor built on a frame that is

    @classmethod
    def still(cls, picture: np.ndarray, time_s: float) -> Frame:
        return cls(av.VideoFrame.from_ndarray(picture, format="rgb24"), time_s)

    def picture(self, like: tuple[int, int] | None = None) -> np.ndarray:
        """Upright and with square pixels, unless the stored pixels are more `like` this size."""
        height, width = self.decoded.height, self.decoded.width
        turns, widths = round(self.decoded.rotation / 90), (round(width * self.pixel_aspect), width)
        sizes = [(own, height) if turns % 2 else (height, own) for own in widths]
        width = widths[nearest_shape(sizes, like) if like else 0]
        rgb = self.decoded.to_ndarray(format="rgb24", width=width, height=height)
        return np.ascontiguousarray(np.rot90(rgb, turns))


class Decoder:
    """Tells whole frames from broken ones, and from those that are built on a broken one."""

    def __init__(
        self, stream: av.VideoStream, time_s: Callable[[av.VideoFrame], float], threaded: bool
    ) -> None:
        self.stream, self.codec, self.time_s = stream, stream.codec_context, time_s
        # Each thread holds back one frame, which a live camera cannot afford.
        self.codec.thread_type, self.codec.thread_count = "AUTO", 0 if threaded else 1
        self.codec.options = {"max_pixels": str(MAX_PIXELS)}
        self.begun = self.broken = self.failed = False

    def decode(self, packet: av.Packet | None) -> Iterator[Frame]:
        """The frames that this packet completes. None draws out the last ones."""
        self.begun |= packet is not None and packet.is_keyframe  # a stream may start between two
        try:
            frames = self.codec.decode(packet)
        except av.FFmpegError:
            self.failed |= self.begun
            self.broken, frames = True, []
        aspect = float(self.stream.sample_aspect_ratio or self.codec.sample_aspect_ratio or 1)
        aspect = aspect if 1 / 8 <= aspect <= 8 else 1.0
        for frame in frames:
            key = frame.key_frame or self.codec.codec.intra_only
            self.broken = frame.is_corrupt or (self.broken and not key)
            self.failed |= self.begun and frame.is_corrupt
            yield Frame(frame, self.time_s(frame), aspect, key, not self.broken)
