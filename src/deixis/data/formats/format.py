"""What a data format is, and the steps that formats share."""

import functools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.reading import Reading
from deixis.data.records import is_json, to_text
from deixis.data.table import SPLITS
from deixis.types import DeixisError

Entry = TypeVar("Entry")
OPENING_BYTES = 65_536  # holds any format's header and first question
TABLE_OPTIONS = ("images", "group_by", "columns", "questions")


class Source:
    """A file or folder to be recognised. Only its opening is read, as official files reach gigabytes."""

    def __init__(self, path: Path, reading: Reading | None = None) -> None:
        self.path = path
        self.reading = reading or Reading()

    @functools.cached_property
    def start(self) -> bytes:
        """Empty for a folder, and for a pipe, which can be read only once."""
        try:
            if not self.path.is_file():
                return b""
            with self.path.open("rb") as file:
                return file.read(OPENING_BYTES)
        except OSError as error:
            raise DeixisError(f"{self.path}: {error.strerror}") from error

    @functools.cached_property
    def opening(self) -> str:
        return "" if self.start.startswith((b"PK\x03\x04", b"PAR1")) else to_text(self.start)

    @property
    def is_json(self) -> bool:
        return is_json(self.opening)

    @functools.cached_property
    def keys(self) -> set[str]:
        """The JSON keys in the opening, at any depth."""
        return set(re.findall(r'"(\w+)"\s*:', self.opening)) if self.is_json else set()

    def has_list(self, key: str) -> bool:
        """Whether this is one JSON object that keeps a list of objects under `key`."""
        return self.opening.lstrip().startswith("{") and bool(re.search(rf'"{key}"\s*:\s*\[\s*\{{', self.opening))


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Path, Reading], Questions]
    options: Sequence[str] = ("images",)  # the fields of Reading that take effect; the others are refused


class PictureFolders:
    """Looks in the folders where a data set's archives unpack, then in `root` itself."""

    def __init__(self, root: Path, *subfolders: str) -> None:
        folders = [os.path.abspath(root / subfolder) for subfolder in (*subfolders, "")]
        self._expected = folders[0]
        self._folders = [folder for folder in folders if os.path.isdir(folder)]
        self._found: dict[tuple[str, ...], str] = {}

    def find(self, *names: str) -> str:
        """The first that exists. Else where the first was expected, for a later message to name."""
        if names not in self._found:
            paths = (os.path.join(folder, name) for folder in self._folders for name in names)
            self._found[names] = next(filter(os.path.exists, paths), os.path.join(self._expected, names[0]))
        return self._found[names]


def examples_of(
    entries: Iterable[tuple[int, Entry]], convert: Callable[[int, Entry], Example], path: Path
) -> list[Example]:
    """Convert numbered entries, naming the row of any mistake."""
    examples = []
    for number, entry in entries:
        try:
            examples.append(convert(number, entry))
        except (DeixisError, msgspec.ValidationError) as error:
            raise DeixisError(f"{path}, row {number}: {error}") from error
    return examples


def splits_of(files: Sequence[Path], folder: Path) -> list[str | None]:
    """Each file's split, by its name or its folder's. Files that are all of one split were picked, so have none."""
    splits = []
    for file in files:
        words = re.findall("[a-z]+", os.path.relpath(file, folder).casefold())
        splits.append(next((SPLITS[word] for word in words if word in SPLITS), None))
    return splits if len(set(splits)) > 1 else [None] * len(files)


def check_label(label: int | None, options: Sequence[str]) -> int | None:
    if label is not None and not 0 <= label < len(options):
        raise DeixisError(f"label {label} is not one of its {len(options)} options")
    return label
