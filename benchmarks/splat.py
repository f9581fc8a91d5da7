"""splat_gaussians against the usual ways to make a density map, with the same 15 x 15 kernel."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from timing import compare

from crowdtool.ops import splat_gaussians

SIGMA, RADIUS = 4.0, 7
PROFILE = torch.tensor(cv2.getGaussianKernel(2 * RADIUS + 1, SIGMA), dtype=torch.float32)


def scatter_conv2d(points, weights, size):
    dots = weights.new_zeros(size).index_put_(
        tuple(points.long().T.flip(0)), weights, accumulate=True
    )
    kernel = (PROFILE @ PROFILE.T).to(dots.device)
    return F.conv2d(dots[None, None], kernel[None, None], padding=RADIUS)[0, 0]


def scatter_blur(points, weights, size):
    dots, cells = np.zeros(size, np.float32), points.numpy().astype(np.intp)
    np.add.at(dots.ravel(), cells[:, 1] * size[1] + cells[:, 0], weights.numpy())
    return cv2.GaussianBlur(dots, (2 * RADIUS + 1,) * 2, SIGMA, borderType=cv2.BORDER_CONSTANT)


def run(count, size):
    arguments = torch.rand(count, 2) * torch.tensor(size[::-1]) * 0.9999, torch.rand(count), size
    compare(
        f"{count} points on {size[1]} x {size[0]}",
        lambda: splat_gaussians(*arguments, SIGMA, radius=RADIUS),
        conv2d=lambda: scatter_conv2d(*arguments),
        GaussianBlur=lambda: scatter_blur(*arguments),
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    for count, size in (
        (100, (256, 256)),
        (500, (768, 1024)),
        (5000, (1080, 1920)),
        (50_000, (1080, 1920)),
        (50_000, (3416, 6072)),
    ):
        run(count, size)
