"""One instant seen by several calibrated cameras."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.structures.crowd_sample import CrowdSample, Prediction, Weighted


@dataclass(frozen=True)
class GroundPeople:
    """N people in the world. It answers the same questions as `People`, in metres."""

    position_m: np.ndarray  # (N, 3) the labelled point: the head or the feet, by dataset
    body_volume_l: np.ndarray | None = None  # (N,)
    cameras: Sequence[Camera] = ()  # that watch them. The estimator adds these for its losses

    def __len__(self) -> int:
        return len(self.position_m)

    def __getitem__(self, rows: np.ndarray) -> GroundPeople:
        litres = self.body_volume_l
        return GroundPeople(
            self.position_m[rows], None if litres is None else litres[rows], self.cameras
        )

    @property
    def count(self) -> int:
        return len(self)

    @property
    def volume_l(self) -> float | None:
        return None if self.body_volume_l is None else float(self.body_volume_l.sum())

    def volume_carriers(self) -> tuple[Weighted, Weighted]:
        litres = np.zeros(len(self)) if self.body_volume_l is None else self.body_volume_l
        return (self.position_m[:, :2], litres), (np.zeros((0, 2)), np.zeros(0))

    def weighted_points(self, quantity: str) -> Weighted:
        """(N, 2) positions and (N,) amounts. On the ground, volume is always the whole body's."""
        amounts = np.ones(len(self)) if quantity == "count" else self.body_volume_l
        if amounts is None:
            raise InputError(f"The model learns '{quantity}', but this dataset has no volumes.")
        return self.position_m[:, :2], amounts


@dataclass
class RigSample:
    """Views, each with its camera, and the people on the ground that they watch."""

    views: list[CrowdSample]
    ground: Grid
    source: str = ""
    people: GroundPeople | None = None
    patches: list[Grid] | None = None  # the parts of the ground to train on; None is all of it
    prediction: Prediction | None = None
    target_domain: bool = False  # in domain adaptation

    def without_labels(self) -> RigSample:
        return replace(self, views=[view.without_labels() for view in self.views], people=None)

    @property
    def labels(self) -> GroundPeople:
        if self.people is None:
            raise InputError(f"{self.source or 'This sample'} has no labels to train or score on.")
        return self.people

    @property
    def human_num(self) -> int:
        return self.labels.count

    @property
    def cameras(self) -> list[Camera]:
        cameras = [view.camera for view in self.views if view.camera is not None]
        if len(cameras) < len(self.views):
            raise InputError(f"{self.source or 'This sample'} has a view without a camera.")
        return cameras


def views_of(sample: CrowdSample | RigSample) -> list[CrowdSample]:
    return sample.views if isinstance(sample, RigSample) else [sample]
