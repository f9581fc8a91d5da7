"""The single-image losses, against the official code's numbers and their direct definitions."""

import math

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from crowdtool.datasets.transforms.geometric import crop
from crowdtool.geometry import Grid
from crowdtool.models import (
    BayesianLoss,
    DensityCodec,
    DMCountLoss,
    FocalSetLoss,
    GeneralizedLoss,
    NoisyLoss,
    PointSetLoss,
)
from crowdtool.models.heads.points import anchor_points
from crowdtool.models.losses.base import head_shares, short_side_cells
from crowdtool.models.losses.bayesian import bayesian_loss, expected_counts
from crowdtool.models.losses.dm_count import transport_term, variation_term
from crowdtool.models.losses.noisy import map_statistics, noisy_loss
from crowdtool.models.losses.point_set import Proposals
from crowdtool.models.losses.region_contrast import rank_contrast
from crowdtool.models.matching import assign
from crowdtool.ops import splat_gaussians, unbalanced_ot_loss
from crowdtool.ops.transport import GLOSS
from crowdtool.ops.transport.balanced import cell_potentials
from crowdtool.structures import CrowdSample, People

COUNT = DensityCodec("count")


def wide(values):
    return torch.tensor(values, dtype=torch.float64)


def case_of(golden, file, name):
    case = golden(file)["cases"][name]
    return case["inputs"], wide(case["inputs"]["density"]).requires_grad_(), case["outputs"]


def assert_golden(found, expected, tolerance=1e-7):
    found = found.detach() if torch.is_tensor(found) else found
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_loss(loss, density, expected, tolerance=1e-7):
    assert_golden(loss, expected["loss"], tolerance)
    assert_golden(torch.autograd.grad(loss, density)[0], expected["grad"], tolerance)


def labelled(points_px, **labels):
    return People.of_heads(np.array(points_px, float).reshape(-1, 2), **labels)


def through(criterion, density, labels):
    maps = density.view(-1, *density.shape[-2:])
    return criterion(7 * maps, 7.0, Grid((8 * maps.shape[1], 8 * maps.shape[2]), 8), labels, COUNT)


@pytest.mark.parametrize("name", ["single", "clustered"])
def test_bayesian(golden, name):
    inputs, density, outputs = case_of(golden, "bayesian", name)
    points, side = wide(inputs["points_xy_px"]) / 8, inputs["image_short_side_px"]

    def as_the_paper(nearest):
        return (0.15 * side / 8 - nearest.sqrt()) ** 2

    def as_released(ratio):  # it divides where the paper subtracts
        return lambda nearest: (ratio * side) ** 2 / (64 * nearest + 1e-5) / 64

    for variant, background, kept in (
        ("no_background", None, 1),
        ("man_background", as_the_paper, 1),
        ("man_background_trimmed", as_the_paper, 0.9),
        ("bayesian_repo", as_released(1), 1),
        ("bayesian_repo_ratio_0.1", as_released(0.1), 1),
    ):
        counts, expected = expected_counts(density, points, 1.0, background), outputs[variant]
        assert_golden(counts[: len(expected["expected_counts"])], expected["expected_counts"])
        assert_loss(bayesian_loss(counts, wide(inputs["targets"]), kept), density, expected)


@pytest.mark.parametrize("name", ["single", "empty"])
def test_bayesian_is_the_papers_by_default(golden, name):
    inputs, density, outputs = case_of(golden, "bayesian", name)
    people = labelled(inputs["points_xy_px"], uncropped_side_px=inputs["image_short_side_px"])
    assert_loss(through(BayesianLoss(), density, [people]), density, outputs["man_background"])


def test_bayesian_gives_away_cells_that_are_too_far_for_any_likelihood():
    density, points = torch.rand(3, 200), torch.tensor([[0.5, 1.5], [199.5, 1.5]])
    halves = [density[:, :100].sum(), density[:, 100:].sum(), 0]
    np.testing.assert_allclose(expected_counts(density, points, 1.0, None), halves, rtol=1e-5)


def test_a_crop_holds_part_of_the_heads_on_its_edge():
    # Each has a spacing of 128 or more. The hidden head is no one's neighbour.
    heads = np.array([[400.0, 400], [216, 400], [400, 180], [400, 700], [401, 401]])
    people = People(heads, np.arange(5) < 4)
    sample = crop(CrowdSample(np.zeros((800, 900, 3), np.uint8), people=people), 200, 200, 400)
    cells, shares = head_shares(sample.labels, grid := Grid((400, 400), 8), torch.zeros(1))
    np.testing.assert_allclose(cells * 8, heads[:3] - 200)
    np.testing.assert_allclose(shares, [1, 80 / 128, 44 / 128])
    assert sample.labels.count == 2
    assert short_side_cells(sample.resized(0.5).labels, grid) == 50


