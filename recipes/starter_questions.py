"""All the open questions that the starters learn from.

It needs `recipes.teacher_labels` to have run in WORK, for as long as can be spared.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from deixis.perception.looks import common_looks
from deixis.tasks.open import NOT_IN_THE_PICTURE
from recipes import count_questions, logic_questions, place_questions
from recipes.absent_questions import about_absent_things
from recipes.answer_claims import answer_claims
from recipes.caption_questions import caption_nouns, caption_questions
from recipes.coco import Photo, is_held_out, read_lines, read_rows, scenes_of, training_photos, write_rows
from recipes.derived_questions import derived_questions
from recipes.facts import UNREMARKED, Facts
from recipes.frames import framed
from recipes.model_labelled import borrowed, with_votes
from recipes.teacher_labels import read_labels
from recipes.unanswerable import unanswerable

ANSWERS = 1500
FEWEST_PHOTOS = 4  # that must show a thing for questions to be made about it
BORROWED = 45_000
IMAGENET_STEP = 3
REHEARSED = {"taught": 35_000, "borrowed": 6000, "made": 30_000, "unanswerable": 6000}


def people_answered(data):
    rows = read_rows(data / "coco/train.jsonl") + read_rows(data / "more/train.jsonl")
    return [{key: row[key] for key in ("image", "question", "answer", "answers") if key in row} for row in rows]


def answer_list(human, taught, wordings, made):
    counts = Counter(row["answer"] for row in 3 * human + taught + wordings)
    for answer, count in Counter(row["answer"] for row in made).items():
        counts[answer] += min(count, 15)
    return [NOT_IN_THE_PICTURE, *(answer for answer, _ in counts.most_common(ANSWERS - 1))]


def known_facts(data, photos):
    """An ImageNet photo's name says what it shows."""
    nouns, others = defaultdict(list, caption_nouns(photos)), []
    for image in map(str, sorted((data / "more/imagenet").glob("*.webp"))[::IMAGENET_STEP]):
        others.append(Photo(image, [], []))
        nouns[image] = [" ".join(Path(image).stem.lower().split("_")[2:])]
    facts = Facts(photos, others, nouns)
    things = [
        name
        for name, showing in sorted(facts.showing.items())
        if name not in UNREMARKED and (len(showing) >= FEWEST_PHOTOS or showing[0] in others)
        if name in common_looks() or " " not in name or showing[0] in others
    ]
    return facts, things


def by_rule(facts, things, random):
    photos, labels = facts.labelled, facts.labels
    rows = []
    for names, share in ((labels, 2), (things, 1)):
        rows += logic_questions.presence(facts, names, random, 11_000)
        rows += logic_questions.negation(facts, names, random, 5500 * share)
        rows += logic_questions.choices(facts, names, random, 4000)
        for way, count in {"and": 4500, "or": 2800, "nor": 700, "but": 700}.items():
            rows += logic_questions.joined(facts, names, random, count * share, way)
    rows += logic_questions.photo_or_not(facts, random, 100)
    for photo, scene in zip(photos, scenes_of(photos), strict=True):
        for _ in range(2):
            rows += place_questions.sides(photo, random)
            rows += place_questions.relations(photo, random, 8, scene)
        rows += place_questions.neighbours(photo, random, labels)
    rows += count_questions.counts(facts, random, per_count=60)
    return [*rows, *count_questions.kinds(photos, random)]


def prepare(data, work):
    random, photos = Random(0), training_photos(data)
    human, wordings = people_answered(data), read_lines(data / "more/train_wordings.jsonl")
    write_rows(work / "held_out.jsonl", [row for row in human if is_held_out(row["image"])])
    human = [row for row in human if not is_held_out(row["image"])]
    taught = [row for row in read_labels(work) if not is_held_out(row["image"])]
    facts, things = known_facts(data, photos)
    images = {row["image"] for row in human + taught} | {photo.image for photo in facts.everything}

    made = [*by_rule(facts, things, random), *caption_questions(photos, random, 2), *answer_claims(human, random)]
    answers = answer_list(human, taught, wordings, made)
    known, everyone = set(answers), [Photo(image, [], []) for image in sorted(images)]
    matched = list(borrowed(wordings, everyone, scenes_of(everyone), known, random))
    asked = [row["question"] for row in human + taught]
    files = {
        "human": human,
        "taught": [framed(row, random) for row in with_votes(taught, known, random)],
        "borrowed": random.sample(matched, min(BORROWED, len(matched))),
        "made": [row for row in made if row["answer"] in known],
        "unanswerable": [
            *about_absent_things(facts, things, asked, random, 18_000),
            *unanswerable(photos, random, 1500),
        ],
    }
    for name, rows in files.items():
        print(f"{name}: {len(rows):,} questions")
        write_rows(work / f"{name}.jsonl", rows)
    (work / "answers.json").write_text(json.dumps(answers))


def prepare_second_lesson(data, work):
    """New questions, beside a share of the first lesson's so that nothing is forgotten."""
    random, photos = Random(1), training_photos(data)
    first = {name: read_rows(work / f"{name}.jsonl") for name in ("human", *REHEARSED)}
    answered, known = first["human"] + first["taught"], set(json.loads((work / "answers.json").read_text()))
    everyone = photos + [
        Photo(image, [], []) for image in sorted({r["image"] for r in answered} - {p.image for p in photos})
    ]
    derived = [
        row for row in derived_questions(answered, everyone, scenes_of(everyone), random) if row["answer"] in known
    ]
    facts, _ = known_facts(data, photos)
    skills = [
        *logic_questions.joined(facts, facts.labels, random, 5000, "and"),
        *count_questions.counts(facts, random, per_count=25),
    ]
    rehearsed = [row for name, count in REHEARSED.items() for row in random.sample(first[name], count)]
    print(f"derived: {len(derived):,} questions")
    write_rows(work / "second.jsonl", derived + skills + rehearsed)
