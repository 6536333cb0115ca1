"""Finding each question's row in a predictions file: by id, else by picture and question."""

import functools
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath

from deixis.data.cells import any_text, is_blank, name_text
from deixis.data.example import Example, Questions
from deixis.data.records import Record
from deixis.data.table import column_name
from deixis.scoring.answers import match_key
from deixis.types import DeixisError

SERVERS_IDS = ("question_id", "questionid", "annot_id", "index")
SHOWN = 5  # how many faults of a kind a message lists


def align(questions: Questions, wanted: Sequence[Example], rows: list[Record], path: Path) -> list[Record]:
    """The row of each wanted example. Other rows must be about the data's other questions."""
    columns = set(rows[0][1])
    if "image" in columns and not columns & {"answer", "prediction"} and _is_wide(columns, questions):
        return _by_picture(questions, wanted, _lengthen(rows, questions), path, was_wide=True)
    if "id" not in columns and {"image", "question"} <= columns:
        return _by_picture(questions, wanted, rows, path)
    if "id" not in columns and "image" in columns and questions.format == "vizwiz":
        return _by_id(questions, wanted, rows, path, ["image"])
    if "question" in columns and not columns & {"id", *SERVERS_IDS}:
        return _in_order(questions, wanted, rows, path)
    return _by_id(questions, wanted, rows, path, ["id", *SERVERS_IDS])


def _by_id(
    questions: Questions, wanted: Sequence[Example], rows: list[Record], path: Path, id_columns: list[str]
) -> list[Record]:
    keys = []
    for number, row in rows:
        ids = [row[column] for column in id_columns if column in row]
        if not ids or isinstance(ids[0], list | dict):
            raise DeixisError(f"{path}, row {number}: no 'id', and no 'image' and 'question', say what it answers")
        keys.append(name_text(ids[0]))
    found = _pair(questions, wanted, lambda example: name_text(example.id), keys, rows, f"{path}: its ids")
    _check_same_questions(wanted, found, path)
    return found


def _in_order(questions: Questions, wanted: Sequence[Example], rows: list[Record], path: Path) -> list[Record]:
    """POPE's answers name no id and no picture."""
    if len(rows) != len(questions.examples):
        raise DeixisError(f"{path}: has {len(rows):,} rows and no ids, for {len(questions.examples):,} questions")
    _check_same_questions(questions.examples, rows, path)
    by_id = {example.id: row for example, row in zip(questions.examples, rows, strict=True)}
    return [by_id[example.id] for example in wanted]


def _check_same_questions(examples: Sequence[Example], rows: list[Record], path: Path) -> None:
    """Ids that only count rows would fit any other file of the same length. A prompt may wrap the question."""
    for example, (number, row) in zip(examples, rows, strict=True):
        asked = row.get("question")
        if isinstance(asked, str):
            theirs, ours = match_key(asked), match_key(example.question)
            if theirs not in ours and ours not in theirs:
                raise DeixisError(
                    f"{path}, row {number}: answers {asked!r}, but {example.where} asks {example.question!r}"
                )


def _is_wide(columns: set[str], questions: Questions) -> bool:
    return any(column_name(example.question) in columns for example in questions.examples)


def _lengthen(rows: list[Record], questions: Questions) -> list[Record]:
    """A row for each picture -> a row for each of the data's questions about it."""
    headings = {column_name(example.question): example.question for example in questions.examples}
    return [
        (number, {"image": row.get("image"), "question": question, "answer": row[heading], "error": row.get("error")})
        for number, row in rows
        for heading, question in headings.items()
        if heading in row
    ]


def _by_picture(
    questions: Questions, wanted: Sequence[Example], rows: list[Record], path: Path, was_wide: bool = False
) -> list[Record]:
    real_path = functools.cache(os.path.realpath)
    picture_named = _picture_matcher({real_path(example.image) for example in questions.examples}, path.parent)

    def key_of(example: Example) -> str:
        return f"{real_path(example.image)}: {match_key(example.question)}"

    asked = Counter(map(key_of, questions.examples))
    keys, kept = [], []
    for number, row in rows:
        key = f"{picture_named(any_text(row.get('image')))}: {match_key(any_text(row.get('question')))}"
        copies = 1
        if was_wide:  # one cell serves however often its question was asked, and is empty where it was not
            copies = asked[key] or int(not is_blank(row["answer"]))
        keys += [key] * copies
        kept += [(number, row)] * copies
    return _pair(questions, wanted, key_of, keys, kept, f"{path}: its questions")


def _picture_matcher(pictures: set[str], folder: Path) -> Callable[[str], str]:
    """Which of the data's pictures a sheet's cell names.

    Scoring needs no pictures, and sheets get moved. So where a path leads nowhere, the longest common ending decides.
    """
    by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for picture in pictures:
        parts = PurePath(picture).parts
        for start in range(len(parts)):
            by_ending[parts[start:]].append(picture)

    @functools.cache
    def match(name: str) -> str:
        named = os.path.realpath(folder / name.replace("\\", "/").replace("\0", ""))
        parts = PurePath(named).parts
        endings = (by_ending[parts[start:]] for start in range(len(parts)) if parts[start:] in by_ending)
        closest = next(endings, [])
        if len(closest) == 1 and not (os.path.exists(named) and os.path.exists(closest[0])):
            return closest[0]
        return named

    return match


def _pair(
    questions: Questions,
    wanted: Sequence[Example],
    key_of: Callable[[Example], str],
    keys: list[str],
    rows: list[Record],
    subject: str,
) -> list[Record]:
    """Where the data asks the same thing twice, rows are taken in order."""
    known = [key_of(example) for example in questions.examples]
    needed = known if wanted is questions.examples else [key_of(example) for example in wanted]
    if keys == needed:
        return rows
    _refuse_faults(Counter(known), Counter(needed), Counter(keys), subject)
    waiting: dict[str, list[Record]] = defaultdict(list)
    for key, row in zip(reversed(keys), reversed(rows), strict=True):
        waiting[key].append(row)
    return [waiting[key].pop() for key in needed]


def _refuse_faults(known: Counter[str], needed: Counter[str], given: Counter[str], subject: str) -> None:
    faults = {
        "missing": list(needed - given),
        "extra": [key for key in given if key not in known],
        "repeated": [key for key in given - known if key in known],
    }
    listed = [f"{len(found)} {kind} ({first_few(found)})" for kind, found in faults.items() if found]
    if listed:
        raise DeixisError(f"{subject} are not the data's: {'; '.join(listed)}")


def first_few(names: Sequence[str]) -> str:
    return ", ".join([*names[:SHOWN], "..."] if len(names) > SHOWN else names)
