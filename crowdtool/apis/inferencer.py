"""Counts, positions and weight from images, folders, videos and rigs."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis import runtimes, scales
from crowdtool.apis.results import Result
from crowdtool.apis.rigs import fitted_view
from crowdtool.apis.sources import Instant, OnError, instants, rig_file
from crowdtool.engine.weights import read_weights
from crowdtool.errors import InputError, check_choice
from crowdtool.io.files import reading
from crowdtool.structures import CrowdSample, Prediction, RigSample, Sample


def _warn(error: InputError) -> None:
    warnings.warn(f"Skipped {error}", stacklevel=2)


class CrowdInferencer:
    """Call it on a path, an RGB array, a PIL image or a list of them, for a list of `Result`s.

    Args:
        model: "gauge", "gauge-multiview", or a file from `crowdtool export`.
        device: as torch names it.
        runtime: "onnx" or "torch". The default is ONNX Runtime on a CPU, for models that have it.
        scale: resize images by this first. By default Gauge finds the scale that suits each.
    """

    def __init__(
        self,
        model: str | Path = "gauge",
        device: str = "cpu",
        runtime: str | None = None,
        scale: float | None = None,
    ) -> None:
        if scale is not None and not 0 < scale <= 4:
            raise InputError(f"scale is {scale}: give a number above 0 and up to 4.")
        self.weights, self.scale = read_weights(model), scale
        with reading(self.weights.path, "weights file"):
            about = self.weights.about
            self.readout, self._stride, self._kg_per_litre = (
                about["readout"],
                about["stride"],
                about["units"]["kg_per_litre"],
            )
            self.cell_m = about["record"].get("training_data", {}).get("cell_m")  # None for images
        has_onnx = self.weights.graph is not None and device == "cpu"
        self.runtime = check_choice(
            "runtime", runtime or ("onnx" if has_onnx else "torch"), ("onnx", "torch")
        )
        if self.runtime == "torch":
            self._model = runtimes.torch_model(self.weights, device)
            self._maps = runtimes.torch_runtime(self._model)
        elif has_onnx:
            self._maps = runtimes.onnx_runtime(self.weights)
        else:
            raise InputError("ONNX Runtime serves single-image Gauge models on the CPU only.")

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
            yield from instants(item, every, self.cell_m, on_error, skip)

    def result(self, instant: Instant) -> Result:
        sample, frame, time_s = instant.sample, instant.frame, instant.time_s
        origin: dict[str, Any] = {"source": sample.source, "frame": frame, "time_s": time_s}
        if isinstance(sample, RigSample):
            origin["ground"], found = sample.ground, self._on_rig(sample)
        else:
            found = self._on_image(sample)
        return Result(**vars(found), **origin, kg_per_litre=self._kg_per_litre)

    def _on_image(self, sample: CrowdSample) -> Prediction:
        if self.readout is not None and self.scale is None:
            return scales.predict_any_scale(self._maps, sample.image, self._stride, self.readout)
        if self.readout is not None:
            return scales.predict_scaled(
                self._maps, sample.image, self.scale or 1, self._stride, self.readout
            )
        # Other models see the whole image at once, at the size of their papers' tests at most.
        scale = self.scale or min(1, 2048 / max(sample.size))
        found = self._model.test_step([sample.resized(scale)])[0].prediction
        return replace(
            found,
            cell=found.cell / scale,
            points=None if found.points is None else found.points / scale,
        )

    def _on_rig(self, sample: RigSample) -> Prediction:
        if sample.ground.cell != self.cell_m:
            raise InputError(
                f"This model needs ground cells of {self.cell_m} m, not {sample.ground.cell}."
            )
        ground = sample.ground
        level_m = float(np.mean(ground.elevation_m))
        coarse = replace(ground, cell=max(ground.extent) / 40, elevation_m=level_m)
        spots_m = coarse.world_points_m([1.0])
        views = [fitted_view(view, spots_m, self.scale) for view in sample.views]
        found = self._model.test_step([replace(sample, views=views)])[0].prediction
        if not found.seen.any():
            raise InputError(
                f"{sample.source or 'This rig'}: no camera would see a person anywhere on its ground. "
                "Check the ground's extent, and each camera's position and unit."
            )
        return found
