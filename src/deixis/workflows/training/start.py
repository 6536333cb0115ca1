"""What `--from` names: a model folder, or a file of weights for some of the modules."""

import json
import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import nn

from deixis.checkpoint.description import Description
from deixis.checkpoint.folder import TrainedImages, read_description, read_trained_images, read_weights, weights_path
from deixis.checkpoint.format1.migration import sources_of_run
from deixis.checkpoint.retired import RETIRED_STARTERS, released_digest, starters_of
from deixis.data.example import Example
from deixis.files import file_digest
from deixis.locations import STARTER
from deixis.progress import note
from deixis.training.warm_start import carry_over, with_rows_for
from deixis.types import DeixisError
from deixis.workflows.loading import Customise, load_own
from deixis.workflows.model import Model
from deixis.workflows.sources import Source, is_labelled

SOURCES_FILE = "sources.json"


class Start:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.description = None if path.is_file() else read_description(path)
        self._has_named_dropped = False

    @cached_property
    def is_update(self) -> bool:
        """A user's own model must keep what it knows. A starter is there to be made into something else."""
        if not self.description:
            return False
        starters = [folder / self.description.kind for folder in (STARTER, *RETIRED_STARTERS.values())]
        return self.digest("answer") not in [released_digest(each, "answer") for each in starters if each.exists()]

    def as_of(self, run_format: int) -> "Start":
        """What the same name meant when a run of that format began."""
        earlier = starters_of(run_format) if self.path.parent == STARTER else None
        return Start(earlier / self.path.name) if earlier else self

    def digest(self, subtask: str) -> str:
        path = self.weights_file(subtask)
        return released_digest(self.path, path.stem) if self.description else file_digest(path)

    @cached_property
    def trained_images(self) -> TrainedImages | None:
        return read_trained_images(self.path, self.description) if self.description else None

    @cached_property
    def sources(self) -> list[dict[str, Any]]:
        """Where its run found its questions."""
        path = self.path / "run" / SOURCES_FILE
        return json.loads(path.read_bytes()) if path.is_file() else sources_of_run(self.path)

    def own_examples(self, most: int) -> list[Example]:
        """The labelled rows that are still to be found where its run found them."""
        examples: list[Example] = []
        for source in self.sources if most else ():
            try:
                examples += filter(is_labelled, Source(**source).read().examples)
            except DeixisError as error:
                note(f"Questions of {self.path} cannot be read again: {error}")
        return random.Random(0).sample(examples, most) if len(examples) > most else examples

    def load(self, customise: Customise | None) -> Model | None:
        """The model as it was. None for bare weights, or where another function than `customise` shaped it."""
        if not self.description:
            return None
        try:
            return load_own(self.path, customise=customise if self.description.customised_by else None)
        except DeixisError as error:
            note(f"The new model cannot be compared with {self.path}: {error}")
            return None

    def weights_file(self, subtask: str) -> Path:
        if not self.description:
            return self.path
        return weights_path(self.path, subtask if subtask in self.description.subtasks else "answer")

    def apply(self, network: nn.Module, subtask: str, new: Description) -> None:
        """Carry over each weight whose name and shape fit, and the rows for answers that both models know."""
        weights = read_weights(self.weights_file(subtask))
        if self.description:
            weights = with_rows_for(network, weights, new.family.answer_rows, self.description.answers, new.answers)
        dropped = carry_over(network, weights)
        if len(dropped) == len(weights):
            raise DeixisError(f"{self.path}: none of its weights fits this model")
        self._name_dropped(dropped)

    def _name_dropped(self, names: Sequence[str]) -> None:
        if names and not self._has_named_dropped:
            note(f"These weights of {self.path} fit nothing in the new model, and are left out: {', '.join(names)}")
            self._has_named_dropped = True
