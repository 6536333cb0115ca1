"""What each addition gives PPTMCO, by training without it: python -m benchmarks.pptmco_additions DATA WORK"""

import sys
from pathlib import Path

from benchmarks.pptmco_runs import answers_only, report, trained

TRAINING_QUESTIONS, EPOCHS = 6000, 3
ADDITIONS = ("focus", "grounding", "relatedness")


def main(data, work):
    train = answers_only(data / "coco/choices_train.jsonl", work / "additions-train.jsonl", TRAINING_QUESTIONS)
    val = answers_only(data / "coco/choices_val.jsonl", work / "answers-val.jsonl")
    report("all", val, trained(train, work / "all", EPOCHS, "small"), knock_out=True)
    for name in ADDITIONS:
        report(f"no {name}", val, trained(train, work / f"no-{name}", EPOCHS, "small", {f"model.{name}": False}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
