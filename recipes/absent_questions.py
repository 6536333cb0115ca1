"""Questions about a thing, put to a photo that lacks it."""

import re

from deixis.tasks.open import NOT_IN_THE_PICTURE
from recipes.coco import row
from recipes.english import SYNONYMS, plural
from recipes.teacher_words import KIND_OF

ASKS_WHETHER = re.compile(r"\b(there|see|any|many|no|not|visible|present|shown|missing|absent|or)\b", re.IGNORECASE)
# "The dog" at the end of a clause, or before a word that cannot be the rest of a longer name.
MENTION = re.compile(
    r"\b(?:the|(?<!^is )(?<!^are )(?:this|that|these|those)) (?!an? )((?:[a-z]+ )??[a-z]+)"
    r"(?=\?|'s|,| (?:is|are|in|on|at|to|made|have|has|look|that|who|with|for|from|[a-z]+ing)\b)"
)


def about_absent_things(facts, names, questions, random, count):
    """`questions` are about things that were there, so only the photo tells these rows from those."""
    names = [name for name in (*facts.labels, *names) if name in facts.labels or name in KIND_OF]  # not "the focus"
    meaning = {form: name for name in names for one in (name, *SYNONYMS.get(name, ())) for form in (one, plural(one))}
    by_name = {}
    for question in dict.fromkeys(questions):
        mention = not ASKS_WHETHER.search(question) and MENTION.search(question.lower())
        if mention and (name := meaning.get(mention[1]) or meaning.get(mention[1].split()[-1])):
            by_name.setdefault(name, []).append(question)
    asked = sorted(by_name)
    for name in random.choices(asked, [len(by_name[name]) ** 0.6 for name in asked], k=count):
        if photo := facts.without([name], random.choice(facts.showing[name]), random):
            yield row(photo, random.choice(by_name[name]), NOT_IN_THE_PICTURE)
