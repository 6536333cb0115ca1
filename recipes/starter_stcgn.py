"""Train the starter STCGN: python -m recipes.starter_stcgn DATA WORK

It needs `recipes.teacher_labels` to have run in WORK. The same command again resumes.
"""

import sys
from pathlib import Path

import deixis
from deixis.processes import is_main
from recipes.packaging import package
from recipes.starter_questions import prepare

# People's questions are the fewest and the best, so they come twice.
FILES, EPOCHS = ["human", "human", "taught", "borrowed", "made", "derived", "unanswerable"], 2
SETTINGS = {"optimizer": "muon", "rate": 4e-3, "weight_decay": 0.15, "batch_size": 768, "questions_together": 8}
# Each photo is asked about over a hundred times, and with less dropout the network learns it by heart.
DROPOUT = {"dropout": 0.2, "classifier_dropout": 0.3}


def train(work):
    files, settings = [work / f"{file}.jsonl" for file in FILES], {"data.answers": str(work / "answers.json")}
    options = {"val": work / "held_out.jsonl", "epochs": EPOCHS, "settings": settings | SETTINGS | DROPOUT}
    return deixis.train("stcgn", files, work / "stcgn", **options)


def main(data, work):
    if not (work / "answers.json").exists():
        prepare(data, work)
    result = train(work)
    if is_main():
        print(result)
        package(work, "stcgn")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
