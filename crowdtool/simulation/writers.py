"""A frame's files, in the two papers' layouts. A frame is done when all its `paths` exist."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from crowdtool.bodies.skeleton import HEAD_KEYPOINT
from crowdtool.files import replacing, write_text
from crowdtool.images import write_jpeg
from crowdtool.simulation import layout
from crowdtool.simulation.recipe import SPLITS, Recipe
from crowdtool.simulation.simulator import FrameId, Simulator, adds_volume, frame_ids
from crowdtool.simulation.view import render


def _rounded(values: np.ndarray, decimals: int) -> list[Any]:
    return (
        values.astype(np.float64).round(decimals) if values.dtype.kind == "f" else values
    ).tolist()


def _write_json(path: Path, labels: dict[str, Any]) -> None:
    write_text(path, json.dumps(labels, separators=(",", ":")))


class AnthroposWriter:
    def __init__(self, recipe: Recipe, root: Path) -> None:
        self.recipe, self.root = recipe, root

    @staticmethod
    def _name(which: FrameId) -> str:
        return f"scene_{which.scene:04d}/img1/{which.frame:06d}.jpg"

    def paths(self, which: FrameId) -> list[Path]:
        image = self.root / "images" / self._name(which)
        return [image, layout.label_path(self.root, image)]

    def write(self, simulator: Simulator, which: FrameId) -> None:
        (world, view), (image, labels) = simulator.frame(which), self.paths(which)
        kept, camera = adds_volume(view), view.camera
        shares_m3 = world.crowd.keypoint_volume_l[kept].astype(np.float64) / 1000
        content = {
            "human_num": int(kept.sum()),
            "points": np.dstack([view.keypoints_px[kept].round(2), shares_m3.round(7)]).tolist(),
            "out_frame_per_joint": (~view.in_frame[kept]).astype(int).tolist(),
            # Rounded down, so that no level crosses the threshold of visibility.
            "occlusion_per_joint_level": (np.floor(view.occlusion[kept] * 100) / 100).tolist(),
            **{name: _rounded(values[kept], 4) for name, values in world.crowd.facts.items()},
            "camera": {
                "intrinsics": camera.intrinsics.tolist(),
                "rotation": camera.rotation.tolist(),
                "translation_m": camera.translation_m.tolist(),
            },
        }
        write_jpeg(image, view.image)
        _write_json(labels, content)

    def finish(self) -> None:
        for split in SPLITS:
            names = (self._name(which) for which in frame_ids(self.recipe) if which.split == split)
            write_text(layout.list_path(self.root, split), "".join(f"{name}\n" for name in names))


class SynMVCrowdWriter:
    """It adds `image_size`, each person's `volume_l`, and masks of 1 + a person's row."""

    def __init__(self, recipe: Recipe, root: Path) -> None:
        assert recipe.rig is not None
        self.recipe, self.root, self.views = recipe, root, 4 + recipe.rig.ring

    def _view_paths(self, which: FrameId, view: int) -> list[Path]:
        folder = self.root / which.split / f"scene_{which.scene}" / str(which.frame)
        return [
            folder / name.format(view) for name in ("jpgs/{}.jpg", "masks/{}.png", "jsons/{}.json")
        ]

    def paths(self, which: FrameId) -> list[Path]:
        return self._view_paths(which, self.views - 1)  # views are written in order

    def write(self, simulator: Simulator, which: FrameId) -> None:
        world, site = simulator.rig_frame(which)
        crowd, (height, width) = world.crowd, self.recipe.size
        heads_m, litres = crowd.keypoints_m[:, HEAD_KEYPOINT], crowd.keypoint_volume_l.sum(1)
        people = [
            {"idx": idx, "world": head_m, "volume_l": volume_l}
            for idx, head_m, volume_l in zip(
                *(_rounded(v, 4) for v in (crowd.facts["ids"], heads_m, litres))
            )
        ]
        low_m = np.floor(site.region_m.min(0))
        # At 4 cells per metre with no padding, the format's quarter sizes are plain metres.
        side_x, side_y = (np.ceil(site.region_m.max(0)) - low_m).tolist()
        plane_m = round(simulator.casts[which.split].mean_head_height_m, 3)
        scene = {
            "wld_map_paras": [1, 4, 0, 0, side_y, side_x, 0, plane_m, *low_m.tolist()],
            "roi": _rounded(site.region_m, 3),
            "image_size": [height, width],
            "distCoeffs": [0.0] * 5,
        }
        for index, camera in enumerate(site.cameras):
            view, (image, mask, labels) = (
                render(world, camera, self.recipe.supersample),
                self._view_paths(which, index),
            )
            seen = view.occlusion[:, HEAD_KEYPOINT] < layout.VISIBLE_BELOW
            rows_cols = _rounded(view.keypoints_px[:, HEAD_KEYPOINT, ::-1], 2)
            content = scene | {
                "image_info": [
                    p | {"pixel": at if ok else None} for p, at, ok in zip(people, rows_cols, seen)
                ],
                "cameraMatrix": (camera.intrinsics / [[width], [height], [1]]).tolist(),
                "rvec": Rotation.from_matrix(camera.rotation).as_rotvec().tolist(),
                "tvec": camera.translation_m.tolist(),
                "camera": {"location": camera.centre_m.tolist()},
            }
            write_jpeg(image, view.image)
            with replacing(mask) as temporary:
                Image.fromarray((view.mask + 1).astype(np.uint16)).save(
                    temporary, "PNG", compress_level=1
                )
            _write_json(labels, content)

    def finish(self) -> None:
        """The folders are the splits, so there are no lists to write."""
