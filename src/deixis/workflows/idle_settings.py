"""Refusing a setting that could not take effect, so that nobody believes that it did."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from deixis.models.family import Family
from deixis.types import DeixisError

if TYPE_CHECKING:
    from deixis.workflows.settings import Settings

PINNED = (".revision", ".folder", ".reading")  # a run's own settings.json fills these in


def refuse_idle_settings(
    chosen: Collection[str], settings: "Settings[Any]", family: Family, val: str, has_start: bool
) -> None:
    for is_idle, keys, reason in _rules(settings, family, val, has_start):
        for key in sorted(chosen):
            if is_idle and key.startswith(tuple(keys.split())) and not key.endswith(PINNED):
                raise DeixisError(f"{key.removesuffix('.name')} has no effect {reason}")


def _rules(settings: "Settings[Any]", family: Family, val: str, has_start: bool) -> Iterator[tuple[bool, str, str]]:
    """When, which settings, and why."""
    training, data, is_open = settings.training, settings.data, family.task == "open"
    held_out = "data.held_out data.max_held_out"
    yield val != "held out", held_out, "with --val, or with val rows in a split column"
    yield val != "held out" and data.folds != 1, "data.folds", "with --val, or with val rows in a split column"
    yield (data.folds or 1) > 1, held_out, "with cross-validation"
    yield val == "none", "training.patience training.plateau_factor", "with --val none"
    yield not is_open, "data.answers data.min_answer_count data.keep_answers perception.parser", "in multiple choice"
    yield bool(data.answers), "data.min_answer_count", "where data.answers lists the answers"
    yield not has_start, "data.rehearsed data.keep_answers", "without --from a model folder"
    yield training.schedule != "plateau", "training.plateau_factor training.warmup_epochs", "in the cosine schedule"
    yield not training.pemrc, "training.c_ training.gamma training.pemrc_", "while training.pemrc is off"
    yield training.noam_peak is None, "training.noam_warmup", "without training.noam_peak"
    yield (
        not (family.reads_sentences(settings.model) or family.reads_looks(settings.model)),
        "perception.sentences",
        "in a model that reads no sentence vectors",
    )
    detection = "perception.detector perception.backbone perception.min_score perception.max_objects perception.tiles"
    yield bool(settings.perception.features), detection, "with imported features"
    for key, switch in family.depends_on.items():
        yield not getattr(settings.model, switch), key, f"while model.{switch} is off"
