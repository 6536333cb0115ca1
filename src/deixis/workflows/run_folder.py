"""A run's folder: whose it is, and whether a command continues the run that is in it.

OUT holds the model. OUT/run holds what only training needs, and `export` leaves it behind.
"""

import ast
import inspect
import marshal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from torch import nn

from deixis import models
from deixis.data.records import parse_json, read_bytes
from deixis.files import PARTIAL, write_json
from deixis.processes import is_main
from deixis.progress import note
from deixis.types import DeixisError, fingerprint
from deixis.workflows.settings import flatten

RUN_FORMAT = 1
LOCK = ".lock"
# These change how a run is carried out or where its inputs lie, not what it computes.
FREE_SETTINGS = ("training.save_seconds", "training.accumulation", ".folder", "data.answers")


class RunFolder:
    def __init__(self, out: Path) -> None:
        self.out, self.inner = out, out / "run"
        self.record = self.inner / "run.json"

    def check_ownership(self) -> None:
        if self.out.exists() and not self.out.is_dir():
            raise DeixisError(f"{self.out}: is a file; --out names a folder")
        if self.out.exists() and not self.record.exists():
            others = (p for p in self.out.rglob("*") if p != self.inner and p.name != LOCK and p.suffix != PARTIAL)
            if next(others, None):
                raise DeixisError(f"{self.out}: holds files that are not a Deixis run; choose a new or empty --out")

    def check_same(self, identity: dict[str, Any]) -> None:
        """Refuse to continue a run that differs in any of the given respects."""
        if not self.record.exists() or not any(self.inner.glob("*/state.safetensors")):
            return  # nothing was trained, so nothing can be mixed up
        before, now = flatten(parse_json(read_bytes(self.record), self.record, dict)), flatten(identity)
        changes = [
            key for key, value in now.items() if before.get(key, value) != value and not key.endswith(FREE_SETTINGS)
        ]
        if changes == [epochs := "settings.training.epochs"] and (now[epochs] or 0) > before["epochs_run"]:
            if "data" in identity:
                note(f"Extending the run in {self.out} from {before['epochs_run']} to {now[epochs]} epochs.")
        elif changes:
            plain = {"data": "the questions or images", "code": "the model's code", "start": "the starting weights"}
            described = [
                plain.get(key) or f"{key.removeprefix('settings.')} ({before[key]} -> {now[key]})" for key in changes
            ]
            raise DeixisError(
                f"{self.out}: holds another run; what changed: {', '.join(described[:4])}.\n"
                f"Choose a new --out (with --from {self.out} to start from its weights), or delete that folder."
            )

    @contextmanager
    def claimed(self, identity: dict[str, Any], epochs: int) -> Iterator[None]:
        if not is_main():
            yield
            return
        self.inner.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.inner / LOCK).acquire(timeout=0)
        except Timeout as error:
            raise DeixisError(f"{self.out}: another command is training there now") from error
        with lock:
            write_json(self.record, {"format": RUN_FORMAT, "epochs_run": epochs, **identity})
            for leftover in self.out.rglob(f".*{PARTIAL}"):
                leftover.unlink()
            yield


def code_fingerprint(network: nn.Module) -> str:
    """Of the source of this kind of model and of any replaced modules. Comments and layout do not count."""
    shared = Path(models.__file__).parent
    own = Path(inspect.getfile(type(network))).parent
    pieces = [ast.dump(ast.parse(path.read_bytes())) for path in sorted([*shared.glob("*.py"), *own.glob("*.py")])]
    for kind in dict.fromkeys(map(type, network.modules())):
        if not kind.__module__.startswith(("torch.", "deixis.")):
            if file := getattr(sys.modules.get(kind.__module__), "__file__", None):
                pieces.append(ast.dump(ast.parse(Path(file).read_bytes())))
            else:  # defined in a notebook
                pieces += [marshal.dumps(f.__code__).hex() for f in vars(kind).values() if inspect.isfunction(f)]
    return fingerprint(pieces)
