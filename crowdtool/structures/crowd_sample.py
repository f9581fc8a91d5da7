"""The one sample type that passes between readers, transforms, models and metrics."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.structures.bodies import Bodies, BodyCrops

QUANTITIES = ("count", "head_volume", "part_volume")
SIGHT_PX = 16  # the side of a cell in a map of sight
Weighted = tuple[np.ndarray, np.ndarray]  # (M, 2) points and (M,) amounts


class Obscured(NamedTuple):
    """What a training transform has done to the view."""

    sight: np.ndarray  # (h, w) from 0 to 1 in cells of `SIGHT_PX`; NaN where there is no picture
    head_px: np.ndarray  # (M, 2) heads that it has hidden, which no longer count


@dataclass(frozen=True)
class People:
    """Labels of N people in one image. A label that the dataset lacks is None, never zero."""

    head_px: np.ndarray  # (N, 2) x, y
    head_visible: np.ndarray  # (N,) whether the head adds to the image's count
    keypoints_px: np.ndarray | None = None  # (N, J, 2)
    keypoint_volume_l: np.ndarray | None = None  # (N, J) what each adds to the image's volume
    head_volume_l: np.ndarray | None = None  # (N,) the same volume, carried by the head alone
    box_px: np.ndarray | None = None  # (N, 2, 2) least and greatest x, y of the whole body
    betas: np.ndarray | None = None  # (N, K) body shapes
    pose: np.ndarray | None = None  # (N, 24, 3) axis-angle, with the root's in the world
    # Sizes, which only our simulator knows.
    foot_px: np.ndarray | None = None  # (N, 2) the ground under the person
    below_px: np.ndarray | None = None  # (N, 2) the point one metre below the head
    px_per_m: np.ndarray | None = None  # (N,) at the head
    height_m: np.ndarray | None = None  # (N,) when standing
    body_volume_l: np.ndarray | None = None  # (N,) of the whole body, in frame or not
    crops: BodyCrops | None = None  # from `CutBodies`
    obscured: Obscured | None = None  # from `RandomCondition`; None is a clear view
    # What cropping cut away, which some losses still heed.
    head_cropped: np.ndarray | None = None  # (N,) visible heads that now lie outside
    uncropped_side_px: float | None = None  # the short side of the whole image
    hidden_share: np.ndarray | None = None  # (N,) of the keypoints that lie in the frame

    @classmethod
    def of_heads(cls, head_px: np.ndarray, **labels: Any) -> People:
        """All of whom count."""
        return cls(head_px, np.ones(len(head_px), bool), **labels)

    @property
    def _columns(self) -> dict[str, Any]:
        return {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}

    def __post_init__(self) -> None:
        lengths = {name: len(column) for name, column in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"Every label needs one row per person, got {lengths}")

    def __len__(self) -> int:
        return len(self.head_px)

    def __getitem__(self, rows: np.ndarray | slice) -> People:
        return replace(self, **{name: column[rows] for name, column in self._columns.items()})

    @property
    def count(self) -> int:
        return int(self.head_visible.sum())

    @property
    def head_counted(self) -> np.ndarray:
        """(N,) whether the head added to the count before any cropping."""
        return self.head_visible | (False if self.head_cropped is None else self.head_cropped)

    @property
    def with_volume(self) -> People:
        """Those whose head carries volume in this image: everyone, if volume is not labelled."""
        return self if self.head_volume_l is None else self[self.head_volume_l > 0]

    @property
    def volume_l(self) -> float | None:
        return None if self.keypoint_volume_l is None else float(self.keypoint_volume_l.sum())

    def moved(self, scale: np.ndarray, shift_px: np.ndarray) -> People:
        """Every point p becomes p * scale + shift_px. Amounts stay as they are."""
        names, side_px = ("head_px", "keypoints_px", "foot_px", "below_px"), self.uncropped_side_px
        points: Any = {k: at * scale + shift_px for k, at in self._columns.items() if k in names}
        return replace(
            self,
            **points,
            px_per_m=None if self.px_per_m is None else self.px_per_m * np.abs(scale).mean(),
            box_px=None if self.box_px is None else np.sort(self.box_px * scale + shift_px, 1),
            uncropped_side_px=side_px and side_px * float(np.abs(scale).min()),
        )

    def within(self, size: tuple[int, int]) -> People:
        """Points outside the half-open window of (height, width) stop adding to the totals."""

        inside = Grid(size).contains
        heads, on_keypoints = inside(self.head_px), self.keypoint_volume_l
        if on_keypoints is not None and self.keypoints_px is not None:
            on_keypoints = on_keypoints * inside(self.keypoints_px)
        return replace(
            self,
            head_visible=self.head_visible & heads,
            head_cropped=self.head_counted & ~heads,
            keypoint_volume_l=on_keypoints,
            head_volume_l=None if self.head_volume_l is None else self.head_volume_l * heads,
        )

    def volume_carriers(self) -> tuple[Weighted, Weighted]:
        """Visible heads, each with its person's litres; then the keypoints of everyone else.

        Together they hold `volume_l`. Without volume labels, heads carry none.
        """
        heads, seen = self.head_px[self.head_visible], self.head_visible
        if self.keypoint_volume_l is None:
            return (heads, np.zeros(len(heads))), (np.zeros((0, 2)), np.zeros(0))
        return (heads, self.keypoint_volume_l[seen].sum(1)), self[~seen].weighted_points(
            "part_volume"
        )

    def weighted_points(self, quantity: str) -> Weighted:
        """(M, 2) points and (M,) non-zero amounts of one of `QUANTITIES`."""
        points_px, amounts = {
            "count": (self.head_px, self.head_visible),
            "head_volume": (self.head_px, self.head_volume_l),
            "part_volume": (self.keypoints_px, self.keypoint_volume_l),
        }[quantity]
        if points_px is None or amounts is None:
            raise InputError(
                f"The model learns '{quantity}', but this dataset has no volume labels. "
                "Use a counting config, or a dataset in ANTHROPOS-V's layout."
            )
        return points_px[amounts > 0], amounts[amounts > 0].astype(np.float64)


@dataclass
class Prediction:
    """What a model found in one image or on one ground. What it does not estimate is None."""

    count: float | None = None
    volume_l: float | None = None
    points: np.ndarray | None = None  # (M, 2) heads in pixels, or ground positions in metres
    density: np.ndarray | None = None  # (h, w) people per cell
    cell: float = 1.0  # side of a cell of the maps, in the same unit
    volume_density: np.ndarray | None = None  # (h, w) litres per cell
    count_interval: tuple[float, float] | None = None  # meant to hold the truth 9 times in 10
    volume_interval_l: tuple[float, float] | None = None
    uncertainty: np.ndarray | None = None  # maps that add up; see `readout.intervals`
    seen: np.ndarray | None = None  # (h, w) in an image, as Gauge judges; see also `seen_cells`
    scores: np.ndarray | None = None  # (M,) how sure each point is
    point_volume_l: np.ndarray | None = None  # (M,)
    box_px: np.ndarray | None = None  # (M, 2, 2) least and greatest x, y
    bodies: Bodies | None = None  # the person at each point

    @classmethod
    def of_points(cls, points: np.ndarray, **columns: Any) -> Prediction:
        """Without a map, so that the totals are those of the points."""
        litres = columns.get("point_volume_l")
        volume_l = None if litres is None else float(litres.sum())
        return cls(float(len(points)), volume_l, points, **columns)

    @property
    def columns(self) -> dict[str, Any]:
        """Whatever has a row for each point."""
        names = "points", "scores", "point_volume_l", "box_px"
        return {name: v for name in names if (v := getattr(self, name)) is not None}

    @property
    def heat(self) -> np.ndarray | None:
        """The map to draw: that of people, or else that of litres."""
        return self.volume_density if self.density is None else self.density

    def scaled(self, factor: float) -> Prediction:
        """For the same image, `factor` times as large."""
        points, box_px = (None if at is None else factor * at for at in (self.points, self.box_px))
        bodies = self.bodies and self.bodies.scaled(factor)
        return replace(self, cell=factor * self.cell, points=points, box_px=box_px, bodies=bodies)

    def above(self, threshold: float) -> Prediction:
        """With only the points that score over `threshold`."""
        kept = np.greater(self.columns["scores"], threshold)
        columns = {name: column[kept] for name, column in self.columns.items()}
        return self.of_points(**columns) if self.heat is None else replace(self, **columns)


@dataclass
class CrowdSample:
    """One RGB image with its labels and, after a model has seen it, a prediction."""

    image: np.ndarray  # (H, W, 3) uint8
    source: str = ""
    people: People | None = None
    # People behind the image's volume, as its dataset counts them: the divisor of PP-MAE.
    human_num: int | None = None
    # Pixels of `image` per pixel of the file, along x and y. Metrics measure in the file's pixels.
    scale: np.ndarray = field(default_factory=lambda: np.ones(2))
    prediction: Prediction | None = None
    camera: Camera | None = None
    target_domain: bool = False  # in domain adaptation
    # For scoring only. Both are in the file's pixels, so no transform moves them.
    region: np.ndarray | None = None  # (H, W) whether a pixel is part of what is counted
    head_radii: np.ndarray | None = None  # (M, 5) NWPU's x, y, small and large radius, and level

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[0], self.image.shape[1]

    def moved(self, image: np.ndarray, scale: np.ndarray, shift_px: np.ndarray) -> CrowdSample:
        """With a new image, in which every pixel p has become p * scale + shift_px."""
        people, camera, size = self.people, self.camera, (image.shape[0], image.shape[1])
        return replace(
            self,
            image=image,
            people=None if people is None else people.moved(scale, shift_px),
            camera=None if camera is None else camera.moved(scale, shift_px, size),
            scale=self.scale * np.abs(scale),
        )

    def resized(self, factor: float) -> CrowdSample:
        if factor == 1:
            return self
        height, width = (max(1, round(length * factor)) for length in self.size)
        # Bilinear sampling skips pixels below half size.
        method = cv2.INTER_AREA if factor < 0.5 else cv2.INTER_LINEAR
        image = cv2.resize(self.image, (width, height), interpolation=method)
        scale = np.array([width, height]) / self.size[::-1]  # as realised, after rounding
        return self.moved(image, scale, np.zeros(2))

    def without_labels(self) -> CrowdSample:
        return replace(self, people=None, human_num=None, head_radii=None)

    @property
    def labels(self) -> People:
        """`people`, for code that cannot do without them."""
        if self.people is None:
            raise InputError(f"{self.source or 'This sample'} has no labels to train or score on.")
        return self.people
