"""The one path from samples to network input, for training, testing and prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from mmengine.model import BaseDataPreprocessor

from crowdtool.errors import check_choice
from crowdtool.registry import MODELS
from crowdtool.structures import Sample, views_of


@MODELS.register_module()
class ImagePreprocessor(BaseDataPreprocessor):
    """Pads images at the bottom and right, stacks and normalises them.

    Args:
        padding: "black", or "mean" for the colour that is normalised to 0.
    """

    def __init__(
        self,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        pad_multiple: int = 32,
        padding: str = "black",
    ) -> None:
        super().__init__()
        self.mean, self.std, self.pad_multiple = tuple(mean), tuple(std), pad_multiple
        self.padding = check_choice("padding", padding, ("black", "mean"))

    def forward(self, data: Sequence[Sample], training: bool = False) -> dict[str, Any]:
        views = [view for sample in data for view in views_of(sample)]
        largest = np.array([view.size for view in views]).max(0)
        height, width = (largest + -largest % self.pad_multiple).tolist()
        pinned = self.device.type == "cuda"
        batch = torch.zeros(len(views), height, width, 3, dtype=torch.uint8, pin_memory=pinned)
        for padded, view in zip(batch.numpy(), views):
            padded[: view.size[0], : view.size[1]] = view.image
        inputs = self.normalise(batch.to(self.device, non_blocking=pinned).float())
        for image, view in zip(inputs, views) if self.padding == "mean" else ():
            image[:, view.size[0] :] = image[:, :, view.size[1] :] = 0
        return {"inputs": inputs, "data_samples": list(data)}

    def traceable(self, image: torch.Tensor) -> torch.Tensor:
        """The input for one (H, W, 3) image of bytes, in steps that ONNX can hold at any size."""
        multiple, size = self.pad_multiple, (image.shape[0], image.shape[1])
        rows, cols = ((side + multiple - 1) // multiple * multiple - side for side in size)
        if self.padding == "mean":
            return F.pad(self.normalise(image.float()[None]), (0, cols, 0, rows))
        return self.normalise(F.pad(image.float(), (0, 0, 0, cols, 0, rows))[None])

    def normalise(self, pixels: torch.Tensor) -> torch.Tensor:
        """(B, H, W, 3) floats from 0 to 255, which it overwrites, to (B, 3, H, W)."""
        # Whole rows are normalised at once: broadcasting over three channels does not vectorise.
        width = pixels.shape[2]
        mean, std = (pixels.new_tensor(v).repeat(width) for v in (self.mean, self.std))
        rows = pixels.flatten(2).mul_(1 / (255 * std)).sub_(mean / std)
        # The result is channels-last, in which convolutions run fastest.
        return rows.unflatten(2, (width, 3)).permute(0, 3, 1, 2)
