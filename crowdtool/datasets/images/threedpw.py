"""3DPW (von Marcard et al., ECCV 2018), as ANTHROPOS-V tests on it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from crowdtool.bodies import load_body
from crowdtool.bodies.skeleton import HEAD_KEYPOINT
from crowdtool.datasets.image_dataset import ImageDataset
from crowdtool.datasets.labels import label_array, list_lines
from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.io.files import reading
from crowdtool.io.pickles import load_arrays
from crowdtool.registry import DATASETS
from crowdtool.structures import People

_KEYS = "betas", "poses", "trans", "genders", "campose_valid", "cam_poses", "cam_intrinsics"


@DATASETS.register_module()
class ThreeDPW(ImageDataset):
    """`data_root` holds `sequenceFiles` and `imageFiles`.

    Args:
        male, female: your SMPL files, which give the actors' shapes their volume.
        frame_list: a file of the frames to keep, one `SEQUENCE/image_00012.jpg` a line. Without
            it, frames that also show unlabelled passers-by are scored too.
    """

    title, has_volume = "3DPW", True
    how_to_get = "Download 3DPW (https://virtualhumans.mpi-inf.mpg.de/3DPW)."

    def __init__(
        self, male: str, female: str, frame_list: str | None = None, **options: Any
    ) -> None:
        self.bodies, self.frame_list = {"m": load_body(male), "f": load_body(female)}, frame_list
        self.label_rule = (
            "The volume is the whole SMPL body of every actor, in frames where all have a valid "
            f"camera pose{', and that the frame list names' if frame_list else ''}."
        )
        super().__init__(**options)

    def list_frames(self) -> list[Path]:
        name = "validation" if self.split == "val" else self.split
        folder = self.find(self.find(self.root, "sequenceFiles"), name)
        self.sequences: dict[str, dict[str, Any]] = {}
        self.files = {path.stem: path for path in sorted(folder.glob("[!.]*.pkl"))}
        frames = []
        for sequence, path in self.files.items():
            with reading(path, "sequence file"), path.open("rb") as file:
                stored = load_arrays(file)
                self.sequences[sequence] = {key: stored[key] for key in _KEYS}
                valid = np.flatnonzero(np.all(stored["campose_valid"], 0))
            frames += [f"{sequence}/image_{n:05d}.jpg" for n in valid]
        if self.frame_list is not None:
            pattern = r"(?:.*[/\\])?(\w+)[/\\](image_\d+\.jpg)"
            lines = list_lines(Path(self.frame_list), pattern, "SEQUENCE/image_00012.jpg")
            listed = [f"{line[1]}/{line[2]}" for line in lines]
            if unknown := set(listed) - set(frames):
                raise InputError(f"{self.frame_list}: {min(unknown)} is no valid {name} frame.")
            frames = listed
        return [self.root / "imageFiles" / frame for frame in frames]

    def read_camera(self, image: Path, size: tuple[int, int]) -> Camera:
        stored = self.sequences[image.parent.name]
        pose = stored["cam_poses"][int(image.stem[6:])]
        camera = Camera(size, stored["cam_intrinsics"], pose[:3, :3], pose[:3, 3])
        return camera.moved(np.ones(2), np.full(2, 0.5), size)

    def read_labels(self, image: Path) -> tuple[People, int]:
        stored, frame, actors = self.sequences[image.parent.name], int(image.stem[6:]), []
        with reading(self.files[image.parent.name], "sequence file"):
            camera = self.read_camera(image, (1, 1))
            parsed = []
            for shape, poses, shifts_m, gender in zip(*(stored[key] for key in _KEYS[:4])):
                body = self.bodies[gender]
                betas = label_array(shape[: body.num_betas], (body.num_betas,), "betas")
                pose = label_array(poses[frame], (72,), "poses")
                parsed.append((body, betas, pose, label_array(shifts_m[frame], (3,), "trans")))
        for body, shape, pose, shift_m in parsed:
            shapes = torch.tensor(shape[None]).float()
            posed = body(shapes, torch.tensor(pose).float().view(1, 24, 3))
            keypoints, outline = (
                camera.project(points[0].numpy() + shift_m)[0]
                for points in (posed.keypoints_m, posed.vertices_m)
            )
            box = [outline.min(0), outline.max(0)]
            actors.append((keypoints, body.keypoint_volumes_l(shapes)[0].numpy(), box))
        keypoints_px, litres, box_px = (np.array(column, float) for column in zip(*actors))
        people = People.of_heads(
            keypoints_px[:, HEAD_KEYPOINT],
            keypoints_px=keypoints_px,
            keypoint_volume_l=litres,
            head_volume_l=litres.sum(1),
            box_px=box_px,
        )
        return people, len(people)
