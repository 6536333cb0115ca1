"""The sizes of the paper's STCGN, and the switches of its ablations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StcgnConfig:
    """The defaults are the paper's own."""

    word_width: int = 0  # word vectors are projected to this first; 0 uses them as they are
    tag_width: int = 128
    conv_width: int = 428
    subtree: int = 4  # the most words in one
    heads: int = 8
    phrase_width: int = 1024
    gru_width: int = 1024  # a direction
    region_width: int = 0  # regions are projected to this first; 0 uses them as they are
    context_width: int = 1024
    rounds: int = 4
    classifier_width: int = 2048
    dropout: float = 0.2
    classifier_dropout: float = 0.5
    tcn: bool = True  # tree convolution
    mpn: bool = True  # message passing
    sha: bool = True  # top-down attention

    def __post_init__(self) -> None:
        widths = self.tag_width, self.conv_width, self.phrase_width, self.gru_width, self.context_width
        if min(*widths, self.classifier_width, self.subtree, self.heads, self.rounds) < 1:
            raise ValueError("widths, heads and rounds must be at least 1")
        if min(self.word_width, self.region_width) < 0:
            raise ValueError("word_width and region_width must be at least 0")
        if self.phrase_width % self.heads:
            raise ValueError("phrase_width must be a multiple of heads")
        if not (0 <= self.dropout < 1 and 0 <= self.classifier_dropout < 1):
            raise ValueError("dropout runs from 0 to below 1")
