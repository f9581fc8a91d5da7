"""Whether a camera still points where it did when it was calibrated."""

from typing import Any, NamedTuple

import cv2
import numpy as np

ANCHOR_S = 5.0
WIDTH_PX = 480
MOVED_PX = 4.0  # at that width
_LEAST_MATCHES = 10


class _Landmarks(NamedTuple):
    points: np.ndarray
    descriptors: Any


def _landmarks(picture: np.ndarray, people: np.ndarray) -> _Landmarks:
    """Not on `people`, since a crowd that walks one way looks like a camera that turns."""
    size = WIDTH_PX, max(round(WIDTH_PX * picture.shape[0] / picture.shape[1]), 32)
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), size, None, 0, 0, cv2.INTER_AREA)
    evened, scenery = cv2.createCLAHE(2.0, (4, 4)).apply(grey), (~people).astype(np.uint8)
    corners: Any = cv2.goodFeaturesToTrack(evened, 700, 0.005, 7, mask=cv2.resize(scenery, size))
    keypoints = [
        cv2.KeyPoint(x, y, 17, 0) for [[x, y]] in ([] if corners is None else corners.tolist())
    ]
    orb = cv2.ORB.create(nlevels=1, edgeThreshold=12, patchSize=17)
    kept, descriptors = orb.compute(evened, keypoints)
    return _Landmarks(np.reshape([point.pt for point in kept], (-1, 2)), descriptors)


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


class Aim:
    """Follows one camera's pictures, in order. The first is its reference."""

    def __init__(self) -> None:
        self.reference: _Landmarks | None = None
        self.anchor: _Landmarks | None = None
        self.anchored_s = -np.inf

    def stayed(self, picture: np.ndarray, people: np.ndarray, time_s: float) -> bool | None:
        """None if too few landmarks are recognised to tell. `people` masks them, at any size."""
        now = _landmarks(picture, people)
        if self.reference is None or self.anchor is None:
            self.reference = self.anchor = now
        # As the light changes, the reference may not be recognised. A recent picture is.
        stayed = _stayed(self.reference, now)
        stayed = _stayed(self.anchor, now) if stayed is None else stayed
        if stayed and time_s >= self.anchored_s + ANCHOR_S:
            self.anchor, self.anchored_s = now, time_s
        return stayed
