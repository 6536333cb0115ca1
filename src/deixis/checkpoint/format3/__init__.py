"""The defaults under which runs of format 3 began, and which they keep when they resume."""

from dataclasses import replace
from typing import Any

from deixis.models.families import pptmco, stcgn
from deixis.models.family import Family


def _without(family: Family, **later: Any) -> Family:
    presets = {name: replace(preset, model=replace(preset.model, **later)) for name, preset in family.presets.items()}
    return replace(family, presets=presets)


FAMILIES = {
    "stcgn": _without(stcgn.STCGN, checking=False, count_ranks=0),
    "pptmco": _without(pptmco.PPTMCO, relatedness=False),
}
