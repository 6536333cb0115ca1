"""The table of epochs, on the terminal and for TensorBoard."""

from pathlib import Path
from typing import Self

from torch.utils.tensorboard import SummaryWriter

from deixis.progress import note

FORMATS = {
    "epoch": "d",
    "loss": ".4f",
    "right": ".2f",
    "val_loss": ".4f",
    "val_score": ".2f",
    "rate": ".1e",
    "seconds": ".1f",
}


class EpochLog:
    def __init__(self, folder: Path, step: int, enabled: bool) -> None:
        self.folder, self.enabled, self.first_step = folder, enabled, step
        self.writer: SummaryWriter | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.writer:
            self.writer.close()

    def write(self, row: dict[str, float], step: int, is_best: bool) -> None:
        if not self.enabled:
            return
        if not self.writer:
            self.writer = SummaryWriter(str(self.folder), purge_step=self.first_step + 1)  # a killed run's extra points
            note("".join(f"{name:>11}" for name in row))
        note("".join(f"{value:>11{FORMATS[name]}}" for name, value in row.items()) + "  best" * is_best)
        for name, value in row.items():
            self.writer.add_scalar(name, value, step)
        self.writer.flush()
