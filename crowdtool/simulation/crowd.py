"""A cast of dressed characters, and a crowd of them standing somewhere."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from crowdtool.bodies import Body, Population, fit_shapes
from crowdtool.simulation.clothing import SLOTS, Tailor
from crowdtool.simulation.mesh import Mesh, vertex_normals
from crowdtool.simulation.poses import sample_poses

SPACING_M = 0.6


class Crowd(NamedTuple):
    mesh: Mesh
    keypoints_m: np.ndarray  # (N, 22, 3)
    keypoint_volume_l: np.ndarray  # (N, 22)
    facts: dict[str, np.ndarray]  # (N, ...) each, as label files name them


class Cast:
    """Characters with a fixed id, body and outfit."""

    def __init__(
        self, body: Body, population: Population, ids: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.body, self.faces = body, body.faces.numpy().astype(np.int32)
        subjects = population.sample(len(ids), rng)
        self.betas = fit_shapes(body, subjects, rng)
        self.bmi = subjects.mass_kg / subjects.height_m**2
        self.keypoint_volume_l = body.keypoint_volumes_l(self.betas).numpy()
        self.facts = {
            "ids": ids,
            "female": subjects.female,
            "age_years": subjects.age_years,
            "height_m": body.height_m(self.betas).numpy(),
            "part_volumes_l": body.part_volumes_l(self.betas).numpy(),
        }
        self.mean_head_height_m = float(subjects.height_m.mean()) - 0.11
        tailor = Tailor(body)
        outfits = [
            tailor.dress(*person, rng) for person in zip(subjects.female, subjects.age_years)
        ]
        thickness_m, self.face_slot, self.materials = map(np.stack, zip(*outfits))
        rest = body.rest_vertices_m(self.betas).numpy()
        self.clothes_m = thickness_m[..., None] * vertex_normals(rest, self.faces)
        self.texture_m = rest[..., [0, 2, 1]]  # z up, as patterns expect

    def gather(self, positions_m: np.ndarray, rng: np.random.Generator) -> Crowd:
        """Different characters, posed, with their feet on the ground at (N, 2) positions."""
        count = len(positions_m)
        who = rng.choice(len(self.betas), count, replace=False)
        # Some follow a common stream, either way along it; the rest face anywhere.
        stream = rng.uniform(0, 2 * np.pi) + np.pi * rng.integers(2, size=count)
        heading = stream + rng.normal(0, rng.choice([0.3, 3.0]), count)
        upright = Rotation.from_euler("xz", np.column_stack([np.full(count, np.pi / 2), heading]))
        pose = sample_poses(self.bmi[who], rng)
        pose[:, 0] = upright.as_matrix() @ pose[:, 0]
        posed = self.body(self.betas[who], *map(torch.from_numpy, (pose, self.clothes_m[who])))
        vertices = posed.vertices_m.numpy()
        shift = np.column_stack([positions_m, -vertices[..., 2].min(1)]).astype(np.float32)[:, None]
        vertices = np.ascontiguousarray(vertices + shift)
        person = np.arange(count, dtype=np.int32)[:, None]
        mesh = Mesh(
            vertices.reshape(-1, 3),
            vertex_normals(vertices, self.faces).reshape(-1, 3),
            self.texture_m[who].reshape(-1, 3),
            (self.faces.ravel() + person * vertices.shape[1]).reshape(-1, 3),
            (self.face_slot[who] + person * len(SLOTS)).ravel(),
            person.repeat(len(self.faces)),
            self.materials[who].reshape(-1, 8),
        )
        facts = {name: values[who] for name, values in self.facts.items()}
        facts["position_m"] = np.pad(positions_m, ((0, 0), (0, 1)))
        return Crowd(mesh, posed.keypoints_m.numpy() + shift, self.keypoint_volume_l[who], facts)


def scatter(
    count: int,
    radius_m: float,
    allowed: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Up to `count` allowed (x, y) near the origin, `SPACING_M` apart, some of them in groups."""
    spots = rng.uniform(-radius_m, radius_m, (2000 + 30 * count, 2))
    spots = spots[allowed(spots)]
    if len(spots) and count:
        leaders = spots[: max(1, count // rng.integers(3, 12))]
        followers = rng.choice(leaders, int(rng.uniform(0, 2) * len(spots)))
        followers += rng.normal(0, rng.uniform(0.5, 1.5), followers.shape)
        spots = rng.permutation(np.vstack([spots, followers[allowed(followers)]]))
    tree, taken, kept = KDTree(spots), np.zeros(len(spots), bool), list[int]()
    for index in range(len(spots)):
        if len(kept) == count:
            break
        if not taken[index]:
            kept.append(index)
            taken[tree.query_ball_point(spots[index], SPACING_M)] = True
    return spots[kept]
