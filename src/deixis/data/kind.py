"""Whether a table holds open questions or multiple choice. It is settled once, for the whole table."""

from collections.abc import Sequence

from deixis.data.cells import answer_texts, any_text
from deixis.data.columns import Columns, Row
from deixis.data.headings import RIGHT_OPTION_KEYS, best_matches, find_series
from deixis.data.pointers import MOST_LETTERS, by_letter, by_text, counted_from_0, counted_from_1
from deixis.types import DeixisError

FEWEST_TO_SUSPECT = 3  # two different answers to one question are common; three in every row look like options


def settle_kind(columns: Columns, rows: Sequence[Row]) -> None:
    """Leave `columns` with "choices" if the table is multiple choice, and otherwise with no "label"."""
    if not _has_named_options(columns, rows):
        _find_options(columns, rows)
    if columns.has("choices"):
        _settle_choices(columns, rows)
    else:
        _settle_open(columns, rows)
    if not columns.has("rationales"):
        for name in ("rationale", "rationale_label"):
            if name in columns.chosen:
                raise DeixisError(f"--column {name} has no effect, as the table has no rationales")
            columns.forget(name)


def _has_named_options(columns: Columns, rows: Sequence[Row]) -> bool:
    """A column headed `options` may be only a note, such as "yes or no", if no answer is an option's place."""
    texts = (any_text(row[column]) for row in rows for column in columns.of("choices") if column in row)
    first = next((text for text in texts if text != "[]"), None)
    if first is None:
        return False
    if "choices" in (*columns.series, *columns.chosen, *columns.headings) or first.startswith(("[", "{")):
        return True
    pointer = _pointer(columns)
    return _most([_is_place(any_text(row[pointer]), MOST_LETTERS) for row in rows if pointer and pointer in row])


def _find_options(columns: Columns, rows: Sequence[Row]) -> None:
    """Options under headings that could mean something else: A, B, C, or answer_1, answer_2."""
    if "choices" in columns.chosen:
        raise DeixisError("--column choices has no effect, as its cells are all empty")
    columns.forget("choices")
    pointer = _pointer(columns)
    bare = find_series(columns.unused).get("")
    if bare and bare.numbering == "letters" and _could_be_options(bare.names, pointer, rows):
        columns.series["choices"] = bare
    elif columns.has("answers") and "answers" not in columns.chosen and _answers_are_options(columns, pointer, rows):
        if "answers" in columns.single:
            columns.single["choices"] = columns.single["answers"]
        if "answers" in columns.series:
            columns.series["choices"] = columns.series["answers"]
        columns.forget("answers")


def _pointer(columns: Columns) -> str | None:
    """The column that would name the right option."""
    candidates = columns.of("label") or columns.of("answer") or best_matches([RIGHT_OPTION_KEYS], columns.unused)
    return columns.only("answer", candidates) if candidates else None


def _could_be_options(names: Sequence[str], pointer: str | None, rows: Sequence[Row]) -> bool:
    """Columns A and B are something else if no answer has anything to do with them."""
    answered = [row for row in rows if pointer in row]
    for row in answered:
        text = any_text(row[str(pointer)])
        if _is_place(text, MOST_LETTERS) or by_text(text, [any_text(row.get(name)) for name in names]) is not None:
            return True
    return not answered and any(names[0] in row for row in rows)


def _is_place(text: str, count: int) -> bool:
    options = [""] * count
    return any(way(text, options) is not None for way in (by_letter, counted_from_0, counted_from_1))


def _answers_are_options(columns: Columns, pointer: str | None, rows: Sequence[Row]) -> bool:
    """Several answers are references, each of them right, unless another column picks one of them out."""
    series = columns.series.get("answers")
    if series and series.numbering == "letters":
        return True
    if pointer is None:
        return False
    lists = [_answers(columns, row) for row in rows]
    all_differ = [1 < len(answers) == len(set(answers)) for answers in lists]
    if not _most(all_differ):
        return False  # people agree with each other, and options never do
    picks = [(any_text(row[pointer]), answers) for row, answers in zip(rows, lists, strict=True) if pointer in row]
    quoted = [by_text(text, answers) is not None for text, answers in picks]
    placed = [_is_place(text, len(answers)) or by_letter(text, answers) is not None for text, answers in picks]
    if pointer != "answer" and "answer" not in columns.chosen:
        return not picks or _most([any(either) for either in zip(quoted, placed, strict=True)])
    # Beside `answers`, a plain `answer` is often just the commonest of them.
    if _most([is_place and not is_quoted for is_place, is_quoted in zip(placed, quoted, strict=True)]):
        return True
    sizes = set(map(len, lists))
    like_options = all(all_differ) and len(sizes) == 1 and (bool(series) or min(sizes) >= FEWEST_TO_SUSPECT)
    if like_options and _most(quoted) and "answer" not in columns.chosen:
        heading = ",".join(columns.headings[column] for column in columns.of("answers"))
        raise DeixisError(
            "the answers could all be right, or be options of which 'answer' is right; "
            f"say which with --column 'answers={heading}' or --column 'choices={heading}'"
        )
    return False


def _answers(columns: Columns, row: Row) -> list[str]:
    try:
        cells = [row[column] for column in columns.of("answers") if column in row]
        return [text.casefold() for cell in cells for text in answer_texts(cell, is_plural=len(cells) == 1)]
    except DeixisError:
        return []  # it is refused later, with its row


def _most(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def _settle_choices(columns: Columns, rows: Sequence[Row]) -> None:
    if columns.has("label") or columns.has("answer"):
        if "answers" in columns.chosen:
            raise DeixisError("--column answers has no effect, as the table is multiple choice")
    elif pointer := _pointer(columns):
        columns.single["answer"] = pointer
    elif "answers" in columns.single and all(len(set(_answers(columns, row))) <= 1 for row in rows):
        columns.single["answer"] = columns.single["answers"]
    columns.forget("answers")


def _settle_open(columns: Columns, rows: Sequence[Row]) -> None:
    if "label" in columns.chosen:
        raise DeixisError("--column label has no effect, as the table has no options; use --column answer=HEADING")
    if "answer" in columns.chosen and "answers" not in columns.chosen:
        columns.forget("answers")
    label = columns.single.pop("label", None)
    if label and not columns.has("answer") and not columns.has("answers"):
        columns.single["answer"] = label  # as in any table of pictures and their classes
    if "answer" not in columns.chosen and "answer" in columns.single:
        _refuse_unknown_options(columns, rows, is_label=columns.single["answer"] == label)


def _refuse_unknown_options(columns: Columns, rows: Sequence[Row], is_label: bool) -> None:
    """Beside ending_1 to ending_4, answers that are all B, C or 2 would be learnt as those very letters."""
    answer = columns.single["answer"]
    texts = {any_text(row[answer]) for row in rows if answer in row}
    could_be_counts = not is_label and not any(map(str.isalpha, texts))
    for series in find_series(columns.unused).values():
        count = len(series.names)
        is_long_enough = count >= (FEWEST_TO_SUSPECT if could_be_counts else 2)
        if texts and series.is_whole and is_long_enough and all(_is_place(text, count) for text in texts):
            headings = ",".join(columns.headings[column] for column in series.names)
            heading = columns.headings[answer]
            raise DeixisError(
                f"each {heading!r} looks like the place of an option among {headings}. If it is, add "
                f"--column 'choices={headings}'; if it is the answer itself, --column 'answer={heading}'"
            )
