"""A perspective camera in a right-handed, z-up world measured in metres."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Camera:
    """Camera axes are x right, y down, z forward; pixel centres lie at +0.5."""

    size: tuple[int, int]  # height, width
    intrinsics: np.ndarray  # (3, 3)
    rotation: np.ndarray  # (3, 3) world to camera
    translation_m: np.ndarray  # (3,)

    @classmethod
    def looking_at(
        cls, centre_m: np.ndarray, target_m: np.ndarray, fov_deg: float, size: tuple[int, int]
    ) -> "Camera":
        """A level camera at `centre_m`. `fov_deg` is the vertical field of view."""
        forward = (target_m - centre_m) / np.linalg.norm(target_m - centre_m)
        yaw = np.arctan2(forward[1], forward[0])
        right = np.array([np.sin(yaw), -np.cos(yaw), 0.0])
        rotation = np.stack([right, np.cross(forward, right), forward])
        focal_px = size[0] / 2 / np.tan(np.radians(fov_deg) / 2)
        intrinsics = np.array([[focal_px, 0, size[1] / 2], [0, focal_px, size[0] / 2], [0, 0, 1]])
        return cls(size, intrinsics, rotation, -rotation @ centre_m)

    @property
    def centre_m(self) -> np.ndarray:
        return -self.rotation.T @ self.translation_m

    @property
    def matrix(self) -> np.ndarray:
        """(3, 4), from homogeneous world points to (x * depth, y * depth, depth)."""
        return self.intrinsics @ np.column_stack([self.rotation, self.translation_m])

    def resized(self, size: tuple[int, int]) -> "Camera":
        scale = np.diag([size[1] / self.size[1], size[0] / self.size[0], 1.0])
        return Camera(size, scale @ self.intrinsics, self.rotation, self.translation_m)

    def project(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., 3) world points to (..., 2) pixels and (...) depths, negative behind the camera."""
        matrix = self.matrix
        scaled = points_m @ matrix[:, :3].T + matrix[:, 3]
        return scaled[..., :2] / scaled[..., 2:], scaled[..., 2]

    def sees(self, points_m: np.ndarray) -> np.ndarray:
        """Whether each point is in front of the camera and inside its frame."""
        pixels, depth_m = self.project(points_m)
        return (depth_m > 0) & ((pixels >= 0) & (pixels < self.size[::-1])).all(-1)
