"""Who is in a crowd: height and mass are jointly log-normal within each sex."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import truncnorm

from crowdtool.errors import InputError

KG_PER_LITRE = 1.0  # ANTHROPOS-V's convention; real bodies lie within about 5% of it

# Typical medians by age, for boys then girls: rounded values, not a fit to a survey.
_CHILD_AGES = np.array([3, 5, 7, 9, 11, 13, 15])
_CHILD_HEIGHT_M = np.array(
    [[0.96, 1.10, 1.22, 1.33, 1.43, 1.56, 1.69], [0.95, 1.09, 1.21, 1.32, 1.45, 1.56, 1.62]]
)
_CHILD_BMI = np.array(
    [[15.6, 15.3, 15.5, 16.0, 16.9, 18.2, 19.8], [15.4, 15.2, 15.4, 16.1, 17.2, 18.8, 20.2]]
)


class LogNormal(NamedTuple):
    """Means, deviations and correlation of ln(height in metres) and ln(mass in kilograms)."""

    height_mu: float
    height_sigma: float
    mass_mu: float
    mass_sigma: float
    correlation: float

    @classmethod
    def fit(cls, height_m: np.ndarray, mass_kg: np.ndarray) -> LogNormal:
        heights, masses = np.log(height_m), np.log(mass_kg)
        moments = heights.mean(), heights.std(), masses.mean(), masses.std()
        return cls(*map(float, (*moments, np.corrcoef(heights, masses)[0, 1])))


class Subjects(NamedTuple):
    """N people, as (N,) arrays."""

    female: np.ndarray
    age_years: np.ndarray
    height_m: np.ndarray
    mass_kg: np.ndarray


@dataclass(frozen=True)
class Population:
    """A distribution of people's sex, age, height and mass.

    Adults, and `child_share` children. Ages are ranges, in years.
    """

    men: LogNormal
    women: LogNormal
    female_share: float = 0.5
    child_share: float = 0.0
    child_ages: tuple[float, float] = (3, 15)
    adult_ages: tuple[float, float] = (18, 80)
    child_shift: tuple[float, float] = (0.0, 0.0)  # added to their ln(height) and ln(mass)
    bmi: tuple[float, float] | None = None  # no one is outside this range

    def __post_init__(self) -> None:
        if not (0 <= self.female_share <= 1 and 0 <= self.child_share <= 1):
            raise InputError("female_share and child_share are fractions, from 0 to 1.")
        if not self._ages_present().any():
            raise InputError(f"child_ages must include one of {_CHILD_AGES.tolist()}.")

    def _ages_present(self) -> np.ndarray:
        return _CHILD_AGES.clip(*self.child_ages) == _CHILD_AGES

    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        """Shares (2, A) and `LogNormal`s (2, A, 5) by sex and age group, adults last."""
        children = np.empty((2, len(_CHILD_AGES), 5))
        children[:] = LogNormal(0.0, 0.042, 0.0, 0.15, 0.7)
        children[..., 0] = np.log(_CHILD_HEIGHT_M) + self.child_shift[0]
        children[..., 2] = np.log(_CHILD_BMI * _CHILD_HEIGHT_M**2) + self.child_shift[1]
        present = self._ages_present()
        by_age = [*(self.child_share / present.sum() * present), 1 - self.child_share]
        shares = np.outer([1 - self.female_share, self.female_share], by_age)
        return shares, np.concatenate([children, [[self.men], [self.women]]], axis=1)

    def means(self) -> tuple[float, float]:
        """Height in metres and mass in kilograms: in closed form, or with `bmi` from a sample."""
        if self.bmi:
            people = self.sample(200_000, np.random.default_rng(0))
            return float(people.height_m.mean()), float(people.mass_kg.mean())
        shares, groups = self._groups()
        height_m, mass_kg = (np.exp(groups[..., i] + groups[..., i + 1] ** 2 / 2) for i in (0, 2))
        return float((shares * height_m).sum()), float((shares * mass_kg).sum())

    def sample(self, count: int, rng: np.random.Generator) -> Subjects:
        shares, groups = self._groups()
        sex, group = np.unravel_index(
            rng.choice(shares.size, count, p=shares.ravel()), shares.shape
        )
        height_mu, height_sigma, mass_mu, mass_sigma, correlation = groups[sex, group].T
        tall, other = rng.standard_normal((2, count))
        heavy = correlation * tall + np.sqrt(1 - correlation**2) * other
        if self.bmi and count:
            # ln(BMI) is normal too. It is drawn again within the range, and the rest moves with it.
            on_tall, on_heavy = -2 * height_sigma, mass_sigma
            mu, now = mass_mu - 2 * height_mu, on_tall * tall + on_heavy * heavy
            variance = on_tall**2 + on_heavy**2 + 2 * correlation * on_tall * on_heavy
            sigma = np.sqrt(variance)
            low, high = (np.log(self.bmi)[:, None] - mu) / sigma
            step = (sigma * truncnorm.ppf(rng.random(count), low, high) - now) / variance
            tall = tall + step * (on_tall + correlation * on_heavy)
            heavy = heavy + step * (on_heavy + correlation * on_tall)
        adult = group == len(_CHILD_AGES)
        return Subjects(
            female=sex == 1,
            age_years=np.where(
                adult, rng.uniform(*self.adult_ages, count), _CHILD_AGES.take(group, mode="clip")
            ),
            height_m=np.exp(height_mu + height_sigma * tall),
            mass_kg=np.exp(mass_mu + mass_sigma * heavy),
        )


POPULATIONS = {
    # Fitted to the US adults of NHANES 2015-16 (CDC/NCHS), unweighted.
    "nhanes": Population(
        men=LogNormal(0.5479, 0.0455, 4.4336, 0.2305, 0.4526),
        women=LogNormal(0.4670, 0.0452, 4.3020, 0.2631, 0.3456),
    ),
    # Fitted to the US soldiers of ANSUR II.
    "ansur": Population(
        men=LogNormal(0.5624, 0.0390, 4.4351, 0.1654, 0.472),
        women=LogNormal(0.4869, 0.0394, 4.2030, 0.1605, 0.539),
    ),
}
