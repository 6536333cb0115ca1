"""What an open model can do, in wordings that training never used: python -m benchmarks.skills DATA [MODEL] [held-out]

Questions are made by rule from COCO's validation labels, with each answer equally often. With `held-out` they are
about the training photos that the recipes hold out, which is what designs are chosen on.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random

import deixis
from deixis.data.questions import read_questions
from recipes import count_questions, logic_questions, place_questions
from recipes.coco import Photo, is_held_out, read_photos, read_rows, row, write_rows
from recipes.english import with_article
from recipes.facts import Facts

LOGIC = logic_questions.Wordings(
    presence=[
        "Does this snapshot have {it} in it?",
        "Can you locate {it} here?",
        "{is} {it} in view?",
        "Will I find {it} in this picture?",
        "{is} there {it} captured in the photo?",
    ],
    absence=[
        "Is this snapshot without {it}?",
        "Am I right that there {is} not {it} here?",
        "{is} {the} absent from view?",
        "Is it accurate that the image lacks {it}?",
        "{is} {the} not captured in the photo?",
    ],
    choices=["Which appears here, {x} or {y}?", "Was {x} or {y} photographed?", "Is it {x} that we see, or {y}?"],
)
PLACES = place_questions.Wordings(
    side=["Does {one} appear on the {w1} or on the {w2}?", "Which half holds {one}, {w1} or {w2}?"],
    side_claim=["Is {one} positioned toward the {word}?"],
    pair=["Does {one} sit {w1} or {w2} of {other}?", "Will I find {one} to the {w1} or to the {w2} of {other}?"],
    pair_claim=["Is {one} positioned {relation} {other}?", "Does {one} sit {relation} {other}?"],
)
COUNTS = ["How many {many} appear in this snapshot?", "How many {many} do you count?", "What number of {many} is here?"]
FRAMES = [
    "In this photo, {lowered}",
    "Please tell me: {lowered}",
    "Hello there! Could you help me out? {question}",
    "{question} Answer the question using a single word or phrase.",
    "{question} Keep it short.",
    "If you don't mind my asking, {lowered}",
    "For the sake of argument, {lowered}",  # the one that is not left out before parsing
]
QUESTIONS = 800
VISIBLE = 0.01  # of the photo's area


def balanced(rows, random):
    """As many of each answer as the rarest has."""
    by_answer = defaultdict(list)
    for each in rows:
        by_answer[each["answer"]].append(each)
    count = min(*map(len, by_answer.values()), QUESTIONS // len(by_answer))
    return [each for group in by_answer.values() for each in random.sample(group, count)]


def skills(facts, random):
    photos, labels = facts.labelled, facts.labels
    sides = [each for photo in photos for each in place_questions.sides(photo, random, PLACES)]
    pairs = [each for photo in photos for each in place_questions.relations(photo, random, 2, wordings=PLACES)]
    return {
        "presence": logic_questions.presence(facts, labels, random, QUESTIONS, LOGIC),
        "negation": logic_questions.negation(facts, labels, random, QUESTIONS, LOGIC),
        "both, and": logic_questions.joined(facts, labels, random, QUESTIONS, "and", LOGIC),
        "either, or": logic_questions.joined(facts, labels, random, QUESTIONS, "or", LOGIC),
        "which of two": logic_questions.choices(facts, labels, random, QUESTIONS, LOGIC),
        "counts from 0 to 5": balanced(count_questions.counts(facts, random, 1000, COUNTS, most=5), random),
        "side of the picture": balanced(sides, random),
        "side of another thing": balanced(pairs, random),
    }


def about_things(rows, random):
    """Each photo is asked about its own thing, and about another photo's."""
    for each in rows:
        other = random.choice([other for other in rows if other["thing"] != each["thing"]])
        for thing, answer in ((each["thing"], True), (other["thing"], False)):
            yield row(Photo(each["image"], [], []), f"Is there {with_article(thing)} in the picture?", answer)


def colour_questions(facts, random):
    """The same questions about photos that have the thing, and about photos that do not."""
    there, absent = [], []
    for photo in facts.labelled:
        if seen := [thing.label for thing in place_questions.things_in(photo) if thing.area > VISIBLE]:
            label = random.choice(sorted(set(seen)))
            if other := facts.without([label], photo, random):
                there.append(row(photo, f"What color is the {label}?", "?"))
                absent.append(row(other, f"What color is the {label}?", "?"))
    return {"there": there, "absent": absent}


def main(data, model=None, split="val"):
    random, data, model = Random(0), Path(data), deixis.load(model)
    photos = read_photos(data / f"coco/labels_{'val' if split == 'val' else 'train'}.jsonl")
    facts = Facts([photo for photo in photos if split == "val" or is_held_out(photo.image)])
    asked = skills(facts, random)
    if split == "val":
        asked["things outside COCO's classes"] = about_things(read_rows(data / "things/val.jsonl"), random)
    with tempfile.TemporaryDirectory() as folder:

        def table(rows):
            return write_rows(Path(folder, "questions.jsonl"), list(rows))

        def results(rows):
            return model.results(read_questions(table(rows)).examples)

        for name, rows in asked.items():
            scores = deixis.evaluate(table(rows), model, knock_out=name == "side of another thing" and split == "val")
            print(f"{name}: {scores['accuracy']:.1f}% of {scores['questions']}", flush=True)
            for part, without in scores.get("knocked_out", {}).items():
                print(f"  without {part}: {without['scores']['accuracy']:.1f}%")
        for name, rows in colour_questions(facts, random).items():
            flagged = sum(result.unsure == "not in the picture" for result in results(rows))
            print(f"'not in the picture' of things that are {name}: {flagged / len(rows):.1%} of {len(rows)}")
        human = read_rows(data / f"coco/{'val' if split == 'val' else 'train'}.jsonl")
        human = random.sample([each for each in human if each["image"] in facts.is_labelled], 300)
        plain = [result.answer for result in results(human)]
        for frame in FRAMES:
            texts = [each["question"] for each in human]
            framed = [frame.format(question=text, lowered=text[0].lower() + text[1:]) for text in texts]
            answers = results([each | {"question": text} for each, text in zip(human, framed, strict=True)])
            same = sum(result.answer == answer for result, answer in zip(answers, plain, strict=True))
            print(f"same answer in {frame!r}: {same / len(plain):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
