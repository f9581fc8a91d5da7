"""Users' inputs as a stream of pictures, or of a rig's instants."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.rig import Rig, read_rig
from crowdtool.io.alignment import TOGETHER_S, Cursor, read_calibrated
from crowdtool.io.decoding import Frame
from crowdtool.io.files import files_under, numbered
from crowdtool.io.images import IMAGE_SUFFIXES, as_rgb, read_image
from crowdtool.io.videos import VIDEO_SUFFIXES, PartlyRead, decoded_frames, is_video, video_frames
from crowdtool.structures import CrowdSample, RigSample, Sample

_OTHER_PICTURES = (".jxl", ".dng", ".cr2", ".nef")  # reported, not passed over
OnError = Callable[[InputError], None]


class Instant(NamedTuple):
    sample: Sample
    frame: int | None = None  # of a video, from 0; or as a rig's files number it
    time_s: float | None = None


def what_became_of(error: InputError) -> str:
    """The input's fault, after what was done about it."""
    return f"{'used only part of' if isinstance(error, PartlyRead) else 'skipped'} {error}"


def _rig_view(rig: Rig, name: str, image: np.ndarray, path: Path) -> CrowdSample:
    return CrowdSample(image, str(path), camera=rig.cameras[name].for_image(image, path))


def _rig_image(rig: Rig, name: str, path: Path) -> CrowdSample:
    camera = rig.cameras[name]
    return _rig_view(rig, name, read_calibrated(path, camera.size, camera.upright), path)


def _rig_videos(path: Path, rig: Rig, videos: dict[str, Path], every: int) -> Iterator[Instant]:
    """The first camera's frames, each with those the others took at that time, until one ends."""
    faults = []

    def frames(video: Path) -> Iterator[Frame]:
        try:
            yield from decoded_frames(video)
        except InputError as error:
            faults.append(str(error))

    first, *others = videos
    cursors = {name: Cursor(frames(videos[name])) for name in others}
    if faults:  # one has no frame at all
        raise InputError(" ".join(faults))
    for number, lead in islice(leading := enumerate(frames(videos[first])), 0, None, every):
        taken = {first: lead} | {name: own.nearest(lead.time_s) for name, own in cursors.items()}
        if any(cursor.ended(lead.time_s) for cursor in cursors.values()):
            break
        if views := [
            _rig_view(rig, name, frame.picture(rig.cameras[name].size), videos[name])
            for name, frame in taken.items()
            if frame and frame.whole and abs(frame.time_s - lead.time_s) <= TOGETHER_S
        ]:
            yield Instant(RigSample(views, rig.ground, str(path)), number, lead.time_s)
    for _ in chain(leading, *(cursor.frames for cursor in cursors.values())):
        pass  # a video reports its damage at its end
    if faults:
        raise PartlyRead(" ".join(faults))


def _rig(path: Path, cell_m: float, every: int, on_error: OnError) -> Iterator[Instant]:
    """Beside the rig file each camera has a folder of numbered images, a video, or one image."""
    rig, found = read_rig(path, cell_m), {}
    for name in rig.cameras:
        own = [
            p
            for p in path.parent.iterdir()
            if (p.name if p.is_dir() else p.stem) == name
            and (p.is_dir() or p.suffix.lower() in IMAGE_SUFFIXES + VIDEO_SUFFIXES)
        ]
        if len(own) != 1:
            raise InputError(
                f"{path}: camera '{name}' needs one folder, video or image of that name beside "
                f"this file, and has {len(own)}."
            )
        found[name] = own[0]
    if videos := [p for p in found.values() if p.suffix.lower() in VIDEO_SUFFIXES]:
        if len(videos) < len(found):
            raise InputError(f"{path}: either every camera has a video, or none has.")
        yield from _rig_videos(path, rig, found, every)
        return
    images = {n: numbered(p, IMAGE_SUFFIXES) if p.is_dir() else {0: p} for n, p in found.items()}
    if empty := [name for name, own in images.items() if not own]:
        raise InputError(f"{found[empty[0]]} has no images whose names end in a frame number.")
    for frame in islice(sorted({n for own in images.values() for n in own}), 0, None, every):
        try:
            views = [_rig_image(rig, n, own[frame]) for n, own in images.items() if frame in own]
        except InputError as error:
            on_error(error)
        else:
            yield Instant(RigSample(views, rig.ground, str(path)), frame)


def rig_file(item: Any) -> Path | None:
    """The rig file that an input is, or that it holds as a folder."""
    if not isinstance(item, str | os.PathLike):
        return None
    path = Path(item).expanduser()
    return path if path.suffix.lower() in (".yaml", ".yml") else next(path.glob("rig.yaml"), None)


def _files(folder: Path, skip: Path | None) -> list[Path]:
    paths = files_under(folder, IMAGE_SUFFIXES + VIDEO_SUFFIXES + _OTHER_PICTURES)
    paths = [p for p in paths if not (skip and p.resolve().is_relative_to(skip.resolve()))]
    if not paths:
        raise InputError(f"{folder} holds no images or videos.")
    return paths


def _with_camera(sample: CrowdSample, camera: Camera | None) -> CrowdSample:
    if camera is None:
        return sample
    return replace(sample, camera=camera.for_image(sample.image, sample.source))


def instants(
    item: Any,
    every: int,
    cell_m: float,
    on_error: OnError,
    skip: Path | None = None,
    camera: Camera | None = None,
) -> Iterator[Instant]:
    """A fault in one of a folder's files goes to `on_error`. Files under `skip` are passed over.

    `camera` is the one that took the pictures, which a rig has no need of.
    """
    if isinstance(item, RigSample):
        yield Instant(item)
    elif isinstance(item, CrowdSample):
        yield Instant(_with_camera(item, camera))
    elif not isinstance(item, str | os.PathLike):
        sample = CrowdSample(as_rgb(item), str(getattr(item, "filename", "") or "array"))
        yield Instant(_with_camera(sample, camera))
    elif not (path := Path(item).expanduser()).exists():
        raise InputError(f"{item} does not exist. Check the path.")
    elif rig := rig_file(path):
        yield from _rig(rig, cell_m, every, on_error)
    elif path.is_dir():
        for file in _files(path, skip):
            try:
                yield from instants(file, every, cell_m, on_error, camera=camera)
            except InputError as error:
                on_error(error)
    elif is_video(path):
        for frame, time_s, image in video_frames(path, lambda frame, _: frame % every == 0):
            yield Instant(_with_camera(CrowdSample(image, str(path)), camera), frame, time_s)
    elif camera is None:
        yield Instant(CrowdSample(read_image(path, upright=True), str(path)))
    else:
        image = read_calibrated(path, camera.size, camera.upright)
        yield Instant(_with_camera(CrowdSample(image, str(path)), camera))
