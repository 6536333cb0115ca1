"""A run's settings: a preset, then a config file, then single settings."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from deixis.checkpoint.description import FORMAT, family_of
from deixis.data.records import parse_json, read_text
from deixis.perception.settings import NO_DEPTH, Extractors, Network, networks_of
from deixis.training import config as training
from deixis.types import DeixisError

Config = TypeVar("Config")


@dataclass(frozen=True)
class DataConfig:
    answers: str | None = None  # a file that lists them, as JSON or one a line
    min_answer_count: int | None = None
    held_out: float = 0.1
    max_held_out: int = 5000

    def __post_init__(self) -> None:
        if not 0 < self.held_out < 1:
            raise ValueError("held_out is a share between 0 and 1; for none, give --val none")


@dataclass(frozen=True)
class Settings(Generic[Config]):
    model: Config
    training: training.TrainingConfig
    perception: Extractors = field(default_factory=Extractors)
    data: DataConfig = field(default_factory=DataConfig)


NETWORK_ROLES = {f"perception.{role}" for role, _ in networks_of(Extractors())}


def preset_settings(kind: str, preset: str | None, network_format: int = FORMAT) -> Settings[Any]:
    presets = family_of(kind, network_format).presets
    if (preset := preset or "small") not in presets:
        raise DeixisError(f"there is no preset {preset!r}; there are {', '.join(presets)}")
    return changed(Settings(presets[preset].model, training.TrainingConfig()), presets[preset].changes)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def read_config(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return flatten(parse_json(text, path, dict) if text.lstrip().startswith("{") else tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise DeixisError(f"{path}: neither JSON nor TOML ({error})") from error


def changed(settings: Settings[Any], changes: Mapping[str, Any]) -> Settings[Any]:
    """Keys are dotted, as `model.rounds`; the section may be left out where only one has that name."""
    tree = msgspec.to_builtins(settings)
    known = [*flatten(tree), *NETWORK_ROLES]
    for given, value in flatten(changes).items():
        matches = [key for key in known if given in (key, key.partition(".")[2])]
        if len(matches) != 1:
            near = matches or difflib.get_close_matches(given, known, cutoff=0.4)
            raise DeixisError(f"{given!r} is not one setting" + f"; did you mean {' or '.join(near)}?" * bool(near))
        *parents, name = (matches[0] + ".name" * (matches[0] in NETWORK_ROLES)).split(".")
        section = tree[parents[0]] if len(parents) == 1 else tree[parents[0]][parents[1]]
        if name == "name" and value != section["name"]:
            section |= {"revision": None, "folder": None}  # those were another network's
        is_text = isinstance(section[name], str) or name in ("answers", "features", "revision", "folder")
        section[name] = value if is_text else _typed(value, section[name])
    try:
        return msgspec.convert(tree, Settings[type(settings.model)], strict=False)  # type: ignore[misc]
    except msgspec.ValidationError as error:
        raise DeixisError(f"bad setting: {str(error).replace('$.', '')}") from error


def _typed(value: Any, current: Any) -> Any:
    """Text from the command line. msgspec turns it into numbers and booleans by itself."""
    if isinstance(value, str) and isinstance(current, list | tuple):
        return [part for part in value.split(",") if part]
    return None if value in ("none", "None", "auto") else value


def for_imported(extractors: Extractors, kind: str) -> Extractors:
    """Imported features come without pictures. Only PPTMCO with a depth model of its own still opens them."""
    if extractors.features and (kind == "stcgn" or extractors.depth.name == Extractors().depth.name):
        return replace(extractors, depth=Network(NO_DEPTH))
    return extractors


def portable(settings: Settings[Any]) -> dict[str, Any]:
    """As JSON values, which `--config` reads back."""
    tree: dict[str, Any] = json.loads(msgspec.json.encode(settings))
    return tree
