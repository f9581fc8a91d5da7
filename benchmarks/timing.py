"""Shared by the benchmarks."""

import statistics
import time

import torch


def seconds(function, budget_s=1.5):
    """The median time of a call, after one to warm up, over at least three calls."""
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    function()
    times = []
    while len(times) < 3 or sum(times) < budget_s:
        wait()
        start = time.perf_counter()
        function()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(title, ours, **alternatives):
    """Print our time, and each alternative's as a multiple of it."""
    base = seconds(ours)
    others = {name: seconds(function) for name, function in alternatives.items()}
    ratios = "".join(f"; {name} {1e3 * s:.2f} ms ({s / base:.1f}x)" for name, s in others.items())
    print(f"{title}: ours {1e3 * base:.2f} ms{ratios}", flush=True)
