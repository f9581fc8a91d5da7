"""Which parts of a camera's picture would show a crowd, if there were one.

Every part must be explained: by the empty scene as it is known, or by people who show clearly.
Smoke, glare, drops and covers are neither, so nothing here needs to recognise them.
"""

from typing import NamedTuple

import cv2
import numpy as np

from crowdtool.geometry import Camera
from crowdtool.monitoring import clarity
from crowdtool.monitoring.aim import Aim
from crowdtool.monitoring.background import Background, Comparison
from crowdtool.monitoring.clarity import PX_PER_M, Detail, blurred, grown
from crowdtool.monitoring.floor import HEAD_M
from crowdtool.monitoring.states import COVERED, MOVED

_WIDE_M, _WIDEST_M = 0.6, 0.9  # of a person
_WALK_M_S = 1.5
_MOST_PIXELS = 500_000
_MOST_UNRECOGNISED = 0.75  # of the scene's texture
_SHADOW = 0.3  # how far what may be someone's shadow counts as unexplained


class Fault(NamedTuple):
    state: str
    cause: str


class Verdict(NamedTuple):
    """Its maps cover the picture, at a size of their own."""

    size: tuple[int, int]  # of the picture
    obscured: np.ndarray  # the share of the picture around each point that is unexplained
    hidden: np.ndarray  # where so much is that nothing can be read


