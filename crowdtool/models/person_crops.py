"""Crops around people, their cameras, and labelled bodies as those cameras see them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torchvision.ops import roi_align

from crowdtool.bodies.skeleton import JOINTS, KEYPOINTS, mirrored_order
from crowdtool.errors import InputError
from crowdtool.structures import CrowdSample


class Crops(NamedTuple):
    """N boxes, each in one image of a batch. Lengths are in pixels."""

    image: Tensor  # (N, 1) its index
    centre: Tensor  # (N, 2)
    side: Tensor  # (N, 1) the height
    focal: Tensor  # (N, 1)
    principal: Tensor  # (N, 2)

    @classmethod
    def around(
        cls,
        boxes_px: Sequence[np.ndarray],
        samples: Sequence[CrowdSample],
        aspect: float,
        like: Tensor,
    ) -> Crops:
        """Each sample's (M, 2, 2) boxes, grown to `aspect`, height over width, and by a tenth."""
        tables = []
        for index, (boxes, sample) in enumerate(zip(boxes_px, samples)):
            (height, width), camera = sample.size, sample.camera
            optics = np.hypot(height, width), width / 2, height / 2  # a guess, without a camera
            if camera is not None:
                optics = abs(camera.intrinsics[1, 1]), *camera.intrinsics[:2, 2]
            side = 1.1 * (np.ptp(boxes, axis=1) * (aspect, 1)).max(1, initial=1.0)
            shared = np.tile(optics, (len(boxes), 1))
            tables.append(
                np.column_stack([np.full(len(boxes), index), boxes.mean(1), side, shared])
            )
        return cls(*like.new_tensor(np.concatenate(tables)).split([1, 2, 1, 1, 2], 1))

    def pick(self, rows: Tensor) -> Crops:
        return Crops(*(column[rows] for column in self))

    def jittered(self) -> Crops:
        """As a detector would have them."""
        shift = 0.03 * self.side * torch.randn_like(self.centre)
        zoom = (0.08 * torch.randn_like(self.side)).exp()
        return self._replace(centre=self.centre + shift, side=self.side * zoom)

    def half_sides(self, size: Sequence[int]) -> Tensor:
        return self.side * self.side.new_tensor([size[1] / size[0], 1]) / 2

    def cut(self, images: Tensor, size: Sequence[int]) -> Tensor:
        half = self.half_sides(size)
        boxes = torch.cat([self.image, self.centre - half, self.centre + half], 1)
        return roi_align(images, boxes, tuple(size), aligned=True)

    @property
    def vectors(self) -> Tensor:
        return torch.cat([self.centre - self.principal, self.side], 1) / self.focal

    def project(self, points_m: Tensor, placing: Tensor) -> Tensor:
        """(N, P, 3) about the pelvis, through the image's camera, to pixels from the centre."""
        metres_per_px, off_axis = 2 / (placing[:, :1] * self.side), self.centre - self.principal
        shift_m = torch.cat(
            [placing[:, 1:] + off_axis * metres_per_px, self.focal * metres_per_px], 1
        )
        seen = points_m + shift_m[:, None]
        return (
            self.focal[:, None] * seen[..., :2] / seen[..., 2:].clamp(min=0.1) - off_axis[:, None]
        )


def bodies_as_seen(sample: CrowdSample) -> tuple[np.ndarray, ...]:
    """Of everyone who adds volume: betas, pose in the camera's frame, and keypoints, NaN off frame.

    In a flipped image, that is the mirrored pose.
    """
    people, camera = sample.labels.with_volume, sample.camera
    if camera is None or people.pose is None or people.betas is None:
        raise InputError(
            "Mesh methods train on labelled bodies. Use a simulated dataset, with bodies=True."
        )
    assert people.keypoints_px is not None and people.keypoint_volume_l is not None
    keypoints_px = np.where(people.keypoint_volume_l[..., None] > 0, people.keypoints_px, np.nan)
    pose = people.pose.copy()
    if len(pose):
        pose[:, 0] = (
            Rotation.from_matrix(camera.rotation) * Rotation.from_rotvec(pose[:, 0])
        ).as_rotvec()
    if camera.intrinsics[0, 0] < 0:
        pose = pose[:, mirrored_order(JOINTS)] * (1, -1, -1)
        keypoints_px = keypoints_px[:, mirrored_order(KEYPOINTS)]
    return people.betas, pose, keypoints_px
