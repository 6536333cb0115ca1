"""Open questions with two options added: "What room is this, a kitchen or a bedroom?"."""

from collections import defaultdict

from recipes.english import with_article
from recipes.referring import kind_of
from recipes.teacher_questions import words_of


def with_options(rows, random):
    """The wrong option answers a like question about another photo."""
    rows = [row for row in rows if row["answer"] not in ("yes", "no", "") and not row["answer"].isdigit()]
    rows = [row for row in rows if " or " not in row["question"] and row["question"].endswith("?")]
    alike = defaultdict(list)
    for row in rows:
        alike[_form(row["question"])].append(row["answer"])
    for row in rows:
        right, wrong = row["answer"], random.choice(alike[_form(row["question"])])
        if right[:4] not in wrong and wrong[:4] not in right and wrong not in row.get("answers", []):
            options = random.sample([right, wrong], 2)
            if kind_of(right, random) or random.random() < 0.1:
                options = map(with_article, options)
            question = f"{row['question'].rstrip('? ')}, {' or '.join(options)}?"
            yield {"image": row["image"], "question": question, "answer": right}


def _form(question):
    words = words_of(question)
    return (*words[:4], words[-1]) if words[1:3] in (["kind", "of"], ["type", "of"]) else (*words[:2], words[-1])
