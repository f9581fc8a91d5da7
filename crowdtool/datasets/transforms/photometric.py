from dataclasses import replace

import cv2
import numpy as np

from crowdtool.registry import TRANSFORMS
from crowdtool.structures import CrowdSample


@TRANSFORMS.register_module()
class RandomColour:
    """Changes saturation, brightness and white balance, each by up to the given fraction."""

    def __init__(
        self, saturation: float = 0.4, brightness: float = 0.25, balance: float = 0.08
    ) -> None:
        self.limits = np.array([saturation, brightness, balance, balance, balance])

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        saturation, brightness, *balance = 1 + rng.uniform(-self.limits, self.limits)
        mix = saturation * np.eye(3) + (1 - saturation) / 3
        return replace(
            sample, image=cv2.transform(sample.image, brightness * np.diag(balance) @ mix)
        )
