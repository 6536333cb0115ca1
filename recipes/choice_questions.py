"""Generated multiple-choice questions."""

from collections import defaultdict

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
