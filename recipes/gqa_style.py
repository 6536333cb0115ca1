"""GQA's own questions about the Visual Genome photos, with their whole-sentence answers made short by rule."""

import re

from recipes.coco import read_rows
from recipes.teacher_questions import words_of
from recipes.teacher_words import word_set

FILLERS = word_set("""
    a an the this that these those it there is are was were has have of on in at to by from with made showing color
    image picture piece pieces item items looking facing
""")
PLACE = re.compile(r"\b(?:on|to|in) the (left|right|top|bottom) of\b")
# In these the answer comes first, and what follows repeats the question or names its other half.
ANSWER_FIRST = re.compile(r"the (.+?)(?:, both| (?:is|are) (?:not |the same|made of the same|\w+ (?:\w+ )?than))")
LONGEST = 2  # words


def short_answer(question, sentence):
    """None where the rules cannot tell."""
    question, sentence = question.lower(), sentence.lower()
    asked, said = words_of(question), words_of(sentence)
    if said[0] in ("yes", "no"):
        return said[0]
    if (place := PLACE.search(sentence)) and re.search(r"\b(side|part|or)\b", question):
        return place[1]
    if first := ANSWER_FIRST.match(sentence):
        return first[1]
    if asked[0] == "who":
        return said[1]
    if options := re.search(r", the (\w+) or the (\w+)\?", question):
        return said[1] if said[1] in options.groups() else None
    if "or" in asked:
        return _option_taken(question, said)
    new = [word for word in re.findall(r"[\w-]+", sentence) if word not in FILLERS and word not in asked]
    return " ".join(new) if 0 < len(new) <= LONGEST and sentence.endswith(f" {' '.join(new)}.") else None


def _option_taken(question, said):
    before, after = question.rsplit(" or ", 1)
    options = [re.split(r", | an? | the ", f" {before}")[-1], re.split(r" an? | the ", f" {after}")[-1]]
    for length in range(LONGEST, 0, -1):
        endings = [words_of(options[0])[-length:], words_of(options[1])[:length]]
        taken = [words for words in endings if said[-length:] == words and not FILLERS & set(words)]
        if taken and (length == 1 or any(words_of(option) in taken for option in options)):
            return " ".join(taken[0])
    return None


def gqa_style_rows(data):
    for row in read_rows(data / "more/train_gqa_style.jsonl"):
        if answer := short_answer(row["question"], row["full_answer"]):
            yield {"image": row["image"], "question": row["question"], "answer": answer}
