"""From a picture's name, as a table gives it, to its file."""

import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from deixis.types import DeixisError

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".avif", ".bmp", ".gif"}
    | {".jp2", ".j2k", ".pbm", ".pgm", ".ppm", ".pnm"}
)
# A spreadsheet turns 0042 into 42, and COCO's image ids leave out the zeros too.
PADDED_NUMBER = re.compile(r"(COCO_[a-z]+[0-9]{4}_)?0+(?P<number>[0-9]+)")


class PictureFinder:
    """Finds names typed with no extension or in another case. Each folder is listed at most once."""

    def __init__(self, folder: Path) -> None:
        self.folder = os.path.abspath(folder)
        self._found: dict[str, str] = {}
        self._listings: dict[str, dict[str, list[str]]] = {}

    def find(self, name: str) -> str:
        """The picture's absolute path. If there is no such picture, the path as typed, for a later message to name."""
        if name not in self._found:
            self._found[name] = self._search(name)
        return self._found[name]

    def _search(self, name: str) -> str:
        if "\0" in name:
            raise DeixisError(f"the picture's name, {name!r}, holds a NUL character")
        typed = os.path.expanduser(name.strip('"').replace("\\", "/"))
        path = os.path.abspath(os.path.join(self.folder, typed))
        if os.path.isfile(path):
            return path
        as_named = os.path.abspath(os.path.join(self.folder, name))  # a file's name may hold quotes or a backslash
        if as_named != path and os.path.isfile(as_named):
            return as_named
        matches = [match for match in self._matches(path) if os.path.isfile(match)]
        as_typed = [match for match in matches if Path(match).stem == os.path.basename(path)]
        matches = as_typed or matches
        if len(matches) > 1:
            names = " or ".join(sorted(os.path.relpath(match, self.folder) for match in matches))
            raise DeixisError(f"{name!r} could be {names}; give the picture's whole name")
        return matches[0] if matches else path

    def _matches(self, path: str) -> list[str]:
        parent, name = os.path.split(path)
        folders = [parent] if parent == path or os.path.isdir(parent) else self._matches(parent)
        return [
            os.path.join(folder, entry) for folder in folders for entry in self._listing(folder).get(_key(name), ())
        ]

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            try:
                entries = os.listdir(folder)
            except (OSError, ValueError):
                entries = []
            for entry in entries:
                listing[_key(entry)].append(entry)
                stem, suffix = os.path.splitext(entry)
                if suffix.lower() in PICTURE_SUFFIXES:
                    listing[_key(stem)].append(entry)
                    if padded := PADDED_NUMBER.fullmatch(stem):
                        listing[padded["number"]].append(entry)
        return self._listings[folder]


def _key(name: str) -> str:
    """macOS stores an accent apart from its letter, and keyboards type them as one."""
    return unicodedata.normalize("NFC", name).casefold()
