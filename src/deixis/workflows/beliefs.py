"""How much training believed each label. `train` stores this in the run's folder, for `review`."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from deixis.cache.scenes import SceneSet
from deixis.files import replacing
from deixis.types import fingerprint

BELIEFS_FILE = "run/beliefs.safetensors"


def write_beliefs(out: Path, train: SceneSet, beliefs: np.ndarray) -> None:
    keys = np.frombuffer(bytes.fromhex("".join(_keys(train))), np.uint8).reshape(-1, 16)
    with replacing(out / BELIEFS_FILE) as temporary:
        save_file({"keys": keys, "beliefs": beliefs}, temporary)


def read_beliefs(out: Path | None, scenes: SceneSet) -> np.ndarray:
    """NaN for a row that was not trained on as it now stands."""
    if not (out and (out / BELIEFS_FILE).exists()):
        return np.full(len(scenes.examples), np.nan)
    stored = load_file(out / BELIEFS_FILE)
    known = dict(zip((key.tobytes().hex() for key in stored["keys"]), stored["beliefs"].tolist(), strict=True))
    return np.array([known.get(key, np.nan) for key in _keys(scenes)])


def _keys(scenes: SceneSet) -> list[str]:
    return [
        fingerprint(digest, example.question, example.answers, example.choices, example.label)
        for digest, example in zip(scenes.picture_digests(), scenes.examples, strict=True)
    ]
