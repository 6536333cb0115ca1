"""The settings of STCGN with what Deixis adds to it. Each addition is off unless a preset turns it on."""

from dataclasses import dataclass

from deixis.models.stcgn.config import StcgnConfig


@dataclass(frozen=True)
class ExtendedStcgnConfig(StcgnConfig):
    grounding: bool = False
    looks: bool = False  # grounding and answer vectors use the space that the backbone shares with words
    answer_vectors: bool = False
    sentence_vectors: bool = False
    shortcut: bool = False
    colour: bool = False
    labels: bool = False
    depth: bool = False
    fusion: bool = False
    counting: bool = False
    count_ranks: int = 0  # the counter also reads this many of the surest objects one by one
    checking: bool = False  # it needs grounding and looks
    softmax_loss: float = 0  # the weight of a cross-entropy term, which the task adds to Eq. 14

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.count_ranks <= 100:
            raise ValueError("count_ranks runs from 0 to 100")

    @property
    def checks_words(self) -> bool:
        return self.checking and self.grounding and self.looks

    @property
    def additions(self) -> list[str]:
        """The additions to the network that are on."""
        return [name for name in ADDITIONS if getattr(self, name)]


ADDITIONS = (
    "grounding",
    "answer_vectors",
    "sentence_vectors",
    "shortcut",
    "colour",
    "labels",
    "depth",
    "fusion",
    "counting",
    "checking",
)
