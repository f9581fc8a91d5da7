"""Cameras from the people in their pictures, with nothing measured on the floor."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis import runtimes
from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.from_people import Length, camera_from_people
from crowdtool.geometry.polygons import inside_any
from crowdtool.geometry.sightings import Sightings
from crowdtool.geometry.uprights import straight_edges
from crowdtool.io.footage import MOST_PICTURES, Pictures, spread_pictures
from crowdtool.io.images import as_rgb
from crowdtool.io.streams import Certificate, source_of
from crowdtool.readout import predict_image
from crowdtool.readout.bodies import HEAD_M, frame_people, measure_people

ENOUGH = 600  # people. More add little, since what is left are the errors that they share.
_FEWEST_PICTURES = 5  # in which a dense crowd has moved a little
_SD = np.sqrt(np.pi / 2)  # standard deviations in an expected absolute error


@dataclass(frozen=True)
class Found:
    """A camera, the `people` who gave it, and the pictures with the fewest and the most of them."""

    camera: Camera
    still: np.ndarray
    people: Sightings
    busiest: np.ndarray


@cache
def _gauge(device: str) -> tuple[Any, dict[str, Any]]:
    """The packaged model's runtime, and what its weights say about it."""
    weights = runtimes.open_model("gauge")
    if device == "cpu":
        return runtimes.OnnxRuntime(weights), weights.about
    return runtimes.torch_model(weights, device), weights.about


def _pictures(source: Any, certificate: Certificate) -> Pictures:
    if not isinstance(source, str | int | os.PathLike):
        yield from enumerate(source)
        return
    if isinstance(source, str):
        source = source_of(source, "The source", Path())
    yield from spread_pictures(source, certificate)


def _sightings_in(image: np.ndarray, moment: int, device: str) -> Sightings:
    """Those whom Gauge measures in one picture."""
    gauge, about = _gauge(device)
    settings = about["stride"], about["readout"]
    found = predict_image(gauge.run, as_rgb(image), *settings, bodies=gauge.run_bodies)
    assert found.bodies is not None and found.points is not None
    first, measured = found.bodies, np.isfinite(found.bodies.above_rad)
    head_px, count = found.points[measured], int(measured.sum())
    # A first measure leans towards the neighbours' size and towards upright. A second leans less.
    down = ((first.foot_px - found.points) / first.px_per_m[:, None] / HEAD_M)[measured]
    framing = frame_people(head_px, (first.px_per_m * first.height_m)[measured], down, None)
    bodies = measure_people(gauge.run_bodies, image, framing, down)
    return Sightings(
        size=(image.shape[0], image.shape[1]),
        moment=np.full(count, moment),
        head_px=head_px,
        foot_px=bodies.foot_px,
        foot_sd_px=_SD * bodies.foot_spread_px / np.sqrt(2),
        px_per_m=bodies.px_per_m,
        scale_sd=_SD * bodies.scale_spread,
        height_m=bodies.height_m,
        above_rad=bodies.above_rad,
        above_sd_rad=_SD * bodies.above_spread_rad,
        weight=np.ones(count),
        shared_errors=about["shared_errors"],
    )


def sightings_of(
    source: str | int | Path | Iterable[np.ndarray],
    ignore_px: Sequence[np.ndarray] = (),
    certificate: Certificate = None,
    device: str = "cpu",
    progress: Callable[[int, int], object] | None = None,
) -> tuple[Sightings, np.ndarray, np.ndarray]:
    """`ENOUGH` people, and the pictures with the fewest and the most. See `find_camera`."""
    each: list[Sightings] = []
    with closing(_pictures(source, certificate)) as pictures:
        for moment, image in pictures:
            if each and image.shape[:2] != each[0].size:
                raise InputError(
                    "The pictures differ in size, so they are not of one camera. Give only those "
                    "of one camera that did not move."
                )
            own = _sightings_in(image, moment, device)
            own = own[~inside_any(ignore_px, own.head_px)]
            if len(own) <= min(map(len, each), default=len(own)):
                still = image
            if len(own) >= max(map(len, each), default=0):
                busiest = image
            each.append(own)
            done = min(sum(map(len, each)) / ENOUGH, len(each) / _FEWEST_PICTURES)
            if progress:
                progress(min(round(100 * max(done, len(each) / MOST_PICTURES)), 100), 100)
            if done >= 1:
                break
    if not each:
        raise InputError("No whole picture came from the source.")
    return Sightings.of(each), still, busiest


def find_camera(
    source: str | int | Path | Iterable[np.ndarray],
    *,
    ignore_px: Sequence[np.ndarray] = (),
    adult_m: float | None = None,
    height_m: float | None = None,
    length: Length | None = None,
    aspect: float | None = None,
    certificate: Certificate = None,
    device: str = "cpu",
    progress: Callable[[int, int], object] | None = None,
) -> Found:
    """Calibrate a camera from the people who stand on its floor.

    Args:
        source: a still, a folder, a video, a stream's address, or RGB arrays of one camera.
        ignore_px: polygons in which heads do not count, such as stands, screens and mannequins.
        adult_m: the mean height of the adults, in shoes. The default is 1.70 m, less surely.
        height_m, length: the camera's height, and a length along the floor, if they are known.
        aspect: the picture's true width over its height. By default pixels are square.
        progress: is told how much is done, and of how much.
    """
    people, still, busiest = sightings_of(source, ignore_px, certificate, device, progress)
    people = people.as_ruler(adult_m)
    edges_px = straight_edges(still)
    edges_px = edges_px[~inside_any(ignore_px, edges_px.mean(1))]
    camera = camera_from_people(people, height_m, length, aspect, edges_px)
    return Found(camera, still, people, busiest)
