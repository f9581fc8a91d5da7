"""project_views against grid_sample + max, with backward: time, then each one's extra memory."""

import multiprocessing
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from timing import compare

from crowdtool.geometry import Grid
from crowdtool.ops import project_views
from crowdtool.simulation.cameras import build_site
from crowdtool.simulation.recipe import preset


def grid_sample_max(features, grid, valid):
    return F.grid_sample(features, grid, align_corners=False).max(0).values


def inputs(channels, size, rows, cols, channels_last, device="cpu"):
    """Five cameras of a simulated rig on a map about the scene's centre. No view is masked."""
    recipe = preset("synmvcrowd")
    cameras = build_site(recipe, recipe.rig, np.random.default_rng(0)).cameras[:5]
    points_m = Grid(
        (rows * 0.1, cols * 0.1), 0.1, (-cols * 0.05, -rows * 0.05), "m"
    ).world_points_m([1.75])
    grid = torch.tensor(
        np.stack([c.project(points_m[:, :, 0])[0] for c in cameras]) / (960, 540) - 1
    )
    torch.manual_seed(0)
    features, upstream = torch.randn(5, channels, *size), torch.randn(1, channels, rows, cols)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    features, upstream = (t.to(device, memory_format=layout) for t in (features, upstream))
    return features.requires_grad_(), grid.float().to(device), upstream[0]


def step(function, features, grid, upstream):
    return torch.autograd.grad(function(features, grid, None), features, upstream)


def extra_gb(function, settings):
    step(function, *inputs(16, (4, 4), 4, 4, True))  # loads the kernels
    arguments = inputs(*settings)
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")  # resets the peak
    before = peak_kb()
    step(function, *arguments)
    return (peak_kb() - before) / 1e6


def peak_kb():
    with open("/proc/self/status") as file:
        return next(int(line.split()[1]) for line in file if line.startswith("VmHWM"))


if __name__ == "__main__":
    published = 512, (90, 160), 600, 200  # three patches of 200 x 200
    for settings in (
        (*published, False),
        (*published, True),
        (16, (72, 90), 440, 75, True),
        (64, (90, 160), 1100, 1300, True),
    ):
        arguments = inputs(*settings)
        compare(
            "{} channels of {} to {} x {} cells, channels last {}".format(*settings),
            partial(step, project_views, *arguments),
            grid_sample_max=partial(step, grid_sample_max, *arguments),
        )
    for function in (project_views, grid_sample_max):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            gb = pool.apply(extra_gb, (function, (*published, True)))
        print(f"{function.__name__}: +{gb:.2f} GB")
