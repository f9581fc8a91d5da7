"""Bake the built-in body from Anny. Needs `pip install -e ".[bodies]"` and about five minutes."""

import anny
import numpy as np
import torch
from anny.shape_distribution import SimpleShapeDistribution
from safetensors.numpy import save_file
from scipy.spatial.transform import Rotation

from crowdtool.bodies.load import BUILT_IN
from crowdtool.bodies.skeleton import JOINTS, SIDES, subtree

SHAPES, SAMPLES, HEIGHT_M = 24, 2000, 1.7
SIZE_STEP = 0.06  # the first coefficient scales the template by this much
AGES = np.array([3.0, 7, 11, 16, 20, 50, 80])
MIDLINE = dict(
    pelvis="root", spine1="spine04", spine2="spine02", spine3="spine01", neck="neck01", head="head"
)
PAIRED = dict(hip="upperleg01", knee="lowerleg01", ankle="foot", foot="toe3-1")
PAIRED |= dict(collar="clavicle", shoulder="upperarm01", elbow="lowerarm01", wrist="wrist")
PAIRED |= dict(hand="finger3-1")
BONES = MIDLINE | {
    f"{side}_{name}": f"{bone}.{side[0].upper()}" for name, bone in PAIRED.items() for side in SIDES
}
# Anny's own weight stops near BMI 27. Beyond that, fat also goes to the belly, waist and hips.
FAT = {"stomach-pregnant-incr": 0.25, "measure-waist-circ-incr": 0.5, "measure-hips-circ-incr": 0.2}
FAT |= {"neck-double-incr": 0.3, "head-fat-incr": 0.3}
QUIRKS = ("measure-shoulder-dist-incr", "measure-hips-circ-incr", "stomach-pregnant-incr")
QUIRKS_AND_PHENOTYPES = 3 + len(QUIRKS)


def shapes(
    model: anny.Anny, female: np.ndarray, ages: np.ndarray, fat: np.ndarray, quirks: np.ndarray
) -> np.ndarray:
    """(N, V + 24, 3) vertices and joints in SMPL's axes, HEIGHT_M tall, about the pelvis."""
    to_anny = SimpleShapeDistribution(model).morphological_age_mapping.morphological_to_anny_age
    muscle, height, proportions, *local = torch.tensor(quirks).T
    build = torch.tensor(fat)
    changes = {name: 0.15 * value for name, value in zip(QUIRKS, local)}
    for name, share in FAT.items():
        changes[name] = changes.get(name, 0) + share * build.clamp(min=0)
    phenotype = dict(
        gender=torch.tensor(female), age=to_anny(torch.tensor(ages)), weight=0.5 + 0.7 * build
    )
    phenotype |= dict(muscle=0.45 + 0.12 * muscle, height=0.4 + 0.06 * height)
    phenotype |= dict(proportions=0.5 + 0.2 * proportions)
    output = model(phenotype_kwargs=phenotype, local_changes_kwargs=changes)
    joints = output["rest_bone_heads"][:, [model.bone_labels.index(BONES[j]) for j in JOINTS]]
    points = torch.cat([output["rest_vertices"], joints], 1) - joints[:, :1]
    upright = points.numpy()[..., [0, 2, 1]] * [1, 1, -1]
    return upright * HEIGHT_M / np.ptp(upright[..., 1], axis=1)[:, None, None]


def skinning_weights(model: anny.Anny) -> np.ndarray:
    """Each of Anny's bones hands its weights to the nearest joint that is kept above it."""
    kept = {bone: JOINTS[name] for name, bone in BONES.items()}
    into: list[int] = []
    for label, parent in zip(model.bone_labels, model.bone_parents):
        if label.startswith(("toe", "finger")) and not label.startswith("finger1"):
            label = ("toe3-1" if label.startswith("toe") else "finger3-1") + label[-2:]
        into.append(kept[label] if label in kept else into[parent])
    one_hot = np.eye(len(JOINTS))[np.array(into)[model.vertex_bone_indices.numpy()]]
    weights = (one_hot * model.vertex_bone_weights.numpy()[..., None]).sum(1)
    return weights / weights.sum(1, keepdims=True)


