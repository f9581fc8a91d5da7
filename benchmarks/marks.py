"""How often a camera fitted from marks states an interval that holds a zone's true area.

    python benchmarks/marks.py [CAMERAS]

The cameras, their marks and the marks' errors are simulated. Nothing is rendered.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import shapely

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.fitting import HeightNeeded, fit_camera
from crowdtool.geometry.lenses import OpenCVLens
from crowdtool.geometry.uncertainty import Z_90, area_spread, on_level

SIZE = 720, 1280
ERRORS_M = {"rough": 0.4, "exact": 0.0}
LEVELS_M = 0.0, 1.6  # a zone is drawn on the floor, and its people are found by their heads


def survey(rng: np.random.Generator, error_m: float) -> tuple[Camera, np.ndarray, np.ndarray]:
    """A true camera, and 6 to 14 marks in its view as they are clicked and measured."""
    height_m, pitch_rad = rng.uniform(3, 12), np.radians(rng.uniform(15, 45))
    target_m = np.array([0, height_m / np.tan(pitch_rad), 0])
    camera = Camera.looking_at(np.array([0, 0, height_m]), target_m, rng.uniform(35, 65), SIZE)
    camera = replace(camera, lens=OpenCVLens(rng.uniform(-0.2, 0.05)))
    points_m = rng.uniform((-15, 0, 0), (15, 2 * target_m[1] + 5, 0), (2000, 3))
    points_m = points_m[camera.sees(points_m)][: rng.integers(6, 15)]
    pixels = camera.project(points_m)[0] + rng.normal(0, 1, (len(points_m), 2))
    errors_m = rng.normal(0, error_m, points_m.shape) * (1, 1, 0)
    return camera, pixels.clip(0, SIZE[::-1]), points_m + errors_m


def trial(seed: int, error_m: float, **known) -> tuple[np.ndarray, np.ndarray, bool]:
    """The error in a 4 x 4 m zone's log area and its spread, and whether a height was asked."""
    rng = np.random.default_rng(seed)
    true, pixels, points_m = survey(rng, error_m)
    try:
        fit, asked = fit_camera(pixels, points_m, SIZE, **known), False
    except HeightNeeded:
        height_m = true.centre_m[2] + rng.normal(0, 0.03)
        fit, asked = fit_camera(pixels, points_m, SIZE, height_m=height_m, **known), True
    middle_m = (points_m.mean(0) + points_m[0]) / 2
    errors, spreads = [], []
    for level_m in LEVELS_M:
        corners_m = middle_m + [(x, y, level_m) for x, y in ((-2, -2), (2, -2), (2, 2), (-2, 2))]
        corners_px = true.project(corners_m)[0]
        found_m = on_level(fit.camera, corners_px, level_m)[:, :2]
        area_m2 = shapely.Polygon(found_m).area if np.isfinite(found_m).all() else np.inf
        errors.append(abs(np.log(area_m2 / 16)))
        spreads.append(area_spread(fit.camera, corners_px, level_m))
    return np.array(errors), np.array(spreads), asked


def main(cameras: int) -> None:
    for name, error_m in ERRORS_M.items():
        trials, refusals = [], Counter[str]()
        for seed in range(cameras):
            try:
                trials.append(trial(seed, error_m))
            except InputError as error:
                refusals[str(error)[:30]] += 1
        errors, spreads, asked = map(np.array, zip(*trials))
        held = (errors <= Z_90 * spreads).mean(0)
        print(
            f"{name}, {error_m} m: held on the floor {held[0]:.1%}, among heads {held[1]:.1%}; "
            f"median error {np.expm1(np.median(errors[:, 0])):.1%}, median half-width "
            f"{np.expm1(Z_90 * np.median(spreads[:, 0])):.1%}; asked for a height {asked.sum()}, "
            f"refused {refusals.total()} {dict(refusals)}",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
