"""Users' inputs as a stream of pictures, or of a rig's instants."""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crowdtool.errors import InputError
from crowdtool.geometry.rig import Rig, read_rig
from crowdtool.io.files import files_under, numbered
from crowdtool.io.images import IMAGE_SUFFIXES, as_rgb, read_image
from crowdtool.io.videos import VIDEO_SUFFIXES, video_frames
from crowdtool.structures import CrowdSample, RigSample, Sample

_OTHER_PICTURES = (".heic", ".heif", ".jxl", ".dng", ".cr2", ".nef")  # reported, not passed over
OnError = Callable[[InputError], None]


class Instant(NamedTuple):
    sample: Sample
    frame: int | None = None  # of a video, from 0; or as a rig's files number it
    time_s: float | None = None


def _video(path: Path, every: int) -> Iterator[Instant]:
    for frame, time_s, image in video_frames(path, lambda frame, _: frame % every == 0):
        yield Instant(CrowdSample(image, str(path)), frame, time_s)


def _rig_view(rig: Rig, name: str, image: np.ndarray, path: Path) -> CrowdSample:
    return CrowdSample(image, str(path), camera=rig.cameras[name].for_image(image, path))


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
    videos = {
        name: _video(p, every) for name, p in found.items() if p.suffix.lower() in VIDEO_SUFFIXES
    }
    if videos:
        if len(videos) < len(found):
            raise InputError(f"{path}: either every camera has a video, or none has.")
        for instants in zip(*videos.values()):
            if np.ptp([instant.time_s or 0 for instant in instants]) > 0.2:
                raise InputError(
                    f"{path}: the videos drift apart at frame {instants[0].frame}. They need one "
                    "frame rate."
                )
            views = [_rig_view(rig, n, i.sample.image, found[n]) for n, i in zip(videos, instants)]  # type: ignore[union-attr]
            yield instants[0]._replace(sample=RigSample(views, rig.ground, str(path)))
        return
    # Calibrations are of the stored pixels, so EXIF rotation is not applied.
    images = {n: numbered(p, IMAGE_SUFFIXES) if p.is_dir() else {0: p} for n, p in found.items()}
    if empty := [name for name, own in images.items() if not own]:
        raise InputError(f"{found[empty[0]]} has no images whose names end in a frame number.")
    for frame in islice(sorted({n for own in images.values() for n in own}), 0, None, every):
        try:
            views = [
                _rig_view(rig, n, read_image(own[frame]), own[frame])
                for n, own in images.items()
                if frame in own
            ]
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


def instants(
    item: Any, every: int, cell_m: float, on_error: OnError, skip: Path | None = None
) -> Iterator[Instant]:
    """A fault in one of a folder's files goes to `on_error`. Files under `skip` are passed over."""
    if isinstance(item, CrowdSample | RigSample):
        yield Instant(item)
    elif not isinstance(item, str | os.PathLike):
        yield Instant(CrowdSample(as_rgb(item), str(getattr(item, "filename", "") or "array")))
    elif not (path := Path(item).expanduser()).exists():
        raise InputError(f"{item} does not exist. Check the path.")
    elif rig := rig_file(path):
        yield from _rig(rig, cell_m, every, on_error)
    elif path.is_dir():
        for file in _files(path, skip):
            try:
                yield from instants(file, every, cell_m, on_error)
            except InputError as error:
                on_error(error)
    elif path.suffix.lower() in VIDEO_SUFFIXES:
        yield from _video(path, every)
    else:
        yield Instant(CrowdSample(read_image(path, upright=True), str(path)))
