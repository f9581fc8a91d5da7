"""Runs every speed benchmark in turn. Each prints our time, and each alternative's ratio to it.

Usage: python benchmarks/all.py [DATA]

It needs the `benchmarks` extra, an idle machine and about 20 minutes. DATA holds
`eval_fixtures/NWPU`, without which scoring is not timed.
"""

import subprocess
import sys
from pathlib import Path

import torch

if __name__ == "__main__":
    names = "splat projection transport losses fusions renderer simulator gauge scaling live"
    names += " messages history"
    runs = [[name] for name in names.split()]
    for data in sys.argv[1:2]:
        folder = Path(data, "eval_fixtures/NWPU")
        runs.append(["commands", folder / "val_gt_loc.txt", folder / "Raz_loc_val_0.5.txt"])
    failed = []
    for name, *args in runs + [["gpu_check"]] * torch.cuda.is_available():
        print(f"\n## {name}", flush=True)
        if subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{name}.py"), *args]
        ).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
