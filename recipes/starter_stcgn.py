"""Train the starter STCGN: python -m recipes.starter_stcgn DATA WORK

It needs `recipes.teacher_labels` to have run in WORK. The same command again resumes.
"""

import sys
from pathlib import Path

import deixis
from deixis.checkpoint.folder import weights_path
from recipes.packaging import package
from recipes.starter_questions import prepare, prepare_second_lesson

SETTINGS = {"optimizer": "muon", "rate": 3e-3, "weight_decay": 0.1, "batch_size": 384, "questions_together": 8}
# People's questions are the fewest and the best, so they come twice.
FIRST_FILES, FIRST_EPOCHS = ["human", "human", "taught", "borrowed", "made", "unanswerable"], 4
# By then the photos are partly known by heart, which strong dropout undoes.
SECOND_FILES, SECOND_SETTINGS = ["human", "second"], {"rate": 1e-3, "dropout": 0.3, "classifier_dropout": 0.4}


def train(work, name, files, epochs, start=None, changes=None):
    settings = SETTINGS | {"data.answers": str(work / "answers.json")} | (changes or {})
    files, options = [work / f"{file}.jsonl" for file in files], {"epochs": epochs, "settings": settings}
    print(deixis.train("stcgn", files, work / name, val=work / "held_out.jsonl", start=start, **options))


def second_lesson(data, work):
    if not (work / "second.jsonl").exists():
        prepare_second_lesson(data, work)
    train(work, "stcgn", SECOND_FILES, 1, weights_path(work / "first", "answer"), SECOND_SETTINGS)


def main(data, work):
    if not (work / "answers.json").exists():
        prepare(data, work)
    train(work, "first", FIRST_FILES, FIRST_EPOCHS)
    second_lesson(data, work)
    package(work, "stcgn")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
