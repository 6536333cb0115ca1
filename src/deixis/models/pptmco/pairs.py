"""The sequences that the two branches read: a context, which is objects or a query, and then a choice's words."""

import numpy as np
from torch import Tensor

from deixis.models.ragged import Ragged, take


class Pairs:
    """One sequence for each choice. `which` gives each choice's context, so many choices can share one."""

    def __init__(self, contexts: Ragged, which: np.ndarray, choices: Ragged) -> None:
        self.layout = Ragged(contexts.lengths[which] + choices.lengths, choices.device)
        context, place = which[self.layout.owners], self.layout.places  # of each row
        in_context = place < contexts.lengths[context]

        sources = contexts.starts[context] + place
        sources[~in_context] = len(contexts.owners) + np.arange(len(choices.owners))
        self._sources = self.layout.tensor(sources)
        self._choice_rows = self.layout.tensor(np.flatnonzero(~in_context))
        self.in_context = self.layout.tensor(in_context)

    def arrange(self, rows: Tensor) -> Tensor:
        """All the contexts' rows, followed by all the choices' -> the sequences' rows."""
        return take(rows, self._sources)

    def choice_words(self, rows: Tensor) -> Tensor:
        """The sequences' rows -> the choices' alone."""
        return take(rows, self._choice_rows)
