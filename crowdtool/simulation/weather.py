"""Weather and hour in SynMVCrowd's proportions, and the light that they give."""

from typing import NamedTuple

import numpy as np


class Weather(NamedTuple):
    percent: float
    sun: tuple[float, float]  # the range of direct light, against 1 from the sky
    haze: tuple[float, float]  # where colours are half gone, in distances from camera to target
    rain: float = 0.0


WEATHERS = {
    "clear": Weather(56.31, (0.0, 2.5), (60, 500)),  # the low end is the shade of buildings
    "extra_sunny": Weather(21.81, (2.0, 4.5), (100, 600)),
    "clouds": Weather(8.33, (0.1, 0.7), (20, 200)),
    "rain": Weather(4.52, (0.0, 0.0), (6, 25), 0.6),
    "overcast": Weather(4.45, (0.0, 0.0), (15, 100)),
    "foggy": Weather(3.80, (0.0, 0.0), (1.5, 5)),
    "thunder": Weather(0.77, (0.0, 0.0), (4, 12), 1.0),
}
HOUR_SHARES = (0.05, 0.05, 0.2, 0.2, 0.2, 0.2, 0.05, 0.05)  # of each three hours from midnight


class Conditions(NamedTuple):
    weather: str
    hour: float


class Light(NamedTuple):
    """Colours are linear RGB, scaled by a camera's exposure."""

    to_sun: np.ndarray
    sun: np.ndarray
    sky: np.ndarray
    horizon: np.ndarray  # the colour of haze, and of the sky itself
    haze_m: float  # the distance at which half of a colour is the horizon's
    lamps: np.ndarray  # under a lamp; zero by day
    glow: float  # of signs and shop windows
    rain: float


def sample_conditions(rng: np.random.Generator) -> Conditions:
    percents = np.array([weather.percent for weather in WEATHERS.values()])
    weather = str(rng.choice(list(WEATHERS), p=percents / percents.sum()))
    return Conditions(weather, 3 * (rng.choice(8, p=HOUR_SHARES) + rng.random()))


def sample_light(
    conditions: Conditions, indoors: bool, distance_m: float, rng: np.random.Generator
) -> Light:
    weather, bearing = WEATHERS[conditions.weather], rng.uniform(0, 2 * np.pi)
    # The sun is up from 5:30 to 19:00.
    elevation = np.radians(rng.uniform(40, 80)) * np.sin(
        np.pi * np.clip((conditions.hour - 5.5) / 13.5, -0.4, 1.4)
    )
    day = 0.0 if indoors else float(np.clip(0.6 + 5 * elevation, 0, 1))
    strength = rng.uniform(*weather.sun) if rng.random() < 0.7 else weather.sun[0]
    low = np.exp(-4 * max(elevation, 0))
    sun = strength * day * (elevation > 0) * np.array([1, 0.95 - 0.25 * low, 0.86 - 0.5 * low])
    blue = rng.uniform(0, 0.25) * min(strength, 1.0)
    sky = (day + (1 - day) * (0.6 if indoors else 0.1)) * np.array(
        [1 - blue, 1 - blue / 3, 1 + blue / 2]
    )
    warmth = rng.random()
    lamps = (1 - day) * np.array([1, 1 - 0.3 * warmth, 1 - 0.65 * warmth])
    if day < 1:  # the nearest lamp casts the shadows
        elevation, sun = rng.uniform(0.6, 1.4), sun + rng.uniform(0, 0.3) * lamps
    elevation = max(elevation, 0.14)
    metered = sky.mean() + sun.mean() * (0.15 + 0.4 * np.sin(elevation)) + 0.55 * lamps.mean()
    exposure = np.exp(rng.normal(0.15, 0.2)) / metered * (1 if indoors else 0.6 + 0.4 * day)
    return Light(
        np.array([np.cos(bearing), np.sin(bearing), np.tan(elevation)]) * np.cos(elevation),
        exposure * sun,
        exposure * sky,
        exposure * sky * (0.75 + 0.4 * strength * day),
        float(distance_m * (300 if indoors else np.exp(rng.uniform(*np.log(weather.haze))))),
        exposure * lamps,
        0.8 + 1.2 * (1 - day),
        0.0 if indoors else weather.rain,
    )
