"""Put fitting questions to each training photo that is not held out, and keep BLIP's soft, model-labelled answers.

    python -m recipes.teacher_labels DATA WORK

WORK/labels.jsonl gains a line for each photo. The photos are shuffled, so the file is usable at any length, and
running the command again carries on. `read_labels` gives a row for each question.
"""

import argparse
import json
import random
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

from deixis.data.images import read_picture
from deixis.hardware import best_device, fast_dtype
from deixis.perception.settings import Network
from deixis.progress import note, track
from recipes.coco import is_held_out, read_lines
from recipes.teacher_questions import SAYS_LITTLE, SURVEY, Wordings, stated_words, templated, words_of

# At 224 pixels a photo costs a third of what it does at BLIP's own 384, and GQA accuracy falls by three points.
TEACHER = Network("Salesforce/blip-vqa-base", "787b3d35d57e49572baabd22884b3d5a05acf072", 224)
LABELS = "labels.jsonl"
PEOPLES, TEMPLATED = 10, 7  # questions for each photo, after the survey
PHOTOS_AT_ONCE = 4  # with fewer, the decoder spends its time fetching weights
BELIEVED = 0.08  # the least probability at which a runner-up of the survey counts as being in the photo
SMALLEST_BOX = 0.01  # of the photo's area: the teacher cannot see less at this size


def read_labels(work):
    """Rows with `image`, `question`, `source`, the teacher's `answer`, and `top`: answers and their probabilities."""
    photos = read_lines(Path(work) / LABELS)
    rows = [{"image": photo["image"], **row} for photo in photos for row in photo["questions"]]
    for row in rows:
        row["answer"], row["top"] = _joined(row["answer"]), {_joined(text): p for text, p in row["top"].items()}
    return rows


def _joined(answer):
    """BLIP writes "t - shirt"."""
    return re.sub(r" ?([-':]) ", r"\1", answer)


def known_texts(data):
    """For each training photo, what people have said of it."""
    texts = defaultdict(list)
    for row in read_lines(data / "coco/labels_train.jsonl"):
        boxes = [(each["label"], *each["box"]) for each in row["objects"]]
        counts = Counter(label for label, x0, y0, x1, y1 in boxes if (x1 - x0) * (y1 - y0) >= SMALLEST_BOX)
        plurals = ["people" if label == "person" else f"{label}s" for label, count in counts.items() if count > 1]
        texts[data / "coco" / row["image"]] += [*row["captions"], *counts, *plurals]
    for photo in sorted((data / "more").glob("*/*.webp")):
        texts[photo] += [" ".join(photo.stem.split("_")[2:])] if photo.parent.name == "imagenet" else []
    for name in ("coco/train.jsonl", "more/train.jsonl", "more/train_gqa_style.jsonl"):
        for row in read_lines(data / name):
            question, answer = row["question"].lower(), row.get("answer") or row["full_answer"]
            is_doubtful = SAYS_LITTLE.match(question) or " or " in question or words_of(answer)[:1] == ["no"]
            if not is_doubtful:
                texts[(data / name).parent / row["image"]] += [question, answer]
    return texts


def label(teacher, wordings, photos, texts):
    """A line of the file for each photo."""
    rngs = [random.Random(photo.name) for photo in photos]
    seen = [teacher.perceive(read_picture(photo)) for photo in photos]
    surveys = ask(teacher, seen, [{rng.choice(ways): "survey" for ways in SURVEY} for rng in rngs])
    questions = []
    for photo, survey, rng in zip(photos, surveys, rngs, strict=True):
        believed = [answer for row in survey for answer, probability in row["top"].items() if probability >= BELIEVED]
        stated = stated_words([*texts[photo], *believed])
        chosen = dict.fromkeys(templated(stated, TEMPLATED, rng), "template")
        questions.append(chosen | dict.fromkeys(wordings.fitting(stated, PEOPLES, rng), "people"))
    rows = zip(photos, surveys, ask(teacher, seen, questions), strict=True)
    return [{"image": str(photo), "questions": survey + rest} for photo, survey, rest in rows]


def ask(teacher, seen, questions):
    """`questions` maps each photo's questions to their sources."""
    read = [each for photo, asked in zip(seen, questions, strict=True) for each in teacher.read(photo, list(asked))]
    answers = iter(teacher.write(read))

    def row(question, source):
        result = next(answers)
        top = {answer: round(probability, 4) for answer, probability in result.top}
        return {"question": question, "source": source, "answer": result.answer, "top": top}

    return [[row(question, source) for question, source in asked.items()] for asked in questions]


def label_photos(teacher, data, work, limit=None):
    texts = known_texts(data)
    photos = sorted(texts)
    random.Random(0).shuffle(photos)
    written = read_lines(data / "more/train_wordings.jsonl") + read_lines(data / "more/train_gqa_style.jsonl")
    wordings = Wordings(written)
    work.mkdir(parents=True, exist_ok=True)
    with (work / LABELS).open("a+b") as file:
        file.truncate((work / LABELS).read_bytes().rfind(b"\n") + 1)
        done = {photo["image"] for photo in read_lines(work / LABELS)}
        left = [photo for photo in photos[:limit] if str(photo) not in done and not is_held_out(photo)]
        starts, began = range(0, len(left), PHOTOS_AT_ONCE), time.process_time()
        for start in track(starts, f"Labelling, {PHOTOS_AT_ONCE} photos at a time", len(starts)):
            lines = label(teacher, wordings, left[start : start + PHOTOS_AT_ONCE], texts)
            file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
            file.flush()
    note(f"Labelled {len(left):,} photos in {time.process_time() - began:.1f} CPU seconds.")


if __name__ == "__main__":
    from deixis.peers.blip import Blip

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--limit", type=int, help="stop after this many photos")
    options = parser.parse_args()
    label_photos(Blip(TEACHER, fast_dtype(best_device())), options.data.resolve(), options.work, options.limit)
