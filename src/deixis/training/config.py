"""Training settings. The defaults are STCGN's `small` preset; None means "suit it to the data"."""

import math
from dataclasses import dataclass, replace
from typing import Literal

STEPS_WANTED = 1500


@dataclass(frozen=True)
class TrainingConfig:
    epochs: int | None = None
    batch_size: int | None = None  # over all processes and accumulation steps
    accumulation: int = 1
    seed: int = 0
    optimizer: Literal["adamw", "adam", "adamax", "muon"] = "adamw"
    rate: float = 1.2e-3
    weight_decay: float = 0.05
    clip: float = 1.0
    schedule: Literal["cosine", "plateau"] = "cosine"
    warmup_epochs: int = 1  # plateau: the rate climbs in this many equal steps
    plateau_factor: float = 0.5
    noam_peak: float | None = None  # where set, Transformer weights follow the Noam schedule
    noam_warmup: int | None = None
    patience: int | None = None  # epochs without a better validation score before stopping
    pemrc: bool = False  # validate and save PEMRC's running estimate of the weights (PPTMCO Eq. 10)
    pemrc_quick_start: bool = True  # false gives Eq. 10 exactly as published, which needs a long run
    c_sample: float = 0.55  # PEMRC: an answer with a higher probability is sure
    c_batch: float = 0.6  # PEMRC: a batch with a higher share of right and sure answers can count in full
    gamma: float = 0.9998  # PEMRC: how much of the estimate outlasts a batch that counts in full
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    questions_together: int = 6  # of one image, in one batch
    frozen: tuple[str, ...] = ()  # weights whose names hold one of these stay as they start
    save_seconds: float = 60

    def __post_init__(self) -> None:
        counts = self.epochs, self.batch_size, self.accumulation, self.warmup_epochs, self.noam_warmup, self.patience
        if any(count is not None and count < 1 for count in (*counts, self.questions_together)):
            raise ValueError("epochs, batch_size and the other counts must be at least 1")
        if not (self.rate > 0 and self.clip > 0 and self.weight_decay >= 0 and self.seed >= 0 and 0 <= self.gamma <= 1):
            raise ValueError("rate and clip must be above 0, weight_decay and seed at least 0, gamma from 0 to 1")

    def suited_to(self, questions: int) -> "TrainingConfig":
        """Small sets get small batches and many epochs, so that they too get enough steps."""
        batch_size = self.batch_size or min(max(2 ** round(math.log2(questions) / 2), 16), 256)
        steps = math.ceil(questions / batch_size)
        epochs = self.epochs or min(max(round(STEPS_WANTED / steps), 8), 40)
        return replace(
            self,
            batch_size=batch_size,
            epochs=epochs,
            patience=self.patience or max(4, epochs // 2),
            noam_warmup=self.noam_warmup or min(max(epochs * steps // 15, 1), 2000),
        )
