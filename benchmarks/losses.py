"""Each counting loss with backward, against its direct dense form, on a 512 x 512 crop."""

import math
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from timing import compare

from crowdtool.geometry import Grid
from crowdtool.models import (
    BayesianLoss,
    DensityCodec,
    DensityMSELoss,
    DMCountLoss,
    GeneralizedLoss,
    NoisyLoss,
    PointSetLoss,
)
from crowdtool.models.heads.points import anchor_points
from crowdtool.models.layers import cell_centres
from crowdtool.models.losses.point_set import Proposals
from crowdtool.models.losses.region_contrast import rank_contrast
from crowdtool.ops import splat_gaussians, unbalanced_ot_loss
from crowdtool.ops.transport import GLOSS
from crowdtool.structures import People

torch.set_flush_denormal(True)  # before any thread starts, since they would slow the dense forms
SIDE_PX, GRID, CODEC = 512, Grid((512, 512), 8), DensityCodec("count", 15 / 8)
CENTRES_PX = 8 * cell_centres(torch.empty(GRID.size)).flatten(0, 1)


def squared(points_px):
    """(people, cells), from one difference per axis as in the official code."""
    dx, dy = ((points_px[:, axis, None] - CENTRES_PX[:64, 0]).square() for axis in (0, 1))
    return (dy[:, :, None] + dx[:, None]).flatten(1)


def normal(d2, variance):
    return (d2 / (-2 * variance)).clamp(min=-40).exp() / (2 * math.pi * variance)


def dense_mse(density, points_px):
    kernels = normal(squared(points_px), 15**2)
    return (density.flatten() - (kernels / kernels.sum(1, keepdim=True)).sum(0)).square().sum()


def dense_bayesian(density, points_px):
    d2 = squared(points_px)
    d2 = torch.cat([d2, (0.15 * SIDE_PX - d2.amin(0, keepdim=True).sqrt()).square()])
    counts = (d2 / -128).softmax(0) @ density.flatten()
    return (counts[:-1] - 1).abs().sum() + counts[-1]


def dense_dm_count(density, points_px):
    count, values, kernel = (
        len(points_px),
        density.detach().flatten(),
        (squared(points_px) / -10).exp(),
    )
    kernel[kernel < 1e-30] = 0
    total, u = values.sum(), torch.full((count,), 1 / count)
    for _ in range(100):
        v = values / total / (u @ kernel + 1e-16)
        u = 1 / count / (kernel @ v + 1e-16)
    beta, (x, y) = 10 * (v + 1e-16).log(), (points_px // 8).long().T
    moving = density.flatten() @ (beta / total - beta @ values / total**2)
    dots = torch.bincount(64 * y + x, minlength=64**2)
    variation = (count * density.flatten() / density.sum() - dots).abs().sum()
    return (density.sum() - count).abs() + 0.1 * moving + 0.01 * variation


def dense_noisycc(density, points_px):
    d2 = squared(points_px)
    bells = normal(d2, 128)
    variance = normal(d2, 96).sum(0) / (256 * math.pi) - bells.square().sum(0)
    largest, cells = variance.topk(100)
    chosen = cells[largest.cumsum(0) - largest <= 0.6 * variance.sum()]
    to_background = 0.15 * SIDE_PX * (-(d2.amin(0) / 128).sqrt()).exp()
    variance += normal(to_background**2, 96) / (256 * math.pi) + 1e-14
    at = CENTRES_PX[chosen]
    midpoints = ((at[:, None] + at) / 2).flatten(0, 1)
    joint = normal(torch.cdist(points_px, midpoints).square(), 96).sum(0).view(len(at), -1)
    block = (
        normal(torch.cdist(at, at).square(), 128) * joint - bells[:, chosen].T @ bells[:, chosen]
    )
    block = block.diagonal_scatter(variance[chosen] + 2e-10).double()
    mean = bells.sum(0)
    errors = density.flatten() * mean.sum() / len(points_px) - mean
    own = errors[chosen].double()
    others = (errors.index_fill(0, chosen, 0).square() / variance).sum()
    return 0.005 * (others + own @ torch.linalg.solve(block, own))


def dense_gloss(density, points_px):
    options = dict(mass=1.0, unit=64, recipe=GLOSS, backend="reference")
    return unbalanced_ot_loss(density, points_px / 8, **options)


def dense_p2pnet(outputs, points_px):
    logits, at = outputs[:, 0], outputs[:, 1:]
    costs = 0.05 * torch.cdist(points_px, at.detach()) - logits.detach().sigmoid()
    chosen = torch.from_numpy(linear_sum_assignment(costs)[1])
    targets = torch.zeros_like(logits).index_fill(0, chosen, 1)
    weights = 0.5 + 0.5 * targets
    classes = F.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
    return classes / weights.sum() + 2e-4 * (at[chosen] - points_px).square().sum() / len(chosen)


def p2pnet(outputs, points_px):
    truth = points_px.double().numpy(), np.ones(len(points_px))
    return sum(
        PointSetLoss()(Proposals(outputs[None, :, 0], outputs[None, :, 1:]), [truth]).values()
    )


def dense_contrast(features, counts):
    likeness = (-0.5 * torch.cdist(features, features)).exp()[0]
    gaps, others = (counts.T - counts).abs(), 1 - torch.eye(counts.numel())
    rivals = ((gaps[:, None] >= gaps[:, :, None]) * (likeness * others)[:, None]).sum(2)
    return ((rivals / likeness).log() * others).sum() / others.sum()


def on_map(criterion):
    def loss(density, points_px):
        return criterion(
            density[None], 1.0, GRID, [People.of_heads(points_px.double().numpy())], CODEC
        )

    return loss


def step(loss, prediction, truth):
    value = loss(prediction := prediction.clone().requires_grad_(), truth)
    return torch.autograd.grad(value, prediction)[0].flatten()


if __name__ == "__main__":
    for people in (100, 3000):
        torch.manual_seed(0)
        points_px = torch.rand(people, 2) * SIDE_PX
        guesses = points_px / 8 + 0.3 * torch.randn(people, 2)
        density = splat_gaussians(guesses, 0.5 + torch.rand(people), GRID.size, 0.7) + 1e-4
        anchors_px = 8 * anchor_points(density)
        logits = 2 * density.flatten().repeat_interleave(4).log() + torch.randn(len(anchors_px))
        proposals = torch.column_stack([logits, anchors_px + torch.randn_like(anchors_px)])
        counts = torch.randint(14**2, (people,)).bincount(minlength=14**2).float()[None]
        for name, ours, dense, inputs in (
            ("Squared error", on_map(DensityMSELoss(summed=True)), dense_mse, (density, points_px)),
            ("Bayesian+", on_map(BayesianLoss()), dense_bayesian, (density, points_px)),
            ("DM-Count", on_map(DMCountLoss()), dense_dm_count, (density, points_px)),
            ("NoisyCC", on_map(NoisyLoss()), dense_noisycc, (density, points_px)),
            ("GLoss", on_map(GeneralizedLoss()), dense_gloss, (density, points_px)),
            ("P2PNet", p2pnet, dense_p2pnet, (proposals, points_px)),
            (
                "FreeLunch's regions",
                rank_contrast,
                dense_contrast,
                (torch.randn(1, 196, 768), counts),
            ),
        ):
            fast, direct = (partial(step, loss, *inputs) for loss in (ours, dense))
            cosine = torch.cosine_similarity(fast(), direct(), 0)
            compare(f"{name}, {people} people, gradient cosine {cosine:.4f}", fast, dense=direct)
