"""With little data, several ways to train are tried on held-out questions, and the best is used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from deixis.data.example import Example
from deixis.files import write_bytes
from deixis.processes import is_main, join_processes
from deixis.progress import note
from deixis.scoring.intervals import paired_test
from deixis.scoring.metrics import Outcome
from deixis.training.run_folder import GUESSES_FILE, RunFolder
from deixis.workflows.model import Guess, Model
from deixis.workflows.respondent import Asking
from deixis.workflows.results import outcome_of
from deixis.workflows.training.data import Split, TrainingData
from deixis.workflows.training.fitting import Method

SHORT_SCHEDULE = 1 / 3  # of the usual epochs
CLEAR_LEAD = 0.05  # the p below which a short schedule is preferred; a long one also learns the rare rows


def shortened(epochs: int) -> int:
    return max(round(epochs * SHORT_SCHEDULE), 1)


@dataclass(frozen=True)
class Trial:
    name: str
    method: Method
    folder: Path
    guesses: list[Guess]  # for `TrainingData.held`
    outcome: Outcome

    @property
    def total(self) -> float:
        return sum(self.outcome.earned)


@dataclass
class Trials:
    data: TrainingData
    run: RunFolder
    reader: Model  # any model of the task, to turn guesses into answers
    offer: Callable[[Model, Split, list[Guess]], None]  # is given the best model so far
    trackers: Sequence[str]
    best_first_fold: float = -1

    def best(self, starts: dict[str, Method], epochs: int, choose_schedule: bool) -> Trial:
        """The start is chosen on a short schedule, as that is cheaper; then the schedule."""
        short = shortened(epochs) if choose_schedule else epochs
        leader = max((self._try(name, method, short) for name, method in starts.items()), key=lambda trial: trial.total)
        if short == epochs or leader.method.is_gentle:
            return leader
        longer = self._try(leader.name, leader.method, epochs)
        pictures = [example.image for example in self.data.held]
        lead = paired_test(leader.outcome.earned, longer.outcome.earned, pictures)
        return leader if lead.difference > 0 and lead.p < CLEAR_LEAD else longer

    def _try(self, name: str, method: Method, epochs: int) -> Trial:
        folder, method = self.run.inner / "trials" / f"{name.split()[-1]}-{epochs}", method.with_training(epochs=epochs)
        guesses: list[Guess] = []
        for number, split in enumerate(self.data.splits, 1):
            note(
                f"Trying {epochs} epochs {name}"
                + f", fold {number} of {len(self.data.splits)}" * self.data.cross_validated
            )
            guesses += self._guesses(method, split, folder / f"fold-{number}", is_first=number == 1)
        outcome = self._outcome(self.data.held, guesses)
        note(f"  {100 * sum(outcome.earned) / len(guesses):.1f}% of {len(guesses):,} held-out questions")
        return Trial(name, method, folder / "fold-1", guesses, outcome)

    def _guesses(self, method: Method, split: Split, folder: Path, is_first: bool) -> list[Guess]:
        join_processes().wait_for_everyone()
        model = None
        if (folder / GUESSES_FILE).exists():
            guesses = msgspec.json.decode((folder / GUESSES_FILE).read_bytes(), type=list[Guess])
        else:
            # A fold's last epoch is used, as the final training will have nothing to choose an epoch by.
            is_fold = self.data.cross_validated
            model = method.fit(split.train, self.data.validation, folder, trial=is_fold, trackers=self.trackers).model
            guesses = model.guesses(split.held, Asking())
        if is_first and (total := sum(self._outcome(split.held.examples, guesses).earned)) > self.best_first_fold:
            self.best_first_fold = total
            if model:
                self.offer(model, split, guesses)
        if model and is_main():
            write_bytes(folder / GUESSES_FILE, msgspec.json.encode(guesses))
        if self.data.cross_validated:
            self.run.discard_progress(folder, keeping=(GUESSES_FILE,))
        return guesses

    def _outcome(self, examples: Sequence[Example], guesses: Sequence[Guess]) -> Outcome:
        return outcome_of(examples, [self.reader.result("", guess, Asking()) for guess in guesses])
