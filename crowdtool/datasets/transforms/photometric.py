from dataclasses import replace

import cv2
import numpy as np

from crowdtool.geometry import Grid
from crowdtool.registry import TRANSFORMS
from crowdtool.structures import SIGHT_PX, CrowdSample, Obscured


@TRANSFORMS.register_module()
class RandomColour:
    """Changes saturation, brightness and white balance, each by up to a fraction."""

    limits = np.array([0.4, 0.25, 0.08, 0.08, 0.08])

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        saturation, brightness, *balance = 1 + rng.uniform(-self.limits, self.limits)
        mix = saturation * np.eye(3) + (1 - saturation) / 3
        return replace(
            sample, image=cv2.transform(sample.image, brightness * np.diag(balance) @ mix)
        )


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


@TRANSFORMS.register_module()
class RandomGrey:
    """Turns an image grey, at random."""

    def __init__(self, probability: float = 0.12) -> None:
        self.probability = probability

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        return (
            replace(sample, image=_grey(sample.image))
            if rng.random() < self.probability
            else sample
        )


@TRANSFORMS.register_module()
class RandomDegrade:
    """Bends the tones. Grey, blur, noise and compression each have this probability."""

    def __init__(self, probability: float = 0.12, gamma: float = 0.3) -> None:
        self.probability, self.gamma = probability, gamma

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        grey, blurred, noisy, compressed = rng.random(4) < self.probability
        black, power = rng.uniform(0, 0.35) ** 2, np.exp(rng.uniform(-self.gamma, self.gamma))
        tones = 255 * (black + (1 - black) * np.linspace(0, 1, 256) ** power)
        image = cv2.LUT(sample.image, tones.round().astype(np.uint8))
        if grey:
            image = _grey(image)
        if blurred:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.5))
        if noisy:
            gain, noise = (
                rng.uniform(0.02, 0.12),
                rng.integers(256, size=image.shape, dtype=np.uint8),
            )
            image = cv2.addWeighted(image, 1, np.asarray(noise), gain, -127.5 * gain)
        if compressed:
            file = cv2.imencode(
                ".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 60))]
            )[1]
            image = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
        return replace(sample, image=image)


@TRANSFORMS.register_module()
class RandomRuin:
    """Now and then shakes, blurs, pixelates or adds static, so that a model learns to doubt."""

    def __init__(self, probability: float = 0.04) -> None:
        self.probability = probability

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        if rng.random() >= self.probability:
            return sample
        image, kind, spread_px = sample.image, rng.integers(4), rng.uniform(1.5, 6)
        if kind == 0:
            end = (2 * spread_px * np.sin(rng.uniform(0, np.pi) + np.array([0, np.pi / 2]))).round()
            ends = [(12 + side * end).astype(int).tolist() for side in (-1, 1)]
            streak = cv2.line(np.zeros((25, 25), np.float32), ends[0], ends[1], [1.0])
            image = cv2.filter2D(image, -1, streak / streak.sum())
        elif kind == 1:
            image = cv2.GaussianBlur(image, (0, 0), spread_px)
        elif kind == 2:
            small = sample.resized(1 / (1 + spread_px)).image
            image = cv2.resize(small, sample.size[::-1], interpolation=cv2.INTER_NEAREST)
        else:
            static = rng.standard_normal(image.shape, np.float32) * (12 * spread_px)
            image = (image + static).clip(0, 255).astype(np.uint8)
        return replace(sample, image=image)


@TRANSFORMS.register_module()
class RandomBlank:
    """Now and then, shows what a dead camera does: one colour, smooth shading or static."""

    def __init__(self, probability: float = 0.01) -> None:
        self.probability = probability

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        if rng.random() >= self.probability:
            return sample
        side, channels = int(rng.choice([1, 1, 1, 3, 8, sample.size[0]])), rng.choice([1, 3])
        levels = rng.uniform(-60, 315, (side, side, channels)).clip(0, 255) * np.ones(3)
        image = cv2.resize(levels.astype(np.uint8), sample.size[::-1])
        if (people := sample.people) is not None:
            blind = np.zeros(Grid(sample.size, SIGHT_PX).size)
            people = replace(
                people[:0], obscured=Obscured(blind, people.head_px[people.head_visible])
            )
        return replace(sample, image=image, people=people)
