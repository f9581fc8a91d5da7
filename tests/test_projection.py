import numpy as np
import pytest
import torch
import torch.nn.functional as F

from crowdtool.ops import project_views


def inputs(seed, views=3, channels=5, cells=(6, 7), dtype=torch.float32):
    torch.manual_seed(seed)
    features = torch.randn(views, channels, 4, 9, dtype=dtype, requires_grad=True)
    grid = torch.rand(views, *cells, 2, dtype=dtype) * 2.6 - 1.3
    weights = torch.randn(views, *cells, dtype=dtype, requires_grad=True)
    return features, grid, torch.rand(views, *cells) < 0.6, weights


def by_hand(features, grid, valid, weights, reduce):
    views = F.grid_sample(features, grid, align_corners=False) * weights[:, None]
    if reduce == "stack":
        return views * valid[:, None]
    fold = {"max": torch.amax, "mean": torch.mean, "sum": torch.sum}[reduce]
    cells = [
        fold(views[valid[:, y, x], :, y, x], 0) if valid[:, y, x].any() else 0 * views[0, :, y, x]
        for y, x in np.ndindex(valid.shape[1:])
    ]
    return torch.stack(cells, 1).unflatten(1, valid.shape[1:])


@pytest.mark.parametrize("reduce", ["max", "mean", "sum", "stack"])
@pytest.mark.parametrize(
    ("views", "channels", "cells"), [(1, 1, (6, 7)), (3, 5, (6, 7)), (2, 70, (3, 6))]
)
def test_values_and_gradients_match_grid_sample(on_backend, reduce, views, channels, cells):
    arguments = inputs(channels, views, channels, cells)
    ours, expected = on_backend(project_views, *arguments, reduce), by_hand(*arguments, reduce)
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4)
    probe, leaves = torch.randn(expected.shape), (arguments[0], arguments[3])
    gradients = (torch.autograd.grad((m * probe).sum(), leaves) for m in (ours, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_gradcheck(on_backend):
    features, grid, valid, weights = inputs(0, 2, 2, (2, 3), torch.float64)

    def project(features, weights):
        return on_backend(project_views, features, grid, valid, weights)

    assert torch.autograd.gradcheck(project, (features, weights), fast_mode=True, nondet_tol=1e-9)


def test_several_heights_equal_one_call_each(on_backend):
    features, grid, valid, _ = inputs(1, cells=(2, 6, 7))
    each = [on_backend(project_views, features, grid[:, z], valid[:, z]) for z in range(2)]
    torch.testing.assert_close(
        on_backend(project_views, features, grid, valid), torch.stack(each, 1)
    )


def test_ties_go_to_one_view_and_wild_positions_are_padding(on_backend):
    features = torch.ones(2, 1, 1, 1, requires_grad=True)
    grid = torch.tensor([0, torch.nan, torch.inf, -1e30]).view(1, 1, 4, 1).expand(2, 1, 4, 2)
    result = on_backend(project_views, features, grid)
    assert result.flatten().tolist() == [1, 0, 0, 0]
    assert torch.autograd.grad(result.sum(), features)[0].flatten().tolist() == [1, 0]
    assert on_backend(project_views, features, grid[:, :0]).shape == (1, 0, 4)


@pytest.mark.parametrize("channels", [24, 50])
def test_threads_agree_with_the_reference(channels):
    features, *rest = inputs(2, 4, channels, (70, 80))
    results = [
        project_views(features, *rest, "mean", backend=name) for name in ("cpu", "reference")
    ]
    torch.testing.assert_close(*results)
    gradients = (torch.autograd.grad(m.square().sum(), (features, rest[2])) for m in results)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


def test_runs_under_autocast_and_compile():
    features, *rest = inputs(3)
    with torch.autocast("cpu"):
        result = torch.compile(project_views, fullgraph=True, backend="aot_eager")(
            features.bfloat16(), *rest
        )
    expected = project_views(features.bfloat16(), *rest, backend="reference")
    torch.testing.assert_close(result, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(m.sum(), features) for m in (result, expected)), atol=0.02, rtol=0.02
    )


def test_bad_arguments_are_refused():
    features, grid, valid, _ = inputs(0)
    for arguments in (
        (features, grid[:2]),
        (features, grid, valid[:, :2]),
        (features, grid, None, None, "min"),
    ):
        with pytest.raises(ValueError, match="Expected"):
            project_views(*arguments)
