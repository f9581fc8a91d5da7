import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


def pixels(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def plot_errors(pairs: np.ndarray, name: str) -> np.ndarray:
    """Predicted against true totals, from (N, 2) pairs, beside a histogram of the errors."""
    unit = {"volume": "litres", "count": "people"}[name]
    figure = Figure(figsize=(10, 3.8), dpi=100, layout="constrained")
    scatter, histogram = figure.subplots(1, 2)
    scatter.axline((0, 0), slope=1, color="0.6", linewidth=1)
    scatter.scatter(*pairs.T, s=12, alpha=0.6, linewidths=0)
    scatter.set(xlabel=f"True {name} ({unit})", ylabel=f"Predicted {name} ({unit})")
    histogram.hist(pairs[:, 1] - pairs[:, 0], bins=30)
    histogram.axvline(0, color="0.3", linewidth=1)
    histogram.set(xlabel=f"Predicted − true ({unit})", ylabel="Frames")
    return pixels(figure)


def plot_per_person(errors: dict[str, np.ndarray]) -> np.ndarray:
    """A panel for each name, from its frames' (N, 2) absolute error in litres and people."""
    everyone = np.vstack([*errors.values(), (1, 2)])
    (most_l, most), most_each_l = everyone.max(0), np.divide(*everyone.T).max()
    # Laid out by hand: shared axes and automatic layout take time as the square of the panels.
    columns = min(len(errors), 4)
    rows = -(-len(errors) // columns)
    width, height = 2.9 * max(columns, 2) + 1.8, 2.7 * rows + 0.8
    figure = Figure(figsize=(width, height), dpi=100)
    margins = {
        "left": 0.85 / width,
        "right": 1 - 1.1 / width,
        "bottom": 0.7 / height,
        "top": 1 - 0.35 / height,
    }
    places = figure.add_gridspec(rows, columns, hspace=0.32, **margins)
    for n, (name, frames) in enumerate(errors.items()):
        panel, (error_l, people) = figure.add_subplot(places[n]), frames.T
        dots = panel.scatter(error_l, error_l / people, 10, people, vmin=1, vmax=most, linewidths=0)
        if len(frames):
            panel.plot(error_l.mean(), (error_l / people).mean(), "r+", markersize=12, mew=2)
        panel.set(xlim=(0, 1.05 * most_l), ylim=(0, 1.05 * most_each_l))
        panel.set_title(name, fontsize=10, parse_math=False, y=1)
    bar = figure.add_axes((1 - 0.9 / width, 1 - 2.6 / height, 0.15 / width, 2.2 / height))
    figure.colorbar(dots, bar, label="People in the frame")
    figure.supxlabel(
        "Absolute error (litres). The cross is MAE and PP-MAE", y=0.1 / height, fontsize=10
    )
    figure.supylabel("Error per person (litres)", x=0.1 / width, fontsize=10)
    return pixels(figure)
