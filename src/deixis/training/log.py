"""The table of epochs: on the terminal, for TensorBoard, and for any other tracker that Accelerate knows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers
from torch.utils.tensorboard import SummaryWriter

from deixis.progress import note
from deixis.types import DeixisError

PROJECT = "deixis"
FORMATS = {
    "epoch": "d",
    "loss": ".4f",
    "right": ".2f",
    "val_loss": ".4f",
    "val_score": ".2f",
    "rate": ".1e",
    "seconds": ".1f",
}


def check_trackers(names: Sequence[str]) -> None:
    """Accelerate would pass over one that is not installed."""
    installed = [str(tracker) for tracker in get_available_trackers()]
    for name in names:
        if name not in LOGGER_TYPE_TO_CLASS:
            raise DeixisError(f"there is no tracker {name!r}; there are {', '.join(LOGGER_TYPE_TO_CLASS)}")
        if name not in installed:
            raise DeixisError(f"the tracker {name} is not installed")


class EpochLog:
    def __init__(self, folder: Path, step: int, enabled: bool, trackers: Sequence[str], config: dict[str, Any]) -> None:
        self.folder, self.enabled, self.first_step = folder, enabled, step
        self.tracker_names, self.config = trackers, config
        self.writer: SummaryWriter | None = None
        self.trackers: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.writer:
            self.writer.close()
        for tracker in self.trackers:
            tracker.finish()

    def write(self, row: dict[str, float], step: int, is_best: bool) -> None:
        if not self.enabled:
            return
        if not self.writer:
            self.writer = SummaryWriter(str(self.folder), purge_step=self.first_step + 1)  # a killed run's extra points
            self.trackers = [self._start(name) for name in self.tracker_names]
            note("".join(f"{name:>11}" for name in row))
        note("".join(f"{value:>11{FORMATS[name]}}" for name, value in row.items()) + "  best" * is_best)
        for name, value in row.items():
            self.writer.add_scalar(name, value, step)
        self.writer.flush()
        for tracker in self.trackers:
            tracker.log(row, step=step)

    def _start(self, name: str) -> Any:
        kind = LOGGER_TYPE_TO_CLASS[name]
        tracker = kind(PROJECT, str(self.folder)) if kind.requires_logging_directory else kind(PROJECT)
        tracker.start()
        tracker.store_init_configuration({key: str(value) for key, value in self.config.items()})
        return tracker
