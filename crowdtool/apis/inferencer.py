"""Counts, positions and weight from images, folders, videos and rigs."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis import runtimes
from crowdtool.apis.regions import Regions
from crowdtool.apis.results import Result
from crowdtool.apis.sources import Instant, OnError, instants, rig_file, what_became_of
from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Camera
from crowdtool.io.files import reading
from crowdtool.readout import predict_image, seen_cells
from crowdtool.readout.arrays import kind_of
from crowdtool.readout.zones import read_zones, without
from crowdtool.structures import CrowdSample, Prediction, RigSample, Sample


def _warn(error: InputError) -> None:
    warnings.warn(what_became_of(error), stacklevel=2)


def _refuse_ground_out_of_frame(rig: RigSample) -> None:
    if not any(seen_cells(camera, rig.ground, least_px_per_m=0).any() for camera in rig.cameras):
        raise InputError(
            f"{rig.source or 'This rig'}: no camera would see a person anywhere on its ground. "
            "Check the ground's extent, and each camera's position and unit."
        )


def is_auto(camera: object) -> bool:
    return isinstance(camera, str) and camera.strip().lower() == "auto"


def _camera_of(camera: str | Path | Camera | None) -> Camera | None:
    if not isinstance(camera, str | Path):
        return camera
    from crowdtool.geometry.camera_file import camera_from  # its schema library is slow to import

    return camera_from(str(camera), "camera", Path())


class CrowdInferencer:
    """Counts, locates and weighs the people in images, videos and rigs.

    Call it on a path, an RGB array, a PIL image or a list of them, for a list of `Result`s.

    Args:
        model: "gauge", "gauge-multiview", a file from `crowdtool export`, or a checkpoint.
        device: as torch names it.
        runtime: "onnx" or "torch". The default is ONNX Runtime on a CPU, for models that have it.
        scale: resize images by this first. By default Gauge finds the scale that suits each.
        config: the config that a checkpoint was trained with, if it imports parts of its own.
        camera: the `Camera` that took the pictures, or its file. Gauge then measures people's
            size in metres, and places them on the floor, which must be at a height of 0.
            With "auto" it is found from the people, for each still and once for each video.
        zones: polygons of floor in the pictures' pixels, by name or as a list. Each is a list of
            [x, y], or a text such as "100,400 500,400 450,250". `Result.zones` has their figures.
        ignore: a list of such polygons, in which no head is counted.

    Attributes:
        network: the torch model, or None in ONNX Runtime.
        cell_m: the side of a ground cell, or None for a model of single images.
        margins: what the model's read-out scales its intervals by, or None if it has none.
    """

    def __init__(
        self,
        model: str | Path = "gauge",
        device: str = "cpu",
        runtime: str | None = None,
        scale: float | None = None,
        config: str | Path | None = None,
        camera: str | Path | Camera | None = None,
        zones: Any = None,
        ignore: Any = None,
    ) -> None:
        if scale is not None and not 0 < scale <= 4:
            raise InputError(f"scale is {scale}: give a number above 0 and up to 4.")
        self.regions, self._device = Regions(zones, ignore), device
        self.weights, self.scale = runtimes.open_model(model, config), scale
        with reading(self.weights.path, "weights file"):
            about = self.weights.about
            self.readout, self._stride = about["readout"], about["stride"]
            self.kg_per_litre = about["units"]["kg_per_litre"]
            self.margins: Any = (self.readout or {}).get("margins")
            self.cell_m = about["record"].get("training_data", {}).get("cell_m")  # None for images
            self._measures = self.readout is not None and kind_of(self.readout) == "people"
        if camera is not None and not self._measures:
            raise InputError(
                f"{self.weights.path.stem} cannot use a camera. That needs a single-image model "
                "that measures bodies, such as gauge. A rig file holds its own cameras."
            )
        if self.regions and not self._measures:
            raise InputError(
                f"{self.weights.path.stem} cannot use zones or ignored regions. They need a "
                "single-image model that finds people's feet, such as gauge. For a rig's zones, "
                "use `crowdtool monitor`."
            )
        self.finds_camera = is_auto(camera)
        self.camera = None if self.finds_camera else _camera_of(camera)
        self._video_camera = lru_cache(1)(lambda path, *_: self._found_camera(path))
        has_onnx = self.weights.graph is not None and device == "cpu"
        self.runtime = check_choice(
            "runtime", runtime or ("onnx" if has_onnx else "torch"), ("onnx", "torch")
        )
        self.network: Any = None
        if self.runtime == "torch":
            self.network = runtimes.torch_model(self.weights, device)
        elif has_onnx:
            self._onnx = runtimes.OnnxRuntime(self.weights)
        else:
            raise InputError(
                f"ONNX Runtime serves single-image models on the CPU only, and {self.weights.path} "
                "must hold a graph for it. Export an .onnx file, or use the torch runtime."
            )

    def __call__(self, inputs: Any, every: int = 1) -> list[Result]:
        """One result for each image, each `every`th frame of a video, and each instant of a rig.

        A bad file within a folder gives a warning, and the rest go on.
        """
        return [result for _, result in self.stream(inputs, every)]

    def stream(
        self, inputs: Any, every: int = 1, on_error: OnError = _warn, skip: Path | None = None
    ) -> Iterator[tuple[Sample, Result]]:
        """Each result with its pictures, one at a time, so that a long video fits in memory."""
        for instant in self.instants(inputs, every, on_error, skip):
            yield instant.sample, self.result(instant)

    def instants(
        self, inputs: Any, every: int = 1, on_error: OnError = _warn, skip: Path | None = None
    ) -> Iterator[Instant]:
        """The pictures that `stream` would run the model on."""
        if every < 1:
            raise InputError(f"every is {every}: give 1 or more.")
        for item in inputs if isinstance(inputs, list | tuple) else [inputs]:
            is_rig = isinstance(item, RigSample) or rig_file(item) is not None
            if is_rig != (self.cell_m is not None):
                needs = (
                    "single images, not rigs: use gauge-multiview"
                    if is_rig
                    else "rigs, not single images: give a rig file"
                )
                raise InputError(f"{self.weights.path.stem} is a model for {needs}.")
            yield from instants(item, every, self.cell_m, on_error, skip, self.camera)

    def result(self, instant: Instant) -> Result:
        sample = instant.sample
        return Result(
            **(
                {**vars(self._predict(sample)), "ground": sample.ground}
                if isinstance(sample, RigSample)
                else self._of_picture(sample, in_video=instant.frame is not None)
            ),
            source=sample.source,
            frame=instant.frame,
            time_s=instant.time_s,
            kg_per_litre=self.kg_per_litre,
        )

    def _found_camera(self, source: Path | list[np.ndarray]) -> tuple[Camera | None, str | None]:
        """The camera, or else the cause. The count does not need one."""
        from crowdtool.apis.auto_calibrate import find_camera  # SciPy is slow to import

        try:
            found = find_camera(source, ignore_px=self.regions.ignore, device=self._device)
        except InputError as error:
            return None, str(error)
        return found.camera, None

    def _of_picture(self, sample: CrowdSample, in_video: bool) -> dict[str, Any]:
        """A `Result`'s fields."""
        self.regions.check(sample)
        zones, ignore_px, no_camera = self.regions.zones, self.regions.ignore, None
        if self.finds_camera:
            if in_video:
                stat = (path := Path(sample.source)).stat()
                camera, no_camera = self._video_camera(path, stat.st_mtime_ns, stat.st_size)
            else:  # a folder's pictures may be of many cameras
                camera, no_camera = self._found_camera([sample.image])
            sample = replace(
                sample, camera=camera and camera.for_image(sample.image, sample.source)
            )
        found, readings = self._predict(sample), []
        if ignore_px:
            found = without(found, ignore_px, self.margins)
        if zones:
            readings = read_zones(
                found, sample.size, list(zones.values()), self.margins, sample.camera, ignore_px
            )
        return vars(found) | {
            "camera": sample.camera,
            "no_camera": no_camera,
            "zone_readings": dict(zip(zones, readings)),
            "ignore_px": ignore_px,
        }

    def _predict(self, sample: Sample) -> Prediction:
        if isinstance(sample, RigSample) and sample.ground.cell != self.cell_m:
            raise InputError(
                f"This model needs ground cells of {self.cell_m} m, not {sample.ground.cell}."
            )
        if self.network is None and not isinstance(sample, RigSample):
            bodies = self._onnx.run_bodies if self._measures else None
            settings = self._stride, self.readout, self.scale
            return predict_image(self._onnx.run, sample.image, *settings, bodies, sample.camera)
        from crowdtool.models.estimators.deployed import predict_deployed  # it imports torch

        found = predict_deployed(self.network, sample, self.scale)
        if isinstance(sample, RigSample) and not np.asarray(found.seen).any():
            _refuse_ground_out_of_frame(sample)
        return found
