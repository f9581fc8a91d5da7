import sys
from types import SimpleNamespace

import numpy as np
import ot
import pytest
import torch

from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.geometry import Grid
from crowdtool.models import DensityCodec
from crowdtool.ops import splat_gaussians, unbalanced_ot_loss
from crowdtool.ops.backends import load_kernels
from crowdtool.ops.transport import reference
from crowdtool.ops.transport.solver import Ruler, annealing, potentials
from crowdtool.registry import MODELS
from crowdtool.structures import People

CASES = ["uniform_8x8", "single_8x8", "zero_cells_8x8", "clustered_32x32"]


def with_gradient(function, density, *args, **options):
    density = density.clone().requires_grad_()
    loss = function(density, *args, **options)
    return loss.item(), torch.autograd.grad(2 * loss, density)[0] / 2


def relative_error(found, expected):
    return float((found - expected).norm() / expected.norm())


def golden_case(golden, name):
    case = golden("synmvcrowd_ot")["cases"][name]
    density = torch.tensor(case["inputs"]["density"], dtype=torch.float64)
    points = torch.tensor(case["inputs"]["points_row_col"]).flip(1).double() + 0.5
    return density, points, case["inputs"]["cells_per_unit"], case["outputs"]


@pytest.mark.parametrize("name", CASES)
def test_the_reference_matches_the_official_code(golden, name):
    density, points, unit, expected = golden_case(golden, name)
    loss, grad = with_gradient(unbalanced_ot_loss, density, points, unit=unit, backend="reference")
    assert loss == pytest.approx(expected["loss"], rel=1e-7)
    np.testing.assert_allclose(grad, expected["grad"], atol=1e-7 * np.abs(expected["grad"]).max())
    cells = (density.nonzero().flip(1) + 0.5) / unit
    assert len(annealing(cells, points / unit, 1e-4, 0.75)) == expected["schedule_steps"]


@pytest.mark.parametrize("name", ["zero_cells_8x8", "single_8x8"])
def test_every_backend_is_near_the_official_code_in_float32(golden, on_backend, name):
    density, points, unit, expected = golden_case(golden, name)
    loss, grad = with_gradient(
        lambda d: on_backend(unbalanced_ot_loss, d, points, unit=unit), density.float()
    )
    assert loss == pytest.approx(expected["loss"], rel=3e-3)
    assert relative_error(grad, torch.tensor(expected["grad"])) < 2e-3


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize(("eps", "warped"), [(0.01, False), (0.1, False), (0.02, True)])
def test_the_converged_plan_is_pots(backend, eps, warped):
    torch.manual_seed(0)
    cells, points = torch.rand(150, 2).double(), torch.rand(7, 2).double()
    a, b = torch.rand(150).double() * 0.1, torch.ones(7).double()
    ruler = Ruler(0.7 * points.flip(0), 0.5, 0.2) if warped else Ruler(0 * points)
    costs, matrix = (
        load_kernels("transport", backend).Costs(cells, points, ruler),
        reference.Costs(cells, points, ruler).matrix,
    )
    f, g = potentials(costs, a, b, [eps] * 1500, rho=0.5)
    plan = a[:, None] * b * ((f[:, None] + g - matrix) / eps).exp()
    expected = ot.sinkhorn_unbalanced(
        a, b, matrix, eps, 0.5, reg_type="kl", numItermax=20_000, stopThr=1e-13
    )
    torch.testing.assert_close(plan, expected, atol=1e-6, rtol=1e-3)


