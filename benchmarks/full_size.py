"""Time and memory to training's first step on generated files of full size (Linux).

python -m benchmarks.full_size WORK [WIDTH]: features WIDTH wide, 2048 by default, which takes about 30 GB in WORK.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import synthetic
from deixis.cache.codec import parse_record, scene_record
from deixis.cache.shards import Store
from deixis.locations import imported_folder

VQA, VCR = (443_757, 82_783), (212_923, 80_418)  # questions and images
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = [a + b + c for a in SYLLABLES for b in SYLLABLES for c in ("", "n", "s")]
# Stops after the first step, and prints this process's largest private memory.
FIRST_STEP = """
import os, re, threading, time
from deixis.cli import main
from deixis.training.loop import Trainer
peak, step = 0, Trainer.step
def watch():
    global peak
    while True:
        peak = max(peak, int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1]))
        time.sleep(0.05)
def once(*arguments):
    step(*arguments)
    print("peak", peak, flush=True)
    os._exit(0)
Trainer.step = once
threading.Thread(target=watch, daemon=True).start()
main()
"""


def phrases(random, count, mean_length):
    """Words are drawn by Zipf's law. Nearly every phrase differs, which is harder than real data."""
    lengths = 2 + random.poisson(mean_length - 2, count)
    words = iter((random.zipf(1.2, lengths.sum()) % len(WORDS)).tolist())
    return ([WORDS[next(words)] for _ in range(length)] for length in lengths.tolist())


def write_vqa(folder, random, count, images):
    header = {"info": {}, "task_type": "Open-Ended", "data_type": "mscoco", "data_subtype": "train2014", "license": {}}
    texts = (" ".join(words) + "?" for words in phrases(random, count, 6))
    questions = [{"question_id": n, "image_id": n % images, "question": text} for n, text in enumerate(texts)]
    (path := folder / "v2_OpenEnded_mscoco_train2014_questions.json").write_text(
        json.dumps(header | {"questions": questions})
    )
    votes = (random.zipf(1.25, (count, 1)) + (random.random((count, 10)) < 0.3)) % 4000
    with (folder / "v2_mscoco_train2014_annotations.json").open("w") as file:
        file.write(json.dumps(header)[:-1] + ', "annotations": [')
        for n, row in enumerate(votes.tolist()):
            answers = [
                {"answer": f"a{vote}", "answer_confidence": "yes", "answer_id": k} for k, vote in enumerate(row, 1)
            ]
            entry = {
                "question_type": "what",
                "multiple_choice_answer": f"a{row[0]}",
                "answers": answers,
                "answer_type": "other",
            }
            file.write("," * bool(n) + json.dumps(entry | {"image_id": n % images, "question_id": n}))
        file.write("]}")
    return path


def write_vcr(folder, random, count, images):
    (folder / "vcr1images").mkdir(exist_ok=True)
    for image in range(images):
        boxes = [[10 + n, 20, 300 + n, 400, 0.9] for n in range(objects_in(image))]
        (folder / f"vcr1images/{image}.json").write_text(json.dumps({"boxes": boxes}))
    questions, answers, reasons = (
        phrases(random, count, 6),
        phrases(random, 4 * count, 7),
        phrases(random, 4 * count, 16),
    )
    with (path := folder / "train.jsonl").open("w") as file:
        for n in range(count):
            row = {"annot_id": f"train-{n}", "img_fn": f"{n % images}.jpg", "metadata_fn": f"{n % images}.json"}
            row |= {"objects": ["person"] * objects_in(n % images), "question": [[0], *next(questions)]}
            row |= {"answer_choices": [[[1], *next(answers)] for _ in range(4)], "answer_label": n % 4}
            row |= {"rationale_choices": [[[0], *next(reasons)] for _ in range(4)], "rationale_label": n % 3}
            file.write(json.dumps(row) + "\n")
    return path


def objects_in(image):
    return 2 + image % 21


def fill(name, images, regions, width):
    """Write straight into an import, as `deixis import` would."""
    store, random = Store(imported_folder(name)), np.random.default_rng(0)
    kinds = {
        count: scene_record(synthetic.scene(random, count + 1, width, 1)) for count in set(map(regions, range(100)))
    }
    store.write((key, kinds[regions(int(key))]) for key in store.missing(map(str, range(images))))


def first_step(title, *arguments):
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", FIRST_STEP, "train", *map(str, arguments)], capture_output=True, text=True
    )
    if not (peak := re.search(r"peak (\d+)", done.stdout)):
        sys.exit(done.stderr)
    print(
        f"{title}: first step at {time.perf_counter() - start:.0f} s, private {int(peak[1]) / 2**20:.2f} GB",
        flush=True,
    )


def main(work, width):
    work.mkdir(parents=True, exist_ok=True)
    os.environ["DEIXIS_CACHE"] = str(work / "cache")
    random = np.random.default_rng(0)
    vqa = write_vqa(work, random, *VQA)
    parses = [parse_record(synthetic.parse(random, length)) for length in 3 + random.poisson(4, 5000)]
    questions = json.loads(vqa.read_text())["questions"]
    store = Store(imported_folder("parses"))
    store.write(
        (text, parses[n % len(parses)])
        for n, text in enumerate(store.missing(entry["question"] for entry in questions))
    )
    common = ["stcgn", vqa, "--set", "parser=parses", "--out", work / "stcgn"]
    fill("vqa", VQA[1], lambda _: 36, width)
    first_step(f"VQA v2, {width} wide", *common, "--features", "vqa")
    for times in (1, 10):  # narrow, so that ten times as many images fit the disk
        fill("narrow", times * VQA[1], lambda _: 36, 32)
        first_step(f"VQA v2, a store of {times * VQA[1]:,} images", *common, "--features", "narrow")
    fill("vcr", VCR[1], objects_in, width)
    first_step(
        f"VCR, {width} wide", "pptmco", write_vcr(work, random, *VCR), "--features", "vcr", "--out", work / "pptmco"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 2048)
