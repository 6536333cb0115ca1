"""The starter PPTMCO's scores: python -m benchmarks.starter_pptmco DATA WORK"""

import sys
from pathlib import Path

import deixis
from benchmarks.hidden_labels import written
from recipes.coco import read_photos

SETS = "coco/choices_val.jsonl", "rationales/val.jsonl", "rooms/val.jsonl"


def print_scores(name, result):
    def scores(of):
        return {key: of[key] for key in ("q_a", "qa_r", "q_ar") if of.get(key) is not None}

    print(name, result["questions"], scores(result), result["interval"], f"calibration {result['calibration_error']}")
    if result.get("shuffled"):
        print("  shuffled:", scores(result["shuffled"]))
    for part, without in result.get("knocked_out", {}).items():
        print(f"  without {part}: {scores(without['scores'])}, {without['answers_changed']}% changed", flush=True)


def main(data, work):
    model, photos = deixis.load("pptmco"), read_photos(data / "coco/labels_val.jsonl")
    for name in SETS:
        print_scores(name, deixis.evaluate(data / name, model, shuffled=True, knock_out=name == SETS[0]))
    labels = sorted({label for photo in photos for label in photo.labels})
    photos = [photo for photo in photos if len(photo.labels) > 1]
    for name, ways, absent in (("two in the photo", 2, ()), ("four, in the photo if it has enough", 4, labels)):
        questions = written(work / f"hidden-{ways}.jsonl", photos, ways, absent)
        print_scores(f"labels hidden, {name}", deixis.evaluate(questions, model))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
