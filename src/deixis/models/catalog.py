"""The models that Deixis can train, by name. A new one takes its own files, and a line here."""

from deixis.models.families.pptmco import PPTMCO
from deixis.models.families.stcgn import STCGN
from deixis.models.family import Family
from deixis.types import DeixisError

CATALOG: dict[str, Family] = {
    "stcgn": STCGN,
    "pptmco": PPTMCO,
}


def family_named(kind: str) -> Family:
    if kind not in CATALOG:
        raise DeixisError(f"there is no model {kind!r}; there are {' and '.join(CATALOG)}")
    return CATALOG[kind]
