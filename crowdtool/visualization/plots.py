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
    columns = min(len(errors), 4)
    rows = -(-len(errors) // columns)
    figure = Figure(
        figsize=(max(2.8 * columns, 5) + 1, 2.6 * rows + 0.8), dpi=100, layout="constrained"
    )
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    most = max(frames[:, 1].max(initial=2) for frames in errors.values())
    for panel, (name, frames) in zip(panels, errors.items()):
        error_l, people = frames.T
        dots = panel.scatter(error_l, error_l / people, 10, people, vmin=1, vmax=most, linewidths=0)
        if len(frames):
            panel.plot(error_l.mean(), (error_l / people).mean(), "r+", markersize=12, mew=2)
        panel.set_title(name, fontsize=10, parse_math=False)
    for panel in panels[len(errors) :]:
        panel.set_visible(False)
    figure.colorbar(dots, ax=panels, label="People in the frame")
    figure.supxlabel("Absolute error (litres). The cross is MAE and PP-MAE", fontsize=10)
    figure.supylabel("Error per person (litres)", fontsize=10)
    return pixels(figure)