def scene(kind, side, people, seed):
    torch.manual_seed(seed)
    points = torch.rand(people, 2) * side
    if kind == "clustered":
        points = (points[:3].repeat(people // 3, 1) + 0.06 * side * torch.randn(people, 2)).clamp(
            0, side
        )
    if kind == "flat":
        return (torch.rand(side, side) + 0.5) * 60 * people / side**2, points
    guesses, weights = points + torch.randn(people, 2), 130 * torch.rand(people) + 70
    return splat_gaussians(guesses, weights, (side, side), 1.2) + 1e-4 * torch.rand(
        side, side
    ), points


@pytest.mark.parametrize("kind", ["flat", "peaked", "clustered"])
@pytest.mark.parametrize(("side", "people", "unit"), [(90, 60, 200), (61, 150, 30)])
def test_the_fast_loss_is_near_float64(kind, side, people, unit):
    density, points = scene(kind, side, people, seed=side)
    loss, grad = with_gradient(unbalanced_ot_loss, density, points, unit=unit)
    exact, exact_grad = with_gradient(
        unbalanced_ot_loss, density.double(), points, unit=unit, backend="reference"
    )
    assert loss == pytest.approx(exact, rel=2e-3)
    assert relative_error(grad, exact_grad) < 1e-3


@pytest.mark.parametrize("people", [0, 1, 5000])
@pytest.mark.parametrize("level", [0.0, 1e-9, 0.3, 500.0])
def test_it_is_finite(people, level):
    torch.manual_seed(0)
    loss, grad = with_gradient(
        unbalanced_ot_loss, level * torch.rand(50, 60), torch.rand(people, 2) * 50
    )
    assert np.isfinite(loss) and grad.isfinite().all()


def test_degenerate_inputs(on_backend):
    nobody, one = torch.zeros(0, 2), torch.tensor([[0.5, 0.5]])
    assert on_backend(unbalanced_ot_loss, torch.full((4, 4), 2.0), nobody) == 2
    assert on_backend(unbalanced_ot_loss, torch.full((4, 4), 1e-11), one) == pytest.approx(
        3e-11, abs=0, rel=1e-5
    )
    assert on_backend(unbalanced_ot_loss, torch.full((1, 1), 100.0), one).isfinite()
    assert on_backend(unbalanced_ot_loss, torch.full((4, 4), torch.nan), one).isnan()
    with pytest.raises(ValueError, match="not negative"):
        on_backend(unbalanced_ot_loss, -torch.ones(4, 4), one)


def test_runs_under_autocast_and_compile():
    density, points = scene("peaked", 20, 6, 0)
    compiled = torch.compile(unbalanced_ot_loss, fullgraph=True, backend="aot_eager")
    with torch.autocast("cpu"):
        result = with_gradient(compiled, density, points)
    torch.testing.assert_close(result, with_gradient(unbalanced_ot_loss, density, points))


@pytest.mark.parametrize("kind", ["flat", "peaked", "clustered"])
@pytest.mark.parametrize(
    "loss",
    [
        {"type": "UnbalancedOTLoss"},
        {"type": "UnbalancedOTLoss", "unit": 1.0},  # far costs would underflow in POT
        {"type": "GeneralizedLoss"},
        {"type": "DMCountLoss", "reg": 10 / 64},
    ],
    ids=str,
)
def test_pot_as_the_solver_agrees_with_ours(kind, loss):
    """POT goes on where the papers' steps stop short, but DM-Count's steps are the same."""
    density, points = scene(kind, 24, 9, seed=1)
    labelled = 100, Grid((24, 24)), [People.of_heads(points.numpy())], DensityCodec("count")
    (ours, our_grad), (theirs, their_grad) = (
        with_gradient(MODELS.build(loss | {"solver": solver}), density[None], *labelled)
        for solver in ("builtin", "pot")
    )
    # A point's penalty is an absolute value, whose slope flips when it is nearly met.
    near, cosine = (1e-4, 0.9999) if loss["type"] == "DMCountLoss" else (0.05, 0.9)
    assert theirs == pytest.approx(ours, rel=near)
    assert torch.cosine_similarity(our_grad.flatten(), their_grad.flatten(), 0) > cosine


@pytest.mark.parametrize("name", ["UnbalancedOT", "MahalanobisOT", "Generalized", "DMCount"])
def test_choosing_pot_without_it_says_how_to_get_it(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    camera = SimpleNamespace(centre_m=np.zeros(3))
    people = SimpleNamespace(weighted_points=lambda _: (np.ones((1, 2)), 1), cameras=[camera])
    loss = MODELS.build({"type": f"{name}Loss", "solver": "pot"})
    with pytest.raises(InputError, match="pip install POT"):
        loss(torch.ones(1, 4, 4), 1, Grid((4, 4)), [people], DensityCodec("count"))


def favoured_share(loss, off_m):
    """The share of each person that the loss likes best, on a map with everyone `off_m` aside."""
    grid, cells = Grid((40, 40), 0.2), np.mgrid[5:40:10, 5:40:10].reshape(2, -1).T
    people = SimpleNamespace(
        weighted_points=lambda _: (grid.from_cells(cells + 0.5), 1),
        cameras=[SimpleNamespace(centre_m=np.array([-3.0, -3, 4]))],
    )
    density = torch.zeros(grid.size)
    density[cells[:, 1], cells[:, 0] + round(off_m / grid.cell)] = 1
    shares = np.arange(0.2, 1.5, 0.05)
    return shares[np.argmin([loss.one(share * density, grid, people) for share in shares])]


@pytest.mark.parametrize("off_m", [0.2, 0.4])
@pytest.mark.parametrize("unit_m", [1.0, 40.0])
def test_the_published_loss_drops_the_mass_that_is_dear_to_move(off_m, unit_m):
    """With KL penalties of weight rho, the optimum keeps exp(-cost / rho) of a person."""
    loss = MODELS.build({"type": "UnbalancedOTLoss", "unit": unit_m})
    loss.recipe = loss.recipe._replace(tau=0.0)
    kept = np.exp(-np.expm1(off_m / unit_m) / 0.5)
    assert favoured_share(loss, off_m) == pytest.approx(kept, abs=0.03)


@pytest.mark.parametrize("off_m", [0.2, 0.8])
@pytest.mark.parametrize(
    "name",
    [
        "baseline_light_small",
        "baseline_mobilenet_small",
        "mvot_light_small",
        "baseline_light_terrace",
        "mvot_light_terrace",
    ],
)
def test_the_short_recipes_favour_the_true_total_however_misplaced(name, off_m):
    loss = MODELS.build(load_config(name).model.head.loss)
    assert favoured_share(loss, off_m) == pytest.approx(1)


@pytest.mark.parametrize("fill, heads", [(0.0, 2), (0.0, 0), (0.01, 0)])
def test_the_count_term_takes_an_empty_map_or_no_people(fill, heads):
    loss = MODELS.build({"type": "UnbalancedOTLoss", "count_weight": 0.5, "mass": 10.0})
    people = People.of_heads(np.full((heads, 2), 3.0))
    value, grad = with_gradient(loss.one, torch.full((8, 8), fill), Grid((8, 8)), people)
    assert value == pytest.approx(5 * abs(64 * fill - heads) + 10 * fill)
    assert (grad.sign() == np.sign(64 * fill - heads)).all()
