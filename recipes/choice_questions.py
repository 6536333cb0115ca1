"""Generated multiple-choice questions."""

import re
from collections import defaultdict

from PIL import Image

from deixis.data.limits import MAX_BOXES
from deixis.scoring.answers import match_key
from recipes.english import spell, with_article
from recipes.facts import GROUPS, MEN, WOMEN

# True where the smaller value wins.
BY_DEPTH = {
    "(Which|Which one|Who|What) is (nearer|closer) (|to the camera|to us)(, {x} or {y}||)?": True,
    "(Which|Which one|Who) is in (front|the foreground)(, {x} or {y}|)?": True,
    "(Is {x} or {y}|Which is|Which one is) (farther|further) (away|back|from the camera)?": False,
}
BY_SIDE = {
    "(Which|Which one|Who) is (on the left|further to the left|leftmost)(, {x} or {y}|)?": True,
    "(Which|Which one|Who) is (on the right|further to the right|rightmost)(, {x} or {y}|)?": False,
}
WHAT_IS = ["What is {tag}?"] * 3 + [
    "What (kind of thing|object) is {tag}?",
    "What (would you call|does) {tag} (|show)?",
]
WHAT_KIND_IS = ["(What|Which) (|kind of|type of) {group} is {tag}?"]
SURE = 0.8
NOUN_FORMS = ["{one}"] * 4 + ["{a}"] * 3 + ["it is {a}", "{tag} is {a}"]


def opening(question):
    return " ".join(question.casefold().split()[:2])


def as_choices(rows, random):
    """Open questions as four-way ones. Wrong choices are answers to other questions that open the same way."""
    rows = [row for row in rows if row["answer"] not in ("yes", "no")]
    pools = defaultdict(list)
    for row in rows:
        pools[opening(row["question"])].append(row["answer"])
    everything = [row["answer"] for row in rows]
    for row in rows:
        right = {match_key(answer) for answer in [row["answer"], *row.get("answers", [])]}
        pool, wrong = pools[opening(row["question"])], {}
        for attempt in range(200):
            answer = random.choice(pool if attempt < 30 and random.random() < 0.95 else everything)
            if match_key(answer) not in right and len(wrong) < 3:
                wrong[match_key(answer)] = answer
            if len(wrong) == 3:
                break
        choices = random.sample([row["answer"], *wrong.values()], 4)
        yield {
            "image": row["image"],
            "question": row["question"],
            "choices": choices,
            "label": choices.index(row["answer"]),
        }


def about_tagged_boxes(photos, scenes, random):
    """Which of two detected objects is nearer, or further left, by the scene's own predicted depth and boxes."""
    for photo, scene in zip(photos, scenes, strict=True):
        sure = [region for region, score in enumerate(scene.scores) if score > SURE]
        if len(sure) < 2:
            continue
        pair = random.sample(sure, 2)
        tags = [f"[{scene.names[region]}]" for region in pair]
        for values, wordings in ((scene.z[pair], BY_DEPTH), (scene.boxes[pair][:, ::2].mean(1), BY_SIDE)):
            if abs(values[0] - values[1]) > 0.1:
                template = random.choice(list(wordings))
                label = int(values.argmin() if wordings[template] else values.argmax())
                yield {
                    "image": photo.image,
                    "question": spell([template], random, x=tags[0], y=tags[1]),
                    "choices": tags,
                    "label": label,
                }


def as_two_ways(rows, random):
    """Questions whose answer is one of a pair."""
    for row in rows:
        for pair in (("yes", "no"), ("left", "right")):
            if row["answer"] in pair:
                choices = random.sample(pair, 2)
                yield {
                    "image": row["image"],
                    "question": row["question"],
                    "choices": choices,
                    "label": choices.index(row["answer"]),
                }


def _naming(tag, kinds, right, random):
    """ "What is [dog1]?", with `kinds` as its choices in one of the forms that people give them."""
    group = next((group for group, members in GROUPS.items() if members.issuperset(kinds)), None)
    question = spell(WHAT_KIND_IS if group and random.random() < 0.6 else WHAT_IS, random, tag=tag, group=group)
    form, kinds = random.choice(NOUN_FORMS), random.sample(kinds, len(kinds))
    choices = [form.format(one=kind, a=with_article(kind), tag=tag) for kind in kinds]
    return {"question": question, "choices": choices, "label": kinds.index(right)}


def about_detected_labels(photo, scene, labels, random):
    """What a detected object is, where COCO's labels agree. The wrong choices are its like, or its neighbours."""
    found = [
        region for region, score in enumerate(scene.scores) if score > SURE and scene.labels[region] in photo.labels
    ]
    if found:
        label = scene.labels[region := random.choice(found)]
        alike = [other for members in GROUPS.values() if label in members for other in sorted(members)]
        pool = sorted(
            {*random.choice([alike or photo.labels, photo.labels]), *random.sample(labels, 1 if alike else 3)} - {label}
        )
        if wrong := random.sample(pool, min(random.randint(1, 3), len(pool))):
            yield {"image": photo.image} | _naming(f"[{scene.names[region]}]", [label, *wrong], label, random)


def with_tags(row, scene):
    """The same question, with "the dog" as its tag where the detector found exactly one."""
    for region, label in enumerate(scene.labels):
        if label and scene.labels.count(label) == 1 and scene.scores[region] > SURE:
            names = "|".join([label, *(sorted(MEN | WOMEN) if label == "person" else ())])
            question = re.sub(rf"\b(the|this) ({names})\b(?!')", f"[{scene.names[region]}]", row["question"], count=1)
            row = row | {"question": question}
    return row


def about_hidden_labels(photo, random, questions=8, ways=2, absent=(), reworded=False):
    """Asks "What is [thing2]?", with every box labelled "thing". A photo with too few kinds of thing gives none.

    The wrong choices name other things in the same photo, so only the tag's own object tells them from the right one.
    Where the photo has too few, they are made up from `absent`.
    """
    width, height = Image.open(photo.image).size
    labels, boxes = [], []
    for entry in photo.objects[:MAX_BOXES]:
        left, top, right, bottom = entry["box"]
        if left < right and top < bottom and max(right * width, bottom * height) > 2:
            labels.append(entry["label"])
            boxes.append({"label": "thing", "box": [left * width, top * height, right * width, bottom * height]})
    kinds = sorted(set(labels))
    absent = [label for label in absent if label not in kinds]
    if len(kinds) + len(absent) < ways:
        return
    # Each kind is asked about as often as the others, or the commonest would be a good guess.
    for kind in random.sample(kinds, min(questions, len(kinds))):
        number = random.choice([number for number, label in enumerate(labels, 1) if label == kind])
        wrong = random.sample([other for other in kinds if other != kind], min(ways, len(kinds)) - 1)
        wrong += random.sample(absent, ways - 1 - len(wrong))
        choices = random.sample([kind, *wrong], ways)
        asked = {"question": f"What is [thing{number}]?", "choices": choices, "label": choices.index(kind)}
        yield {"image": photo.image, "boxes": boxes} | (
            _naming(f"[thing{number}]", choices, kind, random) if reworded else asked
        )
