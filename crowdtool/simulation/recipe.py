"""What to simulate. A recipe and a seed fix every file of a dataset."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from crowdtool.bodies import POPULATIONS
from crowdtool.errors import InputError, check_choice
from crowdtool.simulation.places.kinds import KINDS
from crowdtool.simulation.rendering.conditions import CONDITIONS
from crowdtool.simulation.rooms.room import ROOMS
from crowdtool.simulation.setups import MOUNTS, RIG_SETUPS, SETUPS

SPLITS = ("train", "val", "test")
MAX_PEOPLE, MAX_PIXELS, MAX_DISTANCE_M = 5000, 4096 * 2304, 300


@dataclass(frozen=True)
class Rig:
    """Cameras east, south, west and north of a region, and `ring` more around it."""

    region_m: tuple[float, float] = (100.0, 120.0)  # each side varies by 15% between scenes
    ring: int = 46
    scale: tuple[float, float] = (1.0, 1.0)  # of a scene's region and its cameras' distances
    wander: float = 0.0  # at 1, each camera has its own bearing, distance, aim and zoom
    mounts: tuple[str, ...] = ()  # each camera draws one of MOUNTS, and zooms to fit the region


@dataclass(frozen=True)
class Recipe:
    """The settings from which the simulator draws a dataset's scenes.

    Triples are for train, val and test. Pairs are ranges to draw from.

    Without a `rig`, frames have one camera and are written in ANTHROPOS-V's layout. With one,
    each scene has fixed cameras and is written in SynMVCrowd's.
    """

    size: tuple[int, int] = (432, 768)  # height, width
    scenes: tuple[int, int, int] = (150, 15, 30)
    frames_per_scene: int = 6
    fps: float | None = None  # makes each scene a video; else every frame is a new crowd
    people: tuple[int, int] = (10, 100)  # in shot, or in the rig's region
    skew: float = 1.0  # above 1, smaller crowds are likelier
    empty_share: float = 0.0  # of frames, or of videos
    per_m2: tuple[float, float] = (0.08, 1.0)  # people, over all the ground that they spread on
    packed_per_m2: tuple[float, float] = (1.2, 6.0)
    formations: tuple[float, ...] = (
        0.7,
        1.5,
        0.5,
        3.0,
        3.0,
    )  # seated, packed, queues, groups, alone
    places: tuple[str, ...] = tuple(KINDS)
    population: str = "nhanes"
    child_share: float = 0.1
    population_spread: float = 1.0  # between scenes; 0 gives all the same population
    distance_m: tuple[float, float] = (9.0, 19.0)  # from a camera to where it aims
    pitch_deg: tuple[float, float] = (14.0, 48.0)  # below the horizon
    fov_deg: tuple[float, float] = (32.0, 50.0)  # vertical
    head_px: tuple[float, float] = (3.0, 100.0)  # a single camera has no one farther or nearer
    camera_conditions: tuple[str, ...] = ()  # each camera draws one of these for each shot
    supersample: int = 2
    body: str | None = None  # a SMPL or SMPL-X file, in place of the built-in body
    rig: Rig | None = None
    bmi: tuple[float, float] | None = None  # no one is outside this range
    unusual_share: float = 0.0  # of shots, whose people are of an unusual age, height or build
    clutter_share: float = 0.0  # of shots, with statues and things that look like heads
    px_per_m: tuple[float, float] | None = None  # where one camera aims; it zooms within fov_deg
    camera_height_m: tuple[float, float] | None = None  # sets its distance, within distance_m
    level: bool = False  # no slopes or steps, so that all the ground is at height 0
    fill: bool = False  # a rig's count follows from per_m2 and its region, within `people`
    setups: tuple[str, ...] = ()  # each scene draws one of SETUPS
    stream: int = 0  # recipes of different streams share no random draws, whatever their seeds

    def __post_init__(self) -> None:
        check_choice("population", self.population, POPULATIONS)
        for place in self.places:
            check_choice("place", place, [*KINDS, *ROOMS])
        for setup in self.setups:
            check_choice("setup", setup, SETUPS)
        for mount in self.rig.mounts if self.rig else ():
            check_choice("mount", mount, MOUNTS)
        for condition in self.camera_conditions:
            check_choice("camera condition", condition, CONDITIONS)
        ranges = {
            "people": (0, MAX_PEOPLE),
            "per_m2": (1e-4, 6),
            "packed_per_m2": (0.5, 6),
            "distance_m": (2, MAX_DISTANCE_M),
            "pitch_deg": (1, 89),
            "fov_deg": (5, 100),
            "head_px": (1, 1000),
        }
        optional = {"bmi": (12, 65), "px_per_m": (2, 1000), "camera_height_m": (1.2, 100)}
        ranges |= {name: v for name, v in optional.items() if getattr(self, name) is not None}
        for name, (least, most) in ranges.items():
            value = getattr(self, name)
            if np.shape(value) != (2,) or not least <= value[0] <= value[1] <= most:
                raise InputError(
                    f"{name}={value} must be a range (low, high) within {least} to {most}."
                )
        counts = np.hstack(
            [
                self.size,
                self.scenes,
                self.frames_per_scene,
                self.people,
                self.rig.ring if self.rig else 0,
            ]
        )
        rules = {
            "sizes and counts are whole numbers": counts.dtype.kind == "i",
            f"size is (height, width), of at most {MAX_PIXELS:,} pixels": np.shape(self.size)
            == (2,)
            and min(self.size) >= 16
            and np.prod(self.size) <= MAX_PIXELS,
            "scenes is three counts, and frames_per_scene at least 1": np.shape(self.scenes) == (3,)
            and min(self.scenes) >= 0
            and sum(self.scenes) * self.frames_per_scene > 0,
            "formations is five odds, not all zero": np.shape(self.formations) == (5,)
            and min(self.formations) >= 0 < sum(self.formations),
            "fps is from 0.1 to 240": self.fps is None or 0.1 <= self.fps <= 240,
            "stream is a whole number from 0": isinstance(self.stream, int) and self.stream >= 0,
            "supersample is from 1 to 4": self.supersample in range(1, 5),
            "empty_share is from 0 to 1, and population_spread from 0 to 2": 0
            <= self.empty_share
            <= 1
            and 0 <= self.population_spread <= 2,
            "skew is above 0, and places is not empty": self.skew > 0 and len(self.places) > 0,
            "unusual_share and clutter_share are from 0 to 1": 0 <= self.unusual_share <= 1
            and 0 <= self.clutter_share <= 1,
            "level and fill are True or False": {self.level, self.fill} <= {True, False},
            "bmi has a low end below its high end": self.bmi is None or self.bmi[0] < self.bmi[1],
            "rooms have one camera, not a rig": not (self.rig and ROOMS.keys() & self.places),
            f"fill and the setups {', '.join(RIG_SETUPS)} need a rig": self.rig is not None
            or not (self.fill or RIG_SETUPS.keys() & self.setups),
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(f"In a recipe, {rule}.")

    def draw_setup(self, rng: np.random.Generator) -> Recipe:
        """The recipe of one scene. Its range of people stays within this one's."""
        if not self.setups:
            return self
        changes = SETUPS[self.setups[rng.integers(len(self.setups))]]
        people = tuple(np.clip(changes.get("people", self.people), *self.people).tolist())
        return _changed(self, changes | dict(people=people, setups=()))

    def draw_count(self, rng: np.random.Generator) -> int:
        if self.setups:
            return self.draw_setup(rng).draw_count(rng)
        (fewest, most), (size, empty) = self.people, rng.random(2)
        return (
            0 if empty < self.empty_share else fewest + int((most - fewest + 1) * size**self.skew)
        )


