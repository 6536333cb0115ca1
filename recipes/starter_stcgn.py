"""Train the starter STCGN: python -m recipes.starter_stcgn DATA WORK

It needs `recipes.teacher_labels` to have run in WORK. The same command again resumes.
"""

import sys
from pathlib import Path

import deixis
from deixis.checkpoint.folder import weights_path
from deixis.processes import is_main
from recipes.packaging import package
from recipes.starter_questions import prepare, prepare_drills

# People's questions are the fewest and the best, so they come twice.
FILES, FIRST_EPOCHS = ["human", "human", "taught", "borrowed", "made", "derived", "unanswerable"], 2
SETTINGS = {"optimizer": "muon", "rate": 4e-3, "weight_decay": 0.15, "batch_size": 768, "questions_together": 8}
# Each photo is asked about over a hundred times, and with less dropout the network learns it by heart.
DROPOUT = {"dropout": 0.2, "classifier_dropout": 0.3}
SECOND_SETTINGS = {"rate": 2.5e-3, "weight_decay": 0.1, "batch_size": 512, "dropout": 0.15, "classifier_dropout": 0.25}


def train(work, name, files, epochs, changes, start=None):
    files, settings = [work / f"{file}.jsonl" for file in files], {"data.answers": str(work / "answers.json")}
    options = {"val": work / "held_out.jsonl", "epochs": epochs, "settings": settings | SETTINGS | changes}
    return deixis.train("stcgn", files, work / name, start=start, **options)


def second_lesson(work):
    result = train(work, "stcgn", [*FILES, "drills"], 1, SECOND_SETTINGS, weights_path(work / "first", "answer"))
    if is_main():
        print(result)
        package(work, "stcgn")


def main(data, work):
    if not (work / "answers.json").exists():
        prepare(data, work)
    if not (work / "drills.jsonl").exists():
        prepare_drills(data, work)
    train(work, "first", FILES, FIRST_EPOCHS, DROPOUT)
    second_lesson(work)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
