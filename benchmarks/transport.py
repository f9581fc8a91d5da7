"""unbalanced_ot_loss with backward, against its dense form, GeomLoss and POT.

Needs `pip install -e ".[benchmarks]"`. The libraries only solve the transport problem; they do not
compute the loss's other terms or a gradient. POT runs the same number of steps at epsilon 0.01,
because its scaling form underflows at 1e-4: that is a lower bound on its time, not the same answer.
"""

import warnings
from functools import partial

import torch
from timing import compare

from crowdtool.ops import splat_gaussians, unbalanced_ot_loss


def scene(kind, side, people, device="cpu"):
    torch.manual_seed(0)
    points = torch.rand(people, 2) * side
    if kind == "clustered":
        points = (points[torch.randint(5, (people,))] + 0.05 * side * torch.randn(people, 2)).clamp(
            0, side
        )
    density = (torch.rand(side, side) + 0.5) * 60 * people / side**2
    if kind != "flat":
        guesses, weights = points + torch.randn(people, 2), 70 + 130 * torch.rand(people)
        density = splat_gaussians(guesses, weights, (side, side), 1.5) + 1e-3 * density
    return density.to(device).requires_grad_(), points.to(device)


def step(density, points, backend=None):
    loss = unbalanced_ot_loss(density, points, backend=backend)
    return loss.item(), torch.autograd.grad(loss, density)[0].flatten()


def libraries(density, points):
    import geomloss
    import ot

    a, b = density.detach().flatten(), torch.full((len(points),), 100.0)
    x, y = (torch.ones_like(density).nonzero().flip(1) + 0.5) / 200, points / 200

    def cost(x, y):
        return torch.cdist(x, y).expm1()

    solver = geomloss.SamplesLoss(
        p=1, blur=1e-4, reach=0.5, scaling=0.75, debias=False, cost=cost, backend="tensorized"
    )
    return {
        "GeomLoss": lambda: solver(a, x, b, y),
        "POT": lambda: ot.sinkhorn_unbalanced(
            a, b, cost(x, y), 0.01, 0.5, numItermax=38, stopThr=0
        ),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for kind, side, people in (
        ("flat", 200, 500),
        ("peaked", 200, 500),
        ("clustered", 200, 500),
        ("peaked", 200, 100),
        ("peaked", 100, 10),
    ):
        density, points = scene(kind, side, people)
        (loss, grad), (exact, exact_grad) = (
            step(density, points),
            step(density.double(), points, "reference"),
        )
        cosine = torch.cosine_similarity(grad, exact_grad, 0)
        others = libraries(density, points) if (kind, people) == ("peaked", 500) else {}
        title = f"{kind}, {side}² cells, {people} people, "
        title += f"loss off by {abs(loss / exact - 1):.3%}, cosine {cosine:.5f}"
        compare(
            title,
            partial(step, density, points),
            dense=partial(step, density, points, "reference"),
            **others,
        )
    for side, people in (200, 5000), (632, 500):
        compare(
            f"peaked, {side}² cells, {people} people", partial(step, *scene("peaked", side, people))
        )
