"""Whether a camera's pictures still show its floor, now, from where it was calibrated."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from crowdtool.monitoring.states import COVERED, MOVED, OK

ANCHOR_S = 5.0
WIDTH_PX, BLOCK_PX = 480, 24
MOVED_PX = 4.0  # at that width
_LEAST_MATCHES, _ALIKE, _PLAIN, _MOST_HIDDEN = 10, 0.45, 0.35, 0.1


class _Landmarks(NamedTuple):
    points: np.ndarray
    descriptors: Any
    layout: np.ndarray  # coarse light and dark, of length 1


def _small(image: np.ndarray) -> np.ndarray:
    size = WIDTH_PX, max(round(WIDTH_PX * image.shape[0] / image.shape[1]), BLOCK_PX)
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)


def _landmarks(grey: np.ndarray) -> _Landmarks:
    """Spread over the picture, or a crowd would get them all."""
    evened = cv2.createCLAHE(2.0, (4, 4)).apply(grey)
    corners: Any = cv2.goodFeaturesToTrack(evened, 700, 0.005, 7)
    keypoints = [
        cv2.KeyPoint(x, y, 17, 0) for [[x, y]] in ([] if corners is None else corners.tolist())
    ]
    orb = cv2.ORB.create(nlevels=1, edgeThreshold=12, patchSize=17)
    kept, descriptors = orb.compute(evened, keypoints)
    coarse = cv2.resize(grey, (64, 36), interpolation=cv2.INTER_AREA).astype(np.float32)
    coarse = np.sign(coarse - cv2.GaussianBlur(coarse, (0, 0), 3)).ravel()
    points = np.reshape([point.pt for point in kept], (-1, 2))
    return _Landmarks(points, descriptors, coarse / len(coarse) ** 0.5)


def _stayed(before: _Landmarks, now: _Landmarks) -> bool | None:
    """Whether the view is where it was. None if too little of it is recognised to tell."""
    if min(len(before.points), len(now.points)) < _LEAST_MATCHES:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(before.descriptors, now.descriptors)
    rows = np.array([(m.queryIdx, m.trainIdx) for m in matches if m.distance < 60], int).reshape(
        -1, 2
    )
    then, found = before.points[rows[:, 0]], now.points[rows[:, 1]]
    still = np.linalg.norm(found - then, axis=1) < MOVED_PX
    # A caption burnt into the picture stays put when the camera turns, and a turn about the axis
    # leaves the middle in place. So what stayed must be spread along both axes.
    spread = (
        still.sum() >= _LEAST_MATCHES
        and np.subtract(*np.percentile(then[still], [80, 20], 0)).min() > 15
    )
    together, wide = 0, False
    if (~still).sum() >= _LEAST_MATCHES:
        inliers = cv2.estimateAffinePartial2D(
            then[~still], found[~still], ransacReprojThreshold=2.5
        )[1]
        together = int(inliers.sum())
        wide = together > 0 and np.ptp(then[~still][inliers[:, 0] > 0, 0]) > WIDTH_PX / 3
    if wide and together >= max(2 * _LEAST_MATCHES, 1.5 * still.sum()):
        return False
    return True if spread else None


def _blocks(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each block's brightness, and whether it is without detail."""
    fine = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.5)
    detail = np.abs(fine - cv2.GaussianBlur(fine, (0, 0), 3))
    size = grey.shape[1] // BLOCK_PX, grey.shape[0] // BLOCK_PX
    level, detail = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (fine, detail))
    return level, detail < _PLAIN


class Health:
    """Judges one camera's pictures, in order.

    Args:
        watched: (N, 2) where the zones lie in the picture, as shares of its width and height.
        reference: what the camera showed when it was calibrated. By default its first good picture.
    """

    def __init__(self, watched: np.ndarray, reference: np.ndarray | None = None) -> None:
        self.watched = watched
        self.reference = self.anchor = None if reference is None else _landmarks(_small(reference))
        self.plain_level: np.ndarray | None = None  # of the blocks known to be plain; else NaN
        if reference is not None:
            level, plain = _blocks(_small(reference))
            self.plain_level = np.where(plain, level, np.nan)
        self.anchored_s = -np.inf

    def _covered(self, level: np.ndarray, plain: np.ndarray) -> bool:
        """Plain floor is told from a cover by having been plain, and about as bright, before."""
        cols, rows = (self.watched * level.shape[::-1]).astype(int).T
        known = level if self.plain_level is None else self.plain_level
        if known.shape != level.shape:
            known = cv2.resize(known, level.shape[::-1], interpolation=cv2.INTER_NEAREST)
        usual = (level > known / 2) & (level < known * 2) & (level > 12) & (level < 250)
        hidden = (plain & ~usual)[rows, cols]
        if plain.mean() > 0.95 or hidden.sum() > _MOST_HIDDEN * len(hidden):
            return True
        self.plain_level = np.where(plain, level, np.nan if self.plain_level is None else known)
        return False

    def check(self, image: np.ndarray, time_s: float) -> str:
        grey = _small(image)
        if self._covered(*_blocks(grey)):
            return COVERED
        now = _landmarks(grey)
        if self.reference is None or self.anchor is None:
            self.reference = self.anchor = now
        # As light and crowd change, the reference may not be recognised. A recent picture is.
        stayed = _stayed(self.reference, now)
        stayed = _stayed(self.anchor, now) if stayed is None else stayed
        if stayed is None:  # a plain floor has few landmarks
            stayed = (self.anchor.layout * now.layout).sum() > _ALIKE
        if not stayed:
            return MOVED
        if time_s - self.anchored_s >= ANCHOR_S:
            self.anchor, self.anchored_s = now, time_s
        return OK
