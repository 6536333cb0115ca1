"""How a model with no landmarks among questions tells an unfamiliar one: by checksums of training's words."""

import zlib
from collections.abc import Collection

from deixis.data.limits import WORD

FAMILIAR_SHARE = 0.6


def checksums(text: str) -> list[int]:
    return [zlib.crc32(word.encode()) for word in WORD.findall(text.casefold()) if word.isalpha()]


def trust_in_wording(question: str, familiar: Collection[int]) -> float:
    """1 for the language of training; near 0 where most words are new, as in another language."""
    if not familiar:
        return 1.0
    words = checksums(question)
    return min(sum(word in familiar for word in words) / max(len(words), 1) / FAMILIAR_SHARE, 1) ** 4
