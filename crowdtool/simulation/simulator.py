"""Frames as a function of a recipe, a seed and their index."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from crowdtool.bodies import POPULATIONS, load_body
from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.simulation.crowd import Cast, scatter
from crowdtool.simulation.layout import VISIBLE_BELOW
from crowdtool.simulation.places import Place, build_place
from crowdtool.simulation.recipe import SPLITS, Recipe
from crowdtool.simulation.shading import sample_daylight
from crowdtool.simulation.view import View, World, assemble, render

_CAST, _PLACE, _FRAME = range(3)  # separate streams of random numbers
_REACH = 1.7  # people stand within this many aiming distances of the camera


class FrameId(NamedTuple):
    split: str
    scene: int  # numbered across all splits
    frame: int


def frame_ids(recipe: Recipe) -> list[FrameId]:
    splits = [split for split, count in zip(SPLITS, recipe.scenes) for _ in range(count)]
    frames = range(recipe.frames_per_scene)
    return [FrameId(split, scene, frame) for scene, split in enumerate(splits) for frame in frames]


def adds_volume(view: View) -> np.ndarray:
    """(N,) who counts in a view: those with a visible keypoint, which is always in frame."""
    return (view.occlusion < VISIBLE_BELOW).any(1)


class Simulator:
    """Each split has its own characters and its own scenes."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.recipe, self.seed = recipe, seed
        body = load_body(recipe.body)
        population = replace(POPULATIONS[recipe.population], child_share=recipe.child_share)
        ids = np.split(np.arange(sum(recipe.characters)), np.cumsum(recipe.characters)[:-1])
        self.casts = {
            split: Cast(body, population, ids[index], self._rng(_CAST, index))
            for index, split in enumerate(SPLITS)
        }
        self.place = lru_cache(maxsize=64)(self._build_place)

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def _build_place(self, scene: int) -> Place:
        rng = self._rng(_PLACE, scene)
        return build_place(rng, self.recipe.distance_m[1] * rng.uniform(1.15, 1.5))

    def _aim(self, rng: np.random.Generator) -> tuple[Camera, float]:
        recipe = self.recipe
        distance_m, bearing = rng.uniform(*recipe.distance_m), rng.uniform(0, 2 * np.pi)
        pitch = np.radians(rng.uniform(*recipe.pitch_deg))
        back = np.array([np.cos(bearing), np.sin(bearing), np.tan(pitch)]) * np.cos(pitch)
        target_m = np.array([*rng.uniform(-0.1, 0.1, 2) * distance_m, 1.0])
        fov_deg = rng.uniform(*recipe.fov_deg)
        camera = Camera.looking_at(target_m + distance_m * back, target_m, fov_deg, recipe.size)
        return camera, _REACH * distance_m

    def frame(self, which: FrameId) -> tuple[World, View]:
        """A new camera, light and crowd, drawn again until enough of the people can be seen."""
        recipe, place = self.recipe, self.place(which.scene)
        rng = self._rng(_FRAME, which.scene, which.frame)
        count = int(rng.integers(*recipe.people, endpoint=True))
        for _ in range(50):
            camera, reach_m = self._aim(rng)
            positions_m = scatter(
                count, place.radius_m, partial(_in_shot, place, camera, reach_m), rng
            )
            if len(positions_m) < recipe.people[0]:
                continue
            crowd = self.casts[which.split].gather(positions_m, rng)
            world = assemble(place, crowd, sample_daylight(rng), 2 * recipe.size[1])
            view = render(world, camera, recipe.supersample)
            if adds_volume(view).sum() >= max(recipe.people[0], 0.7 * len(positions_m)):
                return world, view
        raise InputError(
            f"These cameras cannot see {recipe.people[0]} people at once. "
            "Raise distance_m or fov_deg, or lower people."
        )


def _in_shot(place: Place, camera: Camera, reach_m: float, points_m: np.ndarray) -> np.ndarray:
    """Whether a person at each (x, y) would stand on free ground, at least partly in frame."""
    feet, head = (np.pad(points_m, ((0, 0), (0, 1)), constant_values=z) for z in (0.2, 1.5))
    distance_m = np.linalg.norm(head - camera.centre_m, axis=1)
    allowed = (camera.sees(feet) | camera.sees(head)) & (distance_m > 3) & (distance_m < reach_m)
    allowed[allowed] = place.is_free(points_m[allowed], 0.35)
    return allowed
