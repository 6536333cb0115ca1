"""What each addition gives, by leaving it out: python -m benchmarks.additions DATA WORK

WORK is the starter recipes' folder, whose questions and pre-trained concepts it shares.
"""

import sys
from pathlib import Path

import deixis
from recipes.coco import is_held_out, read_rows, write_rows
from recipes.starter_stcgn import prepared

SWITCHES = {
    "stcgn": "sentence_vectors answer_vectors counting depth product shortcut context_norm",
    "pptmco": "focus",
}
SLIGHT = ("labels", "colour", "counting", "depth", "product", "context_norm")  # also left out together


def without_rationales(source, target):
    rows = [row for row in read_rows(source) if "val" in source.name or not is_held_out(row["image"])]
    return write_rows(target, [{k: v for k, v in row.items() if not k.startswith("rationale")} for row in rows])


def main(data, work):
    concepts, hook = prepared(data, work)
    files = {
        "stcgn": (work / "human.jsonl", data / "coco/val.jsonl"),
        "pptmco": [
            without_rationales(data / f"coco/choices_{side}.jsonl", work / f"additions/{side}.jsonl")
            for side in ("train", "val")
        ],
    }
    for kind, (train, val) in files.items():
        variants = {"all": {}, "all-seed-1": {"seed": 1}, "no-concepts": {}}
        variants |= {
            f"no-{name}": {f"model.{name}": False}
            for name in ["grounding", "labels", "colour", *SWITCHES[kind].split()]
        }
        if kind == "stcgn":
            variants |= {"no-softmax_loss": {"softmax_loss": 0}, "no-pemrc": {"pemrc": False}}
            variants["no-slight"] = {f"model.{name}": False for name in SLIGHT}
        for name, changes in variants.items():
            settings, options = {"batch_size": 128, "pemrc": True} | changes, {}
            if name not in ("no-concepts", "no-grounding"):
                settings, options = settings | {"frozen": ["concepts"]}, {"start": concepts, "customise": hook}
            out = work / f"additions/{kind}-{name}"
            scores = deixis.train(kind, train, out, val=val, epochs=2, settings=settings, **options)["scores"]
            print(kind, name, scores.get("accuracy", scores.get("q_a")), scores.get("by_answer_type", ""), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
