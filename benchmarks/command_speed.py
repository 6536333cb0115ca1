"""Whole commands, as a user waits for them: python -m benchmarks.command_speed"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.answer_speed import QUESTIONS, photo
from benchmarks.full_size import write_vqa
from benchmarks.measuring import Row, print_table, seconds

VQA_VALIDATION = 214_354


def run_time(*arguments, repeats):
    return seconds(
        lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True),
        repeats,
        warm_up=repeats > 1,
    )


def asking():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "photo.jpg")).write_bytes(photo())
        ours = run_time("-m", "deixis", "ask", path, QUESTIONS[1], repeats=5)
    floor = run_time("-c", "import torch", repeats=5)
    return Row(
        "The whole `deixis ask`", f"{ours:.2f} s", f"{floor:.2f} s, importing torch", f"{ours / floor:.1f} of its time"
    )


def rows():
    yield asking()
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
