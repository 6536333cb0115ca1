"""A plain folder of pictures, with questions to put to each."""

import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, Source
from deixis.data.limits import check_text
from deixis.data.picture_names import PICTURE_SUFFIXES
from deixis.data.reading import Reading
from deixis.types import DeixisError

# What archivers and file servers keep beside pictures: thumbnails and attributes, under the pictures' own names.
SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def files_under(folder: Path, suffixes: frozenset[str]) -> Iterator[Path]:
    """In order of name, a folder's own files before its subfolders'. Linked folders are followed, once each."""

    def refuse(error: OSError) -> None:
        raise DeixisError(f"{error.filename}: {error.strerror}") from error

    seen = set()
    for parent, subfolders, files in os.walk(os.path.abspath(folder), onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name not in SYSTEM_FOLDERS)
        for name in sorted(files):
            if name[0] != "." and os.path.splitext(name)[1].lower() in suffixes:
                yield Path(parent, name)


def _recognises(source: Source) -> bool:
    """With -q, every picture is meant, whatever sheets lie among them."""
    return bool(source.reading.questions) and source.path.is_dir() and any(files_under(source.path, PICTURE_SUFFIXES))


def _read(path: Path, reading: Reading) -> Questions:
    questions = dict.fromkeys(check_text(question, "question") for question in reading.questions)
    pairs = product(map(str, files_under(path, PICTURE_SUFFIXES)), questions)
    source = str(path)
    examples = [Example(index, image, question, source, index + 1) for index, (image, question) in enumerate(pairs)]
    return Questions(path, FORMAT.name, examples)


FORMAT = Format("pictures", _recognises, _read, options=("questions",))
