"""What to simulate. A recipe and a seed fix every file of a dataset."""

from dataclasses import dataclass

from crowdtool.bodies import POPULATIONS
from crowdtool.errors import InputError, check_choice

SPLITS = ("train", "val", "test")
MAX_PEOPLE = 2000


@dataclass(frozen=True)
class Recipe:
    """Triples are for train, val and test. Pairs are ranges, drawn anew for each frame."""

    size: tuple[int, int] = (432, 768)  # height, width
    scenes: tuple[int, int, int] = (150, 15, 30)
    frames_per_scene: int = 6
    characters: tuple[int, int, int] = (1500, 300, 500)
    people: tuple[int, int] = (10, 100)  # who add volume to the frame
    population: str = "nhanes"
    child_share: float = 0.1
    distance_m: tuple[float, float] = (9.0, 19.0)  # from the camera to where it aims
    pitch_deg: tuple[float, float] = (14.0, 48.0)  # below the horizon
    fov_deg: tuple[float, float] = (32.0, 50.0)  # vertical
    supersample: int = 2
    body: str | None = None  # a SMPL or SMPL-X file, in place of the built-in body

    def __post_init__(self) -> None:
        check_choice("population", self.population, POPULATIONS)
        if not 0 <= self.people[0] <= self.people[1] <= min(MAX_PEOPLE, *self.characters):
            raise InputError(
                f"people={self.people} must be a range from 0 up to {MAX_PEOPLE}, and within "
                f"every split's characters={self.characters}."
            )


PRESETS = {
    "tiny": Recipe(
        size=(128, 192),
        scenes=(4, 1, 2),
        frames_per_scene=3,
        characters=(24, 12, 12),
        people=(0, 8),
        distance_m=(5.0, 8.0),
    ),
    "demo": Recipe(),
    "full_hd": Recipe(size=(1080, 1920), scenes=(270, 36, 78), frames_per_scene=20),
}


def preset(name: str) -> Recipe:
    return PRESETS[check_choice("preset", name.lower(), PRESETS)]