def _changed(recipe: Recipe, changes: dict[str, Any]) -> Recipe:
    own = {key: value for key, value in changes.items() if not key.startswith("rig.")}
    if of_rig := {key.removeprefix("rig."): changes[key] for key in changes.keys() - own}:
        own["rig"] = replace(recipe.rig or Rig(), **of_rig)
    return replace(recipe, **own)


_TINY = Recipe(
    size=(128, 192), scenes=(4, 1, 2), frames_per_scene=3, people=(0, 8), distance_m=(5.0, 8.0)
)
_VARIED = Recipe(
    size=(576, 768),
    scenes=(1000, 40, 80),
    frames_per_scene=4,
    people=(1, 1200),
    skew=3.5,
    empty_share=0.04,
    per_m2=(0.05, 1.2),
    distance_m=(4.0, 26.0),
    pitch_deg=(12.0, 60.0),
    fov_deg=(25.0, 60.0),
    head_px=(3.0, 120.0),
)
PRESETS = {
    "tiny": _TINY,
    "demo": Recipe(head_px=(4.5, 100.0)),
    "video": Recipe(size=(720, 1280), scenes=(4, 1, 1), frames_per_scene=100, fps=25.0),
    # Every kind of camera and crowd, for models that must count real people.
    "varied": _VARIED,
    # Also unusual people, unusual views, and things that are not people.
    "diverse": replace(
        _VARIED,
        stream=1,
        scenes=(1575, 25, 50),
        people=(0, 1200),
        unusual_share=0.4,
        clutter_share=0.3,
        setups=(
            *["measurable"] * 7,
            *["measurable_near"] * 4,
            *["ordinary", "ceiling", "zoomed"] * 2,
            *["dense", "overhead", "eye_level", "things"],
        ),
    ),
    "halls": Recipe(
        size=(576, 768),
        stream=2,
        scenes=(660, 10, 20),
        frames_per_scene=3,
        people=(0, 200),
        skew=1.5,
        per_m2=(1.7, 1.7),
        places=(*ROOMS, *["lecture_hall"] * 6, *["classroom"] * 2),
        population="ansur",
        child_share=0.0,
        unusual_share=0.45,
        head_px=(4.0, 200.0),
    ),
    "anthropos_v": Recipe(
        size=(1080, 1920),
        scenes=(542, 70, 156),
        frames_per_scene=900,
        fps=30.0,
        people=(5, 100),
        skew=2.0,
        head_px=(12.0, 200.0),
    ),
    "rig_tiny": replace(
        _TINY, scenes=(2, 1, 1), frames_per_scene=2, distance_m=(9.0, 11.0), rig=Rig((6.0, 7.0), 2)
    ),
    "rig_small": Recipe(
        size=(256, 448),
        scenes=(40, 5, 10),
        frames_per_scene=5,
        people=(20, 100),
        distance_m=(17.0, 22.0),
        pitch_deg=(15.0, 70.0),
        fov_deg=(40.0, 40.0),
        rig=Rig((16.0, 19.0), 6),
    ),
    # From a courtyard with cameras at head height to a square seen from roofs.
    "rig_varied": Recipe(
        size=(352, 512),
        scenes=(600, 30, 45),
        frames_per_scene=3,
        people=(1, 500),
        skew=4.0,
        empty_share=0.03,
        per_m2=(0.02, 2.0),
        distance_m=(5.0, 8.5),
        pitch_deg=(11.0, 42.0),
        fov_deg=(32.0, 55.0),
        rig=Rig((7.5, 9.5), 2, scale=(0.8, 2.4), wander=1.0),
    ),
    # Cameras from head height to 100 m away, over crowds from none to packed.
    "rig_diverse": Recipe(
        size=(352, 512),
        stream=3,
        scenes=(1540, 20, 40),
        frames_per_scene=2,
        people=(0, 700),
        per_m2=(0.02, 2.0),
        rig=Rig((7.0, 7.5), 1, (0.85, 1.7), 1.0, ("low", "low", "pole", "overhead", "far", "far")),
        unusual_share=0.35,
        clutter_share=0.25,
        setups=(*["courtyard"] * 3, *["sparse", "busy"] * 2, *["packed"] * 4),
    ),
    # Small sites that are packed full, to thin out for monitoring.
    "rig_packed": Recipe(
        size=(360, 640),
        scenes=(0, 0, 30),
        frames_per_scene=1,
        people=(20, 270),
        skew=0.01,
        per_m2=(6.0, 6.0),
        packed_per_m2=(6.0, 6.0),
        formations=(0, 1, 0, 0, 0),
        distance_m=(8.0, 11.0),
        pitch_deg=(22.0, 50.0),
        fov_deg=(38.0, 52.0),
        rig=Rig((7.2, 7.2), 0, scale=(1.0, 1.15), wander=0.5),
    ),
    "synmvcrowd": Recipe(
        size=(1080, 1920),
        scenes=(30, 10, 10),
        frames_per_scene=200,
        people=(200, 1000),
        skew=1.42,  # for the paper's mean of 530
        distance_m=(80.0, 105.0),
        pitch_deg=(15.0, 70.0),
        fov_deg=(40.0, 40.0),
        rig=Rig(),
    ),
}


def preset(name: str, **changes: Any) -> Recipe:
    """The simulator's recipe of that name.

    `changes` replace fields. Those of the rig are named as in "rig.ring".
    """
    recipe = PRESETS[check_choice("preset", name.lower(), PRESETS)]
    known = [f.name for f in fields(Recipe)] + [f"rig.{f.name}" for f in fields(Rig) if recipe.rig]
    own: dict[str, Any] = {
        check_choice("recipe setting", key, known): tuple(value)
        if isinstance(value, list)
        else value
        for key, value in changes.items()
    }
    for key in ("places", "camera_conditions", "setups", "rig.mounts"):
        if isinstance(own.get(key), str):
            own[key] = (own[key],)
    try:
        recipe = _changed(recipe, own)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"A value in {changes} has the wrong type for a recipe.") from error
    for setup in recipe.setups:
        for key, value in SETUPS[setup].items():
            if key != "people" and own.get(key, value) != value:
                raise InputError(
                    f"The setup '{setup}' has its own {key}, so yours would be ignored in its "
                    "scenes. Also set setups=ordinary, or other setups that leave it alone."
                )
    return recipe
