"""Cameras found from people, against the true ones: the error of a zone's area.

Usage: python benchmarks/auto_calibration.py simulated [CAMERAS [SEED]] | uneven | fit | real DATA

Seed 31 is for validation, and the default, seed 32, for testing. `fit` measures on seed 31 the
errors that a camera's people share, and stores them in the packaged `gauge`. Run it after any new
training. A zone is a square of 3 m in the middle of the crowd.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from model_cards import moda, row
from safetensors.numpy import load_file
from scipy.spatial.transform import Rotation
from scipy.stats import t as student

from crowdtool import CrowdInferencer
from crowdtool.apis.auto_calibrate import sightings_of
from crowdtool.datasets import RenderedImages, Terrace
from crowdtool.errors import InputError
from crowdtool.geometry import Grid
from crowdtool.geometry.calibration import read_tsai
from crowdtool.geometry.from_people import Length, camera_from_people, shared_errors
from crowdtool.geometry.joining import join_by_people
from crowdtool.geometry.sightings import ADULT_M
from crowdtool.geometry.uncertainty import Z_90, area_spread, on_level
from crowdtool.geometry.uprights import straight_edges
from crowdtool.io.weights import read_weights, write_weights
from crowdtool.structures import RigSample

SETUPS = (*["measurable", "measurable_near"] * 3, "zoomed", "ceiling", "eye_level", "overhead")
SQUARE_M = 1.5 * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
FRAMES, SIMULATED_ADULT_M = 2, 1.66  # the mean of the simulator's population


def seen_in(source, adult_m=None):
    people, still, _ = sightings_of(source)
    return people.as_ruler(adult_m), straight_edges(still)


def simulated_cameras(count, seed, **changes):
    """Each true camera, and what Gauge measures in two of its pictures, ten seconds apart."""
    changes = dict(level=True, setups=SETUPS, people=(30, 120), unusual_share=0) | changes
    changes |= dict(scenes=(0, 0, count), fps=0.1, frames_per_scene=FRAMES)
    frames = RenderedImages("diverse", seed, changes, split="test", sizes=True)
    for first in range(0, len(frames), FRAMES):
        samples = [frames[first + later] for later in range(FRAMES)]
        if samples[0].camera:
            true = samples[0].camera if changes["level"] else on_its_slope(samples[0])
            yield true, *seen_in([sample.image for sample in samples], SIMULATED_ADULT_M)


def on_its_slope(sample):
    """The true camera, in a world whose floor is the plane that best fits people's feet."""
    camera, people = sample.camera, sample.people
    rays = camera.rays(people.head_px)
    distance_m = camera.scale_at(camera.centre_m + rays)[0] / people.px_per_m
    feet_m = camera.centre_m + rays * distance_m[:, None] - np.outer(people.height_m, (0, 0, 0.9))
    up = np.linalg.svd(feet_m - feet_m.mean(0))[2][2]
    turn = Rotation.align_vectors([up * np.sign(up[2])], [(0, 0, 1)])[0]
    return camera.in_world(turn.as_matrix(), feet_m.mean(0))


def floor_of(true, people):
    """The pixels of a zone, and of a length through it that runs away from the camera."""
    feet_m = on_level(true, people.foot_px)
    middle_m, below_m = np.nanmedian(feet_m, 0), true.centre_m * (1, 1, 0)
    away = (middle_m - below_m) / np.linalg.norm(middle_m - below_m)
    ends_m = below_m + np.outer(np.nanpercentile((feet_m - below_m) @ away, (10, 90)), away)
    ends_px = true.project(ends_m)[0].round().clip(0, true.size[::-1])  # as clicked
    metres = round(float(np.linalg.norm(np.subtract(*on_level(true, ends_px)))), 1)
    return true.project(middle_m + SQUARE_M)[0], Length(ends_px, metres)


def area(camera, zone_px):
    """As a share of the truth, and whether its 90% interval holds that."""
    corners_m = on_level(camera, zone_px)[:, :2]
    share = shapely.Polygon(corners_m).area / 9 if np.isfinite(corners_m).all() else np.inf
    return share, abs(np.log(share)) <= Z_90 * area_spread(camera, zone_px)


def simulated(count=112, seed=32, **changes):
    found, refused = {"Unaided": [], "One known length": []}, []
    for true, people, edges_px in simulated_cameras(int(count), int(seed), **changes):
        try:
            camera = camera_from_people(people, edges_px=edges_px)
            zone_px, length = floor_of(true, people)
            found["Unaided"].append(area(camera, zone_px))
            camera = camera_from_people(people, length=length, edges_px=edges_px)
            found["One known length"].append(area(camera, zone_px))
        except InputError as error:
            refused.append(str(error)[:28])
    row("", "Cameras", "Median error", "90th percentile", "Median share", "Coverage")
    for name, rows in filter(lambda item: item[1], found.items()):
        shares, held = np.transpose(rows)
        errors = (f"{e:.1%}" for e in np.percentile(abs(shares - 1), (50, 90)))
        row(name, len(rows), *errors, f"{np.median(shares):.2f}", f"{held.mean():.0%}")
    print("Refused:", {cause: refused.count(cause) for cause in set(refused)})


