"""How many, and what kind, labelled by rule from COCO's boxes."""

from collections import defaultdict

from recipes.coco import row
from recipes.english import EVERYDAY, plural, some_name, spell
from recipes.facts import GROUPS

COUNTS = [
    "How many {many} are there {here}?",
    "How many {many} (|are) in {picture}?",
    "How many {many} (are|are there) (visible|shown|pictured|present|seen|depicted) {here}?",
    "How many {many} (can|do) (you|we) (see|spot|find) {here}?",
    "How many {many} can be seen {here}?",
    "How many {many} does {picture} (have|show|contain|include)?",
    "How many {many} (|there are)?",
    "What is the (|total) (number|count) of {many} {here}?",
    "Count the {many} {here}.",
]
KINDS = ["(What|Which) (|kind of|type of|sort of) {group} is (this|it|that|shown|pictured|in {picture})?"]
ROUNDS = 8
PROMINENT = 0.03  # of the photo's area


def counts(facts, random, per_count, wordings=COUNTS, most=8):
    """For each label, as many of each count as there are, up to `per_count`."""
    for label in facts.labels:
        by_count = defaultdict(list)
        for photo in facts.showing[label]:
            by_count[len(photo.boxes(label))].append(photo)
        quota = min(per_count * (8 if label == "person" else 1), max(len(by_count[2]), 2))
        likes = random.choices(facts.showing[label], k=quota * 2 // 3)
        by_count[0] = [photo for like in likes if (photo := facts.without([label], like, random))]
        for count in range(most + 1):
            for photo in random.sample(by_count[count], min(quota, len(by_count[count]))):
                yield row(photo, spell(wordings, random, many=plural(some_name(label, random))), str(count))


def balanced_counts(facts, random, each):
    """`each` questions for every count up to 5. The detector misses objects, so a model would otherwise lean low."""
    by_count = defaultdict(list)
    for _ in range(ROUNDS):  # new wordings for the rarer counts
        for asked in counts(facts, random, per_count=200):
            by_count[int(asked["answer"])].append(asked)
    for count, rows in sorted(by_count.items()):
        yield from random.sample(rows, min(len(rows), each if count <= 5 else each // (count - 4)))


def kinds(photos, random):
    for photo in photos:
        for group, members in GROUPS.items():
            if len(present := members.intersection(photo.labels)) == 1:
                (label,) = present
                if max((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in photo.boxes(label)) > PROMINENT:
                    yield row(photo, spell(KINDS, random, group=group), EVERYDAY.get(label, label))
