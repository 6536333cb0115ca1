"""A large model labels photos, and a small one learns from its sheet: python -m benchmarks.teacher DATA WORK"""

import shutil
import sys
from pathlib import Path

import deixis
from deixis.cli.output import comparison_lines
from recipes.coco import read_photos

TEACHER = "hf:Salesforce/blip-vqa-base"
QUESTIONS = ["Is there a person in the photo?", "Is this indoors or outdoors?", "Is there any food?"]
PHOTOS = {"train": 500, "val": 100}


def labelled_sheet(data, work, side, teacher):
    (folder := work / side).mkdir(parents=True, exist_ok=True)
    for photo in read_photos(data / f"coco/labels_{side}.jsonl")[: PHOTOS[side]]:
        shutil.copyfile(photo.image, folder / Path(photo.image).name)
    deixis.predict(folder, work / f"{side}.xlsx", teacher, questions=QUESTIONS)
    return work / f"{side}.xlsx"


def main(data, work):
    teacher = deixis.load(TEACHER)
    train, new = (labelled_sheet(data, work, side, teacher) for side in PHOTOS)
    deixis.train("stcgn", train, work / "student", start="starter", epochs=10, settings={"folds": 1})
    print("\n".join(comparison_lines(deixis.compare(new, [teacher, work / "student", "starter"]))))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
