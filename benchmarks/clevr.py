"""The paper's STCGN on CLEVR: python -m benchmarks.clevr DATA WORK [one-hop] [sweep] [long-VARIANT...]

DATA holds clevr/, whose scenes list their objects. They are imported as features, so this measures reasoning alone.
WORK takes the tables and the runs; the same command again resumes.
"""

import base64
import json
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import deixis
from benchmarks.clevr_drills import KINDS, drills
from deixis.checkpoint.folder import weights_path

FEATURES = "clevr-objects"
ATTRIBUTES = [*KINDS["color"], *KINDS["shape"], *KINDS["material"], *KINDS["size"]]
# An object's box is a small square around its place, on a map of the ground.
MAP_PIXELS, PIXELS_A_UNIT, BOX_PIXELS = 1000, 100, 40
SHORT = ("zero_hop", "one_hop")
# Scenes from these numbers on are held out. Ten consecutive scenes are copies, so both are multiples of ten.
HELD_OUT_FROM, SHORT_HELD_OUT_FROM = 19_800, 18_000

VARIANTS = {
    "full": {},
    "no-mpn": {"model.mpn": False},
    "no-tcn": {"model.tcn": False},
    **{f"rounds-{rounds}": {"model.rounds": rounds} for rounds in (1, 2, 6)},
}


class Lesson(NamedTuple):
    """One run of training, which starts from the weights of the lesson before it."""

    table: str
    epochs: int
    batch_size: int = 128
    weight_decay: float = 0.1


SWEEP_COURSE = [Lesson("queries", 2)]
# What the words mean; CLEVR's wordings; counting and comparing; then all of it together.
LONG_COURSE = [
    Lesson("first", 3, weight_decay=0.05),
    Lesson("real", 1, weight_decay=0.05),
    Lesson("drills", 1, weight_decay=0.05),
    Lesson("all", 3, batch_size=256, weight_decay=0.15),
]
ONE_HOP_EPOCHS = 8
DRILLS = 120_000


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def bottom_up_row(scene):
    """A scene as a line of the bottom-up features' format: a box and a one-hot vector of attributes an object."""
    objects = scene["objects"]
    features = np.array([[name in thing.values() for name in ATTRIBUTES] for thing in objects])
    centres = MAP_PIXELS / 2 + PIXELS_A_UNIT * np.array([[thing["right"], -thing["behind"]] for thing in objects])
    boxes = np.hstack([centres - BOX_PIXELS / 2, centres + BOX_PIXELS / 2])
    encoded = (base64.b64encode(array.astype("<f4").tobytes()).decode() for array in (boxes, features))
    return "\t".join([scene["image"], str(MAP_PIXELS), str(MAP_PIXELS), str(len(objects)), *encoded]) + "\n"


def prepare(clevr, work):
    work.mkdir(parents=True, exist_ok=True)
    scenes = read_rows(clevr / "scenes_train.jsonl") + read_rows(clevr / "scenes_val.jsonl")
    (work / "objects.tsv").write_text("".join(map(bottom_up_row, scenes)))
    deixis.import_features(work / "objects.tsv", FEATURES)

    def split(rows, first_held_out):
        sides = [], []
        for row in rows:
            sides[int(row["image"].removeprefix("train")) >= first_held_out].append(row)
        return sides

    rows = read_rows(clevr / "train.jsonl")
    short = [row for row in rows if row["question_type"] in SHORT]
    real, real_held = split(rows, HELD_OUT_FROM)
    queries = [row for row in short if row["answer"] in ATTRIBUTES]
    training_scenes = scenes[:HELD_OUT_FROM]
    tables = {  # to train on, and held out
        "short": split(short, SHORT_HELD_OUT_FROM),
        "queries": split(queries, SHORT_HELD_OUT_FROM),
        "first": split(queries, HELD_OUT_FROM),
        "real": (real, real_held),
        "drills": (drills(training_scenes, DRILLS), real_held),
        "all": (real + drills(training_scenes, DRILLS, seed=2), real_held),
    }
    for name, (training, held) in tables.items():
        write_rows(work / f"{name}.jsonl", training)
        write_rows(work / f"{name}-held.jsonl", held)
    write_rows(work / "one-hop-queries.jsonl", [r for r in tables["queries"][1] if r["question_type"] == "one_hop"])
    (work / "answers.json").write_text(json.dumps(sorted({row["answer"] for row in rows})))


def train(work, name, table, epochs, settings=None, start=None):
    """From the preset `small-paper`, with the weights of the model `start` if one is given."""
    files = {"data": work / f"{table}.jsonl", "val": work / f"{table}-held.jsonl", "out": work / name}
    weights = start and weights_path(start, "answer")
    deixis.train(
        "stcgn", **files, preset="small-paper", start=weights, epochs=epochs, settings=settings, features=FEATURES
    )
    return work / name


def one_hop(clevr, work):
    """Zero- and one-hop questions, with no setting changed but the epochs."""
    model = train(work, "one-hop", "short", ONE_HOP_EPOCHS)
    print("one-hop queries:", deixis.evaluate(work / "one-hop-queries.jsonl", model)["accuracy"], flush=True)


def taught(work, name, course, changes):
    model = None
    for table, epochs, batch_size, weight_decay in course:
        settings = {"batch_size": batch_size, "weight_decay": weight_decay, "data.answers": str(work / "answers.json")}
        model = train(work, f"{name}/{table}", table, epochs, settings | changes, start=model)
    return model


def sweep(clevr, work):
    """Every variant, briefly, on the short questions that ask for an attribute."""
    for name, changes in VARIANTS.items():
        model = taught(work, name, SWEEP_COURSE, changes)
        print(name, deixis.evaluate(work / "one-hop-queries.jsonl", model)["accuracy"], flush=True)


def long_course(name, clevr, work):
    model = taught(work, f"long-{name}", LONG_COURSE, VARIANTS[name])
    scores = deixis.evaluate(clevr / "val.jsonl", model, knock_out=name == "full")
    print(name, scores["accuracy"], scores["interval"], scores["by_answer_type"], flush=True)
    for part, knocked_out in scores.get("knocked_out", {}).items():
        print(f"  {part} knocked out:", knocked_out["scores"]["accuracy"], flush=True)


STUDIES = {"one-hop": one_hop, "sweep": sweep} | {f"long-{name}": partial(long_course, name) for name in VARIANTS}
USUAL_STUDIES = "one-hop", "sweep", "long-full", "long-no-mpn"


def main(data, work, *studies):
    clevr, work = Path(data) / "clevr", Path(work)
    if not (work / "answers.json").exists():
        prepare(clevr, work)
    for name in studies or USUAL_STUDIES:
        STUDIES[name](clevr, work)


if __name__ == "__main__":
    main(*sys.argv[1:])
