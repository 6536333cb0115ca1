"""The commands that do without torch: python -m benchmarks.command_speed"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.full_size import write_vqa
from benchmarks.measuring import Row, print_table, seconds

VQA_VALIDATION = 214_354


def run_time(*arguments, repeats):
    return seconds(
        lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True),
        repeats,
        warm_up=repeats > 1,
    )


def rows():
    ours, floor = run_time("-m", "deixis", "--help", repeats=9), run_time("-c", "import typer, rich", repeats=9)
    yield Row(
        "`deixis --help`",
        f"{ours * 1e3:.0f} ms",
        f"{floor * 1e3:.0f} ms, importing typer and rich",
        f"{ours / floor:.1f} of its time",
    )
    times = {}
    for count in (VQA_VALIDATION // 4, VQA_VALIDATION):
        with tempfile.TemporaryDirectory() as folder:
            questions = write_vqa(Path(folder), np.random.default_rng(0), count, count // 5)
            (results := Path(folder, "results.json")).write_text(
                json.dumps([{"question_id": n, "answer": "a1"} for n in range(count)])
            )
            times[count] = run_time("-m", "deixis", "score", questions, results, repeats=1)
    quarter, whole = times.values()
    yield Row(
        f"`score`, {VQA_VALIDATION:,} questions",
        f"{whole:.1f} s",
        f"{quarter:.1f} s, a quarter as many",
        f"{whole / quarter:.1f} of its time",
    )


if __name__ == "__main__":
    print_table(rows())
