"""A question as every format gives it, and the reference to its picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from deixis.types import Box


class EmbeddedPicture(Protocol):
    """A picture's bytes inside another file. They are read only when needed, so that memory stays flat."""

    @property
    def digest(self) -> str:
        """What `files.file_digest` would give for a file of these bytes."""

    @property
    def order(self) -> int:
        """Its place among its source's pictures."""

    def read(self) -> bytes: ...


PictureReference = str | EmbeddedPicture  # a path, or bytes inside a file


def reading_order(picture: PictureReference) -> int:
    """A key to sort by. Parquet is read forwards, so out of order each picture could cost its whole row group."""
    return 0 if isinstance(picture, str) else picture.order


@dataclass(frozen=True, slots=True)
class Example:
    """One question. Text tags a box as `[person2]`, whichever format it came from."""

    id: str | int
    image: str  # a path; for an embedded picture, a name that no other picture has
    question: str
    source: str = ""
    row: int = 0
    answers: tuple[str, ...] = ()
    answer_type: str | None = None
    question_type: str | None = None
    choices: tuple[str, ...] = ()
    label: int | None = None
    rationales: tuple[str, ...] = ()
    rationale_label: int | None = None
    boxes: tuple[Box, ...] | None = None
    split: str | None = None
    group: str | None = None
    other_columns: tuple[tuple[str, str], ...] = ()  # by their own headings; `predict` copies them to its sheet
    embedded: EmbeddedPicture | None = None
    rule: str | None = None  # a name in scoring/rules.py, where the data's makers published their own
    counted: bool = True  # some published rules leave questions out of the total

    @property
    def picture(self) -> PictureReference:
        return self.embedded or self.image

    @property
    def where(self) -> str:
        return f"{self.source}, row {self.row}"


@dataclass(frozen=True)
class Questions:
    """All that a source holds."""

    path: Path
    format: str  # the name of one of formats.FORMATS
    examples: list[Example]
    ignored_columns: Sequence[str] = ()
    official_split: str = ""

    @property
    def has_choices(self) -> bool:
        return bool(self.examples[0].choices)