@pytest.mark.parametrize("name", ["single", "clustered", "batch_with_empty"])
def test_dm_count(golden, name):
    inputs, density, expected = case_of(golden, "dm_count", name)
    crowds = [wide(points).view(-1, 2) / 8 for points in inputs["points_xy_px"]]
    moving = sum(64 * transport_term(d, p, 10 / 64) for d, p in zip(density, crowds) if len(p))
    assert_golden(torch.autograd.grad(moving, density)[0], expected["grad_ot"])
    # The official dots are rounded to a pixel first, which can move one into the next cell.
    dots = wide(expected["dot_counts"])
    ours = [splat_gaussians(p, p[:, 0] * 0 + 1, dots.shape[1:], 1.0, radius=0) for p in crowds]
    shift = (
        sum(map(variation_term, density, dots)) - sum(map(variation_term, density, ours))
    ) / len(dots)
    loss = through(DMCountLoss(), density, [labelled(points) for points in inputs["points_xy_px"]])
    assert_loss(loss + 0.01 * shift, density, expected)


@pytest.mark.parametrize(("size", "reg"), [((20, 31), 10 / 64), ((3, 40), 10 / 64), ((9, 9), 5.0)])
def test_the_windowed_transport_is_the_separable_one(size, reg):
    torch.manual_seed(0)
    shares, points = torch.rand(size).double() ** 4, torch.rand(9, 2) * torch.tensor(size[::-1])
    points[0] = 0
    fast, plain = (
        cell_potentials(shares / shares.sum(), points, reg, backend=b) for b in ("cpu", "reference")
    )
    assert_golden(fast, plain.numpy())


@pytest.mark.parametrize("name", ["single", "clustered", "empty"])
def test_gloss(golden, name):
    inputs, density, outputs = case_of(golden, "gloss", name)
    points, side = wide(inputs["points_xy_px"]).view(-1, 2) / 8, len(density)
    # The official cell centres lie half a cell too far, which moving the points back undoes.
    for variant, shift, recipe in (
        ("perspective_centred", 0, GLOSS),
        ("perspective", 0.5, GLOSS._replace(base=0.5 + 0.2 * 0.5 / side)),
        ("fixed_eta", 0.5, GLOSS._replace(base=0.6, slope=0)),
    ):
        options = dict(mass=1.0, unit=side, recipe=recipe, backend="reference")
        assert_loss(
            unbalanced_ot_loss(density, points - shift, **options), density, outputs[variant]
        )
    fast = through(GeneralizedLoss(), density, [labelled(inputs["points_xy_px"])])
    assert_loss(fast, density, outputs["perspective_centred"], 3e-3)  # it leaves out the entropy


def test_gloss_on_every_backend(golden, on_backend):
    inputs, density, outputs = case_of(golden, "gloss", "single")
    points = torch.tensor(inputs["points_xy_px"]) / 8
    loss = on_backend(unbalanced_ot_loss, density.float(), points, mass=1.0, unit=8, recipe=GLOSS)
    assert_loss(loss, density, outputs["perspective_centred"], 3e-3)


