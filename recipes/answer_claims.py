"""People's open questions turned into yes/no ones: "What room is this? kitchen" -> "Is this a kitchen?"."""

import re
from collections import defaultdict

from recipes.english import with_article

# A question's pattern, whose first group says which questions' answers make hard wrong claims, and its claims.
PATTERNS = {
    r"what (color) (is|are) (the [\w' ]+)": ["{2} {3} {answer}?"],
    r"(where (?:is this|was this picture taken)|which place is it|what kind of place is this)": [
        "Is it the {answer}?",
        "Is this {a}?",
        "Is the picture showing {a}?",
        "Was the image taken at {a}?",
    ],
    r"what (?:kind|type) of (\w+) [\w ]*(?:is|are) (?:this|that|these|shown|it)": ["Is this {a}?", "Is this {a} {1}?"],
    r"(?:what|which) (room|animal|vehicle|appliance|fruit) [\w ]+": ["Is this {a}?", "Could this be {answer}?"],
    r"(?:what|which) (sport|game|season|food|meal|activity) [\w ]+": ["Is this {answer}?", "Could this be {answer}?"],
    r"what (?:is|are) (?:the [\w ]+|he|she|they) (doing)": ["Is this person {answer}?", "Is someone {answer}?"],
    r"what is (?:the [\w ]+|he|she) (holding|wearing|riding|eating)": ["Is this person {1} {a}?"],
    r"what is the ([\w ]+) made of": ["Is the {1} made of {answer}?"],
    r"(?:what|how) is the (weather|sky)[\w ]*": ["Is it {answer}?", "Does the {1} look {answer}?"],
    r"what is (this|that)": ["Is {1} {a}?"],
}


def answer_claims(rows, random):
    """Each claim is also put to the photo of a like question with another answer, so wording alone says nothing."""
    alike = defaultdict(list)
    for row in rows:
        for pattern in PATTERNS:
            if match := re.fullmatch(pattern, row["question"].lower().rstrip("? ")):
                alike[pattern, match[1]].append((row, match))
                break
    for (pattern, _), group in alike.items():
        for row, match in group:
            other, other_match = random.choice(group)
            answer, template = row["answer"], random.choice(PATTERNS[pattern])
            if answer in other["answer"] or other["answer"] in answer or answer in other.get("answers", []):
                continue
            for about, found, truth in ((row, match, "yes"), (other, other_match, "no")):
                claim = template.format("", *found.groups(), answer=answer, a=with_article(answer))
                yield {"image": about["image"], "question": claim.capitalize(), "answer": truth}