def rest_to_zero(joints: np.ndarray) -> np.ndarray:
    """Turns that straighten Anny's A-pose into SMPL's T."""
    turns = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    for side, sign in SIDES.items():
        for start, end, way in (
            ("shoulder", "elbow", (sign, 0, 0)),
            ("elbow", "wrist", (sign, 0, 0)),
            ("hip", "knee", (0.03 * sign, -1, 0.02)),
            ("knee", "ankle", (0, -1, -0.07)),
        ):
            joint, limb = JOINTS[f"{side}_{start}"], subtree(f"{side}_{start}")
            bone = turns[joint] @ (joints[JOINTS[f"{side}_{end}"]] - joints[joint])
            turns[limb] = Rotation.align_vectors(way, bone)[0].as_matrix() @ turns[limb]
        turns[subtree(f"{side}_ankle")] = np.eye(3)  # the soles stay level
    return turns


def main() -> None:
    model = anny.Anny(
        topology="notoes_collapse10pc", local_changes="default", extrapolate_phenotypes=True
    )
    rng = np.random.default_rng(0)
    samples = shapes(
        model,
        rng.integers(2, size=SAMPLES).astype(float),
        np.exp(rng.uniform(np.log(AGES[0]), np.log(AGES[-1]), SAMPLES)),
        rng.uniform(-1.2, 3, SAMPLES),
        rng.standard_normal((SAMPLES, QUIRKS_AND_PHENOTYPES)),
    )
    sexes = np.array([0.0, 1.0])
    plain = np.zeros((2, QUIRKS_AND_PHENOTYPES))
    template = shapes(model, sexes, np.full(2, 35.0), np.full(2, 0.5), plain).mean(0)
    _, strengths, axes = np.linalg.svd(
        (samples - template).reshape(SAMPLES, -1), full_matrices=False
    )
    deviations = strengths[: SHAPES - 1] / np.sqrt(SAMPLES)
    axes = axes[: SHAPES - 1]
    components = (deviations[:, None] * axes).reshape(-1, *template.shape)
    basis = np.concatenate([[template, SIZE_STEP * template], components])

    def betas(points: np.ndarray) -> np.ndarray:
        along = (points - template).reshape(len(points), -1) @ axes.T / deviations
        return np.pad(along, ((0, 0), (1, 0)))

    anchors = []
    for age in AGES:
        lean, typical, heavy = (
            betas(shapes(model, sexes, np.full(2, age), np.full(2, fat), plain))
            for fat in (-0.5, 0.3, 2.0)
        )
        size = SIZE_STEP * typical + np.eye(SHAPES)[0]  # scales this shape, not the template
        anchors.append(np.stack([typical, size, (heavy - lean) / 2.5], 1))
    one_each = np.vstack([plain[:1], np.eye(QUIRKS_AND_PHENOTYPES)])
    middling = np.full(len(one_each), 0.5)
    varied = betas(shapes(model, middling, np.full(len(one_each), 35.0), middling, one_each))

    count = len(template) - len(JOINTS)
    arrays = {
        "vertex_basis": basis[:, :count],
        "joint_basis": basis[:, count:],
        "weights": skinning_weights(model),
        "rest_to_zero": rest_to_zero(template[count:]),
        "prior_ages": AGES,
        "prior_anchors": np.array(anchors),
        "prior_spread": varied[1:] - varied[0],
    }
    arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
    arrays["faces"] = np.ascontiguousarray(model.faces.numpy(), np.int32)
    credit = f"Anny {anny.__version__} (NAVER, Apache-2.0), from MakeHuman assets (CC0)"
    save_file(arrays, BUILT_IN, metadata={"source": credit})
    kept = (strengths[: SHAPES - 1] ** 2).sum() / (strengths**2).sum()
    print(f"Wrote {BUILT_IN}: {BUILT_IN.stat().st_size / 1e6:.2f} MB, {kept:.3%} of the variance")


if __name__ == "__main__":
    main()
