"""A cast, posed and put on the ground."""

from typing import NamedTuple

import numpy as np
import torch

from crowdtool.bodies import Body
from crowdtool.simulation.mesh import Mesh, join, vertex_normals
from crowdtool.simulation.people.accessories import accessories
from crowdtool.simulation.people.cast import Cast
from crowdtool.simulation.people.clothing import chart_of, shell_m
from crowdtool.simulation.people.poses import Action
from crowdtool.simulation.places.place import Place

_AT_ONCE = 96  # bodies, so that skinning stays in the processor's cache


class Figures(NamedTuple):
    """N posed and clothed bodies, each about its own pelvis."""

    pose: np.ndarray
    vertices_m: np.ndarray
    joints_m: np.ndarray
    keypoints_m: np.ndarray
    turns: np.ndarray


class Bodies(NamedTuple):
    """What the renderer draws: N copies of one mesh, each with its own vertices and outfit."""

    vertices_m: np.ndarray  # (N, V, 3)
    normals: np.ndarray  # (N, V, 3)
    faces: np.ndarray  # (F, 3)
    chart: np.ndarray  # (V, 3)
    cuts: np.ndarray
    materials: np.ndarray


class Crowd(NamedTuple):
    bodies: Bodies
    accessories: Mesh
    keypoints_m: np.ndarray  # (N, 22, 3)
    keypoint_volume_l: np.ndarray  # (N, 22)
    facts: dict[str, np.ndarray]  # (N, ...) each, as label files name them


class Mannequin:
    """Measures a body's template once, and then dresses and poses any shape of it."""

    def __init__(self, body: Body) -> None:
        self.body, self.chart, self.faces = (
            body,
            chart_of(body),
            body.faces.numpy().astype(np.int32),
        )
        self.normals = vertex_normals(body.vertex_basis[:1].contiguous().numpy(), self.faces)[0]

    def pose(self, cast: Cast, pose: np.ndarray) -> Figures:
        vertices_m, others = np.empty((len(pose), *self.chart.shape), np.float32), []
        for start in range(0, max(len(pose), 1), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            clothes_m = shell_m(
                self.chart, self.normals, cast.outfits.cuts[some], cast.outfits.thickness_m[some]
            )
            posed = self.body(*map(torch.from_numpy, (cast.betas[some], pose[some], clothes_m)))
            for axis in range(3):  # far faster than one transposing copy
                vertices_m[some, :, axis] = posed.vertices_m.numpy()[..., axis]
            others.append((posed.joints_m, posed.keypoints_m, posed.turns))
        return Figures(pose, vertices_m, *(torch.cat(parts).numpy() for parts in zip(*others)))

    def stand(self, cast: Cast, figures: Figures, position_m: np.ndarray, place: Place) -> Crowd:
        """Feet on the ground at (N, 2) positions, or pelvis on the seat. It alters `figures`."""
        ground_m, vertices_m = place.elevation_m(position_m), figures.vertices_m
        on_seat_m = cast.seat_m + 0.065 * cast.facts["height_m"] - figures.joints_m[:, 0, 2]
        lift_m = np.where(cast.action == Action.SITTING, on_seat_m, -vertices_m[..., 2].min(1))
        shift_m = np.column_stack([position_m, ground_m + lift_m]).astype(np.float32)
        normals = vertex_normals(vertices_m, self.faces)  # before the shift, which costs precision
        for axis in range(3):
            vertices_m[..., axis] += shift_m[:, axis, None]
        outfits, joints_m = cast.outfits, figures.joints_m + shift_m[:, None]
        facts = cast.facts | {
            "position_m": np.column_stack([position_m, ground_m]),
            "action": cast.action,
            "betas": cast.betas,
            "pose": figures.pose,
            "translation_m": shift_m,
        }
        return Crowd(
            Bodies(vertices_m, normals, self.faces, self.chart, outfits.cuts, outfits.materials),
            join(accessories(outfits, joints_m, figures.turns, cast.facts["height_m"])),
            figures.keypoints_m + shift_m[:, None],
            cast.facts["part_volumes_l"] @ self.body.keypoint_shares.numpy(),
            facts,
        )
