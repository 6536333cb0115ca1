"""The paper's STCGN on CLEVR: python -m benchmarks.clevr DATA WORK [one-hop] [variants] [longer]

DATA holds clevr/, whose scenes list their objects. They are imported as features, so this measures reasoning alone.
WORK takes the tables and the runs; the same command again resumes.
"""

import base64
import json
import sys
from pathlib import Path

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
SETTINGS = {"training.batch_size": 128, "training.weight_decay": 0.1}
# Each variant's tables and epochs, in turn: what the words mean, then counting and comparing, then CLEVR's wordings.
LESSONS = {"first": 2, "drills": 1, "half": 1}
ONE_HOP_EPOCHS, LONGER_EPOCHS = 8, 2
DRILLS, DRILLS_REHEARSED = 120_000, 30_000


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
    five_copies = [row for row in real if int(row["image"][-1]) % 2 == 0]
    training_scenes = scenes[:HELD_OUT_FROM]
    drilled = drills(training_scenes, DRILLS)
    tables = {  # to train on, and held out
        "short": split(short, SHORT_HELD_OUT_FROM),
        "first": split([row for row in short if row["answer"] in ATTRIBUTES], HELD_OUT_FROM),
        "drills": (drilled, real_held),
        "half": (five_copies + drilled[:DRILLS_REHEARSED], real_held),
        "all": (real + drills(training_scenes, DRILLS, seed=2), real_held),
    }
    for name, (training, held) in tables.items():
        write_rows(work / f"{name}.jsonl", training)
        write_rows(work / f"{name}-held.jsonl", held)
    queries = [row for row in tables["short"][1] if row["answer"] in ATTRIBUTES and row["question_type"] == "one_hop"]
    write_rows(work / "one-hop-queries.jsonl", queries)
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


def settings_of(work, name):
    return SETTINGS | VARIANTS[name] | {"data.answers": str(work / "answers.json")}


def variant(work, name):
    model = None
    for table, epochs in LESSONS.items():
        model = train(work, f"{name}/{table}", table, epochs, settings_of(work, name), start=model)
    return model


def variants(clevr, work):
    for name in VARIANTS:
        scores = deixis.evaluate(clevr / "val.jsonl", variant(work, name))
        print(name, scores["accuracy"], scores["interval"], flush=True)


def longer(clevr, work):
    model = train(work, "longer", "all", LONGER_EPOCHS, settings_of(work, "full"), start=variant(work, "full"))
    print("longer", deixis.evaluate(clevr / "val.jsonl", model, knock_out=True), flush=True)


STUDIES = {"one-hop": one_hop, "variants": variants, "longer": longer}


def main(data, work, *studies):
    clevr, work = Path(data) / "clevr", Path(work)
    if not (work / "answers.json").exists():
        prepare(clevr, work)
    for name in studies or STUDIES:
        STUDIES[name](clevr, work)


if __name__ == "__main__":
    main(*sys.argv[1:])
