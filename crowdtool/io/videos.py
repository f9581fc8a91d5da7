"""Video files as RGB frames."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from crowdtool.errors import InputError
from crowdtool.io.decoding import NOTHING_ELSE, Decoder, Frame, open_container, video_stream
from crowdtool.io.files import reading
from crowdtool.io.images import IMAGE_SUFFIXES, image_sizes

# What a folder is searched for. A file that is named by itself may have any suffix.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".vob", ".m1v", ".m2v", ".wmv", ".asf"),
    *(".flv", ".ogv", ".mxf", ".dv", ".dav", ".nut", ".ivf", ".y4m", ".rm", ".rmvb", ".wtv"),
    *(".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
)
_NOT_VIDEO = "_pipe", "image2", "tty", "bin"  # FFmpeg also plays stills and text
_STATE_THEIR_LENGTH = "matroska", "flv", "asf", "mxf"  # of others, FFmpeg guesses it
_SPARE_BYTES = 4096  # more than a container puts between two frames


class PartlyRead(InputError):
    """A video is damaged, and its whole frames have been given."""


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with ExitStack() as stack:
        with reading(path, "video"):
            file = stack.enter_context(path.open("rb"))
            try:
                container = stack.enter_context(open_container(file, NOTHING_ELSE))
            except (av.FFmpegError, OSError) as error:
                raise InputError(
                    f"{path}: cannot read this video ({error.strerror}). It is damaged, or is "
                    "a playlist or some other kind of file."
                ) from error
        if (stream := video_stream(container)) is None:
            raise InputError(f"{path} holds no video that FFmpeg can decode.")
        yield container, stream


def is_video(path: Path) -> bool:
    """By its suffix if that is a usual one, and otherwise by its content."""
    if (suffix := path.suffix.lower()) in VIDEO_SUFFIXES + IMAGE_SUFFIXES:
        return suffix in VIDEO_SUFFIXES
    try:
        image_sizes(path)
    except InputError:
        try:
            with _opened(path) as (container, _):
                return not container.format.name.endswith(_NOT_VIDEO)
        except InputError:
            pass
    return False


class _Losses:
    """Finds what is missing from a file, which FFmpeg passes over without an error."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.container, self.stream = container, stream
        self.kind = container.format.name.partition(",")[0]
        self.found, self.packets, self.flagged_at = False, 0, math.inf
        self.position = self.end_byte = self.skipped_bytes = 0
        self.end_s = self.video_end_s = self.longest_s = 0.0

    def add(self, packet: av.Packet) -> None:
        """Of any stream, since the sound may outlast the pictures."""
        if packet.pos is not None and packet.pos > self.position:
            self.skipped_bytes += packet.pos - self.end_byte if self.end_byte else 0
            self.position = self.end_byte = packet.pos
        self.end_byte += packet.size
        tick_s = float(packet.time_base or 0)
        stamp = packet.dts if packet.pts is None or self.kind == "avi" else packet.pts
        start_s, length_s = (stamp or 0) * tick_s, (packet.duration or 0) * tick_s
        self.end_s = max(self.end_s, start_s + length_s)
        if packet.stream_index != self.stream.index:
            return
        gap_s = start_s - self.video_end_s if self.packets else 0
        if self.kind in ("matroska", "flv") and self.skipped_bytes > _SPARE_BYTES:
            self.found |= gap_s > length_s / 2
        # Where two sound transport streams are joined, the packet before a keyframe is flagged.
        # Their clock runs on or starts anew there; a short step forward means that frames are lost.
        self.packets += 1
        self.found |= self.packets > self.flagged_at + 2
        if packet.is_corrupt:
            self.flagged_at = min(self.flagged_at, self.packets)
        elif packet.is_keyframe and self.kind in ("mpegts", "mpeg") and not 0.25 < gap_s < 10:
            self.flagged_at = math.inf
        self.video_end_s = max(self.video_end_s, start_s + length_s)
        self.longest_s, self.skipped_bytes = max(self.longest_s, gap_s, length_s), 0

    def ends_early(self) -> bool:
        size, stream = self.container.size or 0, self.stream
        stated_s = (self.container.duration or 0) / av.time_base
        if self.flagged_at < math.inf:
            return True
        if self.kind == "avi":  # its header counts frames, or holds a placeholder if it was piped
            stated_s = stream.frames * float(stream.time_base or 0) * (stream.frames < 2**30)
            return self.video_end_s < stated_s - 2 * self.longest_s
        if self.kind == "mov" and any(e.pos + e.size > size for e in stream.index_entries):
            return True
        if self.kind == "mov" and stream.frames:  # an edit may leave out any part of it
            return False
        if self.kind == "mov" or (self.kind == "matroska" and not stated_s):  # written in pieces
            return size - self.end_byte > _SPARE_BYTES + 32 * self.packets
        return self.kind in _STATE_THEIR_LENGTH and self.end_s < stated_s - 3 * self.longest_s - 0.2


