"""What pictures give the paper's PPTMCO: python -m benchmarks.pptmco_pictures DATA WORK

The baseline is the same network, trained and scored with every picture replaced by the same blank one.
Both first learn from the training questions put to other photos, which SigLIP matched to each choice.
"""

import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

import deixis
from benchmarks.pptmco_runs import answers_only, report
from deixis.checkpoint.folder import weights_path
from deixis.models.inputs import Regions
from deixis.models.ragged import Ragged
from recipes.coco import is_held_out, read_rows, scenes_of, training_photos, write_rows
from recipes.model_labelled import rematched

COPIES, MATCHED_EPOCHS, REAL_EPOCHS = 2, 2, 4
SETTINGS = {"optimizer": "muon", "rate": 3e-3, "noam_peak": None, "batch_size": 128}


def without_pictures(network):
    def blank(_, inputs):
        (batch,) = inputs
        fields = {name: 0 * values[:1] for name, values in vars(batch.regions).items() if name != "layout"}
        regions = Regions(Ragged(np.ones(1), batch.regions.layout.device), **fields)
        queries, choices = (replace(text, tagged=0 * text.tagged) for text in (batch.queries, batch.choices))
        return (replace(batch, regions=regions, images=0 * batch.images, queries=queries, choices=choices),)

    network.register_forward_pre_hook(blank)


def prepare(data, work):
    rows = read_rows(answers_only(data / "coco/choices_train.jsonl", work / "answers.jsonl"))
    write_rows(work / "held-out.jsonl", [row for row in rows if is_held_out(row["image"])])
    write_rows(work / "real.jsonl", rows := [row for row in rows if not is_held_out(row["image"])])
    photos = training_photos(data)
    write_rows(work / "matched.jsonl", rematched(rows, photos, scenes_of(photos), Random(0), COPIES))


def taught(work, name, course, customise=None):
    start = None
    for table, epochs in course:
        options = {"preset": "small-paper", "epochs": epochs, "settings": SETTINGS, "customise": customise}
        out = work / name / table
        result = deixis.train(
            "pptmco", work / f"{table}.jsonl", out, val=work / "held-out.jsonl", start=start, **options
        )
        start = weights_path(out, "answer")
    print(f"{name}, held out of training: {result['scores']['q_a']:.1f}%", flush=True)
    return deixis.load(out, customise=customise)


def main(data, work):
    if not (work / "matched.jsonl").exists():
        prepare(data, work)
    val = answers_only(data / "coco/choices_val.jsonl", work / "answers-val.jsonl")
    course = [("matched", MATCHED_EPOCHS), ("real", REAL_EPOCHS)]
    report("with pictures", val, taught(work, "pictures", course), knock_out=True)
    # Without pictures the matched rows contradict each other, so the baseline is also tried without them.
    report("without pictures, real rows alone", val, taught(work, "blind-real", [("real", 8)], without_pictures))
    report("without pictures", val, taught(work, "blind", course, without_pictures))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
