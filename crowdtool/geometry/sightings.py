"""People as one camera sees them: the measurements from which that camera is found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from crowdtool.geometry.camera import Camera
from crowdtool.geometry.uncertainty import on_level

ADULT_M = 1.70  # the mean height of adults in shoes, unless the user knows better
HEAD_SHARE = 0.94  # of a person's height, at which the middle of their head is
POSE_M = 0.08  # how far a standing person's head is from where their height would put it
_HEIGHT_SD = 0.055  # between adults, as a share
_CROWD_SD = 0.02  # between the means of crowds of one population
_POPULATION_SD = 0.04  # and between those of any crowds: nations' means are 1.55 to 1.77 m
_TALLER_THAN_CHILDREN = 0.88  # of the height that a quarter of the crowd exceeds


@dataclass(frozen=True)
class Sightings:
    """A row for each person in each picture. `_sd` marks a standard deviation."""

    size: tuple[int, int]  # of the pictures
    moment: np.ndarray  # (N,) the number of the picture
    head_px: np.ndarray  # (N, 2)
    foot_px: np.ndarray  # (N, 2)
    foot_sd_px: np.ndarray  # (N,)
    px_per_m: np.ndarray  # (N,) at the head
    scale_sd: np.ndarray  # (N,) relative
    height_m: np.ndarray  # (N,)
    above_rad: np.ndarray  # (N,) the angle at which the camera looks down on their middle
    above_sd_rad: np.ndarray  # (N,)
    weight: np.ndarray  # (N,) from 0 to 1
    # The mean and the standard deviation of each of `from_people.shared_errors`, for this model.
    shared_errors: Mapping[str, Sequence[float]]
    mean_height_sd: float = 0.0  # relative

    @classmethod
    def of(cls, pictures: Sequence[Sightings]) -> Sightings:
        columns: dict[str, Any] = {
            name: np.concatenate([vars(one)[name] for one in pictures])
            for name, value in vars(pictures[0]).items()
            if isinstance(value, np.ndarray)
        }
        return replace(pictures[0], **columns)

    def __len__(self) -> int:
        return len(self.moment)

    def __getitem__(self, rows: np.ndarray) -> Sightings:
        columns: dict[str, Any] = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **columns)

    def as_ruler(self, adult_m: float | None = None) -> Sightings:
        """Scaled so that the adults have that mean height, and weighed so that places count once.

        The model reads how tall someone looks far better than how tall they are. Someone who
        stands still is seen in every picture, with the same error.
        """
        if not len(self):
            return self
        adults = self.height_m > _TALLER_THAN_CHILDREN * np.percentile(self.height_m, 75)
        taller = (adult_m or ADULT_M) / self.height_m[adults].mean()
        surely_distinct = np.unique(self.moment[adults], return_counts=True)[1].max()
        sampling_sd = _HEIGHT_SD / np.sqrt(surely_distinct)
        beside = KDTree(self.head_px).query_ball_point(
            self.head_px, 0.1 * self.px_per_m, return_length=True
        )
        return replace(
            self,
            height_m=self.height_m * taller,
            px_per_m=self.px_per_m / taller,
            weight=1 / np.asarray(beside),
            mean_height_sd=np.hypot(sampling_sd, _CROWD_SD if adult_m else _POPULATION_SD),
        )

    def trodden_px(self, camera: Camera) -> np.ndarray:
        """(K, 2) the outline of the floor on which most of them stand: all but the farthest."""
        feet_m = on_level(camera, self.foot_px)
        range_m = np.nan_to_num(np.linalg.norm(feet_m - camera.centre_m, axis=1), nan=1e9)
        nearer = self.foot_px[range_m <= np.percentile(range_m, 80)]
        return shapely.get_coordinates(shapely.MultiPoint(nearer).convex_hull)
