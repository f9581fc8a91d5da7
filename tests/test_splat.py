from functools import partial

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from crowdtool.ops import splat_gaussians


@pytest.fixture
def splat(on_backend):
    return partial(on_backend, splat_gaussians)


def test_matches_scipy_away_from_the_border(splat):
    dots = np.zeros((40, 50))
    dots[20, 17], dots[15, 30] = 2.0, 0.5
    result = splat(
        torch.tensor([[17.5, 20.5], [30.5, 15.5]]), torch.tensor([2, 0.5]), (40, 50), 2.5
    )
    np.testing.assert_allclose(result, gaussian_filter(dots, 2.5, radius=8), atol=1e-7)


@pytest.mark.parametrize("case", ["single", "clustered", "clustered_kernel_11"])
def test_matches_steerers_targets_for_interior_points(splat, golden, case):
    data = golden("steerer_targets")["cases"][case]
    (height, width), outputs = data["inputs"]["image_hw"], data["outputs"]
    for level in range(4 if case == "single" else 3):
        dots = torch.tensor(outputs["dots_row_col_count"][level]).double()
        size, radius = (height >> level, width >> level), data["inputs"]["kernel_size"] // 2
        result = splat(dots[:, [1, 0]] + 0.5, 100 * dots[:, 2], size, 4.0, radius=radius)
        assert result.max() == pytest.approx(outputs["maxima"][level], rel=1e-6)
        assert result.sum() == pytest.approx(outputs["sums"][level], rel=1e-6)
    if case == "single":
        np.testing.assert_allclose(result, outputs["level_3_map"], atol=1e-6)


@pytest.mark.parametrize("sigma", [1e-9, 0.05, 1.0, 4.0, 1e4])
@pytest.mark.parametrize("point", [(0, 0), (37, 21), (0, 9.3), (36.999, 0), (-50, 1e9), (5, 5)])
def test_total_is_kept_on_edges_corners_and_beyond(splat, point, sigma):
    result = splat(torch.tensor([point]).float(), torch.tensor([71.3]), (21, 37), sigma)
    assert result.double().sum() == pytest.approx(71.3, rel=1e-5)


def test_total_is_kept_on_one_shared_pixel(splat, request):
    count = 300 if "cuda" in request.node.name and not torch.cuda.is_available() else 20_000
    result = splat(torch.full((count, 2), 3.25), torch.full((count,), 0.1), (8, 8), 0.7)
    assert result.double().sum() == pytest.approx(0.1 * count, rel=1e-6)


def test_no_points(splat):
    assert torch.equal(splat(torch.zeros(0, 2), torch.zeros(0), (4, 5), 2.0), torch.zeros(4, 5))
    assert splat(torch.zeros(0, 2), torch.zeros(0, 3), (4, 5), torch.zeros(0)).shape == (3, 4, 5)


def test_centroid_is_the_point(splat):
    result = splat(torch.tensor([[20.3, 14.9]]), torch.ones(1), (30, 40), 1.5, radius=9)
    assert result.sum(0) @ (torch.arange(40) + 0.5) == pytest.approx(20.3, abs=1e-4)
    assert result.sum(1) @ (torch.arange(30) + 0.5) == pytest.approx(14.9, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_batches_channels_and_gradients_agree_with_the_reference(splat, seed):
    torch.manual_seed(seed)
    size = tuple(torch.randint(1, 90, (2,)).tolist())
    points = (torch.rand(2, 25) * 100 - 5).T  # not contiguous
    weights, sigma = torch.randn(25, 2, requires_grad=True), torch.rand(25) * 8 + 0.1
    batch = dict(batch_index=torch.randint(3, (25,)), batch_size=3)
    result = splat(points, weights, size, sigma, **batch)
    expected = splat_gaussians(points, weights.double(), size, sigma, backend="reference", **batch)
    torch.testing.assert_close(result, expected.float())
    totals = torch.zeros(3, 2).index_add(0, batch["batch_index"], weights)
    torch.testing.assert_close(result.sum((2, 3)), totals)
    probe = torch.randn_like(result)
    torch.testing.assert_close(
        *(torch.autograd.grad((m * probe).sum(), weights) for m in (result, expected))
    )


def test_threads_and_bands_agree_with_the_reference():
    torch.manual_seed(0)
    arguments = torch.rand(4000, 2) * 700, torch.rand(4000), (701, 650), torch.rand(4000) * 4 + 0.2
    expected = splat_gaussians(*arguments, backend="reference")
    torch.testing.assert_close(splat_gaussians(*arguments), expected)


@pytest.mark.parametrize(
    ("points", "weights", "sigma"),
    [
        ([[1.0, float("nan")]], [1.0], 1.0),
        ([[1.0, 1.0]], [1.0], 0.0),
        ([[1.0, 1.0]], [1.0, 2], 1.0),
    ],
)
def test_bad_arguments_are_refused(splat, points, weights, sigma):
    with pytest.raises(ValueError, match="Expected"):
        splat(torch.tensor(points), torch.tensor(weights), (4, 4), sigma)


def test_runs_under_autocast_and_compile():
    points, weights = torch.rand(9, 2) * 8, torch.rand(9, requires_grad=True)
    compiled = torch.compile(splat_gaussians, fullgraph=True, backend="aot_eager")
    with torch.autocast("cpu"):
        result = compiled(points, weights, (8, 8), 1.0)
    torch.testing.assert_close(result, splat_gaussians(points, weights, (8, 8), 1.0))
    torch.testing.assert_close(torch.autograd.grad(result.sum(), weights)[0], torch.ones(9))


def _total(batch):
    return splat_gaussians(torch.rand(5000, 2) * 500, torch.ones(5000), (500, 500), 2.0).sum()


def test_runs_in_a_forked_worker_after_the_parent(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)  # in the worker too
    _total(None)
    loader = torch.utils.data.DataLoader([0], num_workers=1, collate_fn=_total, timeout=60)
    assert next(iter(loader)) == pytest.approx(5000)
