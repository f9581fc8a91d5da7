"""A perspective camera in a right-handed, z-up world measured in metres."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crowdtool.errors import InputError
from crowdtool.geometry.lenses import FisheyeLens, Lens, undistort


def _affine(matrix: np.ndarray, points: Any, shift: np.ndarray) -> Any:
    if not isinstance(points, np.ndarray):  # a tensor, on any device
        moves = points.new_tensor(np.column_stack([matrix, shift]))
        return (points[:, None] * moves[:, :-1]).sum(2) + moves[:, -1]
    # Not matmul: BLAS threads keep spinning after it, and take the cores from torch's.
    return (np.einsum("ij,jn->in", matrix, np.ascontiguousarray(points.T)) + shift[:, None]).T


@dataclass(frozen=True, eq=False)
class Camera:
    """A calibrated camera, which maps points of the world to pixels.

    Camera axes are x right, y down, z forward; pixel centres lie at +0.5.
    """

    size: tuple[int, int]  # height, width
    intrinsics: np.ndarray  # (3, 3)
    rotation: np.ndarray  # (3, 3) world to camera
    translation_m: np.ndarray  # (3,)
    lens: Lens | None = None  # None is a pinhole
    upright: bool = False  # its pixels are an image file's as EXIF turns them, not as stored
    covariance: np.ndarray | None = None  # (8, 8) of its errors, as in `geometry.uncertainty`

    def __post_init__(self) -> None:
        numbers = np.hstack([self.intrinsics, self.rotation, self.translation_m[:, None]])
        if min(self.size) < 1 or not np.isfinite(numbers).all() or 0 in self.intrinsics.diagonal():
            raise ValueError("a camera needs a size, a focal length and a finite pose")

    @classmethod
    def looking_at(
        cls, centre_m: np.ndarray, target_m: np.ndarray, fov_deg: float, size: tuple[int, int]
    ) -> Camera:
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
    def pitch_deg(self) -> float:
        """Negative when looking down."""
        return float(np.degrees(np.arcsin(self.rotation[2, 2].clip(-1, 1))))

    @property
    def matrix(self) -> np.ndarray:
        """(3, 4), from homogeneous world points to (x * depth, y * depth, depth), without lens."""
        return self.intrinsics @ np.column_stack([self.rotation, self.translation_m])

    def moved(self, scale: np.ndarray, shift_px: np.ndarray, size: tuple[int, int]) -> Camera:
        """The camera of an image in which every pixel p has become p * scale + shift_px."""
        move = np.array([[scale[0], 0, shift_px[0]], [0, scale[1], shift_px[1]], [0, 0, 1]])
        return replace(self, size=size, intrinsics=move @ self.intrinsics)

    def resized(self, size: tuple[int, int]) -> Camera:
        return self.moved(np.divide(size, self.size)[::-1], np.zeros(2), size)

    def for_image(self, image: np.ndarray, source: object) -> Camera:
        """Resized to an image of the same shape, which `source` names in the error otherwise."""
        return self.for_size((image.shape[0], image.shape[1]), source)

    def for_size(self, size: tuple[int, int], source: object) -> Camera:
        """As `for_image`. Pixels that are not square may also have been stretched to squares."""
        height, width = size
        stretch = width / self.size[1] / (height / self.size[0])
        pixel_shape = abs(self.intrinsics[1, 1] / self.intrinsics[0, 0])  # width over height
        # Standards differ by 2.3% on the shape of a television pixel.
        squared = abs(pixel_shape - 1) > 0.05 and abs(stretch / pixel_shape - 1) < 0.03
        if abs(stretch - 1) > 0.01 and not squared:
            raise InputError(
                f"{source} is {width} x {height}, but its camera was calibrated at "
                f"{self.size[1]} x {self.size[0]}, which has another shape."
            )
        return self.resized(size)

    def in_world(self, axes: ArrayLike, origin_m: ArrayLike = (0, 0, 0)) -> Camera:
        """The same camera in a new world, in which old point = `axes` @ new point + `origin_m`."""
        translation_m = self.translation_m + self.rotation @ origin_m
        return replace(self, rotation=self.rotation @ axes, translation_m=translation_m)

    def locate(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pixels (..., 2), depths (...) and whether the camera sees each of (..., 3) points.

        It sees those in front of it, before the lens model folds back, and inside the frame.
        Without a lens or with one of OpenCV's two, the points may be a torch tensor. A metre spans
        about focal length / depth pixels, so a fisheye's depth is along the ray, not the axis.
        """
        local = _affine(self.rotation, points_m.reshape(-1, 3), self.translation_m)
        with np.errstate(all="ignore"):  # points level with the camera are masked below
            ideal = local[:, :2] / local[:, 2:]
            bent, unfolded = (ideal, True) if self.lens is None else self.lens.distort(ideal)
            pixels = _affine(self.intrinsics[:2, :2], bent, self.intrinsics[:2, 2])
        depths_m = local[:, 2]
        if isinstance(self.lens, FisheyeLens):
            depths_m = (local * local).sum(1) ** 0.5 * (2 * (depths_m > 0) - 1)
        (x, y), (height, width), shape = pixels.T, self.size, points_m.shape[:-1]
        seen = (local[:, 2] > 0) & unfolded & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        return pixels.reshape(*shape, 2), depths_m.reshape(shape), seen.reshape(shape)

    def project(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., 3) world points to (..., 2) pixels and (...) depths, negative behind the camera."""
        return self.locate(points_m)[:2]

    def ideal(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 2) x / z and y / z, in the camera's axes, of the rays through (N, 2) pixels."""
        bent = (pixels - self.intrinsics[:2, 2]) @ np.linalg.inv(self.intrinsics[:2, :2]).T
        return bent if self.lens is None else undistort(self.lens, bent)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 3) unit vectors in the world, through (N, 2) pixels."""
        local = np.column_stack([self.ideal(pixels), np.ones(len(pixels))])
        return _affine(self.rotation.T, local, np.zeros(3)) / np.linalg.norm(local, axis=1)[:, None]

    def scale_at(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels per metre (N,) across the line of sight at (N, 3) points, and which way is down.

        Down is (N, 2) in the image, of length 1 seen from the side and 0 from straight above.
        """
        across = np.cross(points_m - self.centre_m, (1e-9, 0, 1))
        across /= np.linalg.norm(across, axis=1)[:, None]
        at, aside, below = (
            self.project(points_m + 1e-3 * s)[0] for s in (0, across, -np.eye(3)[2])
        )
        step_px = np.linalg.norm(aside - at, axis=1)
        return 1e3 * step_px, (below - at) / step_px[:, None]

    def sees(self, points_m: np.ndarray) -> np.ndarray:
        return self.locate(points_m)[2]