def uneven(count=14):
    """Stands that rise by 24°, and beaches that slope by up to 7°."""
    for seed, place in enumerate(("stadium", "beach"), 33):
        print(place)
        simulated(count, seed, level=False, setups=("measurable_near",), places=(place,))


def fit(count=70):
    """Of each shared error: its median, and its spread between cameras beyond its own noise."""
    cameras = simulated_cameras(int(count), 31)
    rows = [shared_errors(true, people) for true, people, _ in cameras if len(people) >= 30]
    fitted, spreads = {}, np.geomspace(0.01, 1, 60)[:, None]
    widen = float(student.ppf(0.95, 4) / Z_90)  # so that a normal distribution holds the same 90%
    for name in rows[0]:
        values, noises = np.transpose([own[name] for own in rows])
        middle, total = np.median(values), np.hypot(spreads, noises)
        unlikely = np.log(total) + 2.5 * np.log1p(((values - middle) / total) ** 2 / 4)  # Student's
        fitted[name] = (
            round(float(middle), 3),
            round(widen * spreads[unlikely.sum(1).argmin()].item(), 3),
        )
    print(fitted)
    weights = read_weights("gauge")
    tensors = load_file(weights.path)  # as stored, in half precision
    write_weights(
        weights._replace(about=weights.about | {"shared_errors": fitted}, tensors=tensors)
    )


def aligned(cameras, samples):
    """Turned and shifted as best fits the labels, and the factor that completes the fit."""
    pairs = [
        (on_level(camera, true.project(at_m)[0])[seen, :2], at_m[seen, :2])
        for sample in samples
        for camera, true in zip(cameras, sample.cameras)
        for at_m in [sample.people.position_m * (1, 1, 0)]
        for seen in [true.sees(at_m)]
    ]
    own, labelled = (np.vstack(points) @ (1, 1j) for points in zip(*pairs))
    stretch, shift = np.linalg.lstsq(np.column_stack([own, np.ones(len(own))]), labelled)[0]
    turn, origin = stretch / abs(stretch), -shift / stretch
    axes = [[turn.real, turn.imag, 0], [-turn.imag, turn.real, 0], [0, 0, 1]]
    return [c.in_world(axes, (origin.real, origin.imag, 0)) for c in cameras], abs(stretch)


def joined_terrace(root, views, trues):
    cameras = join_by_people(views)
    shares = (area(c, floor_of(t, own)[0])[0] for c, t, (_, own) in zip(cameras, trues, views))
    print("Areas once joined:", *(f"{share:.2f}" for share in shares))
    cameras, scale = aligned(cameras, Terrace(data_root=root, split="train"))
    gauge, samples = CrowdInferencer("gauge-multiview"), list(Terrace(data_root=root, split="test"))
    ground = samples[0].ground
    extent_m, origin_m = (tuple(np.divide(own, scale)) for own in (ground.extent, ground.origin))
    results = [
        gauge(RigSample(own, Grid(extent_m, 0.1, origin_m, "m")))[0]
        for sample in samples
        for own in [[replace(view, camera=camera) for view, camera in zip(sample.views, cameras)]]
    ]
    results = [replace(result, points=scale * result.points) for result in results]
    print(f"MODA on Terrace's test frames, scaled by {scale:.3f}:", moda(samples, results))


def real(data):
    root, pets = Path(data, "EPFL_Terrace"), Path(data, "PETS2009")
    terrace = Terrace(data_root=root, split="train")[0].cameras
    trues = {root / f"Image_subsets/C{n + 1}": camera for n, camera in enumerate(terrace)}
    trues[pets / "video_S2L1_View_001/vtest.mp4"] = read_tsai(pets / "calibration/View_001.xml")
    row("Camera", "Adults, m", "Height, m", "True", "Area", "Held", "With a length", "Held")
    views = []
    for source, true in trues.items():
        people, edges_px = seen_in(source)
        zone_px, length = floor_of(true := true.resized(people.size), people)
        alone, helped = (
            camera_from_people(people, None, x, None, edges_px) for x in (None, length)
        )
        heights = (f"{camera.centre_m[2]:.2f}" for camera in (alone, true))
        shares = (f"{x:.2f}" for camera in (alone, helped) for x in area(camera, zone_px))
        adult_m = ADULT_M * np.exp(shared_errors(true, people)["scale"][0])  # by the true camera
        row(source.name, f"{adult_m:.2f}", *heights, *shares)
        views.append((alone, people))
    joined_terrace(root, views[:4], terrace)


if __name__ == "__main__":
    {"simulated": simulated, "uneven": uneven, "fit": fit, "real": real}[sys.argv[1]](*sys.argv[2:])
