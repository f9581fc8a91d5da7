"""A scene's population, and characters drawn from it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from crowdtool.bodies import Body, Population, fit_shapes
from crowdtool.bodies.population import LogNormal
from crowdtool.simulation.people.accessories import NOT_PACKED, NOT_SEATED
from crowdtool.simulation.people.clothing import Fashion, Outfits, dress
from crowdtool.simulation.people.formations import Plan
from crowdtool.simulation.people.poses import Action, Manner, sample_manner
from crowdtool.simulation.places.place import Place


class Cast(NamedTuple):
    """N characters: everything about them that time does not change."""

    betas: np.ndarray
    outfits: Outfits
    manner: Manner
    action: np.ndarray
    seat_m: np.ndarray
    facts: dict[str, np.ndarray]  # as label files name them


def take(rows: Any, index: np.ndarray | slice) -> Any:
    """Some people of an array, or of any nesting of dicts and named tuples of arrays."""
    if isinstance(rows, dict):
        return {name: take(values, index) for name, values in rows.items()}
    return type(rows)(*(take(v, index) for v in rows)) if isinstance(rows, tuple) else rows[index]


def local_population(population: Population, spread: float, rng: Generator) -> Population:
    """One scene's people. Over many scenes, the shares of women and children are `population`'s.

    With a `spread` of 1, mean height varies by 1.5% between scenes and mean mass by 9%.
    """
    taller, heavier = spread * rng.normal(0, (0.015, 0.085))
    men, women = (
        group._replace(
            height_mu=group.height_mu + taller, mass_mu=group.mass_mu + heavier + 2 * taller
        )
        for group in (population.men, population.women)
    )
    female_share, child_share = (
        rng.beta(steady * share / spread, steady * (1 - share) / spread)
        if spread and 0 < share < 1
        else share
        for share, steady in ((population.female_share, 8), (population.child_share, 6))
    )
    return replace(
        population, men=men, women=women, female_share=female_share, child_share=child_share
    )


def adults_like(population: Population, taller: float, bmi: float, spread: float) -> Population:
    """Adults with ln(height) raised by `taller`, a median `bmi`, and that deviation of ln(BMI)."""

    def changed(group: LogNormal) -> LogNormal:
        height_mu, mass_sigma = group.height_mu + taller, np.hypot(spread, 2 * group.height_sigma)
        mass_mu, correlation = np.log(bmi) + 2 * height_mu, 2 * group.height_sigma / mass_sigma
        return LogNormal(height_mu, group.height_sigma, mass_mu, mass_sigma, correlation)

    return replace(population, men=changed(population.men), women=changed(population.women))


# Odds, then ranges: of adults' median BMI, of what is added to their ln(height), and of the share
# of children.
_UNUSUAL = {
    "class": (0.15, (20, 30), (-0.03, 0.03), (0.85, 1.15)),
    "children": (0.13, (20, 30), (-0.03, 0.03), (0.85, 1.25)),
    "teenagers": (0.06, (19, 24), (-0.02, 0.04), (0.5, 1.2)),
    "families": (0.08, (20, 34), (-0.04, 0.04), (0.2, 0.85)),
    "light": (0.22, (21, 24), (-0.035, 0.015), (-0.1, 0.1)),
    "slim": (0.1, (17, 21), (-0.05, 0.05), (-0.3, 0.05)),
    "heavy": (0.13, (33, 45), (-0.04, 0.04), (-0.3, 0.05)),
    "any": (0.13, (19, 38), (-0.08, 0.08), (-0.2, 0.15)),
}
_POSSIBLE_BMI = (12.0, 65.0)


def unusual_population(population: Population, rng: Generator) -> Population:
    """One crowd that is far from `population`, in age, height or build."""
    kind = rng.choice(tuple(_UNUSUAL), p=[odds for odds, *_ in _UNUSUAL.values()])
    bmi, taller, child_share = (rng.uniform(*limits) for limits in _UNUSUAL[kind][1:])
    spread = rng.uniform(0.05, 0.1 if bmi < 21 else 0.18)
    youngest, (grown, fed) = rng.uniform(2, 14), rng.uniform(-1, 1, 2) * (0.04, 0.12)
    ages = {"class": (youngest, youngest + rng.uniform(2, 4)), "teenagers": (13, 15)}
    return replace(
        adults_like(population, taller, bmi, spread),
        female_share=rng.beta(2, 2),
        child_share=float(np.clip(child_share, 0, 1)),
        child_ages=ages.get(kind, (3, 15)),
        adult_ages=(18, 20 if kind == "teenagers" else rng.uniform(24, 80)),
        child_shift=(grown, 2 * grown + fed + 0.03),
        bmi=population.bmi or _POSSIBLE_BMI,
    )


def draw_cast(
    body: Body,
    population: Population,
    fashion: Fashion,
    plan: Plan,
    place: Place,
    rain: float,
    rng: Generator,
) -> Cast:
    people = population.sample(len(plan.action), rng)
    betas, outfits = fit_shapes(body, people, rng), dress(people, fashion, rain, rng)
    for action, unworn in ((Action.SITTING, NOT_SEATED), (Action.PACKED, NOT_PACKED)):
        for name in unworn:
            outfits.wears[name][plan.action == action] = False
    feet_m = plan.position_m + 0.4 * np.column_stack([np.cos(plan.yaw), np.sin(plan.yaw)])
    drop_m = plan.seat_m + place.elevation_m(plan.position_m) - place.elevation_m(feet_m)
    manner = sample_manner(plan.action, drop_m, people.mass_kg / people.height_m**2, rng)
    facts = {
        "female": people.female,
        "age_years": people.age_years,
        "skin_tone": outfits.skin_tone,
        "height_m": body.height_m(betas).numpy(),
        "volume_l": body.volume_l(betas).numpy(),
        "part_volumes_l": body.part_volumes_l(betas).numpy(),
    }
    return Cast(betas.numpy(), outfits, manner, plan.action, plan.seat_m, facts)
