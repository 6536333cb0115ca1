"""Why a model answered as it did, in plain words. The web page and the saved figures both show this."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deixis.tasks.traces import AnswerTrace, ChoiceTrace, Stage
from deixis.types import Scene

MOST_SHOWN = 5  # regions, or words: more labels than this hide the photo on a phone
MOST_IN_SENTENCE = 3
FAINT = 0.02  # a weight under this is not worth a reader's attention
FAINT_SHARE = 0.1  # nor is one under this share of the strongest
DECISIVE = 0.5  # regions, or words, are called the reason only if their weights add up to this

# With these, the model's best guess does not rest on the picture, so no regions are offered as its reason.
NO_GROUNDS = {
    "unfamiliar picture": "This picture is unlike those that the model learnt from.",
    "unfamiliar question": "This question is unlike those that the model learnt from.",
    "not in the picture": "The question asks about something that the model cannot find in the picture.",
}
PLACES = (
    ("top left", "top middle", "top right"),
    ("middle left", "centre", "middle right"),
    ("bottom left", "bottom middle", "bottom right"),
)


class Weighted(NamedTuple):
    position: int  # among the scene's regions, or the question's words
    name: str
    weight: float


@dataclass(frozen=True)
class Reason:
    subtask: str  # "answer" or "rationale"
    options: list[tuple[str, float | None]]  # each with its confidence, where one can be given
    chosen: int
    unsure: str | None
    regions: list[Weighted]  # strongest first
    words: list[Weighted]  # likewise

    @property
    def headline(self) -> str:
        if self.unsure in NO_GROUNDS:
            return f"Not sure: {self.unsure}"
        if self.unsure:
            return f"Perhaps {self._guess}"
        return f"Because {self._guess}" if self.subtask == "rationale" else self._guess

    @property
    def sentence(self) -> str:
        if self.unsure in NO_GROUNDS:
            return f"{NO_GROUNDS[self.unsure]} Its best guess is {self._guess}."
        doubt = f"Not sure: {self.unsure}. " if self.unsure else ""
        regions, words = self.regions[:MOST_IN_SENTENCE], self.words[:MOST_IN_SENTENCE]
        if sum(region.weight for region in regions) >= DECISIVE:
            where = f"The {self.subtask} rests most on {_listed([region.name for region in regions])}"
        else:
            where = f"No one part of the picture decided the {self.subtask}"
        if not words:
            return f"{doubt}{where}."
        quoted = list(dict.fromkeys(f"“{word.name}”" for word in words))
        return f"{doubt}{where}; the {'word' if len(quoted) == 1 else 'words'} {_listed(quoted)} mattered most."

    @property
    def _guess(self) -> str:
        text, confidence = self.options[self.chosen]
        return text if confidence is None else f"{text} ({confidence:.0%})"


def reasons_for(trace: AnswerTrace | ChoiceTrace) -> list[Reason]:
    """One for the answer, and one for a rationale. Weighing the words runs the network."""
    if isinstance(trace, ChoiceTrace):
        return [_stage_reason(trace, stage) for stage in trace.stages]
    has_grounds = trace.unsure not in NO_GROUNDS
    regions = _strongest(plain_names(trace.scene), trace.evidence) if has_grounds else []
    words = _strongest_words(trace.parse.words, trace.word_weights) if has_grounds else []
    return [Reason("answer", list(trace.top), 0, trace.unsure, regions, words)]


def _stage_reason(trace: ChoiceTrace, stage: Stage) -> Reason:
    has_grounds, is_answer = trace.unsure not in NO_GROUNDS, stage.subtask == "answer"
    shown: list[float | None] = list(stage.probabilities)
    if trace.confidence is None or not has_grounds:
        # Shares among the options add up to 1 however little the model knows, so they would read as confidence.
        shown = [None] * len(shown)
    if is_answer:
        shown[stage.chosen] = trace.confidence
    return Reason(
        subtask=stage.subtask,
        options=list(zip(stage.options, shown, strict=True)),
        chosen=stage.chosen,
        unsure=trace.unsure if is_answer or not has_grounds else None,
        regions=_strongest(plain_names(trace.scene), stage.evidence) if has_grounds and _decides(stage) else [],
        words=_strongest_words(trace.words, trace.word_weights) if has_grounds and is_answer else [],
    )


def _decides(stage: Stage) -> bool:
    """Blanking any region lowers a choice a little. Where none stands out, outlines would show only that."""
    return bool(np.sort(stage.evidence)[-MOST_IN_SENTENCE:].sum() >= DECISIVE)


def _strongest_words(words: Sequence[str], weights: np.ndarray) -> list[Weighted]:
    """None, if the answer hardly depends on any. A question mark is no reason that a reader could use."""
    is_word = [any(character.isalnum() for character in word) for word in words]
    weights = weights * is_word
    return _strongest(words, weights) if weights.sum() >= DECISIVE else []


def _strongest(names: Sequence[str], weights: np.ndarray) -> list[Weighted]:
    """The few that stand out, strongest first."""
    least = max(FAINT, FAINT_SHARE * float(weights.max(initial=0)))
    order = np.argsort(-weights, kind="stable")[:MOST_SHOWN].tolist()
    return [Weighted(index, names[index], float(weights[index])) for index in order if weights[index] >= least]


def plain_names(scene: Scene) -> list[str]:
    """What to call each region: an object by its tag's name, and any other by where it lies."""
    names = ["the whole picture"]
    seen: Counter[str] = Counter()
    for name, label, corners in zip(scene.names[1:], scene.labels[1:], scene.boxes[1:], strict=True):
        if label:
            names.append(name)
            continue
        column, row = np.clip((corners[:2] + corners[2:]) / 2 * 3, 0, 2).astype(int)
        place = f"the {PLACES[row][column]}"
        seen[place] += 1
        names.append(place if seen[place] == 1 else f"{place} ({seen[place]})")
    return names


def _listed(names: list[str]) -> str:
    return " and ".join(names) if len(names) < 3 else f"{', '.join(names[:-1])} and {names[-1]}"
