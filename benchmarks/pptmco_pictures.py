"""What pictures give the paper's PPTMCO: python -m benchmarks.pptmco_pictures DATA WORK

The baseline is the same network, trained and scored with every picture replaced by the same blank one.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.pptmco_runs import answers_only, report, trained
from deixis.models.inputs import Regions
from deixis.models.ragged import Ragged

EPOCHS = 12


def without_pictures(network):
    def blank(_, inputs):
        (batch,) = inputs
        fields = {name: 0 * values[:1] for name, values in vars(batch.regions).items() if name != "layout"}
        regions = Regions(Ragged(np.ones(1), batch.regions.layout.device), **fields)
        queries, choices = (replace(text, tagged=0 * text.tagged) for text in (batch.queries, batch.choices))
        return (replace(batch, regions=regions, images=0 * batch.images, queries=queries, choices=choices),)

    network.register_forward_pre_hook(blank)


def main(data, work):
    train, val = (
        answers_only(data / f"coco/choices_{split}.jsonl", work / f"answers-{split}.jsonl")
        for split in ("train", "val")
    )
    report("with pictures", val, trained(train, work / "pictures", EPOCHS), knock_out=True)
    report("without pictures", val, trained(train, work / "no-pictures", EPOCHS, customise=without_pictures))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
