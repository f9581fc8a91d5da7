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
from crowdtool.simulation.rigs import Site, aimed_camera, build_site
from crowdtool.simulation.shading import sample_daylight
from crowdtool.simulation.view import View, World, assemble, render

_CAST, _PLACE, _FRAME, _SITE = range(4)  # separate streams of random numbers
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
    return view.occlusion.min(1) < VISIBLE_BELOW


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
        pitch_deg = rng.uniform(*recipe.pitch_deg)
        target_m = np.array([*rng.uniform(-0.1, 0.1, 2) * distance_m, 1.0])
        fov_deg = rng.uniform(*recipe.fov_deg)
        camera = aimed_camera(target_m, distance_m, bearing, pitch_deg, fov_deg, recipe.size)
        return camera, _REACH * distance_m

    def _world(self, which: FrameId, positions_m: np.ndarray, rng: np.random.Generator) -> World:
        crowd = self.casts[which.split].gather(positions_m, rng)
        return assemble(
            self.place(which.scene), crowd, sample_daylight(rng), 2 * self.recipe.size[1]
        )

    def rig_frame(self, which: FrameId) -> tuple[World, Site]:
        """A new light and crowd in the scene's region, for each of its cameras to render."""
        recipe, place = self.recipe, self.place(which.scene)
        assert recipe.rig is not None
        site = build_site(recipe, recipe.rig, self._rng(_SITE, which.scene))
        rng = self._rng(_FRAME, which.scene, which.frame)
        count, reach_m = (
            int(rng.integers(*recipe.people, endpoint=True)),
            np.abs(site.region_m).max(),
        )
        positions_m = scatter(
            count, reach_m, lambda at: site.contains(at) & place.is_free(at, 0.35), rng
        )
        if len(positions_m) < recipe.people[0]:
            raise InputError(f"{recipe.people[0]} people do not fit the rig's region. Enlarge it.")
        return self._world(which, positions_m, rng), site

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
            world = self._world(which, positions_m, rng)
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
