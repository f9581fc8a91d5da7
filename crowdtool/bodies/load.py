"""The built-in body, or SMPL and SMPL-X from a user's own licensed files."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from scipy import sparse

from crowdtool.bodies.body import Body
from crowdtool.errors import InputError
from crowdtool.io.files import reading
from crowdtool.io.pickles import Inert, load_arrays

BUILT_IN = Path(__file__).parent / "assets" / "body.safetensors"
_SMPL_KEYS = "v_template", "shapedirs", "J_regressor", "weights", "posedirs", "f"


def load_body(path: str | Path | None = None, num_betas: int = 10) -> Body:
    """The built-in body or, given a .pkl or .npz file, SMPL or SMPL-X with `num_betas` shapes."""
    if path is None:
        arrays: dict[str, Any] = load_file(BUILT_IN)
        prior = {key[6:]: arrays.pop(key) for key in list(arrays) if key.startswith("prior_")}
        return Body(**arrays, prior=prior)
    path = Path(path).expanduser()
    with reading(path, "SMPL or SMPL-X model"), path.open("rb") as file:
        npz = path.suffix.lower() == ".npz"
        model = np.load(file, allow_pickle=False) if npz else load_arrays(file)
        arrays = {key: _array(model[key]) for key in _SMPL_KEYS}
    _check_shapes(arrays, path)
    return _from_smpl(arrays, num_betas)


def _check_shapes(arrays: dict[str, np.ndarray], path: Path) -> None:
    vertices, joints = (len(np.atleast_1d(arrays[key])) for key in ("v_template", "J_regressor"))
    if joints not in (24, 55):
        raise InputError(f"{path}: it has {joints} joints, where SMPL has 24 and SMPL-X 55.")
    expected = {
        "v_template": (vertices, 3),
        "shapedirs": (vertices, 3, *arrays["shapedirs"].shape[-1:]),
        "J_regressor": (joints, vertices),
        "weights": (vertices, joints),
        "posedirs": (vertices, 3, 9 * (joints - 1)),
        "f": (*arrays["f"].shape[:1], 3),
    }
    for key, shape in expected.items():
        if arrays[key].shape != shape or arrays[key].dtype.kind not in "fiu":
            raise InputError(
                f"{path}: its '{key}' should be numbers of shape {shape}, but is "
                f"{arrays[key].dtype} of shape {arrays[key].shape}. Use the model's original file."
            )
    if not ((arrays["f"] >= 0) & (arrays["f"] < vertices)).all():
        raise InputError(f"{path}: its faces name vertices that it does not have.")


def _array(value: Any) -> np.ndarray:
    if not isinstance(value, Inert):
        return np.asarray(value)
    state = value.state
    if "indptr" in state:
        parts = state["data"], state["indices"], state["indptr"]
        matrix = sparse.csc_array(parts, shape=state.get("_shape") or state["shape"])
        matrix.check_format()
        return matrix.toarray()
    if "idxs" in state:  # a chumpy selection from a larger array
        return _array(state["a"]).ravel()[state["idxs"]].reshape(state["preferred_shape"])
    return np.asarray(state["x"])


def _from_smpl(arrays: dict[str, np.ndarray], num_betas: int) -> Body:
    template, shapes, regressor, weights, poses, faces = (arrays[key] for key in _SMPL_KEYS)
    if len(regressor) == 55:
        # SMPL-X shares SMPL's first 22 joints. The face joins the head, and each hand's 15 finger
        # joints become one, at the middle knuckle.
        into = np.array([*range(22), 15, 15, 15, *[22] * 15, *[23] * 15])
        weights, regressor = weights @ np.eye(24)[into], regressor[[*range(22), 28, 43]]
        poses = np.pad(poses[..., : 21 * 9], ((0, 0), (0, 0), (0, 2 * 9)))
    basis = np.concatenate([template[None], shapes[..., :num_betas].transpose(2, 0, 1)])
    return Body(basis, regressor @ basis, faces, weights, pose_basis=poses.reshape(-1, 207).T)
