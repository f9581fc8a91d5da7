"""A simulated dataset's statistics, read from its files and set against what was asked for."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from crowdtool.bodies import POPULATIONS
from crowdtool.bodies.population import KG_PER_LITRE
from crowdtool.io.files import read_json
from crowdtool.io.images import read_image
from crowdtool.simulation.recipe import Recipe
from crowdtool.simulation.simulator import frame_ids
from crowdtool.simulation.weather import HOUR_SHARES, WEATHERS
from crowdtool.simulation.writers import writer_for
from crowdtool.visualization.pages import data_uri, write_page
from crowdtool.visualization.plots import pixels

_FRAMES, _PICTURES = 1000, 24
_FACTS = ("place", "weather", "hour", "height_m", "volume_l")


def _spaced(items: list[Any], most: int) -> list[Any]:
    return [items[i] for i in np.unique(np.linspace(0, len(items) - 1, most).astype(int))]


def _bodies(height_m: np.ndarray, mass_kg: np.ndarray) -> dict[str, np.ndarray]:
    return {"Height (m)": height_m, "Mass (kg)": mass_kg, "BMI": mass_kg / height_m**2}


def _measures(
    recipe: Recipe, frames: list[dict[str, Any]]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By title: what was rendered, and a large sample of the target."""
    rng = np.random.default_rng(0)
    people = replace(POPULATIONS[recipe.population], child_share=recipe.child_share).sample(
        100_000, rng
    )
    height_m, litres = (np.concatenate([frame[key] for frame in frames]) for key in _FACTS[3:])
    found, wanted = (
        _bodies(height_m, KG_PER_LITRE * litres),
        _bodies(people.height_m, people.mass_kg),
    )
    counts = np.array([recipe.draw_count(rng) for _ in range(20_000)])
    hours = 3 * (rng.choice(8, 100_000, p=HOUR_SHARES) + rng.random(100_000))
    return {
        "People per frame": (np.array([len(frame["height_m"]) for frame in frames]), counts),
        **{title: (found[title], wanted[title]) for title in found if len(height_m)},
        "Hour": (np.array([frame["hour"] for frame in frames]), hours),
    }


def _plot(measures: dict[str, tuple[np.ndarray, np.ndarray]], weather: Counter[str]) -> np.ndarray:
    figure = Figure(figsize=(11, 5.6), dpi=100, layout="constrained")
    *panels, last = figure.subplots(2, 3).ravel()
    for panel, (title, (found, wanted)) in zip(panels, measures.items()):
        edges = np.histogram_bin_edges(wanted, 24, (wanted.min(), np.quantile(wanted, 0.999)))
        panel.hist(found.clip(edges[0], edges[-1]), edges, density=True, alpha=0.7)
        panel.hist(wanted, edges, density=True, histtype="step", color="black")
        panel.set(xlabel=title, yticks=[])
    names = [name.replace("_", " ") for name in WEATHERS]
    last.barh(
        names,
        [100 * weather[name] / weather.total() for name in WEATHERS],
        alpha=0.7,
        label="Rendered",
    )
    last.barh(names, [kind.percent for kind in WEATHERS.values()], fill=False, label="Target")
    last.set(xlabel="Weather (% of frames)")
    last.legend()
    return pixels(figure)


def _caption(frame: dict[str, Any]) -> str:
    setting = f"{frame['place']}, {frame['weather']}".replace("_", " ")
    return f"{setting}, {int(frame['hour'])} h, {len(frame['height_m'])} people"


def write_statistics(recipe: Recipe, root: Path) -> Path:
    writer, everything = writer_for(recipe, root), frame_ids(recipe)
    chosen = _spaced(everything, _FRAMES)
    labels = (read_json(writer.people_path(which), "label file") for which in chosen)
    frames = [{key: frame[key] for key in _FACTS} for frame in labels]
    measures = _measures(recipe, frames)
    view = {
        "summary": f"{len(everything):,} frames and {len(everything) * writer.views:,} images of "
        f"{sum(recipe.scenes):,} scenes, all simulated. The figures are from {len(frames):,} "
        "evenly spaced frames.",
        "plot": data_uri(_plot(measures, Counter(frame["weather"] for frame in frames)), "png"),
        "rows": [
            (title, *(f"{v.mean():.2f} ± {v.std():.2f}" for v in pair))
            for title, pair in measures.items()
        ],
        "pictures": [
            (_caption(frame), data_uri(read_image(writer.image_path(which)), "jpeg", 480))
            for which, frame in _spaced(list(zip(chosen, frames)), _PICTURES)
        ],
    }
    write_page(root / "statistics.html", view)
    return root / "statistics.html"
