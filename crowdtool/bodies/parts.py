"""Cutting a body into nine closed parts, and their volumes as functions of its shape."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crowdtool.bodies.skeleton import JOINTS, PARTS, SIDES, subtree


def edges_of(faces: np.ndarray) -> np.ndarray:
    """(3F, 2) directed edges."""
    return faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def components(edges: np.ndarray, count: int) -> np.ndarray:
    graph = sparse.coo_array((np.ones(len(edges)), edges.T), shape=(count, count))
    return connected_components(graph, directed=False)[1]


class Surface:
    """A mesh whose vertices are fixed blends of a body's own, so that it follows any shape.

    `blend` is (its vertices, the body's vertices), and `labels` gives each face's part.
    """

    def __init__(self, template: np.ndarray, faces: np.ndarray) -> None:
        self.template, self.faces = template, faces
        self.blend = sparse.eye_array(len(template), format="csr")
        self.labels = np.full(len(faces), PARTS.index("torso"))

    @property
    def vertices(self) -> np.ndarray:
        return self.blend @ self.template

    def _add_vertices(self, rows: np.ndarray, cols: np.ndarray, shares: np.ndarray) -> int:
        """Append blends of present vertices, and return the index of the first."""
        first = self.blend.shape[0]
        mix = sparse.csr_array((shares, (rows, cols)), shape=(rows.max() + 1, first))
        self.blend = sparse.vstack([self.blend, mix @ self.blend], format="csr")
        return first

    def closed(self, faces: np.ndarray) -> np.ndarray:
        """`faces` with each hole capped by a fan from its centre."""
        edges, count = edges_of(faces), self.blend.shape[0]
        rim = edges[~np.isin(edges @ [1, count], edges @ [count, 1])]
        if not len(rim):
            return faces
        _, hole = np.unique(components(rim, count)[rim[:, 0]], return_inverse=True)
        first = self._add_vertices(hole, rim[:, 0], 1 / np.bincount(hole)[hole])
        return np.vstack([faces, np.column_stack([rim[:, ::-1], first + hole])])

    def beyond(self, distance: np.ndarray, seeds: list[int]) -> np.ndarray:
        """The vertices at a positive distance that connect to a seed without leaving that side."""
        edges = edges_of(self.faces)
        piece = components(edges[(distance[edges] > 0).all(1)], len(distance))
        return np.isin(piece, piece[seeds])

    def cut(self, distance: np.ndarray, inside: np.ndarray, part: str) -> None:
        """Split the faces that cross distance 0 at the edge of `inside`, which becomes `part`."""
        corners = inside[self.faces].sum(1)
        self.labels[corners == 3] = PARTS.index(part)
        split = (corners == 1) | (corners == 2)
        # Turn each split face so that the corner alone on its side comes first.
        alone = (inside[self.faces[split]] == (corners[split] == 1)[:, None]).argmax(1)
        a, b, c = np.take_along_axis(self.faces[split], (alone[:, None] + range(3)) % 3, 1).T
        crossed = np.sort(np.column_stack([np.r_[a, a], np.r_[b, c]]))
        ends, which = np.unique(crossed, axis=0, return_inverse=True)
        shares = np.abs(distance[ends[:, ::-1]])
        shares /= shares.sum(1, keepdims=True)
        first = self._add_vertices(np.arange(ends.size) // 2, ends.ravel(), shares.ravel())
        ab, ac = first + which.reshape(2, -1)
        pieces = [np.column_stack(face) for face in ((a, ab, ac), (ab, b, c), (ab, c, ac))]
        labels = [np.where(inside[v], PARTS.index(part), self.labels[split]) for v in (a, b, b)]
        self.faces = np.vstack([self.faces[~split], *pieces])
        self.labels = np.concatenate([self.labels[~split], *labels])


def cut_into_parts(
    template: np.ndarray, faces: np.ndarray, joints: np.ndarray, weights: np.ndarray
) -> tuple[sparse.csr_array, list[np.ndarray]]:
    """A `Surface.blend`, and the faces of each of `PARTS` and then of the uncut whole, all closed.

    The template is cut by planes: level at the hips, and across the bone at the neck, elbows and
    knees. Arms come off at an upright plane. A plane starts at its joint and moves outwards
    until it is clear of the trunk. Only the largest piece of the mesh counts, so eyeballs do not.
    """
    piece = components(edges_of(faces), len(template))
    skin = piece == np.bincount(piece).argmax()
    surface, owners = Surface(template, faces[skin[faces[:, 0]]]), weights.argmax(1)
    whole = surface.closed(surface.faces)

    def at(name: str) -> np.ndarray:
        return joints[JOINTS[name]]

    def cut(
        part: str, joint: str, normal: np.ndarray, tips: list[str], may_take: list[int]
    ) -> None:
        normal = normal / np.linalg.norm(normal)
        seeds = [
            int((weights[:, subtree(tip)].sum(1) * skin * (3 + template @ normal)).argmax())
            for tip in tips
        ]
        vertices = surface.vertices
        for shift_m in np.arange(1e-5, 0.2, 0.003):
            distance = (vertices - at(joint)) @ normal - shift_m
            inside = surface.beyond(distance, seeds)
            if np.isin(owners[inside[: len(template)]], may_take).all() and inside.sum() > len(
                seeds
            ):
                return surface.cut(distance, inside, part)
        raise ValueError(f"no plane near its {joint} parts the {part} from the rest")

    legs = [*subtree("left_hip"), *subtree("right_hip"), JOINTS["pelvis"], JOINTS["spine1"]]
    cut("head", "neck", at("head") - at("neck"), ["head"], subtree("neck"))
    cut("thighs", "left_hip", np.array([0, -1, 0]), ["left_ankle", "right_ankle"], legs)
    for side, sign in SIDES.items():
        collar, shoulder, elbow, wrist, hip, knee, ankle = (
            f"{side}_{name}"
            for name in ("collar", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        )
        cut(f"{side}_arm", shoulder, np.array([sign, 0, 0]), [wrist], subtree(collar))
        cut(f"{side}_forearm", elbow, at(wrist) - at(shoulder), [wrist], subtree(shoulder))
        cut(f"{side}_calf", knee, at(ankle) - at(hip), [ankle], subtree(hip))
    parts = [surface.closed(surface.faces[surface.labels == part]) for part in range(len(PARTS))]
    return surface.blend, [*parts, whole]


def volume_form(basis: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(K, K, K) such that the closed mesh `b @ basis` holds sum(form[i,j,k] b[i] b[j] b[k]) m³.

    `basis` is (K, V, 3). Volume is exactly cubic in the shape, so no mesh is needed to find it.
    """
    a, b, c = (basis[:, faces[:, corner]] for corner in range(3))
    crossed = np.cross(b[:, None], c[None]).reshape(len(basis), len(basis), -1)
    return np.tensordot(a.reshape(len(basis), -1), crossed, (1, 2)) / 6
