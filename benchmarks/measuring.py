"""Timing, and the rows of the table."""

import platform
import re
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import torch

from deixis.hardware import best_device, fast_dtype


class Row(NamedTuple):
    what: str
    deixis: str
    baseline: str
    ratio: str


def seconds(work, repeats=5, warm_up=1):
    """The median time of `work()`."""
    times = []
    for _ in range(warm_up + repeats):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_up:])


def matmul_rate(dtype):
    """Operations a second in a large matrix product: the limit for anything else."""
    side = 8192 if torch.cuda.is_available() else 2048
    matrix = torch.randn(side, side, device=best_device(), dtype=dtype)
    return 2 * side**3 / seconds(lambda: matrix @ matrix, repeats=9)


def hardware():
    device, info = best_device(), Path("/proc/cpuinfo")
    cpu = re.search("model name.*: (.*)", info.read_text()) if info.exists() else None
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else cpu[1] if cpu else platform.processor()
    return f"{name}, {torch.get_num_threads()} threads, {fast_dtype(device)}, torch {torch.__version__}"


def print_table(rows):
    print(f"{hardware()}\n\n| Measure | Deixis | Baseline | Ratio |\n|---|---|---|---|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