@pytest.mark.parametrize("name", ["single", "clustered"])
@pytest.mark.parametrize("variant", ["default", "no_background"])
def test_noisycc(golden, name, variant):
    inputs, density, outputs = case_of(golden, "noisycc", name)
    points, expected = wide(inputs["points_xy_px"]) / 8, outputs[variant]
    margin = 0.15 * inputs["image_short_side_px"] if variant == "default" else None
    grid = Grid((inputs["crop_px"],) * 2, 8)
    known = map_statistics(points, wide(inputs["targets"]), grid, 64, 64, margin)
    assert known.selected.tolist() == expected["selected_cells"]
    assert_golden(known.mean, np.ravel(expected["mean"]))
    assert_golden(known.variance, np.ravel(expected["variance"]))
    # The official code adds a term that is not in the covariance.
    at = (
        8.0
        * torch.stack([known.selected // len(density), known.selected % len(density)], 1).double()
    )
    extra = len(points) * (-torch.cdist(at, at).square() / 256).exp() / (256 * math.pi)
    released = known._replace(covariance=known.covariance + extra)
    assert_loss(0.01 * noisy_loss(density, len(points), released), density, expected)


def test_noisyccs_covariance_is_that_of_jittered_labels():
    torch.manual_seed(0)
    points, grid = wide([[3.2, 4.1], [4.4, 3.0]]), Grid((64, 64), 8)
    known = map_statistics(points, torch.ones(2), grid, 64, 64, None)
    cells = torch.stack([known.selected % 8, known.selected // 8], 1) + 0.5
    jittered = points[:, None] + torch.randn(40_000, 2, 1, 2)
    maps = (-(jittered - cells).square().sum(3) / 2).exp().sum(1) / (128 * math.pi)
    assert_golden(known.covariance, maps.T.cov().numpy(), 0.03)
    people = [labelled(8 * points.numpy())]
    assert through(NoisyLoss(), (known.mean * 2 / known.mean.sum()).view(8, 8), people) < 1e-12


@pytest.mark.parametrize("name", ["single", "clustered", "batch_with_empty"])
def test_p2pnet(golden, name):
    inputs, expected = golden("p2pnet")["cases"][name].values()
    logits, points = (wide(inputs[key]).requires_grad_() for key in ("logits", "proposals_xy_px"))
    truths = [labelled(heads).weighted_points("count") for heads in inputs["points_xy_px"]]
    losses = PointSetLoss()(Proposals(logits[..., 1] - logits[..., 0], points), truths)
    assert_golden(losses["loss_class"], expected["loss_as_released"])  # which drops the regression
    assert_golden(total := sum(losses.values()), expected["loss"])
    for grad, key in zip(torch.autograd.grad(total, (logits, points)), ("logits", "proposals")):
        assert_golden(grad, expected[f"grad_{key}"])
    features = torch.zeros([side // 8 for side in inputs["image_hw"]])
    np.testing.assert_array_equal(8 * anchor_points(features), expected["anchors_xy_px"])


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize(
    ("proposals", "people"), [(600, 5), (600, 250), (40, 40), (10, 25), (1, 1)]
)
def test_the_matcher_is_as_good_as_the_hungarian_method(proposals, people, norm):
    rng = np.random.default_rng(people)
    at, penalties = 100 * rng.random((proposals, 2)), -20 * rng.random(proposals) ** 6
    truth = rng.normal(50, 12, (people, 2)).round()  # some share a pixel
    costs, chosen = (
        cdist(truth, at, "minkowski", p=norm) + penalties,
        assign(at, penalties, truth, norm),
    )
    rows = np.flatnonzero(chosen >= 0)
    assert len(set(chosen[rows])) == len(rows) == min(people, proposals)
    best = costs[linear_sum_assignment(costs)].sum()
    assert costs[rows, chosen[rows]].sum() == pytest.approx(best, abs=1e-3 * people)


def test_cltrs_loss_in_closed_form():
    found = torch.tensor([[[0.2, 0.2, 0.1], [0.9, 0.9, 0.5]]])
    loss = FocalSetLoss()(torch.zeros(1, 2), found, [np.array([[0.8, 0.9, 0.4]])])
    assert loss.item() == pytest.approx(2 * (0.25 + 0.75) * 0.5**2 * math.log(2) + 5 * 0.2)


def test_rank_contrast_is_its_definition():
    torch.manual_seed(0)
    features, counts = torch.randn(2, 7, 5).double(), torch.randint(4, (2, 7)).double()
    terms = []
    for z, c in zip(features, counts):
        likeness = (-0.5 * torch.cdist(z, z)).exp()
        for a, b in (~torch.eye(7, dtype=bool)).nonzero():
            rivals = ((c - c[a]).abs() >= (c[b] - c[a]).abs()) & (torch.arange(7) != a)
            terms.append(-(likeness[a, b] / likeness[a, rivals].sum()).log())
    assert rank_contrast(features, counts).item() == pytest.approx(np.mean(terms))
    assert torch.autograd.gradcheck(rank_contrast, (features.requires_grad_(), counts))


def test_adaptive_kernels_follow_the_spacing():
    heads = np.array([[50, 50], [70, 50], [50, 70], [30, 50]]) + 0.5
    [[adaptive]] = DensityCodec("count", adaptive=0.3).encode(
        [labelled(heads)], [Grid((120, 120))], "cpu"
    )
    sigmas = 0.3 * torch.tensor(np.sort(cdist(heads, heads))[:, 1:].mean(1))
    torch.testing.assert_close(
        adaptive, splat_gaussians(torch.tensor(heads), torch.ones(4), (120, 120), sigmas)
    )
