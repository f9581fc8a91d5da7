"""Train and test a family of configs with the same data, network size and steps. Prints a table.

Usage: python benchmarks/ablations.py volume|multiview [--amp] [--cfg-options randomness.seed=1 ...]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FAMILIES = {
    "volume": (
        [
            "steerer_v",
            "steerer_v_light_squared",
            "steerer_head_light",
            "count_x_mean_light",
            "gauge_light_demo",
        ],
        [
            "volume/mae",
            "volume/pp_mae",
            "volume/mean_truth",
            "volume/true_count_x_mean/mae",
            "volume/true_count_x_mean/pp_mae",
        ],
    ),
    "multiview": (
        [f"light_small{name}" for name in ("", "_no_selection", "_mse", "_mse_no_selection")]
        + ["gauge_light_rig_small"],
        [f"ground/{name}" for name in ("moda", "modp", "precision", "recall", "f1")]
        + [f"count/{name}" for name in ("mae", "nae", "rmse")],
    ),
}


def crowdtool(*args):
    start = time.perf_counter()
    options = [option for option in sys.argv[2:] if option != "--amp" or args[0] == "train"]
    subprocess.run(
        [sys.executable, "-m", "crowdtool", *args, *options], check=True, stdout=sys.stderr
    )
    return time.perf_counter() - start


if __name__ == "__main__":
    configs, columns = FAMILIES[sys.argv[1]]
    print("", "config", *columns, "minutes to train", sep=" | ", end=" |\n")
    for config in configs:
        with tempfile.TemporaryDirectory() as folder:
            training_s = crowdtool("train", config, "--work-dir", folder)
            crowdtool("test", config, f"{folder}/best.pth", "--work-dir", folder)
            scores = json.loads(Path(folder, "report.json").read_text())["metrics"]
        values = (f"{scores.get(column, float('nan')):.3f}" for column in columns)
        print("", config, *values, f"{training_s / 60:.1f}", sep=" | ", end=" |\n", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB")
