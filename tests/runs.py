"""Short runs of `train`, for tests."""

import json

from conftest import read_rows, write_rows
from safetensors.torch import load_file

import deixis


def train(data, out, kind="stcgn", **options):
    """With one held-out share, unless the settings say otherwise."""
    options["settings"] = {"folds": 1} | options.get("settings", {})
    return deixis.train(kind, data, out, **{"preset": "tiny", "epochs": 2} | options)


def weights(folder):
    return load_file(folder / "answer.safetensors")


def held_out(folder):
    (ids,) = json.loads((folder / "run/held_out.json").read_text()).values()
    return ids


def edit(path, change):
    return write_rows(path, [row | change(number) for number, row in enumerate(read_rows(path))])
