"""All the open questions that the starters learn from.

It needs `recipes.teacher_labels` to have run in WORK, for as long as can be spared.
"""

import json
import re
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
from recipes.english import SYNONYMS, plural
from recipes.facts import UNREMARKED, Facts
from recipes.frames import framed
from recipes.gqa_style import gqa_style_rows
from recipes.model_labelled import borrowed, with_votes
from recipes.option_questions import with_options
from recipes.statements import answer_of, standard
from recipes.teacher_labels import read_labels
from recipes.unanswerable import unanswerable

ANSWERS = 1500
FEWEST_PHOTOS = 4  # that must show a thing for questions to be made about it
BORROWED, DERIVED, WITH_OPTIONS, CLAIMS = 45_000, 150_000, 14_000, 8000
IMAGENET_STEP = 3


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
        for way, count in {"and": 6000, "or": 2800, "nor": 700, "but": 700}.items():
            rows += logic_questions.joined(facts, names, random, count * share, way)
    rows += logic_questions.photo_or_not(facts, random, 100)
    for photo, scene in zip(photos, scenes_of(photos), strict=True):
        for _ in range(2):
            rows += place_questions.sides(photo, random)
            rows += place_questions.relations(photo, random, 8, scene)
        rows += place_questions.neighbours(photo, random, labels)
    rows += count_questions.balanced_counts(facts, random, 3000)
    return [*rows, *count_questions.kinds(photos, random)]


def usable_labels(work, facts):
    """The teacher's rows, less its counts of things that COCO's labels count better."""
    countable = {plural(name) for label in facts.labels for name in (label, *SYNONYMS.get(label, ()))}
    for row in read_labels(work):
        counted = re.match(r"how many (\w+)", row["question"].lower())
        if not is_held_out(row["image"]) and not (counted and counted[1] in countable):
            if row["source"] == "template":  # in GQA's manner, so with its names for things
                row["top"] = _with_standard_names(row["top"])
            yield row


def _with_standard_names(chances):
    merged = Counter()
    for answer, chance in chances.items():
        merged[standard(answer)] += chance
    return merged


def some(rows, count, random):
    rows = list(rows)
    return random.sample(rows, min(count, len(rows)))


def prepare(data, work):
    random, photos = Random(0), training_photos(data)
    human, wordings = people_answered(data), read_lines(data / "more/train_wordings.jsonl")
    held_out = [row for row in human if is_held_out(row["image"])]
    write_rows(work / "held_out.jsonl", [*held_out, *gqa_style_rows(data)])
    human = [row for row in human if not is_held_out(row["image"])]
    facts, things = known_facts(data, photos)
    labels = list(usable_labels(work, facts))
    images = {row["image"] for row in human + labels} | {photo.image for photo in facts.everything}
    everyone = photos + [Photo(image, [], []) for image in sorted(images - {photo.image for photo in photos})]
    scenes = scenes_of(everyone)

    made = [*by_rule(facts, things, random), *caption_questions(photos, random, 2), *answer_claims(human, random)]
    answers = answer_list(human, labels, wordings, made)
    known = set(answers)
    taught = list(with_votes(labels, known, random))
    agreed = [row | {"answer": answer} for row in taught if (answer := answer_of(row))]
    derived = [
        *derived_questions(human + agreed, everyone, scenes, random),
        *some(with_options(human + agreed, random), WITH_OPTIONS, random),
        *some(answer_claims(agreed, random), CLAIMS, random),
    ]
    asked = [row["question"] for row in human + labels]
    files = {
        "human": human,
        "taught": [framed(row, random) for row in taught],
        "borrowed": some(borrowed(wordings, everyone, scenes, known, random), BORROWED, random),
        "made": [framed(row, random) for row in made if row["answer"] in known],
        "derived": some((framed(row, random) for row in derived if row["answer"] in known), DERIVED, random),
        "unanswerable": [
            *about_absent_things(facts, things, asked, random, 18_000),
            *unanswerable(photos, random, 1500),
        ],
    }
    for name, rows in files.items():
        print(f"{name}: {len(rows):,} questions")
        write_rows(work / f"{name}.jsonl", rows)
    (work / "answers.json").write_text(json.dumps(answers))


def prepare_drills(data, work):
    """New questions for the skills that are learnt last: places, "both", and noticing what is absent."""
    random, photos = Random(1), training_photos(data)
    facts, things = known_facts(data, photos)
    asked = [row["question"] for name in ("human", "taught") for row in read_lines(work / f"{name}.jsonl")]
    rows = [
        *logic_questions.joined(facts, facts.labels, random, 20_000, "and"),
        *about_absent_things(facts, things, asked, random, 20_000),
    ]
    for photo, scene in zip(photos, scenes_of(photos), strict=True):
        for _ in range(2):
            rows += place_questions.sides(photo, random)
            rows += place_questions.relations(photo, random, 8, scene)
            rows += place_questions.relations(photo, random, 8)
    print(f"drills: {len(rows):,} questions")
    write_rows(work / "drills.jsonl", rows)
