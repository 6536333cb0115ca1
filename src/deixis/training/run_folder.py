"""A run's folder: whose it is, and whether a command continues the run that is in it.

OUT holds the model. OUT/run holds what only training needs, and `export` leaves it behind.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from deixis.files import is_partial, write_json
from deixis.processes import is_main, join_processes
from deixis.progress import note
from deixis.training.arithmetic import same_arithmetic
from deixis.types import DeixisError, flatten

RUN_FORMAT = 4
LOCK, RECORD = ".lock", "run.json"
STATE_FILE, BEST_FILE, GUESSES_FILE = "state.safetensors", "best.safetensors", "guesses.json"
# These change how a run is carried out or where its inputs lie, not what it computes.
FREE_SETTINGS = ("training.save_seconds", "training.accumulation", ".folder", "data.answers")
EPOCHS = "settings.training.epochs"
PLAIN_NAMES = {
    "data": "the questions or images",
    "folds": "how the questions are divided",
    "arithmetic": "what the model computes",
    "start": "the starting weights",
}


class RunFolder:
    """With `force`, a folder that holds something else is taken over. Its model stays until the new one is whole."""

    def __init__(self, out: Path, force: bool = False) -> None:
        self.out, self.inner, self.force = out, out / "run", force
        if out.exists() and not out.is_dir():
            raise DeixisError(f"{out}: is a file; --out names a folder")
        self.record = self._read_record()
        if not self.record and not force and self._holds_other_files():
            raise DeixisError(f"{out}: holds files that are not a Deixis run; choose a new or empty --out")
        has_model = (out / "model.json").exists()
        if not (has_model or any(self._progress_files(self.inner))):
            self.record = {}  # nothing was trained, so nothing can be mixed up
        self.replaces_model: bool = self.record.get("replaces_model", has_model and not self.record)

    @property
    def began_with(self) -> int:
        """The format in which this run began. It carries on by that release's rules."""
        return int(self.record.get("began_with", self.record.get("format", RUN_FORMAT)))

    def continues(self, identity: dict[str, Any]) -> bool:
        """False where `force` has just given up the run that was here. Without `force`, that is an error."""
        before, now = flatten(self.record), flatten(identity)
        changed = [key for key, value in now.items() if key in before and not _agrees(key, before[key], value)]
        if not changed or (changed == [EPOCHS] and (now[EPOCHS] or 0) > before["epochs_run"]):
            return True
        if self.force:
            self.record, self.replaces_model = {}, True
            return False
        described = [
            PLAIN_NAMES.get(key) or f"{key.removeprefix('settings.')} ({before[key]} -> {now[key]})" for key in changed
        ]
        raise DeixisError(
            f"{self.out}: holds another run; what changed: {', '.join(described[:4])}.\n"
            f"Choose a new --out (with --from {self.out} to start from its weights), or replace it with --force."
        )

    @contextmanager
    def claimed(self, identity: dict[str, Any], epochs: int) -> Iterator[None]:
        join_processes().wait_for_everyone()
        with self._lock():
            if not self.record:
                self.discard_progress(self.inner)
            elif epochs > self.record["epochs_run"]:
                note(f"Extending the run in {self.out} from {self.record['epochs_run']} to {epochs} epochs.")
                self.record["finished"] = False
            about = {"format": RUN_FORMAT, "began_with": self.began_with, "replaces_model": self.replaces_model}
            self.update(about | identity | {"epochs_run": epochs})
            if is_main():
                for leftover in filter(is_partial, list(self.out.rglob(".*"))):
                    leftover.unlink()
            join_processes().wait_for_everyone()
            yield

    def update(self, entries: dict[str, Any]) -> None:
        self.record |= entries
        self.write(RECORD, self.record)

    def write(self, name: str, value: Any) -> None:
        if is_main():
            write_json(self.inner / name, value)

    def discard_progress(self, folder: Path, keeping: tuple[str, ...] = ()) -> None:
        join_processes().wait_for_everyone()
        if is_main():
            for path in list(self._progress_files(folder)):
                if path.name not in keeping:
                    path.unlink()
        join_processes().wait_for_everyone()

    def _progress_files(self, folder: Path) -> Iterator[Path]:
        for name in (STATE_FILE, BEST_FILE, GUESSES_FILE):
            yield from folder.rglob(name)

    def _read_record(self) -> dict[str, Any]:
        if not (path := self.inner / RECORD).is_file():
            return {}
        try:
            record: dict[str, Any] = json.loads(path.read_bytes())
            is_newer = record["format"] > RUN_FORMAT
        except (ValueError, KeyError, TypeError) as error:
            raise DeixisError(f"{path}: is not the record of a Deixis run; choose another --out") from error
        if is_newer:
            raise DeixisError(f"{path}: a newer Deixis began this run; upgrade")
        return record

    def _holds_other_files(self) -> bool:
        return any(path != self.inner and path.name != LOCK and not is_partial(path) for path in self.out.rglob("*"))

    @contextmanager
    def _lock(self) -> Iterator[None]:
        if not is_main():
            yield
            return
        self.inner.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.inner / LOCK).acquire(timeout=0)
        except Timeout as error:
            raise DeixisError(f"{self.out}: another command is training there now") from error
        with lock:
            yield


def _agrees(key: str, before: Any, now: Any) -> bool:
    return same_arithmetic(before, now) if key == "arithmetic" else before == now or key.endswith(FREE_SETTINGS)
