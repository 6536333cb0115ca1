"""The report's time and size with 100,000 mistakes on 20,000 pictures: python -m benchmarks.large_report [FILE]"""

import os
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image
from skimage import data

from deixis.data.example import Example, Questions
from deixis.explain.report import write_report
from deixis.scoring.metrics import open_outcome

QUESTIONS, MISTAKES, PICTURES, ANSWERS = 200_000, 100_000, 20_000, 3_000
PHOTOS = ("chelsea", "astronaut", "coffee", "rocket")


def main():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, photo in enumerate(PHOTOS):
            Image.fromarray(getattr(data, photo)()).resize((640, 480)).save(folder / f"{number}.jpg")
        for number in range(len(PHOTOS), PICTURES):
            os.link(folder / f"{number % len(PHOTOS)}.jpg", folder / f"{number}.jpg")
        examples, said = [], []
        for row, answer in enumerate((random.zipf(1.3, QUESTIONS) % ANSWERS).tolist()):
            question = f"What is next to the object in the picture, number {random.zipf(1.1) % QUESTIONS}?"
            image = f"{folder}/{row % PICTURES}.jpg"
            examples.append(Example(row, image, question, "sheet.csv", row + 2, (f"answer {answer}",)))
            said.append(f"answer {answer + (row < MISTAKES)}")
        outcome = open_outcome(examples, said, random.random(QUESTIONS).tolist())
        questions = Questions(folder / "sheet.csv", "table", examples)
        report = Path(sys.argv[1]) if sys.argv[1:] else folder / "report.html"
        started = time.process_time()
        write_report(report, questions, outcome.scores, outcome, outcome, SimpleNamespace(kind="stcgn", history={}))
        print(f"{time.process_time() - started:.1f} s of CPU time, {report.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
