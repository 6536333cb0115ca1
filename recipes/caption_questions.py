"""Questions generated from the parses of COCO's captions: what is there, and who does what."""

import re
from collections import Counter, defaultdict

from deixis.cache.texts import cached_parses
from deixis.data.example import Example
from deixis.perception.settings import Extractors
from deixis.tasks.names import with_names
from recipes.coco import row
from recipes.english import PLURALS, UNCOUNTED, with_article
from recipes.teacher_questions import singular
from recipes.teacher_words import word_set

COLOURS = {"white", "black", "red", "blue", "green", "yellow", "brown", "orange", "pink", "purple", "gray", "silver"}
VAGUE = word_set("""
    group couple picture photo image front top side lot lots view middle bunch close pair piece number background area
    other scene shot next end kind type
""")
SINGULARS = {many: one for one, many in PLURALS.items()} | {noun: noun for noun in UNCOUNTED}
THING = [
    "Is this {a}?",
    "Is this {a}?",
    "Could this be {one}?",
    "Is there {a}?",
    "Is that {a}?",
    "Is there {a} in the picture?",
]
THINGS = ["Are these {one}?", "Are there {one}?", "Are there any {one} in the photo?"]


def statements(parse, random):
    """Yes questions with the words that make them true, and open questions with their answers."""
    words = [word.lower() for word in parse.words]
    children = defaultdict(lambda: defaultdict(list))
    for index, (head, relation) in enumerate(zip(parse.heads, parse.relations, strict=True)):
        children[head][relation].append(index)

    def is_noun(index):
        return parse.tags[index] in ("NN", "NNS") and words[index].isalpha() and words[index] not in VAGUE

    def compound(index):
        return " ".join([*(words[i] for i in children[index]["compound"][-1:] if i == index - 1), words[index]])

    def be(index):
        return "are" if parse.tags[index] == "NNS" else "is"

    def counted(index):
        return compound(index) if parse.tags[index] == "NNS" else with_article(compound(index))

    claims, opens = [], []
    for index, word in enumerate(words):
        if is_noun(index) and parse.relations[index] != "compound":
            name, several = compound(index), parse.tags[index] == "NNS"
            claims.append(
                (random.choice(THINGS if several else THING).format(one=name, a=with_article(name)), name.split())
            )
            adjectives = [i for i in children[index]["amod"] if parse.tags[i] == "JJ" and not children[i]["conj"]]
            for adjective in (words[i] for i in adjectives[-1:]):
                claims.append((f"{be(index).title()} the {name} {adjective}?", [adjective], word))
                if adjective in COLOURS and len(COLOURS.intersection(words[max(index - 4, 0) : index])) == 1:
                    opens.append((f"What color {be(index)} the {name}?", adjective))
        if parse.tags[index] != "VBG":
            continue
        subjects = [parse.heads[index]] if parse.relations[index] == "acl" else children[index]["nsubj"]
        for subject in filter(is_noun, subjects):
            determiner = random.choice(["the", "the", "this" if be(subject) == "is" else "these"])
            who = f"{be(subject)} {determiner} {words[subject]}"
            if objects := list(filter(is_noun, children[index]["dobj"])):
                opens.append((f"What {who} {word}?", compound(objects[0])))
                claims.append(
                    (f"{who.capitalize()} {word} {counted(objects[0])}?", [words[objects[0]]], words[subject])
                )
            else:
                opens.append((f"What {who} doing?", word))
                claims.append((f"{who.capitalize()} {word}?", [word], words[subject]))
            for link in children[index]["prep"][:1]:
                for place in filter(is_noun, children[link]["pobj"] if words[link] in ("on", "in", "at") else []):
                    asking = f"What {who} {word} on?" if words[link] == "on" else f"Where {who}?"
                    opens.append((asking, compound(place)))
                    claims.append(
                        (f"{who.capitalize()} {words[link]} {counted(place)}?", [words[place]], words[subject])
                    )
    return claims, opens


def caption_parses(photos):
    captions = [Example(0, photo.image, caption) for photo in photos for caption in photo.captions]
    return map(cached_parses(captions, Extractors().parser), range(len(captions)))


def caption_nouns(photos):
    """By image: the things that its captions name, in the singular."""
    parses, nouns = caption_parses(photos), defaultdict(list)
    for photo in photos:
        for parse in (next(parses) for _ in photo.captions):
            names = with_names(parse.words, (), parse)
            for name, tag, relation in zip(names, parse.tags, parse.relations, strict=True):
                *first, last = name.lower().split()
                if tag in ("NN", "NNS") and relation != "compound" and last.isalpha() and last not in VAGUE:
                    nouns[photo.image].append(" ".join([*first, SINGULARS.get(last) or singular(last)]))
    return nouns


def caption_questions(photos, random, claims_a_photo=5, most_alike=80):
    """Each claim is asked of its own photo and of one whose captions lack it, so wording alone says nothing."""
    parses = caption_parses(photos)
    texts = [" ".join([*photo.captions, *photo.labels]).lower() for photo in photos]
    having = defaultdict(list)
    for number, text in enumerate(texts):
        for word in sorted(set(re.findall("[a-z]+", text))):
            having[word].append(number)
    asked = Counter()
    for photo in photos:
        claims, opens = [], []
        for _ in photo.captions:
            more_claims, more_opens = statements(next(parses), random)
            claims, opens = claims + more_claims, opens + more_opens
        for question, answer in random.sample(opens, min(3, len(opens))):
            asked[answer] += 1
            if asked[answer] <= 3 * most_alike:
                yield row(photo, question, answer)
        claims = [claim for claim in claims if asked[tuple(claim[1])] < most_alike]
        for question, key, *about in random.sample(claims, min(claims_a_photo, len(claims))):
            asked[tuple(key)] += 1
            pool = having[about[0]] if about and len(having[about[0]]) > 3 else range(len(photos))
            others = (random.choice(pool) for _ in range(20))
            if (other := next((n for n in others if not any(word[:5] in texts[n] for word in key)), None)) is not None:
                yield row(photo, question, True)
                yield row(photos[other], question, False)
