"""Where the starters, the cache and the imports are."""

import os
import re
from pathlib import Path

import platformdirs

from deixis.types import DeixisError

STARTER = Path(__file__).parent / "starter"
IMPORTED = "imported"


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
