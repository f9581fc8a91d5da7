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
