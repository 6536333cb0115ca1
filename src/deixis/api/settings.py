"""A run's settings: a preset, then a config file, then single settings."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from deixis.checkpoint.folder import networks_of
from deixis.data.records import parse_json, read_text
from deixis.models.pptmco import config as pptmco
from deixis.models.stcgn import config as stcgn
from deixis.training import config as training
from deixis.types import NO_DEPTH, DeixisError, Extractors, Network

Config = TypeVar("Config", stcgn.StcgnConfig, pptmco.PptmcoConfig)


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


TINY_STCGN = stcgn.StcgnConfig(8, 16, 4, 2, 16, 16, 32, 16, 2, 64)
TINY_PPTMCO = pptmco.PptmcoConfig(width=16, heads=2, feed_forward=16, classifier_width=16, depth_crop=8)
VCR_PAPER = Extractors(
    backbone=Network("microsoft/resnet-101", size=384),
    depth=Network("Intel/dpt-large", "bc15f29aa3a80d532f2ed650b5e16ac48d8958f9"),
    sentences=Network("google-bert/bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594"),
    depth_side=128,
)
PRESETS: dict[str, dict[str, Settings[Any]]] = {
    "stcgn": {
        "small": Settings(stcgn.SMALL, training.STCGN_SMALL),
        "small-paper": Settings(stcgn.SMALL_PAPER, training.STCGN_SMALL),
        "paper": Settings(stcgn.PAPER, training.STCGN_PAPER),
        "tiny": Settings(TINY_STCGN, training.STCGN_SMALL),
    },
    "pptmco": {
        "small": Settings(pptmco.SMALL, training.PPTMCO_SMALL),
        "small-paper": Settings(pptmco.SMALL_PAPER, training.PPTMCO_SMALL),
        "paper": Settings(pptmco.PAPER, training.PPTMCO_PAPER, VCR_PAPER),
        "tiny": Settings(TINY_PPTMCO, training.PPTMCO_SMALL),
    },
}
NETWORK_ROLES = {f"perception.{role}" for role, _ in networks_of(Extractors())}


def preset_settings(kind: str, preset: str | None) -> Settings[Any]:
    if kind not in PRESETS:
        raise DeixisError(f"there is no model {kind!r}; there are {' and '.join(PRESETS)}")
    if (preset := preset or "small") not in PRESETS[kind]:
        raise DeixisError(f"there is no preset {preset!r}; there are {', '.join(PRESETS[kind])}")
    return PRESETS[kind][preset]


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
