"""Whether `review` finds wrong labels, and picks rows worth labelling: python -m benchmarks.review WORK

It needs the package easy-vqa.
"""

import sys
from pathlib import Path
from random import Random

import easy_vqa

import deixis
from recipes.coco import read_rows, write_rows

PICTURES, WRONG_SHARE = 200, 0.07
POOL_PICTURES, FIRST_LABELS, MORE_LABELS, SEEDS = 140, 100, 100, 2
ONE_RUN = {"val": "none"}  # the default length of training, without the trials before it


def easy_rows():
    paths = easy_vqa.get_train_image_paths()
    return [
        {"image": paths[number], "question": question, "answer": answer, "picture": number}
        for question, answer, number in zip(*easy_vqa.get_train_questions(), strict=True)
        if number < PICTURES
    ]


def reviewed(table, work, name, **options):
    deixis.train("stcgn", table, work / name, **options)
    deixis.review(table, work / f"{name}-review.jsonl", work / name, force=True)
    return read_rows(work / f"{name}-review.jsonl")


def wrong_labels(rows, work):
    """A wrong label is another answer of the same kind, as a person's slip would be."""
    random, shapes = Random(0), {"circle", "rectangle", "triangle"}
    kinds = [{"yes", "no"}, shapes, {row["answer"] for row in rows} - shapes - {"yes", "no"}]
    wrong, rows = set(random.sample(range(len(rows)), round(WRONG_SHARE * len(rows)))), list(rows)
    for number in sorted(wrong):
        kind = next(kind for kind in kinds if rows[number]["answer"] in kind)
        rows[number] = rows[number] | {"answer": random.choice(sorted(kind - {rows[number]["answer"]}))}
    first_tenth = reviewed(write_rows(work / "noisy.jsonl", rows), work, "noisy", **ONE_RUN)[: len(rows) // 10]
    found = sum(row["row"] - 1 in wrong for row in first_tenth)
    print(f"The first tenth of {len(rows):,} rows holds {found} of the {len(wrong)} wrong labels.", flush=True)


def what_to_label(rows, work, seed):
    pool = [row for row in rows if row["picture"] < POOL_PICTURES]
    Random(seed).shuffle(pool)
    test = write_rows(work / "test.jsonl", [row for row in rows if row["picture"] >= POOL_PICTURES])
    table = write_rows(
        work / f"pool-{seed}.jsonl", pool[:FIRST_LABELS] + [row | {"answer": ""} for row in pool[FIRST_LABELS:]]
    )
    suggested = [
        pool[row["row"] - 1] for row in reviewed(table, work, f"first-{seed}", **ONE_RUN) if row["review"] == "label"
    ]
    for name, more in (("suggested", suggested), ("random", pool[FIRST_LABELS:])):
        table = write_rows(work / f"{name}-{seed}.jsonl", pool[:FIRST_LABELS] + more[:MORE_LABELS])
        deixis.train("stcgn", table, work / f"{name}-{seed}", **ONE_RUN)
        print(f"seed {seed}, {name}: {deixis.evaluate(test, work / f'{name}-{seed}')['accuracy']}", flush=True)


def main(work):
    rows = easy_rows()
    for seed in range(SEEDS):
        what_to_label(rows, work, seed)
    wrong_labels(rows, work)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
