"""Questions generated from COCO's boxes and from predicted depth. Each wording gets each of its answers equally."""

from collections import defaultdict
from itertools import combinations

import numpy as np

PLURALS = {
    "person": "people",
    "knife": "knives",
    "mouse": "mice",
    "sheep": "sheep",
    "skis": "skis",
    "broccoli": "broccoli",
}
PLURALS |= {"scissors": "scissors"}
SYNONYMS = {
    "airplane": ["plane"],
    "bicycle": ["bike"],
    "couch": ["sofa"],
    "tv": ["television"],
    "cell phone": ["phone"],
    "dining table": ["table"],
    "potted plant": ["plant"],
    "refrigerator": ["fridge"],
    "sports ball": ["ball"],
    "donut": ["doughnut"],
    "motorcycle": ["motorbike"],
    "laptop": ["computer"],
}
KINDS = {
    "animal": ["bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"],
    "vehicle": ["bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat"],
    "food": ["sandwich", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake"],
    "fruit": ["banana", "apple", "orange"],
}
PLACES = [
    "",
    "",
    "",
    " in the picture",
    " in this picture",
    " in the photo",
    " in this image",
    " here",
    " in the scene",
]
PRESENCE = [
    "Is there {a}{place}?",
    "Is there {a}{place}?",
    "Are there any {many}{place}?",
    "Are there {many}{place}?",
    "Do you see {a}{place}?",
    "Can you see any {many}{place}?",
    "Is {a} visible{place}?",
    "Does the picture have {a}?",
    "Does this photo show {a}?",
    "Are any {many} shown{place}?",
    "Is this a picture of {a}?",
    "Can {a} be seen{place}?",
]
COUNTS = [
    "How many {many} are there{place}?",
    "How many {many}{place}?",
    "How many {many} are in the picture?",
    "How many {many} are in this photo?",
    "How many {many} can you see{place}?",
    "How many {many} are visible{place}?",
    "How many {many} are shown?",
    "How many {many} does the image have?",
    "What is the number of {many}{place}?",
    "Count the {many}{place}.",
]
SIDES = [
    "Is the {one} on the left or the right?",
    "Is the {one} on the right or left?",
    "Which side is the {one} on?",
    "On which side of the picture is the {one}?",
    "What side of the photo is the {one} on?",
    "Where is the {one}, left or right?",
    "Is the {one} in the left or right half{place}?",
]
SIDE_CLAIMS = [
    "Is the {one} on the {side}?",
    "Is the {one} on the {side} side of the picture?",
    "Is there {a} on the {side}?",
]
PAIR_SIDES = [
    "Is the {one} left or right of the {other}?",
    "Is the {one} to the left or to the right of the {other}?",
    "Is the {one} on the right or the left of the {other}?",
    "Which side of the {other} is the {one} on?",
    "On what side of the {other} is the {one}?",
]
PAIR_CLAIMS = [
    "Is the {one} to the {side} of the {other}?",
    "Is the {one} {side} of the {other}?",
    "Is the {one} on the {side} side of the {other}?",
    "Is there {a} to the {side} of the {other}?",
]
DEPTH_CLAIMS = {
    "Is the {one} closer than the {other}?": True,
    "Is the {one} nearer to the camera than the {other}?": True,
    "Is the {one} in front of the {other}?": True,
    "Is the {one} farther away than the {other}?": False,
    "Is the {one} behind the {other}?": False,
}
KIND_QUESTIONS = [
    "What {kind} is this?",
    "What kind of {kind} is shown?",
    "What type of {kind} is{place}?",
    "Which {kind} is it?",
]


def plural(noun):
    return PLURALS.get(noun) or noun + ("es" if noun.endswith(("s", "ch", "sh")) else "s")


def with_article(noun):
    return noun if noun in ("skis", "scissors", "broccoli") else ("an " if noun[0] in "aeiou" else "a ") + noun


def phrase(templates, random, label, other="", **fields):
    one, other = (random.choice([name, name, *SYNONYMS.get(name, [])]) for name in (label, other))
    template = random.choice(list(templates))
    return template.format(
        one=one, a=with_article(one), many=plural(one), other=other, place=random.choice(PLACES), **fields
    )


def row(photo, question, answer):
    return {"image": photo.image, "question": question, "answer": {True: "yes", False: "no"}.get(answer, answer)}


def centre(box):
    return (box[0] + box[2]) / 2


def area(box):
    return (box[2] - box[0]) * (box[3] - box[1])


def by_label(photos):
    index = defaultdict(list)
    for photo in photos:
        for label in photo.labels:
            index[label].append(photo)
    return index


def lacking(label, like, photos, index, random):
    """A photo without `label`: half of the time a hard one, which shares another object with `like`."""
    for _ in range(100):
        pool = index[random.choice(like.labels)] if random.random() < 0.5 else photos
        if not (photo := random.choice(pool)).boxes(label):
            return photo
    return next(photo for photo in photos if not photo.boxes(label))


def presence(photos, random, per_label, templates=PRESENCE):
    index = by_label(photos)
    for label, having in index.items():
        for photo in random.sample(having, min(per_label * (5 if label == "person" else 1), len(having))):
            question = phrase(templates, random, label)
            yield row(photo, question, True)
            yield row(lacking(label, photo, photos, index, random), question, False)


def counts(photos, random, per_count, templates=COUNTS, most=8):
    """As many of each count as there are, up to `per_count`, for each label."""
    index = by_label(photos)
    for label, having in index.items():
        by_count = defaultdict(list)
        for photo in having:
            by_count[len(photo.boxes(label))].append(photo)
        quota = min(per_count * (8 if label == "person" else 1), max(len(by_count[2]), 2))
        by_count[0] = [lacking(label, random.choice(having), photos, index, random) for _ in range(quota * 2 // 3)]
        for count in range(most + 1):
            for photo in random.sample(by_count[count], min(quota, len(by_count[count]))):
                yield row(photo, phrase(templates, random, label), str(count))


def lone_objects(photo):
    """Those that "the dog" can mean."""
    return {
        label: boxes[0] for label in photo.labels if len(boxes := photo.boxes(label)) == 1 and area(boxes[0]) > 0.004
    }


def sides(photos, random, wordings=(SIDES, SIDE_CLAIMS, PAIR_SIDES, PAIR_CLAIMS)):
    for photo in photos:
        objects = lone_objects(photo)
        cases = [(label, "", centre(box) - 0.5) for label, box in objects.items()]
        for pair in combinations(objects, 2):
            one, other = random.sample(pair, 2)
            cases.append((one, other, centre(objects[one]) - centre(objects[other])))
        cases = [case for case in cases if abs(case[2]) > 0.12]
        for one, other, offset in random.sample(cases, min(4, len(cases))):
            asking, claiming = wordings[2:] if other else wordings[:2]
            truth, claimed = "left" if offset < 0 else "right", random.choice(["left", "right"])
            if random.random() < 0.45:
                yield row(photo, phrase(asking, random, one, other), truth)
            else:
                yield row(photo, phrase(claiming, random, one, other, side=claimed), claimed == truth)


def depths(photos, scenes, random):
    """Labelled by the depth head."""
    for photo, scene in zip(photos, scenes, strict=True):
        side, z = len(scene.depth), {}
        for label, box in lone_objects(photo).items():
            x, y = np.minimum(np.add(box[:2], box[2:]) / 2 * side, side - 1).astype(int)
            z[label] = float(scene.depth[y, x])
        if pairs := [pair for pair in combinations(z, 2) if abs(z[pair[0]] - z[pair[1]]) > 0.15]:
            one, other = random.sample(random.choice(pairs), 2)
            template = random.choice(list(DEPTH_CLAIMS))
            yield row(photo, phrase([template], random, one, other), (z[one] < z[other]) == DEPTH_CLAIMS[template])
            nearer = random.random() < 0.5
            template = f"Which is {'closer' if nearer else 'farther'}, the {one} or the {other}?"
            yield row(photo, template, one if (z[one] < z[other]) == nearer else other)


def kinds(photos, random):
    for photo in photos:
        for kind, members in KINDS.items():
            present = [label for label in members if photo.boxes(label)]
            if len(present) == 1 and max(map(area, photo.boxes(present[0]))) > 0.03:
                answer = "plane" if present[0] == "airplane" else present[0]
                if random.random() < 0.7:
                    place = random.choice(PLACES[3:])
                    yield row(photo, random.choice(KIND_QUESTIONS).format(kind=kind, place=place), answer)
                else:
                    pair = random.sample([answer, random.choice([m for m in members if m != present[0]])], 2)
                    yield row(photo, f"Is this {with_article(pair[0])} or {with_article(pair[1])}?", answer)
