"""Generated multiple-choice questions."""

from collections import defaultdict

from PIL import Image

from deixis.data.limits import MAX_BOXES
from deixis.scoring.answers import match_key

# True where the smaller value wins.
BY_DEPTH = {
    "Which is nearer, {} or {}?": True,
    "Which is closer to the camera?": True,
    "Is {} or {} farther away?": False,
}
BY_SIDE = {"Which is on the left, {} or {}?": True, "Which is further to the right?": False}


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
        sure = [region for region, score in enumerate(scene.scores) if score > 0.8]
        if len(sure) < 2:
            continue
        pair = random.sample(sure, 2)
        tags = [f"[{scene.names[region]}]" for region in pair]
        for values, wordings in ((scene.z[pair], BY_DEPTH), (scene.boxes[pair][:, ::2].mean(1), BY_SIDE)):
            if abs(values[0] - values[1]) > 0.1:
                template = random.choice(list(wordings))
                label = int(values.argmin() if wordings[template] else values.argmax())
                yield {"image": photo.image, "question": template.format(*tags), "choices": tags, "label": label}


def with_captions(rows, photos, random):
    """As rationales: one of the photo's own captions, among those of other photos, with the same answer if possible."""
    photos = [photo for photo in photos if photo.captions]
    rows, captions, alike = list(rows), {photo.image: photo.captions for photo in photos}, defaultdict(list)
    yield from (row for row in rows if row["image"] not in captions)
    rows = [row for row in rows if row["image"] in captions]
    for row in rows:
        alike[row["choices"][row["label"]]].append(row["image"])
    for row in rows:
        pool = alike[row["choices"][row["label"]]]
        drawn = [*random.choices(pool, k=2), *(photo.image for photo in random.sample(photos, 4))]
        images = random.sample([row["image"], *[i for i in dict.fromkeys(drawn) if i != row["image"]][:3]], 4)
        rationales = [random.choice(captions[image]) for image in images]
        yield row | {"rationales": rationales, "rationale_label": images.index(row["image"])}


def about_hidden_labels(photo, random, questions=8, ways=2, absent=()):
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
        yield {"image": photo.image, "boxes": boxes} | asked
