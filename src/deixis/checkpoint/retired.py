"""The starters of earlier releases, which runs that began from them still need. `recipes/retire.py` stores them."""

import json
from pathlib import Path

from deixis.checkpoint.folder import weights_path
from deixis.files import file_digest

# By the last run format that began from them.
RETIRED_STARTERS = {2: Path(__file__).parent / "format1/starters", 3: Path(__file__).parent / "format3/starters"}
RELEASED_FILE = "released.json"  # the digest that each weight file had before it was rounded


def starters_of(run_format: int) -> Path | None:
    """None where they are today's."""
    return next((folder for last, folder in RETIRED_STARTERS.items() if run_format <= last), None)


def released_digest(model: Path, subtask: str) -> str:
    """What a run knows these starting weights by."""
    if (released := model / RELEASED_FILE).is_file():
        return str(json.loads(released.read_bytes())[subtask])
    return file_digest(weights_path(model, subtask))
