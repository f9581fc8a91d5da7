"""Start-up and scoring times.

Usage: python benchmarks/commands.py NWPU_TRUTH NWPU_PREDICTIONS
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import compare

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


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[1:3]]
    with tempfile.TemporaryDirectory() as folder:
        larger = [ten_times(path, folder) for path in files]
        compare("crowdtool --help", command("--help"))
        compare("crowdtool score", command("score", "--format", "nwpu", *files))
        compare("score_files", lambda: score_files(*files), ten_times=lambda: score_files(*larger))