def _crowded(heads_px: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Where more than one head lies in each square metre of the picture."""
    heads = np.zeros(size, np.float32)
    np.add.at(heads, tuple(heads_px.astype(int).T[::-1]), 1)
    return blurred(heads, 0.7 * PX_PER_M) * PX_PER_M**2 > 1


class Sight:
    """Judges one camera's pictures, in order. The first sound one shows it the scene.

    Args:
        watched_m: (N, 3) points on the floor of the zones that it sees.
    """

    def __init__(self, camera: Camera, watched_m: np.ndarray) -> None:
        depths_m = camera.project(watched_m + np.array([0, 0, 1]))[1]
        focal_px = np.abs(camera.intrinsics.diagonal()[1::-1])
        size = camera.size / focal_px * min(PX_PER_M * np.median(depths_m), focal_px.max())
        size *= min(1, (_MOST_PIXELS / size.prod()) ** 0.5)
        self.camera = camera.resized(tuple(size.round().clip(32).astype(int).tolist()))
        self.floor_m, self.farthest_m = float(np.median(watched_m[:, 2])), 2 * depths_m.max()
        self.aim = Aim()
        self.background: Background | None = None
        self.crowd, self.crowd_s = np.zeros(self.camera.size, bool), -np.inf  # when last seen
        self.lost = self.crowd

    def _bodies(self, heads_px: np.ndarray, width_m: float = _WIDE_M) -> np.ndarray:
        """Where people with these heads may be in the picture, if they stand on the floor."""
        camera, mask = self.camera, np.zeros(self.camera.size, np.uint8)
        if len(heads_px):
            rays = np.pad(camera.ideal(heads_px), ((0, 0), (0, 1)), constant_values=1)
            rays = np.einsum("ni,ij->nj", rays, camera.rotation)
            rays = np.nan_to_num(rays / np.linalg.norm(rays, axis=1)[:, None])
            drop_m = max(camera.centre_m[2] - self.floor_m - HEAD_M, 0.3)
            reach_m = (drop_m / np.maximum(-rays[:, 2], 1e-6)).clip(1.5, self.farthest_m)
            shins_m = camera.centre_m + reach_m[:, None] * rays - (0, 0, HEAD_M - 0.2)
            shins_px, depths_m = camera.project(shins_m)
            widths_px = width_m * abs(camera.intrinsics[1, 1]) / depths_m.clip(1.5)
            ends = np.nan_to_num(np.hstack([heads_px, shins_px])).clip(-1e4, 1e4).astype(int)
            for (x, y, shin_x, shin_y), width_px in zip(ends.tolist(), widths_px.tolist()):
                cv2.line(mask, (x, y), (shin_x, shin_y), (1,), max(round(width_px), 1))
        return mask > 0

    def _vanished(self, bodies: np.ndarray, scene: Comparison, time_s: float) -> np.ndarray:
        """Where a crowd went faster than it could walk, and left nothing but plain colour."""
        walked_px = PX_PER_M * min(0.5 + _WALK_M_S * (time_s - self.crowd_s), 100)
        missing = self.crowd & ~bodies & ~scene.same
        missing &= grown(~grown(~missing, walked_px), walked_px)
        self.lost = (self.lost | missing) & ~bodies & ~scene.same
        self.crowd, self.crowd_s = grown(bodies, 3), time_s
        return self.lost

    def _small(self, picture: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = self.camera.size[::-1]
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        return small, heads.clip(0, 0.9999) * size

    def refer_to(self, picture: np.ndarray, heads: np.ndarray) -> None:
        """Take the scene from a still of any age, in place of the first sound picture."""
        small, heads_px = self._small(picture, heads)
        people = self._bodies(heads_px, _WIDEST_M)
        self.aim.stayed(picture, people, -np.inf)
        self.background = Background(small, people)

    def judge(
        self, picture: np.ndarray, heads: np.ndarray, time_s: float, seen: np.ndarray | None = None
    ) -> Verdict | Fault:
        """`heads` (N, 2) are what the model finds in it, as shares of its width and height.

        `seen` is the model's own map of where it could find anyone. It can only add to what is
        hidden.
        """
        small, heads_px = self._small(picture, heads)
        bodies, people = self._bodies(heads_px), self._bodies(heads_px, _WIDEST_M)
        detail = Detail.of(small)
        if cause := detail.fault():
            return Fault(COVERED, cause)
        if (blocking := clarity.blocking(picture, bodies)) > clarity.MOST_BLOCKING:
            return Fault(COVERED, "The picture is compressed too much.")
        if (stayed := self.aim.stayed(picture, people, time_s)) is False:
            return Fault(MOVED, "Its view has shifted since it was calibrated.")
        self.background = self.background or Background(small, people)
        steady = self.background.steadied(small, people)
        scene = self.background.compare(steady, bodies)
        marks = scene.textured & ~people
        unrecognised = 1 - scene.same[marks].mean() if marks.mean() > 0.05 else 0.0
        if not stayed and unrecognised > _MOST_UNRECOGNISED:
            if scene.gone[marks].mean() > 0.5:
                return Fault(COVERED, "Its picture no longer shows the scene.")
            return Fault(MOVED, "Its view is not the one that it was calibrated with.")

        shown = scene.shown & ~self._vanished(bodies, scene, time_s)
        clear = self._bodies(heads_px[detail.clear_at(heads_px)])
        unexplained = (~(shown | clear)).astype(np.float32)
        unexplained[scene.shaded & ~bodies & ~self.lost & grown(bodies, 1.5 * PX_PER_M)] *= _SHADOW
        # One person's plain coat has no fine detail either, but a crowd has it everywhere.
        smeared = clear & clarity.smeared(small, bodies) & _crowded(heads_px, bodies.shape)
        # A solid patch hides whoever is behind it, and so does a wide scatter of small ones.
        solid, scattered = (blurred(unexplained + 0.6 * smeared, m * PX_PER_M) for m in (0.5, 1))
        hidden = (solid > 0.6) | (scattered > 0.42)
        if seen is not None:
            hidden |= cv2.resize(seen.astype(np.float32), hidden.shape[::-1]) < 0.5
        self.background.learn(steady, shown, ~people & (solid < 0.3) & ~grown(hidden, PX_PER_M))
        # What spoils the scenery or shows the codec's blocks spoils the crowd too, unseen.
        overall = 0.5 * max(unrecognised - 0.1, 0) + 0.5 * max(blocking - clarity.USUAL_BLOCKING, 0)
        obscured = blurred(unexplained + smeared, 0.5 * PX_PER_M) + overall
        return Verdict((len(picture), picture.shape[1]), obscured, hidden)
