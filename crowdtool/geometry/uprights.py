"""Straight edges in a picture. Those of walls and posts point at the vertical vanishing point."""

import cv2
import numpy as np

from crowdtool.geometry.camera import Camera

_LONGEST_PX, _MOST = 960, 300
_PLUMB_RAD, _END_PX = 0.012, 0.7  # how true an upright is, and how exactly its ends are found
_CHANCE = 0.25  # that of an edge which only looks upright, against that of a true one
_WORTH = 0.25  # of an edge, since a post has two and a wall's are cut into pieces


def straight_edges(image: np.ndarray) -> np.ndarray:
    """(M, 2, 2) the ends of the longest edges that are nearer to upright than to level."""
    zoom = min(_LONGEST_PX / max(image.shape[:2]), 1)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    found = cv2.createLineSegmentDetector().detect(grey)[0]
    ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2) + 0.5
    across, along = abs(ends[:, 1] - ends[:, 0]).T
    # A black border's edge is upright in the picture, whatever the camera.
    inside = (abs(ends[..., 0] / grey.shape[1] - 0.5) < 0.48).any(1)
    order = np.argsort(-along)
    kept = (inside & (along > across) & (along > 0.04 * grey.shape[0]) & (along > 12))[order]
    return ends[order[kept][:_MOST]].astype(float) / zoom


def upright_misfits(camera: Camera, edges_px: np.ndarray, slack: float = 1.0) -> np.ndarray:
    """(M,) residuals for least squares, which level off for edges that are not upright."""
    edge = edges_px[:, 1] - edges_px[:, 0]
    down = camera.scale_at(camera.centre_m + camera.rays(edges_px.mean(1)))[1]
    length_px = np.linalg.norm(edge, axis=1)
    sine = (edge[:, 0] * down[:, 1] - edge[:, 1] * down[:, 0]) / np.linalg.norm(down, axis=1)
    end_px = _END_PX * max(max(camera.size) / _LONGEST_PX, 1)
    off = np.nan_to_num(sine / np.hypot(_PLUMB_RAD * length_px, end_px) / slack, nan=9.0)
    likelihood = (np.exp(-(off**2) / 2) + _CHANCE) / (1 + _CHANCE)
    return np.sign(off) * np.sqrt(-2 * _WORTH * np.log(likelihood))
