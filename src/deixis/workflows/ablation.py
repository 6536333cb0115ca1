"""`ablate`: the papers' variants, and a researcher's own, over several seeds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deixis.data.questions import FilePath
from deixis.explain.ablation_table import write_results
from deixis.files import write_json
from deixis.models.catalog import family_named
from deixis.processes import is_main
from deixis.progress import note
from deixis.types import DeixisError
from deixis.workflows.loading import Customise
from deixis.workflows.settings import changed, preset_settings, read_config
from deixis.workflows.training import train

MARKER = "ablation.json"


@dataclass(frozen=True)
class Variant:
    """Settings that differ from the full model's, and perhaps a function that replaces some of its modules."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    customise: Customise | None = None


def ablate(
    kind: str,
    data: FilePath | Sequence[FilePath],
    out: FilePath,
    *,
    seeds: int = 3,
    variants: Mapping[str, Variant] | None = None,
    only: Sequence[str] = (),
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Train each variant in OUT/NAME/seed-N, and write the tables and plots. Other options are `train`'s.

    The same call again resumes. Seeds that an earlier call began are finished and counted too.
    """
    out, base = Path(out), preset_settings(kind, options.get("preset"))
    base = changed(changed(base, read_config(Path(options["config"])) if options.get("config") else {}), settings or {})
    chosen = {name: Variant(changes) for name, changes in family_named(kind).ablations.items()} | dict(variants or {})
    _check(out, chosen, only, seeds, options.get("val"))
    chosen = {name: variant for name, variant in chosen.items() if not only or name in only}
    # A variant that is the same as an earlier one, as rounds-4 is for the paper's preset, shares its runs.
    recipes = {name: (changed(base, variant.settings), variant.customise) for name, variant in chosen.items()}
    homes = {name: next(first for first in recipes if recipes[first] == recipe) for name, recipe in recipes.items()}
    if is_main():
        write_json(out / MARKER, {"kind": kind})
    first_seed, runs = base.training.seed if seed is None else seed, dict[str, list[dict[str, Any]]]()
    for name in dict.fromkeys(homes.values()):
        begun = {int(path.name[5:]) for path in (out / name).glob("seed-*") if path.name[5:].isdigit()}
        for number in sorted(begun | set(range(first_seed, first_seed + seeds))):
            note(f"== {name}, seed {number}")
            changes, folder = {**(settings or {}), **chosen[name].settings}, out / name / f"seed-{number}"
            result = train(
                kind, data, folder, seed=number, settings=changes, customise=chosen[name].customise, **options
            )
            runs.setdefault(name, []).append(result["scores"])
    return write_results(out if is_main() else None, {name: runs[home] for name, home in homes.items()})


def _check(out: Path, variants: Mapping[str, Variant], only: Sequence[str], seeds: int, val: FilePath | None) -> None:
    if seeds < 1 or val == "none":
        raise DeixisError("an ablation needs at least one seed, and questions to validate on")
    if odd := [name for name in variants if not re.fullmatch(r"\w[\w+-]{0,59}", name)]:
        raise DeixisError(f"{odd[0]!r} cannot name a variant: use letters, digits, '+', '-' and '_'")
    if unknown := [name for name in only if name not in variants]:
        raise DeixisError(f"there is no variant {unknown[0]!r}; there are {', '.join(variants)}")
    if is_main() and out.exists() and not (out / MARKER).exists() and (not out.is_dir() or any(out.iterdir())):
        raise DeixisError(f"{out}: holds files that are not an ablation; choose a new or empty --out")
