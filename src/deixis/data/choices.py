"""The right option of each multiple-choice question. How a column is read depends on all of its rows."""

from dataclasses import replace

from deixis.data.cells import cell_text
from deixis.data.columns import Columns, Row
from deixis.data.example import Example
from deixis.data.pointers import Pointer, check_agreement, check_counted_from_0, read_answers, read_labels
from deixis.types import DeixisError


class RightOptions:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        # For each name, by the example's place in the table.
        self.pointers: dict[str, dict[int, Pointer]] = {
            name: {} for name in ("answer", "label", "rationale", "rationale_label")
        }
        self.answers_are_integers = True

    def note(self, place: int, example: Example, row: Row) -> None:
        if len(set(example.answers)) > 1:
            raise DeixisError(f"there are {len(example.answers)} answers, but only one option can be right")
        if example.answers:
            self.answers_are_integers &= isinstance(self.columns.cell(row, "answer"), int)
        for name, cell, options in (
            ("answer", example.answers[0] if example.answers else None, example.choices),
            ("label", self.columns.cell(row, "label"), example.choices),
            ("rationale", self.columns.cell(row, "rationale"), example.rationales),
            ("rationale_label", self.columns.cell(row, "rationale_label"), example.rationales),
        ):
            if cell is not None and options:
                self.pointers[name][place] = Pointer(example.row, " ".join(cell_text(cell).split()), options)

    def labelled(self, examples: list[Example]) -> list[Example]:
        """The examples, with a label in place of the answer wherever there are choices."""
        labels = self._settle("choices", "label", "answer")
        rationale_labels = self._settle("rationales", "rationale_label", "rationale")
        return [
            replace(example, answers=(), label=labels.get(place), rationale_label=rationale_labels.get(place))
            if example.choices
            else example
            for place, example in enumerate(examples)
        ]

    def _settle(self, options: str, label: str, answer: str) -> dict[int, int]:
        """A row may give its right option as a label, as an answer, or as both if they agree."""
        series = self.columns.series.get(options)
        numbering = series.numbering if series else None
        given = list(self.pointers[label].values())
        labels = dict(zip(self.pointers[label], read_labels(given, self._heading(label)), strict=True))
        if not self.pointers[answer]:  # which would vouch for the labels
            check_counted_from_0(given, self._heading(label))
        alone = {}
        for place, pointer in self.pointers[answer].items():
            if place in labels:
                check_agreement(pointer, labels[place], numbering)
            else:
                alone[place] = pointer
        from_predict = bool(self.columns.predicted)  # which gives an index in JSON, and the text in a sheet
        if from_predict and self.answers_are_integers:
            read = read_labels(list(alone.values()), self._heading(answer))
        else:
            is_text = from_predict or answer in self.columns.chosen
            read = read_answers(list(alone.values()), self._heading(answer), numbering, is_text)
        return labels | dict(zip(alone, read, strict=True))

    def _heading(self, name: str) -> str:
        return self.columns.headings[self.columns.single[name]] if name in self.columns.single else name
