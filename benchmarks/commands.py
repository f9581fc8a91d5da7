"""Start-up and scoring times, and where a training run's time goes.

Usage: python benchmarks/commands.py NWPU_TRUTH NWPU_PREDICTIONS
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import compare

from crowdtool.engine.config import load_config
from crowdtool.engine.runner import CrowdRunner
from crowdtool.evaluation.nwpu import score_files


def command(*args):
    return lambda: subprocess.run(
        [sys.executable, "-m", "crowdtool", *args], check=True, capture_output=True
    )


def ten_times(path, folder):
    lines = [line.split(" ", 1) for line in path.read_text().splitlines()]
    larger = Path(folder, path.name)
    larger.write_text("\n".join(f"{k}{i} {rest}" for k in range(10) for i, rest in lines))
    return larger


def training_overhead(folder):
    """Everything in a whole run but the network's passes: data, targets, loss, steps, saving."""
    runner = CrowdRunner.from_cfg(
        load_config("steerer_v", {"work_dir": folder, "log_level": "WARNING"})
    )
    runner.optim_wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
    spent = {"network": 0.0, "run": 0.0}

    def clock(owner, method, account):
        original = getattr(owner, method)

        def timed(*args, **kwargs):
            start = time.perf_counter()
            result = original(*args, **kwargs)
            spent[account] += time.perf_counter() - start
            return result

        setattr(owner, method, timed)

    for part in (runner.model.backbone, runner.model.neck, runner.model.head):
        clock(part, "forward", "network")
    clock(runner.optim_wrapper, "backward", "network")
    clock(runner.train_loop, "run", "run")
    runner.train()
    print(f"training: {1 - spent['network'] / spent['run']:.1%} is outside the network")


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[1:3]]
    with tempfile.TemporaryDirectory() as folder:
        larger = [ten_times(path, folder) for path in files]
        compare("crowdtool --help", command("--help"))
        compare("crowdtool score", command("score", "--format", "nwpu", *files))
        compare("score_files", lambda: score_files(*files), ten_times=lambda: score_files(*larger))
        training_overhead(folder)