class _Clock:
    """Seconds since the video began. They run on where timestamps are missing or start again."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.tick_s = float(stream.time_base or 0)
        self.usual_s = 1 / float(stream.guessed_rate or 25)
        self.by_dts = container.format.name in ("avi", "asf")  # they store no time of display
        start = None if self.by_dts else stream.start_time
        self.offset_s = None if start is None else -start * self.tick_s
        self.last_s, self.next_s = -1e-9, 0.0

    def time_s(self, frame: av.VideoFrame) -> float:
        time_s, stamp = self.next_s, frame.dts if self.by_dts else frame.pts
        if stamp is not None:
            stamp_s = stamp * self.tick_s
            if self.offset_s is not None and stamp_s + self.offset_s > self.last_s:
                time_s = stamp_s + self.offset_s
            elif self.offset_s is None or frame.key_frame:  # any other frame is just out of order
                self.offset_s = time_s - stamp_s
        self.last_s, self.next_s = time_s, time_s + (frame.duration * self.tick_s or self.usual_s)
        return round(time_s, 6)


def decoded_frames(path: Path) -> Generator[Frame]:
    """Every frame, whole or not. Damage raises an InputError after the last."""
    with _opened(path) as (container, stream):
        clock, losses = _Clock(container, stream), _Losses(container, stream)
        decoder, good, damaged_s = Decoder(stream, clock.time_s, threaded=True), 0, None
        for packet in _packets(container, stream, losses):
            for frame in decoder.decode(packet):
                good += frame.whole
                yield frame
            if damaged_s is None and (decoder.failed or losses.found):
                damaged_s = clock.next_s
        if damaged_s is None and (not good or losses.ends_early()):
            damaged_s = clock.next_s
        if damaged_s is not None:
            raise (PartlyRead if good else InputError)(
                f"{path}: this video is damaged or cut short at about {damaged_s:.1f} s, and only "
                f"{good} of its frames can be read. Repair or replace it."
            )


def _packets(
    container: InputContainer, stream: av.VideoStream, losses: _Losses
) -> Iterator[av.Packet | None]:
    """Ends with None, which draws the last frames out of a decoder."""
    try:
        for packet in container.demux():
            if packet.size:
                losses.add(packet)
                if packet.stream_index == stream.index:
                    yield packet
    except av.FFmpegError, OSError:
        losses.found = True
    yield None


def video_frames(
    path: Path, wanted: Callable[[int, float], bool]
) -> Iterator[tuple[int, float, np.ndarray]]:
    """Read the frames of a video file, in order.

    The number, from 0, the time in seconds and the picture of each frame that is `wanted`.
    """
    for number, frame in enumerate(decoded_frames(path)):
        if frame.whole and wanted(number, frame.time_s):
            yield number, frame.time_s, frame.picture()


def first_picture(path: Path) -> np.ndarray:
    """As a player shows it: upright, and with square pixels."""
    with closing(decoded_frames(path)) as frames:
        return next(frame for frame in frames if frame.whole).picture()
