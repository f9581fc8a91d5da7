"""Frames as a function of a recipe, a seed and their index."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from crowdtool.bodies import POPULATIONS, Population, load_body
from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.simulation import cameras
from crowdtool.simulation.clutter import with_clutter
from crowdtool.simulation.people.cast import (
    Cast,
    draw_cast,
    local_population,
    take,
    unusual_population,
)
from crowdtool.simulation.people.clothing import Fashion
from crowdtool.simulation.people.crowd import Figures, Mannequin
from crowdtool.simulation.people.formations import Ground, plan_crowd
from crowdtool.simulation.people.poses import Action, poses
from crowdtool.simulation.people.spacing import footprints_m, settle, walk
from crowdtool.simulation.places.kinds import KINDS
from crowdtool.simulation.places.place import Place, build_place
from crowdtool.simulation.recipe import MAX_PEOPLE, SPLITS, Recipe
from crowdtool.simulation.rendering.conditions import under_condition
from crowdtool.simulation.rendering.indoors import as_recorded
from crowdtool.simulation.rendering.sensor import Sensor
from crowdtool.simulation.rendering.view import View, render, with_lens
from crowdtool.simulation.rendering.world import World, assemble
from crowdtool.simulation.rooms import audience
from crowdtool.simulation.rooms.room import ROOMS, build_room
from crowdtool.simulation.weather import Conditions, Light, sample_conditions, sample_light

# Separate streams of random numbers.
_SCENE, _SHOT, _NOISE, _CONDITION, _SETUP, _POPULATION, _CLUTTER, _RECORDING = range(8)
_ATTEMPTS = 60


class FrameId(NamedTuple):
    split: str
    scene: int  # numbered across all splits
    frame: int


class Scene(NamedTuple):
    place: Place
    population: Population
    site: cameras.Site | None
    sensors: list[Sensor]  # of the site's cameras
    recipe: Recipe  # with the scene's setup


class Shot(NamedTuple):
    """One still, or a whole video."""

    conditions: Conditions
    light: Light
    cameras: list[Camera]
    sensors: list[Sensor]
    shown_m: np.ndarray  # points of the ground in view
    cast: Cast
    track: np.ndarray  # (frames, N, 5) as `walk` gives it
    place: Place  # with the things that are there for this shot only


class Frame(NamedTuple):
    which: FrameId
    scene: Scene
    shot: Shot
    world: World


def frame_ids(recipe: Recipe) -> list[FrameId]:
    splits = [split for split, count in zip(SPLITS, recipe.scenes) for _ in range(count)]
    frames = range(recipe.frames_per_scene)
    return [FrameId(split, scene, frame) for scene, split in enumerate(splits) for frame in frames]


class Simulator:
    """Every scene has its own place and population, and every shot its own people."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.recipe, self.seed, self.mannequin = recipe, seed, Mannequin(load_body(recipe.body))
        self.scene = lru_cache(maxsize=4)(self._build_scene)
        self._video = lru_cache(maxsize=4)(lambda scene: self._stage(scene, 0)[0])

    def _rng(self, *key: int) -> Generator:
        entropy = self.seed, self.recipe.stream  # a last 0 changes nothing
        return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=key))

    def _build_scene(self, scene: int) -> Scene:
        recipe, rng = self.recipe.draw_setup(self._rng(_SETUP, scene)), self._rng(_SCENE, scene)
        kind = recipe.places[scene % len(recipe.places)]
        everyone = replace(
            POPULATIONS[recipe.population], child_share=recipe.child_share, bmi=recipe.bmi
        )
        population = local_population(everyone, recipe.population_spread, rng)
        if kind in ROOMS:
            return Scene(build_room(rng, kind, recipe.level), population, None, [], recipe)
        if recipe.rig is None:
            length_m = recipe.distance_m[1] + rng.uniform(8, 25)
            # Wide enough for the smallest crowd.
            width_m = recipe.people[0] / recipe.per_m2[1] / length_m
            place = build_place(rng, kind, length_m, width_m, np.zeros((0, 2)), recipe.level)
            return Scene(place, population, None, [], recipe)
        site = cameras.build_site(recipe, recipe.rig, rng)
        feet_m = np.array([camera.centre_m[:2] for camera in site.cameras])
        length_m, width_m = np.abs(np.vstack([feet_m, site.region_m])).max(0) + 1
        if recipe.rig.mounts and rng.random() < 0.6:  # a floor with no props on it
            feet_m = np.vstack([feet_m, [(0, 0)], 0.4 * site.region_m, 0.8 * site.region_m])
        place = build_place(rng, kind, length_m + rng.uniform(0, 12), width_m, feet_m, recipe.level)
        sensors = [Sensor.sample(rng) for _ in site.cameras]
        lift = cameras.raised_and_aimed if recipe.rig.mounts else cameras.above_ground
        mounted = [with_lens(lift(c, place), s) for c, s in zip(site.cameras, sensors)]
        return Scene(place, population, site._replace(cameras=mounted), sensors, recipe)

    def _find_ground(
        self, scene: Scene, count: int, rng: Generator
    ) -> tuple[Ground, list[Camera], list[Sensor]]:
        """For one camera: the first of three that sees room for the crowd, or else the roomiest."""
        recipe, tried = scene.recipe, []
        if scene.site is not None:
            return (
                cameras.site_ground(scene.site, scene.place, count, rng),
                scene.site.cameras,
                scene.sensors,
            )
        if scene.place.kind in ROOMS:
            sensor = Sensor.sample(rng)
            camera = with_lens(audience.room_camera(scene.place, recipe.size, rng), sensor)
            return audience.seats_in_shot(camera, scene.place, recipe.head_px), [camera], [sensor]
        area_m2 = (1.1 * count + 4) / cameras.log_uniform(rng, recipe.per_m2)
        for _ in range(3):
            sensor = Sensor.sample(rng)
            camera = with_lens(cameras.aim_camera(recipe, scene.place, rng), sensor)
            ground = cameras.ground_in_shot(
                camera, scene.place, recipe.head_px, count, area_m2, rng
            )
            tried.append((ground, [camera], [sensor]))
            if ground.area_m2 * recipe.per_m2[1] > count:
                break
        return max(tried, key=lambda attempt: attempt[0].area_m2)

    def _gather(
        self, scene: Scene, ground: Ground, count: int, attempt: int, light: Light, rng: Generator
    ) -> tuple[Cast, Figures, np.ndarray]:
        """Up to `count` people who do not touch, their first poses, and their track."""
        recipe, place, in_room = scene.recipe, ground.place, ground.place.kind in ROOMS
        if in_room:
            plan = audience.plan_audience(count, ground, rng)
            fashion = audience.indoor_fashion(Fashion.sample(rng), rng)
        else:
            # A few more are planned, since those who find no room are left out.
            planned = count + math.ceil(count * min(1 + attempt, 6) / 16)
            plan = plan_crowd(planned, ground, recipe.formations, recipe.packed_per_m2, rng)
            fashion = Fashion.sample(rng)
        cast = draw_cast(
            self.mannequin.body, scene.population, fashion, plan, place, light.rain, rng
        )
        if in_room:
            audience.lean_on_desks(cast, place, rng)
        figures = self.mannequin.pose(cast, poses(cast.manner, plan.yaw, 0 * plan.yaw))
        reach_m, walking = footprints_m(figures.vertices_m), cast.action == Action.WALKING
        if recipe.fps:  # room for every pose to come
            for phase in np.arange(4) * np.pi / 2:
                later = self.mannequin.pose(
                    cast, poses(cast.manner, plan.yaw, phase - cast.manner.phase)
                )
                reach_m = np.maximum(reach_m, footprints_m(later.vertices_m) + np.float32(0.01))
            reach_m[walking] = 1.03 * reach_m[walking].max(1, keepdims=True)
        seated = cast.action == Action.SITTING
        if in_room:
            reach_m[seated] *= audience.ELBOW_ROOM
        position_m, clear = settle(plan.position_m, reach_m, seated, place)
        kept = np.flatnonzero(clear & ground.contains(position_m))[:count]
        if recipe.fps:
            speed_m_s = 0.9 * cast.manner.stride * cast.facts["height_m"]
            track = walk(
                position_m[kept],
                plan.yaw[kept],
                reach_m[kept],
                speed_m_s[kept],
                place,
                recipe.fps,
                recipe.frames_per_scene,
            )
        else:
            track = np.column_stack([position_m, plan.yaw, 0 * plan.yaw, 0 * plan.yaw + 1])[
                None, kept
            ]
        return take(cast, kept), take(figures, kept), track

    def _stage(self, number: int, frame: int) -> tuple[Shot, Figures]:
        scene, rng = self.scene(number), self._rng(_SHOT, number, frame)
        recipe, in_room = scene.recipe, scene.place.kind in ROOMS
        conditions, count = sample_conditions(rng), recipe.draw_count(rng)
        who, things = (self._rng(stream, number, frame) for stream in (_POPULATION, _CLUTTER))
        if who.random() < recipe.unusual_share:
            everyone = replace(POPULATIONS[recipe.population], bmi=recipe.bmi)
            scene = scene._replace(population=unusual_population(everyone, who))
        cluttered = things.random() < recipe.clutter_share and not in_room
        if recipe.fill and scene.site:
            area_m2 = cameras.site_ground(scene.site, scene.place, 0, rng).area_m2
            count = int(np.clip(area_m2 * rng.uniform(*recipe.per_m2), *recipe.people))
        for attempt in range(_ATTEMPTS):
            # A setup's smallest crowd is a wish. Only that of the whole recipe is a promise.
            fewest = min((recipe if attempt < _ATTEMPTS / 6 else self.recipe).people[0], count)
            ground, views, sensors = self._find_ground(scene, count, rng)
            if cluttered and len(ground.spots_m):
                ground = with_clutter(ground, views, self.mannequin, things)
            room = int(ground.area_m2 * recipe.per_m2[1])
            if room < fewest or (room == 0 and attempt < _ATTEMPTS - 1):
                continue
            spots_m = ground.spots_m if len(ground.spots_m) else np.zeros((1, 2))
            shown_m = np.column_stack([spots_m, scene.place.elevation_m(spots_m)])
            # Haze is in proportion to distance, so that no camera loses the crowd in it.
            hazed = views if recipe.rig and recipe.rig.mounts else views[:1]
            distance_m = max(np.linalg.norm(shown_m.mean(0) - view.centre_m) for view in hazed)
            indoors = in_room or KINDS[scene.place.kind].indoors
            light = sample_light(conditions, indoors, float(distance_m), rng)
            if count <= room or recipe.fill:
                wanted = min(count, room)
            else:
                wanted = int(rng.integers(max(fewest, in_room * room // 2), room + 1))
            cast, figures, track = self._gather(scene, ground, wanted, attempt, light, rng)
            if track.shape[1] >= fewest:
                first_id = (number * recipe.frames_per_scene + frame) * MAX_PEOPLE
                cast.facts["ids"] = first_id + np.arange(track.shape[1])
                place = ground.place
                if in_room:
                    place = audience.with_belongings(place, track[0, :, :2], things)
                return Shot(conditions, light, views, sensors, shown_m, cast, track, place), figures
        remedy = "Enlarge the rig's region" if recipe.rig else "Raise distance_m, fov_deg or size"
        remedy = "Choose larger rooms" if in_room else remedy
        raise InputError(
            f"Scene {number} has no room in view for {fewest} people. {remedy}, raise per_m2, or "
            "lower people."
        )

    def frame(self, which: FrameId, shown: Callable[[np.ndarray], Any] | None = None) -> Frame:
        """`shown` picks rows of the people's (N, 2) positions. The others are left out."""
        scene = self.scene(which.scene)
        if self.recipe.fps:
            shot = self._video(which.scene)
            now = shot.track[which.frame]
            figures = self.mannequin.pose(shot.cast, poses(shot.cast.manner, *now[:, 2:].T))
        else:
            shot, figures = self._stage(which.scene, which.frame)
            now = shot.track[0]
        cast = shot.cast
        if shown is not None:
            kept = shown(now[:, :2])
            cast, figures, now = (take(rows, kept) for rows in (cast, figures, now))
        crowd = self.mannequin.stand(cast, figures, now[:, :2], shot.place)
        side = min(2 * self.recipe.size[1], 2048)
        return Frame(
            which, scene, shot, assemble(shot.place, crowd, shot.light, shot.shown_m, side)
        )

    def view(self, frame: Frame, index: int = 0) -> View:
        rng, shot = self._rng(_NOISE, frame.which.scene, frame.which.frame, index), frame.shot
        view = render(
            frame.world, shot.cameras[index], shot.sensors[index], self.recipe.supersample, rng
        )
        # A video keeps its lighting, smoke or cover from frame to frame.
        still = 0 if self.recipe.fps else frame.which.frame
        if shot.place.kind in ROOMS:
            recording = self._rng(_RECORDING, frame.which.scene, still)
            view = view._replace(image=as_recorded(view.image, recording))
        if not (names := self.recipe.camera_conditions):
            return view
        layout = self._rng(_CONDITION, frame.which.scene, still, index)
        name, severity = names[layout.integers(len(names))], layout.random()
        return view._replace(image=under_condition(view.image, name, severity, layout, rng))
