"""A run's settings. They are layered here alone: a preset or a starting model, a config file, then single settings."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from deixis.checkpoint import format2
from deixis.checkpoint.description import FORMAT, Description, family_of
from deixis.checkpoint.format1.migration import RUN_SETTINGS
from deixis.data.questions import FilePath
from deixis.data.records import parse_json, read_text
from deixis.models.family import Changes
from deixis.perception.pinning import pinned
from deixis.perception.settings import DEPTH_HEAD, NO_DEPTH, Extractors, Network, networks_of
from deixis.training.config import TrainingConfig
from deixis.types import DeixisError, flatten
from deixis.workflows.idle_settings import refuse_idle_settings

Config = TypeVar("Config")
NETWORK_ROLES = {f"perception.{role}" for role, _ in networks_of(Extractors())}


@dataclass(frozen=True)
class DataConfig:
    answers: str | None = None  # a file that lists them, as JSON or one a line
    min_answer_count: int | None = None
    folds: int | None = None  # of cross-validation; 1 holds out a single share; None suits it to the data
    held_out: float = 0.1
    max_held_out: int = 5000
    rehearsed: int = 5000  # with --from: the most of that model's own questions that are trained on again
    keep_answers: bool = True  # with --from: that model's answers stay on the list

    def __post_init__(self) -> None:
        if not 0 < self.held_out < 1:
            raise ValueError("held_out is a share between 0 and 1; for none, give --val none")
        counts = self.min_answer_count, self.folds, self.max_held_out, self.rehearsed + 1
        if any(count is not None and count < 1 for count in counts):
            raise ValueError("min_answer_count, folds and max_held_out must be at least 1, and rehearsed at least 0")


@dataclass(frozen=True)
class Settings(Generic[Config]):
    model: Config
    training: TrainingConfig = field(default_factory=TrainingConfig)
    perception: Extractors = field(default_factory=Extractors)
    data: DataConfig = field(default_factory=DataConfig)


@dataclass(frozen=True)
class Request:
    """The settings as a user gave them."""

    kind: str
    preset: str | None = None
    layers: tuple[Changes, ...] = ()  # later ones win
    variant: Changes = field(default_factory=dict)  # an ablation's, which may switch off what the layers set

    @classmethod
    def of(
        cls, kind: str, preset: str | None, config: FilePath | None, settings: Changes | None, **named: Any
    ) -> "Request":
        given = {name: value for name, value in named.items() if value is not None}
        return cls(kind, preset, (read_config(Path(config)) if config else {}, settings or {}, given))


@dataclass(frozen=True)
class Circumstances:
    """What else bears on the settings."""

    start: Description | None = None  # the model that --from names
    val: str = "held out"  # or "given", or "none"
    has_boxes: bool = False
    resumed: Mapping[str, Any] | None = None  # the settings that the run recorded
    began_with: int = FORMAT

    @property
    def network_format(self) -> int:
        return self.start.network_format if self.start else self.began_with


@dataclass(frozen=True)
class Resolved:
    settings: Settings[Any]
    chosen: frozenset[str]  # the keys that the user gave another value than they had
    switched_off: tuple[str, ...]  # the inputs that perception does not give, whose modules are therefore off


def resolve_settings(request: Request, circumstances: Circumstances) -> Resolved:
    family, start = family_of(request.kind, circumstances.network_format), circumstances.start
    base = _base_settings(request, circumstances)
    settings = base
    for layer in request.layers:
        settings = changed(settings, layer)
    chosen = _differences(base, settings)
    settings = replace(settings, perception=_perception(settings.perception, family.task, circumstances))
    if start and settings.perception.vision != start.extractors.vision:
        raise DeixisError(f"the starting model reads [{start.extractors.vision}], not [{settings.perception.vision}]")

    is_new_design = not start and circumstances.began_with > 1
    absent = [name for name in family.without_input if is_new_design and not _gives(name, settings, circumstances)]
    if "looks" in absent and not family.reads_looks(base.model):  # then nothing has to take their place
        absent.remove("looks")
    switches = {key: value for name in absent for key, value in family.without_input[name].items()}
    given = {_full_key(key, base): value for layer in request.layers for key, value in flatten(layer).items()}
    for key in switches.keys() & given.keys():
        is_overruled = key not in chosen and _differences(base, changed(base, {key: switches[key]}))
        if is_overruled and not switches[key]:  # a module that would stand in for the input may be declined
            raise DeixisError(f"{key}={given[key]} has no effect: this perception gives no {' or '.join(absent)}")
    settings = changed(settings, {key: value for key, value in switches.items() if key not in given})
    if family.reads_looks(settings.model) and "looks" not in settings.perception.provides:
        raise DeixisError("model.looks needs the default backbone, whose features share their space with words")
    refuse_idle_settings(chosen, settings, family, circumstances.val, has_start=start is not None)
    return Resolved(changed(settings, request.variant), chosen, tuple(absent))


def preset_settings(kind: str, preset: str | None, network_format: int = FORMAT) -> Settings[Any]:
    presets = family_of(kind, network_format).presets
    if (preset := preset or "small") not in presets:
        raise DeixisError(f"there is no preset {preset!r}; there are {', '.join(presets)}")
    perception = format2.PERCEPTION if network_format <= 2 else Extractors()
    return changed(Settings(presets[preset].model, perception=perception), presets[preset].changes)


def read_config(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return flatten(parse_json(text, path, dict) if text.lstrip().startswith("{") else tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise DeixisError(f"{path}: neither JSON nor TOML ({error})") from error


def changed(settings: Settings[Any], changes: Changes) -> Settings[Any]:
    """Keys are dotted, as `model.rounds`; the section may be left out where only one has that name."""
    tree = msgspec.to_builtins(settings)
    for given, value in flatten(changes).items():
        *parents, name = _full_key(given, settings).split(".")
        section = tree[parents[0]] if len(parents) == 1 else tree[parents[0]][parents[1]]
        if name == "name" and value != section["name"]:
            section |= msgspec.to_builtins(Network(value, size=section["size"]))  # the rest was another network's
        is_text = isinstance(section[name], str) or name in ("answers", "features", "revision", "folder")
        section[name] = value if is_text and name != "reading" else _typed(value, section[name])
    try:
        return msgspec.convert(tree, Settings[type(settings.model)], strict=False)  # type: ignore[misc]
    except msgspec.ValidationError as error:
        raise DeixisError(f"bad setting: {str(error).replace('$.', '')}") from error


def portable(settings: Settings[Any]) -> dict[str, Any]:
    """As JSON values, which `--config` reads back."""
    tree: dict[str, Any] = json.loads(msgspec.json.encode(settings))
    return tree


def _base_settings(request: Request, circumstances: Circumstances) -> Settings[Any]:
    settings, start = preset_settings(request.kind, request.preset, circumstances.network_format), circumstances.start
    if circumstances.began_with == 1:
        settings = changed(settings, RUN_SETTINGS)
    if not start:
        return settings
    if start.kind != request.kind:
        raise DeixisError(f"the starting model is {start.kind}, so it cannot start {request.kind}")
    started = replace(settings, model=start.network_config, perception=start.extractors)
    is_resized = request.preset not in (None, "small") and started.model != settings.model
    if is_resized and circumstances.began_with > 1:
        raise DeixisError(f"--from keeps that model's sizes and modules, so --preset {request.preset} has no effect")
    return started


def _perception(asked: Extractors, task: str, circumstances: Circumstances) -> Extractors:
    if asked.features and asked.depth.name == DEPTH_HEAD:  # the head reads the backbone, which imports replace
        asked = replace(asked, depth=Network(NO_DEPTH))
    recorded = [circumstances.start.extractors] if circumstances.start else []
    if circumstances.resumed:
        recorded.append(msgspec.convert(circumstances.resumed["perception"], Extractors))
    return pinned(asked, parses=task == "open", recorded=recorded)


def _gives(name: str, settings: Settings[Any], circumstances: Circumstances) -> bool:
    return name in settings.perception.provides or (name == "labels" and circumstances.has_boxes)


def _full_key(given: str, settings: Settings[Any]) -> str:
    known = [*flatten(msgspec.to_builtins(settings)), *NETWORK_ROLES]
    matches = [key for key in known if given in (key, key.partition(".")[2])]
    if len(matches) != 1:
        near = matches or difflib.get_close_matches(given, known, cutoff=0.4)
        raise DeixisError(f"{given!r} is not one setting" + f"; did you mean {' or '.join(near)}?" * bool(near))
    return matches[0] + ".name" * (matches[0] in NETWORK_ROLES)


def _differences(before: Settings[Any], after: Settings[Any]) -> frozenset[str]:
    old = flatten(portable(before))
    return frozenset(key for key, value in flatten(portable(after)).items() if value != old[key])


def _typed(value: Any, current: Any) -> Any:
    """Text from the command line. msgspec turns it into numbers and booleans by itself."""
    if isinstance(value, str) and isinstance(current, list | tuple):
        return [part for part in value.split(",") if part]
    return None if value in ("none", "None", "auto") else value
