"""The settings of STCGN with what Deixis adds to it. Each addition is off unless a preset turns it on."""

from dataclasses import dataclass

from deixis.models.stcgn.config import StcgnConfig


@dataclass(frozen=True)
class ExtendedStcgnConfig(StcgnConfig):
    grounding: bool = False
    answer_vectors: bool = False
    sentence_vectors: bool = False
    shortcut: bool = False
    colour: bool = False
    counting: bool = False
    softmax_loss: float = 0  # the weight of a cross-entropy term, which the task adds to Eq. 14

    @property
    def additions(self) -> list[str]:
        """The additions to the network that are on."""
        return [name for name in ADDITIONS if getattr(self, name)]


ADDITIONS = "grounding", "answer_vectors", "sentence_vectors", "shortcut", "colour", "counting"
