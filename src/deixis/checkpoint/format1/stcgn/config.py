"""STCGN's settings. The defaults are the `small` preset."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class StcgnConfig:
    tag_width: int = 32
    conv_width: int = 128
    subtree: int = 4
    heads: int = 4
    phrase_width: int = 192
    gru_width: int = 128  # a direction
    region_width: int = 192  # regions are projected to this first; 0 uses them as they are
    context_width: int = 128
    rounds: int = 2
    classifier_width: int = 512
    dropout: float = 0.1
    classifier_dropout: float = 0.3
    # The paper's three modules, for its ablations.
    tcn: bool = True
    mpn: bool = True
    sha: bool = True
    # Beyond the paper.
    depth: bool = True
    labels: bool = True
    colour: bool = True
    grounding: bool = True
    counting: bool = True
    answer_vectors: bool = True
    product: bool = True
    shortcut: bool = True
    sentence_vectors: bool = True
    context_norm: bool = True
    softmax_loss: float = 1

    def __post_init__(self) -> None:
        widths = self.tag_width, self.conv_width, self.phrase_width, self.gru_width, self.context_width
        if min(*widths, self.classifier_width, self.subtree, self.heads, self.rounds, self.region_width + 1) < 1:
            raise ValueError("widths, heads and rounds must be at least 1")
        if self.phrase_width % self.heads:
            raise ValueError("phrase_width must be a multiple of heads")
        if not (0 <= self.dropout < 1 and 0 <= self.classifier_dropout < 1):
            raise ValueError("dropout runs from 0 to below 1")


SMALL = StcgnConfig()
SMALL_PAPER = StcgnConfig(
    rounds=4,
    depth=False,
    labels=False,
    colour=False,
    grounding=False,
    counting=False,
    answer_vectors=False,
    product=False,
    shortcut=False,
    sentence_vectors=False,
    context_norm=False,
    softmax_loss=0,
)
PAPER = replace(
    SMALL_PAPER,
    tag_width=128,
    conv_width=428,
    heads=8,
    phrase_width=1024,
    gru_width=1024,
    region_width=0,
    context_width=1024,
    classifier_width=2048,
    dropout=0.2,
    classifier_dropout=0.5,
)
