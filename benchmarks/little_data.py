"""Default training on little data, beside the lookups: python -m benchmarks.little_data DATA WORK

DAQUAR's rooms are asked as open questions: all of them, and a sample of 150. Then 20 more rows update the small
model, and the large one is shown pictures and questions that are not about rooms.
"""

import re
import sys
from pathlib import Path
from random import Random

import skimage.data

import deixis
from deixis.data.questions import read_questions
from deixis.workflows.training.data import Split
from deixis.workflows.training.lookups import lookup_scores
from recipes.coco import read_photos, read_rows, write_rows

SAMPLE, UPDATE, OUTDOOR_PHOTOS = 150, 20, 200
OUTDOOR = {"car", "bus", "train", "airplane", "boat", "horse", "cow", "sheep", "elephant", "zebra", "giraffe", "kite"}
SCIENTIFIC = ["brick", "cell", "checkerboard", "coins", "colorwheel", "grass", "gravel", "hubble_deep_field"]
SCIENTIFIC += ["immunohistochemistry", "microaneurysms", "moon", "page", "retina", "shepp_logan_phantom", "text"]


def open_rows(path):
    return [
        {"image": e.image, "question": re.sub(r"\[(\D+)\d+\]", r"\1", e.question), "answer": e.choices[e.label]}
        for e in read_questions(path).examples
    ]


def write_tables(data, work):
    rows = open_rows(data / "rooms/train.jsonl")
    sample = Random(0).sample(rows, SAMPLE + UPDATE)
    tables = {"all": rows, "sample": sample[:SAMPLE], "update": sample[SAMPLE:]}
    tables["test"] = open_rows(data / "rooms/val.jsonl")
    return {name: write_rows(work / f"rooms-{name}.jsonl", table) for name, table in tables.items()}


def train_and_test(tables, name, work, start=None):
    deixis.train("stcgn", tables[name], work / name, start=start)
    model = deixis.load(work / name)
    result = deixis.evaluate(tables["test"], model)
    split = Split(*(model.scenes_of(read_questions(tables[side]).examples) for side in (name, "test")))
    print(name, result["accuracy"], result["interval"], f"calibration error {result['calibration_error']}")
    print("  lookups", lookup_scores(model, [split]), flush=True)
    return model


def flagged(model, rows, reason, path):
    deixis.predict(rows, path, model, force=True)
    answers = read_rows(path)
    return f"{sum(row['unsure'] == reason for row in answers) / len(answers):.1%} of {len(answers)}"


def unfamiliar(model, data, tables, work):
    rooms = read_rows(tables["test"])
    question, room = rooms[0]["question"], read_rows(tables["all"])[0]["image"]
    outdoor = {photo.image for photo in read_photos(data / "coco/labels_val.jsonl") if OUTDOOR & set(photo.labels)}
    outdoor = sorted(outdoor)[:OUTDOOR_PHOTOS]
    others = [row["question"] for row in read_rows(data / "coco/val.jsonl") if row["image"] in outdoor]
    cases = {
        "new rooms": ("picture", [(image, question) for image in sorted({row["image"] for row in rooms})]),
        "outdoor photos": ("picture", [(image, question) for image in outdoor]),
        "new questions about rooms": ("question", [(room, row["question"]) for row in rooms]),
        "questions about outdoor photos": ("question", [(room, text) for text in others]),
    }
    for name, (what, pairs) in cases.items():
        rows = [{"image": image, "question": text} for image, text in pairs]
        print(f"{name}: {flagged(model, rows, f'unfamiliar {what}', work / 'flags.jsonl')} flagged", flush=True)
    reasons = [model.ask(getattr(skimage.data, name)(), question).unsure for name in SCIENTIFIC]
    print(f"scientific pictures: {reasons.count('unfamiliar picture')} of {len(reasons)} flagged")


def main(data, work):
    tables = write_tables(data, work)
    train_and_test(tables, "sample", work)
    train_and_test(tables, "update", work, start=work / "sample")
    unfamiliar(train_and_test(tables, "all", work), data, tables, work)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
