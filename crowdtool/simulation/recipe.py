"""What to simulate. A recipe and a seed fix every file of a dataset."""

from dataclasses import dataclass, replace

from crowdtool.bodies import POPULATIONS
from crowdtool.errors import InputError, check_choice

SPLITS = ("train", "val", "test")
MAX_PEOPLE = 2000


@dataclass(frozen=True)
class Rig:
    """Cameras east, south, west and north of a region, and `ring` more around it."""

    region_m: tuple[float, float] = (100.0, 120.0)  # each side varies by 15% between scenes
    ring: int = 46


@dataclass(frozen=True)
class Recipe:
    """Triples are for train, val and test. Pairs are ranges to draw from.

    Without a `rig`, each frame has one new camera and is written in ANTHROPOS-V's layout. With
    one, each scene has fixed cameras and is written in SynMVCrowd's.
    """

    size: tuple[int, int] = (432, 768)  # height, width
    scenes: tuple[int, int, int] = (150, 15, 30)
    frames_per_scene: int = 6
    characters: tuple[int, int, int] = (1500, 300, 500)
    people: tuple[int, int] = (10, 100)  # who add volume to the frame, or stand in the region
    population: str = "nhanes"
    child_share: float = 0.1
    distance_m: tuple[float, float] = (9.0, 19.0)  # from a camera to where it aims
    pitch_deg: tuple[float, float] = (14.0, 48.0)  # below the horizon
    fov_deg: tuple[float, float] = (32.0, 50.0)  # vertical
    supersample: int = 2
    body: str | None = None  # a SMPL or SMPL-X file, in place of the built-in body
    rig: Rig | None = None

    def __post_init__(self) -> None:
        check_choice("population", self.population, POPULATIONS)
        if not 0 <= self.people[0] <= self.people[1] <= min(MAX_PEOPLE, *self.characters):
            raise InputError(
                f"people={self.people} must be a range from 0 up to {MAX_PEOPLE}, and within "
                f"every split's characters={self.characters}."
            )


_TINY = Recipe(
    size=(128, 192),
    scenes=(4, 1, 2),
    frames_per_scene=3,
    characters=(24, 12, 12),
    people=(0, 8),
    distance_m=(5.0, 8.0),
)
PRESETS = {
    "tiny": _TINY,
    "demo": Recipe(),
    "full_hd": Recipe(size=(1080, 1920), scenes=(270, 36, 78), frames_per_scene=20),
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
    "synmvcrowd": Recipe(
        size=(1080, 1920),
        scenes=(30, 10, 10),
        frames_per_scene=200,
        characters=(4000, 2000, 2000),
        people=(200, 1000),
        distance_m=(80.0, 105.0),
        pitch_deg=(15.0, 70.0),
        fov_deg=(40.0, 40.0),
        rig=Rig(),
    ),
}


def preset(name: str) -> Recipe:
    return PRESETS[check_choice("preset", name.lower(), PRESETS)]
