"""All that is settled before a run begins: its settings, its data, and what makes it this run and no other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from deixis.checkpoint.description import Description
from deixis.data.example import Example
from deixis.scoring.answers import consensus, match_key
from deixis.training.arithmetic import probe
from deixis.training.run_folder import RunFolder
from deixis.workflows.loading import Customise, build_network, locate_model, starters
from deixis.workflows.settings import Circumstances, Request, Resolved, portable, resolve_settings
from deixis.workflows.training.data import LITTLE_DATA, Rows, TrainingData, gather
from deixis.workflows.training.fitting import Method
from deixis.workflows.training.start import Start
from deixis.workflows.training.trials import shortened

# Where this share of answers occurs only once, the list is far from whole, and the starter's own answers are kept.
OPEN_ENDED = 0.2
GENTLE_RATE = 0.25  # of the usual one, where the starting model's knowledge is to be kept


@dataclass(frozen=True)
class Plan:
    resolved: Resolved
    data: TrainingData
    method: Method  # as the user asked
    description: Description  # of the model that it gives
    identity: dict[str, Any]
    other_starts: dict[str, Method]  # by name; tried beside `method`
    chooses_schedule: bool


def make_plan(
    folder: RunFolder, request: Request, rows: Rows, named: Start | None, validates: bool, customise: Customise | None
) -> Plan:
    """Refuses a plan that is not that of the run in `folder`."""
    start = named.as_of(folder.began_with) if named else None
    circumstances = Circumstances(
        start=start.description if start else None,
        val="none" if not validates else "given" if rows.validation else "held out",
        has_boxes=any(example.boxes for example in rows.train),
        resumed=folder.record.get("settings"),
        began_with=folder.began_with,
    )
    resolved = resolve_settings(request, circumstances)
    settings = resolved.settings
    identity: dict[str, Any] = {"kind": request.kind, "settings": portable(settings)}
    if folder.continues(identity):  # checked first without the data, which may take hours to perceive
        data = gather(rows, resolved, start, validates, folder.began_with)
        method = Method(request.kind, circumstances.network_format, settings, start, customise)
        description = method.describe(data.train)
        identity |= data.identity(description.answers) | _model_identity(method, description)
        if folder.continues(identity):
            tries_several = bool(data.splits) and len(rows.train) <= LITTLE_DATA and settings.data.folds != 1
            starts = _starter_method(request, circumstances, resolved, method, rows) if tries_several else {}
            chooses_schedule = tries_several and settings.training.epochs is None
            if len(data.rehearsed.examples) > len(data.train.examples) / 2:  # a small update should move little
                method, chooses_schedule = _gentle(_short(method, data), resolved), False
            return Plan(resolved, data, method, description, identity, starts, chooses_schedule)
    # --force has given up the run that was there, so its rules no longer hold.
    return make_plan(folder, request, rows, named, validates, customise)


def _model_identity(method: Method, description: Description) -> dict[str, Any]:
    network = build_network(description, method.customise)
    method.check_fits(network, family_has_noam=any(True for _ in description.family.noam_weights(network)))
    start = method.start
    return {
        "arithmetic": probe(network, description.sizes, description.family.task),
        "start": start and [start.digest(subtask) for subtask in description.subtasks],
    }


def _starter_method(
    request: Request, circumstances: Circumstances, asked: Resolved, method: Method, rows: Rows
) -> dict[str, Method]:
    """The starter is worth a try unless the user has said what the model is to be."""
    is_designed = any(key.startswith(("model.", "perception.", "training.frozen")) for key in asked.chosen)
    if is_designed or method.start or method.customise or request.preset not in (None, "small"):
        return {}
    if request.kind not in starters():
        return {}
    start = Start(locate_model(request.kind)).as_of(circumstances.began_with)
    assert start.description
    if start.description.extractors.vision != asked.settings.perception.vision:
        return {}
    settings = resolve_settings(request, replace(circumstances, start=start.description)).settings
    is_open_ended = _share_of_lone_answers(rows.train) >= OPEN_ENDED
    settings = replace(settings, data=replace(settings.data, keep_answers=is_open_ended))
    tuned = Method(request.kind, start.description.network_format, settings, start)
    return {"from the starter": _gentle(tuned, asked) if is_open_ended else tuned}


def _share_of_lone_answers(examples: Sequence[Example]) -> float:
    """By Good and Turing's estimate, also the share of new questions whose answer training has never seen."""
    counts = Counter(match_key(consensus(example.answers)) for example in examples if example.answers)
    return sum(count == 1 for count in counts.values()) / len(examples)


def _gentle(method: Method, asked: Resolved) -> Method:
    rate = method.settings.training.rate * (1 if "training.rate" in asked.chosen else GENTLE_RATE)
    return replace(method.with_training(rate=rate), is_gentle=True)


def _short(method: Method, data: TrainingData) -> Method:
    training = method.settings.training
    return method.with_training(
        epochs=training.epochs or shortened(training.suited_to(len(data.train.examples)).epochs or 1)
    )
