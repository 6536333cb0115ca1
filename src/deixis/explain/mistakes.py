"""Every mistake, as compact data that the report's script filters and pages through."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from deixis.data.example import Example, reading_order
from deixis.data.images import read_picture
from deixis.explain.pages import data_url
from deixis.explain.report_tables import Graded
from deixis.scoring.metrics import Outcome, Pick
from deixis.types import DeixisError, printable

# Pictures are most of the report's size and time. Together these keep them to about 15 MB.
MOST_PICTURES = 500
PIXELS_FOR_PICTURES = 70e6
LARGEST_SIDE, QUALITY = 900, 72
WRONG, PARTLY_RIGHT, WRONG_RATIONALE = "wrong answer", "partly right", "wrong rationale"


class Mistake(NamedTuple):
    kind: str
    example: Example
    said: str
    expected: str
    confidence: float | None


def find_mistakes(graded: Sequence[Graded], outcome: Outcome, picks: Sequence[Pick]) -> list[Mistake]:
    """The most confident first; answers that earned something come last."""
    mistakes = [
        Mistake(PARTLY_RIGHT if one.earned else WRONG, one.example, one.said, one.expected, one.confidence)
        for one in graded
        if one.earned < 1
    ]
    mistakes += _wrong_rationales(graded, outcome, picks)
    return sorted(mistakes, key=lambda mistake: (mistake.kind == PARTLY_RIGHT, -(mistake.confidence or 0)))


def _wrong_rationales(graded: Sequence[Graded], outcome: Outcome, picks: Sequence[Pick]) -> Iterator[Mistake]:
    """As in QA->R, each rationale was chosen for the right answer."""
    if not outcome.parts.get("qa_r"):
        return
    with_rationales = [index for index, one in enumerate(graded) if one.example.rationales]
    for index, earned in zip(with_rationales, outcome.parts["qa_r"], strict=True):
        example = graded[index].example
        assert example.label is not None and example.rationale_label is not None
        if earned:
            continue
        said, confidence = "another rationale", None
        chosen = picks[index].rationale(example.label) if picks else None
        if chosen is not None:
            said = example.rationales[chosen]
            if graded[index].confidence is not None:
                confidence = float(picks[index].rationales[example.label][chosen])
        yield Mistake(WRONG_RATIONALE, example, said, example.rationales[example.rationale_label], confidence)


def mistakes_data(mistakes: Sequence[Mistake]) -> dict[str, Any]:
    """`json` holds each text once, and the mistakes as rows of numbers; templates/report.js reads it."""
    texts: dict[str, int] = {}
    pictures: dict[str, int] = {}
    pictured: list[Example] = []
    several_files = len({mistake.example.source for mistake in mistakes}) > 1

    def number(text: str) -> int:
        return texts.setdefault(text, len(texts))

    rows = []
    for kind, example, said, expected, confidence in mistakes:
        if example.image not in pictures:
            pictures[example.image] = len(pictured)
            pictured.append(example)
        source = os.path.basename(example.source) if several_files else ""
        shown = (kind, source, os.path.basename(example.image), example.question, said, expected)
        share = None if confidence is None else round(100 * confidence)
        rows.append([example.row, pictures[example.image], share, *map(number, shown)])
    urls = _picture_urls(pictured[:MOST_PICTURES])
    data = {"texts": [printable(text) for text in texts], "rows": rows, "pictures": urls}
    return {
        "count": len(mistakes),
        "pictures": len(pictured),
        "pictures_included": sum(url is not None for url in urls),
        "json": json.dumps(data, ensure_ascii=False, separators=(",", ":")),
    }


def _picture_urls(examples: Sequence[Example]) -> list[str | None]:
    side = min(LARGEST_SIDE, int((PIXELS_FOR_PICTURES / max(len(examples), 1)) ** 0.5))
    urls: dict[str, str | None] = {}
    for example in sorted(examples, key=lambda example: reading_order(example.picture)):
        try:
            urls[example.image] = data_url(read_picture(example.picture).image, side, QUALITY)
        except DeixisError:  # imported features need no pictures
            urls[example.image] = None
    return [urls[example.image] for example in examples]
