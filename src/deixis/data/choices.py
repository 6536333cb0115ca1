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
        self.pointers: dict[str, dict[int, Pointer]] = {"answer": {}, "label": {}, "rationale_label": {}}
        self.answers_are_integers = True

    def note(self, place: int, example: Example, row: Row) -> None:
        if len(set(example.answers)) > 1:
            raise DeixisError(f"there are {len(example.answers)} answers, but only one option can be right")
        if example.answers:
            self.answers_are_integers &= isinstance(self.columns.cell(row, "answer"), int)
        for name, text, options in (
            ("answer", example.answers[0] if example.answers else "", example.choices),
            ("label", cell_text(self.columns.cell(row, "label")), example.choices),
            ("rationale_label", cell_text(self.columns.cell(row, "rationale_label")), example.rationales),
        ):
            if text and options:
                self.pointers[name][place] = Pointer(example.row, " ".join(text.split()), options)

    def labelled(self, examples: list[Example]) -> list[Example]:
        """The examples, with a label in place of the answer wherever there are choices."""
        labels = self._labels("label", is_vouched_for=bool(self.pointers["answer"]))
        labels |= self._answers_as_labels(labels)
        rationale_labels = self._labels("rationale_label", is_vouched_for=False)
        return [
            replace(example, answers=(), label=labels.get(place), rationale_label=rationale_labels.get(place))
            if example.choices
            else example
            for place, example in enumerate(examples)
        ]

    def _heading(self, name: str) -> str:
        return self.columns.headings[self.columns.single[name]] if name in self.columns.single else name

    def _labels(self, name: str, is_vouched_for: bool) -> dict[int, int]:
        pointers = list(self.pointers[name].values())
        labels = read_labels(pointers, self._heading(name))
        if not is_vouched_for:
            check_counted_from_0(pointers, self._heading(name))
        return dict(zip(self.pointers[name], labels, strict=True))

    def _answers_as_labels(self, labels: dict[int, int]) -> dict[int, int]:
        """For the rows that have no label. In the others, the answer must agree with it."""
        series = self.columns.series.get("choices")
        numbering = series.numbering if series else None
        alone = {}
        for place, answer in self.pointers["answer"].items():
            if place in labels:
                check_agreement(answer, labels[place], numbering)
            else:
                alone[place] = answer
        from_predict = bool(self.columns.predicted)  # which gives an index in JSON, and the text in a sheet
        if from_predict and self.answers_are_integers:
            read = read_labels(list(alone.values()), self._heading("answer"))
        else:
            is_text = from_predict or "answer" in self.columns.chosen
            read = read_answers(list(alone.values()), self._heading("answer"), numbering, is_text)
        return dict(zip(alone, read, strict=True))
