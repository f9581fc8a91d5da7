"""STEERER-V beside its baselines, with the same data, network and steps. Prints a table.

Arguments are passed on to training and testing, such as --cfg-options randomness.seed=1.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

METHODS = {
    "STEERER-V": "steerer_v",
    "STEERER, volume on the head": "steerer_head_light",
    "Predicted count x mean volume": "count_x_mean_light",
}


def crowdtool(*args):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "crowdtool", *args, *sys.argv[1:]], check=True, stdout=sys.stderr
    )
    return time.perf_counter() - start


def row(name, scores, prefix, minutes):
    mae, per_person = scores[f"{prefix}/mae"], scores[f"{prefix}/pp_mae"]
    share = mae / scores["volume/mean_truth"]
    print(f"| {name} | {mae:.1f} | {per_person:.2f} | {share:.1%} | {minutes} |", flush=True)


if __name__ == "__main__":
    print(
        "| Method | MAE | PP-MAE | MAE / mean frame volume | Minutes to train |\n"
        + "|---" * 5
        + "|"
    )
    for name, config in METHODS.items():
        with tempfile.TemporaryDirectory() as folder:
            training_s = crowdtool("train", config, "--work-dir", folder)
            crowdtool("test", config, f"{folder}/best.pth", "--work-dir", folder)
            scores = json.loads(Path(folder, "report.json").read_text())["metrics"]
        row(name, scores, "volume", f"{training_s / 60:.1f}")
    row("True count x mean volume", scores, "volume/true_count_x_mean", "")
    peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(
        f"\nMean frame volume {scores['volume/mean_truth']:.0f} litres; peak memory {peak_gb:.1f} GB"
    )
