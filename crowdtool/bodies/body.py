"""One skinned, shapeable body, whether it is the built-in one or SMPL."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from crowdtool.bodies.landmarks import find_markers, keypoint_blend
from crowdtool.bodies.parts import cut_into_parts, volume_form
from crowdtool.bodies.skeleton import JOINTS, KEYPOINTS, PARENTS, PARTS


class Posed(NamedTuple):
    vertices_m: Tensor  # (B, V, 3)
    joints_m: Tensor  # (B, 24, 3)
    markers_m: Tensor  # (B, 67, 3)
    keypoints_m: Tensor  # (B, 22, 3)
    turns: Tensor  # (B, 24, 3, 3) of each bone, from the zero pose


def rotation_matrices(axis_angle: Tensor) -> Tensor:
    """(..., 3) to (..., 3, 3), with a finite gradient at zero."""
    angle = (axis_angle.square().sum(-1) + 1e-16).sqrt()[..., None, None]
    eye = torch.eye(3, dtype=axis_angle.dtype, device=axis_angle.device)
    skew = torch.linalg.cross(*torch.broadcast_tensors(eye, axis_angle[..., None, :]))
    return (
        eye
        + torch.sinc(angle / torch.pi) * skew
        + torch.sinc(angle / torch.pi / 2) ** 2 / 2 * skew @ skew
    )


class Body(nn.Module):
    """A model of the human body, from shape and pose to a mesh, keypoints and volumes.

    Axes are SMPL's: x to the body's left, y up, z forward. The zero pose is a T.

    Args:
        vertex_basis: (1 + K, V, 3) the rest template, then one displacement per shape coefficient.
        joint_basis: (1 + K, 24, 3) the same for the joints.
        faces: (F, 3), anticlockwise from outside.
        weights: (V, 24) skinning weights.
        rest_to_zero: (24, 3, 3) how each bone turns from rest to the zero pose, if they differ.
        pose_basis: (207, V * 3) SMPL's pose correctives.
        prior: typical shapes; see `shapes.fit_shapes`.
    """

    vertex_basis: Tensor
    joint_basis: Tensor
    faces: Tensor
    weights: Tensor
    rest_to_zero: Tensor
    pose_basis: Tensor | None
    marker_vertices: Tensor
    keypoint_blend: Tensor
    keypoint_shares: Tensor
    volume_forms: Tensor

    def __init__(
        self,
        vertex_basis: np.ndarray,
        joint_basis: np.ndarray,
        faces: np.ndarray,
        weights: np.ndarray,
        rest_to_zero: np.ndarray | None = None,
        pose_basis: np.ndarray | None = None,
        prior: dict[str, np.ndarray] | None = None,
    ) -> None:
        super().__init__()
        self.prior, self.num_betas, faces = prior, len(vertex_basis) - 1, faces.astype(np.int64)
        if rest_to_zero is None:
            rest_to_zero = np.tile(np.eye(3), (len(JOINTS), 1, 1))
        self._keep(vertex_basis=vertex_basis, joint_basis=joint_basis, faces=faces)
        self._keep(weights=weights, rest_to_zero=rest_to_zero, pose_basis=pose_basis)

        basis = vertex_basis.astype(np.float64)
        self._blend, self._closed = cut_into_parts(basis[0], faces, joint_basis[0], weights)
        cut_basis = np.stack([self._blend @ shape for shape in basis])
        shares = np.array([[part == owner for owner in KEYPOINTS.values()] for part in PARTS])
        zero = self._skin(
            self.vertex_basis[:1], self.joint_basis[:1], torch.eye(3).expand(1, 24, 3, 3)
        )
        self.markers = find_markers(zero[0][0].numpy(), zero[1][0].numpy(), weights)
        self._keep(
            volume_forms=np.stack([1000 * volume_form(cut_basis, mesh) for mesh in self._closed]),
            keypoint_shares=shares / shares.sum(1, keepdims=True),
            marker_vertices=np.array(list(self.markers.values())),
            keypoint_blend=keypoint_blend(self.markers),
        )

    def _keep(self, **arrays: np.ndarray | None) -> None:
        # Not persistent: a user's licensed SMPL data must stay out of the checkpoints they share.
        for name, array in arrays.items():
            tensor = None if array is None else torch.tensor(array)
            if tensor is not None and tensor.is_floating_point():
                tensor = tensor.float()
            self.register_buffer(name, tensor, persistent=False)

    def _coefficients(self, betas: Tensor) -> Tensor:
        if betas.ndim != 2 or betas.shape[1] != self.num_betas:
            raise ValueError(f"Expected betas (B, {self.num_betas}), got {tuple(betas.shape)}")
        return nn.functional.pad(betas.to(self.vertex_basis.dtype), (1, 0), value=1.0)

    def rest_vertices_m(self, betas: Tensor) -> Tensor:
        return torch.tensordot(self._coefficients(betas), self.vertex_basis, 1)

    def height_m(self, betas: Tensor) -> Tensor:
        levels = self._coefficients(betas) @ self.vertex_basis[..., 1]
        return levels.amax(1) - levels.amin(1)

    def _volumes_l(self, betas: Tensor, forms: Tensor) -> Tensor:
        b = self._coefficients(betas)
        pairs = (b[:, :, None] * b[:, None, :]).flatten(1)
        return (torch.einsum("nq,piq->npi", pairs, forms.flatten(2)) * b[:, None]).sum(2)

    def volume_l(self, betas: Tensor) -> Tensor:
        """(B,) of the whole, unclothed and at rest."""
        return self._volumes_l(betas, self.volume_forms[-1:])[:, 0]

    def part_volumes_l(self, betas: Tensor) -> Tensor:
        """(B, 9) in the order of `PARTS`."""
        return self._volumes_l(betas, self.volume_forms[:-1])

    def keypoint_volumes_l(self, betas: Tensor) -> Tensor:
        """(B, 22): each part's volume, shared equally among its keypoints."""
        return self.part_volumes_l(betas) @ self.keypoint_shares

    def part_meshes(self, betas: Tensor) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Vertices and faces of each capped part of one shape (K,), at rest."""
        vertices = self._blend @ self.rest_vertices_m(betas[None])[0].detach().cpu().numpy()
        return {part: (vertices, faces) for part, faces in zip(PARTS, self._closed)}

    def _skin(self, vertices: Tensor, joints: Tensor, local: Tensor) -> tuple[Tensor, ...]:
        """Linear blend skinning of rest `vertices` and `joints` by (B, 24, 3, 3) rotations."""
        chain, bones, places = [local[:, 0]], [local[:, 0] @ self.rest_to_zero[0]], [joints[:, 0]]
        for joint, parent in enumerate(PARENTS[1:], start=1):
            chain.append(chain[parent] @ local[:, joint])
            bones.append(chain[joint] @ self.rest_to_zero[joint])
            offset = joints[:, joint] - joints[:, parent]
            places.append(places[parent] + (bones[parent] @ offset[..., None])[..., 0])
        turns, posed_joints = torch.stack(bones, 1), torch.stack(places, 1)
        shifts = posed_joints[..., None] - turns @ joints[..., None]
        # Vertices last, so that the sums below run along contiguous memory.
        moves = (torch.cat([turns, shifts], -1).flatten(2).mT @ self.weights.T).unflatten(1, (3, 4))
        posed = (moves[:, :, :3] * vertices.mT.contiguous()[:, None]).sum(2) + moves[:, :, 3]
        return posed.mT, posed_joints, torch.stack(chain, 1)

    def forward(self, betas: Tensor, pose: Tensor, offsets_m: Tensor | None = None) -> Posed:
        """Pose bodies about their pelvis.

        Args:
            betas: (B, K).
            pose: (B, 24, 3) axis-angle or (B, 24, 3, 3), each relative to its parent, as in SMPL.
            offsets_m: (B, V, 3) added to the surface at rest, such as clothes.
        """
        local = rotation_matrices(pose) if pose.ndim == 3 else pose
        vertices = self.rest_vertices_m(betas)
        joints = torch.tensordot(self._coefficients(betas), self.joint_basis, 1)
        if offsets_m is not None:
            vertices = vertices + offsets_m
        if self.pose_basis is not None:
            bends = (local[:, 1:] - torch.eye(3, device=local.device)).flatten(1)
            vertices = vertices + (bends @ self.pose_basis).view_as(vertices)
        vertices, joints, turns = self._skin(vertices, joints, local)
        markers = vertices[:, self.marker_vertices]
        keypoints = self.keypoint_blend @ torch.cat([joints, markers], 1)
        return Posed(vertices, joints, markers, keypoints, turns)
