"""MMDetection's detectors and backbones as components. They need the `det` extra."""

from dataclasses import replace
from textwrap import shorten
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.hub import get_config
from mmengine.registry import DefaultScope
from mmengine.runner import CheckpointLoader
from mmengine.structures import InstanceData
from torch import Tensor, nn

from crowdtool.errors import InputError
from crowdtool.io.files import reading
from crowdtool.models.threshold import Threshold
from crowdtool.plugins import refuse_upstream
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, Prediction

_PERSON = 0  # the class of people, as in COCO. Other classes' boxes are dropped


def _build(config: Any) -> Any:
    with DefaultScope.overwrite_default_scope("mmdet"):
        from mmdet.registry import MODELS as MMDET

        return MMDET.build(config)


def _require_mmdet() -> None:
    refuse_upstream("onedl-mmcv", "mmcv", "mmcv-lite", "mmcv-full")
    refuse_upstream("onedl-mmdetection", "mmdet")
    try:
        import mmdet.models  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"This config needs MMDetection with mmcv's compiled ops ({error}). "
            "Follow the install steps in docs/model-zoo.md."
        ) from error


@MODELS.register_module()
class MMDetBackbone(nn.Module):
    """`mmdet_config` is the backbone's dict, as in an MMDetection config."""

    def __init__(self, mmdet_config: dict[str, Any]) -> None:
        super().__init__()
        _require_mmdet()
        self.net = _build(mmdet_config)
        self.net.eval()
        with torch.no_grad():
            pyramid = self(torch.zeros(1, 3, 256, 256))
        self.net.train()
        self.channels = tuple(level.shape[1] for level in pyramid)
        self.strides = tuple(256 // level.shape[2] for level in pyramid)

    def init_weights(self) -> None:
        self.net.init_weights()

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.net(images))


@MODELS.register_module()
class MMDetDetector(nn.Module):
    """A `MeshEstimator`'s detector. It sees the images at the dataset's size.

    Args:
        mmdet_config: a config file, or one of MMDetection's own: "mmdet::rtmdet/NAME.py".
        changes: to its `model`, as nested dicts.
        checkpoint_path: a file or URL of weights for all of it, read when training starts.
        frozen: it does not train.
        threshold: the score that a box needs. None chooses it on validation.
    """

    def __init__(
        self,
        mmdet_config: str,
        changes: dict[str, Any] | None = None,
        checkpoint_path: str | None = None,
        frozen: bool = False,
        threshold: float | None = None,
    ) -> None:
        super().__init__()
        _require_mmdet()
        if frozen and checkpoint_path is None:
            raise InputError("A frozen detector needs a checkpoint_path, or it would stay random.")
        with reading(mmdet_config, "MMDetection config"):
            config = (get_config if "::" in mmdet_config else Config.fromfile)(mmdet_config)
        config.merge_from_dict({"model": changes or {}})
        self.net = _build(config.model).requires_grad_(not frozen)
        self.checkpoint_path, self.frozen = checkpoint_path, frozen
        self.threshold = Threshold(threshold, 0.3)

    def init_weights(self) -> None:
        if self.checkpoint_path is None:
            self.net.init_weights()
            return
        stored = CheckpointLoader.load_checkpoint(self.checkpoint_path, "cpu")
        try:
            self.net.load_state_dict(stored.get("state_dict", stored))
        except RuntimeError as error:
            raise InputError(
                f"{self.checkpoint_path} is not a checkpoint of this detector "
                f"({shorten(str(error), 200)}). Give the one that belongs to its mmdet_config."
            ) from error

    def train(self, mode: bool = True) -> MMDetDetector:
        return super().train(mode and not self.frozen)

    def _packed(self, sample: CrowdSample, labelled: bool) -> Any:
        from mmdet.structures import DetDataSample

        sizes = {"img_shape": sample.size, "ori_shape": sample.size, "scale_factor": (1.0, 1.0)}
        packed = DetDataSample(metainfo=sizes)
        if labelled:
            if (boxes := sample.labels.with_volume.box_px) is None:
                raise InputError("The detector needs a dataset with boxes; see docs/model-zoo.md.")
            packed.gt_instances = InstanceData(
                bboxes=torch.tensor(boxes.reshape(-1, 4), dtype=torch.float32),
                labels=torch.full((len(boxes),), _PERSON),
            )
        return packed

    def forward(self, inputs: Tensor, samples: list[CrowdSample], mode: str) -> Any:
        if mode == "loss" and self.frozen:
            return {}
        # It normalises for itself, from OpenCV's order of colours.
        images = [torch.tensor(np.moveaxis(s.image[..., ::-1], 2, 0).copy()) for s in samples]
        packed = [self._packed(sample, mode == "loss") for sample in samples]
        with DefaultScope.overwrite_default_scope("mmdet"):
            data = self.net.data_preprocessor(
                {"inputs": images, "data_samples": packed}, mode == "loss"
            )
            results = self.net(**data, mode=mode)
        if mode == "loss":
            return results
        return [
            replace(s, prediction=self._people(r.pred_instances)) for s, r in zip(samples, results)
        ]

    def _people(self, found: Any) -> Prediction:
        found = found[(found.labels == _PERSON) & (found.scores > self.threshold.value)].numpy()
        boxes = found.bboxes.reshape(-1, 2, 2)
        heads = boxes[:, 0] + np.ptp(boxes, axis=1) * (0.5, 0.07)
        return Prediction.of_points(heads, scores=found.scores, box_px=boxes)
