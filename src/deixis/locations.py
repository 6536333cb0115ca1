"""Where the cache is, and what is in it."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import platformdirs

from deixis.types import DeixisError

STARTER = Path(__file__).parent / "starter"
DERIVED = ("scenes", "parses", "sentences", "networks", "digests")  # all of it can be made again
IMPORTED = "imported"


class Holding(NamedTuple):
    name: str
    imported: bool
    bytes: int


def cache_root() -> Path:
    return Path(os.environ.get("DEIXIS_CACHE") or platformdirs.user_cache_dir("deixis")).expanduser().absolute()


def imported_folder(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise DeixisError(f"{name!r} cannot name imported features: use letters, digits, '.', '-' and '_'")
    return cache_root() / IMPORTED / name


def imported_names() -> list[str]:
    return sorted({path.parent.name for path in (cache_root() / IMPORTED).glob("*/*.safetensors")})


def existing_import(name: str) -> Path:
    if name not in (names := imported_names()):
        raise DeixisError(
            f"nothing was imported as {name!r} (there is: {', '.join(names) or 'none'}); see `deixis import`"
        )
    return imported_folder(name)


def holdings() -> list[Holding]:
    folders = [cache_root() / name for name in DERIVED] + [imported_folder(name) for name in imported_names()]
    return [
        Holding(folder.name, index >= len(DERIVED), sum(p.stat().st_size for p in folder.rglob("*") if p.is_file()))
        for index, folder in enumerate(folders)
        if folder.is_dir()
    ]


def clear(names: list[str]) -> None:
    """Remove the named imports or parts of the cache; with no names, all but the imports."""
    imports = imported_names()
    folders = [
        cache_root() / name if name in DERIVED and name not in imports else existing_import(name) for name in names
    ]
    for folder in folders or [cache_root() / name for name in DERIVED]:
        if folder.is_dir():
            shutil.rmtree(folder)
