"""`ablate`: the papers' variants, and a researcher's own, over several seeds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deixis.data.questions import DataSource, FilePath
from deixis.explain.ablation_table import write_results
from deixis.files import write_json
from deixis.models.catalog import family_named
from deixis.outputs import check_output
from deixis.processes import is_main
from deixis.progress import note
from deixis.types import DeixisError
from deixis.workflows.loading import Customise
from deixis.workflows.settings import Request, changed, preset_settings
from deixis.workflows.training.train import train

MARKER = "ablation.json"
RESULT_FILES = ("results.md", "results.csv", "variants.png", "rounds.png")


@dataclass(frozen=True)
class Variant:
    """Settings that differ from the full model's, and perhaps a function that replaces some of its modules."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    customise: Customise | None = None


def ablate(
    kind: str,
    data: DataSource | Sequence[DataSource],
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
    out, ablations = Path(out), family_named(kind).ablations
    base = preset_settings(kind, options.get("preset"))
    for layer in Request.of(kind, None, options.get("config"), settings).layers:
        base = changed(base, layer)
    chosen = {name: Variant(changes) for name, changes in ablations.items()} | dict(variants or {})
    _check(out, chosen, only, seeds, options.get("val"), options.get("force", False))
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
            # One held-out share and one way to train, so that the variants differ in nothing else.
            variant = {"data.folds": base.data.folds or 1, **chosen[name].settings}
            given: dict[str, Any] = {
                "seed": number,
                "settings": settings,
                "variant": variant,
                "customise": chosen[name].customise,
            }
            result = train(kind, data, out / name / f"seed-{number}", **given | options)
            runs.setdefault(name, []).append(dict(result["scores"] or {}))
    return write_results(
        out if is_main() else None, {name: runs[home] for name, home in homes.items()}, options.get("force", False)
    )


def _check(out: Path, variants: Mapping[str, Variant], only: Sequence[str], seeds: int, val: Any, force: bool) -> None:
    if seeds < 1 or (isinstance(val, str) and val == "none"):
        raise DeixisError("an ablation needs at least one seed, and questions to validate on")
    if odd := [name for name in variants if not re.fullmatch(r"\w[\w+-]{0,59}", name)]:
        raise DeixisError(f"{odd[0]!r} cannot name a variant: use letters, digits, '+', '-' and '_'")
    if unknown := [name for name in only if name not in variants]:
        raise DeixisError(f"there is no variant {unknown[0]!r}; there are {', '.join(variants)}")
    for result in filter(Path.exists, (out / name for name in RESULT_FILES)):
        check_output(result, force)
    is_taken = out.exists() and not (out / MARKER).exists() and (not out.is_dir() or (any(out.iterdir()) and not force))
    if is_main() and is_taken:
        raise DeixisError(f"{out}: holds files that are not an ablation; choose a new or empty --out")
