"""Reading format 1's model.json and runs as today's."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

from deixis.cache.scenes import SceneSet
from deixis.files import replacing
from deixis.tasks import choice, open_confidence
from deixis.training.run_folder import BEST_FILE, STATE_FILE

# Its runs had one held-out share, and learnt from the given questions and their answers alone.
RUN_SETTINGS = {"data.folds": 1, "data.rehearsed": 0, "data.keep_answers": False}
RAW_OUTPUT = {"stcgn": open_confidence.UNCALIBRATED, "pptmco": choice.UNCALIBRATED}


def upgrade_description(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Calibration came last in a run, so a validated network without one was interrupted."""
    calibration = dict(stored.get("calibration", {}))
    subtasks = stored.get("subtasks", ["answer"])
    for subtask in subtasks:
        was_validated = any("val_score" in epoch for epoch in stored.get("history", {}).get(subtask, ()))
        if subtask not in calibration and not was_validated:
            calibration[subtask] = RAW_OUTPUT[stored["kind"]]
    finished = all(subtask in calibration for subtask in subtasks)
    files = {path.name: "" for path in folder.glob("trained_images.safetensors")}
    return stored | {"format": 2, "network_format": 1, "calibration": calibration, "finished": finished, "files": files}


def upgrade_run(out: Path) -> None:
    """The best weights so far were kept only in the model itself."""
    for state in (out / "run").glob(f"*/{STATE_FILE}"):
        best, published = state.with_name(BEST_FILE), out / f"{state.parent.name}.safetensors"
        if published.exists() and not best.exists():
            with replacing(best) as temporary:
                shutil.copyfile(published, temporary)


def sources_of_run(out: Path) -> list[dict[str, Any]]:
    """A run recorded only which files its held-out questions came from, by the names that were typed."""
    held_out = out / "run/held_out.json"
    return [{"data": name} for name in json.loads(held_out.read_bytes())] if held_out.is_file() else []


def picture_keys(scenes: SceneSet) -> list[str]:
    """Its splits kept two files together only where they were perceived exactly alike."""
    if scenes.source.imported is not None:
        return scenes.picture_digests()
    keys: dict[str, str] = {}
    for image in sorted(set(scenes.images.tolist())):
        scene = scenes.scene(image)
        keys.setdefault(
            scenes.digests[image], hashlib.sha256(scene.features[0].tobytes() + scene.colours[0].tobytes()).hexdigest()
        )
    return [keys[digest] for digest in scenes.picture_digests()]
