"""Shape coefficients for people of a given sex, age, height and mass."""

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from crowdtool.bodies.body import Body
from crowdtool.bodies.population import KG_PER_LITRE, Subjects
from crowdtool.errors import InputError


def _measure(body: Body, betas: Tensor) -> Tensor:
    return torch.stack([body.height_m(betas), body.volume_l(betas)], 1)


def _starts(body: Body, people: Subjects, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Random typical shapes (N, K), and two directions (N, 2, K) that change size and build."""
    count, prior = len(people.female), body.prior
    if prior is None:
        # SMPL's coefficients are standard normal, and the likeliest change follows the gradient.
        zero = torch.zeros(1, body.num_betas)
        slopes = _measure(body, 0.1 * torch.eye(body.num_betas)) - _measure(body, zero)
        betas = torch.tensor(0.5 * rng.standard_normal((count, body.num_betas)))
        return betas.float(), torch.nn.functional.normalize(slopes.T).expand(count, -1, -1)
    # `anchors` is (age, sex, 3, K): a typical shape, then its size and build directions.
    ages = people.age_years.clip(prior["ages"][0], prior["ages"][-1])
    anchors = make_interp_spline(prior["ages"], prior["anchors"], k=1)(ages)
    anchors = anchors[np.arange(count), people.female.astype(int)]
    quirks = rng.standard_normal((count, len(prior["spread"]))) @ prior["spread"]
    size = people.height_m[:, None] / 1.7
    return torch.tensor(anchors[:, 0] + size * quirks).float(), torch.tensor(anchors[:, 1:]).float()


def fit_shapes(body: Body, people: Subjects, rng: np.random.Generator) -> Tensor:
    """(N, K) random shapes whose meshes have each person's height and mass, within 0.1%."""
    betas, directions = _starts(body, people, rng)
    goal = torch.tensor(np.column_stack([people.height_m, people.mass_kg / KG_PER_LITRE])).float()
    for _ in range(20):  # Newton's method along the two directions
        now = _measure(body, betas)
        if ((now / goal - 1).abs() < 1e-3).all():
            return betas
        slopes = [(_measure(body, betas + 0.02 * way) - now) / 0.02 for way in directions.unbind(1)]
        steps = torch.linalg.solve_ex(torch.stack(slopes, 2), goal - now).result
        betas = betas + (steps[..., None] * directions).sum(1)
    height_m, litres = goal[(now / goal - 1).abs().amax(1).argmax()].tolist()
    raise InputError(f"This body cannot be {height_m:.2f} m tall with a volume of {litres:.0f} l.")
