"""What the rest of Deixis needs to know about a model. Nothing else may depend on which model it has."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from torch import Tensor, nn

from deixis.models.inputs import Sizes

Changes = Mapping[str, Any]  # settings by their dotted names, as `--set` takes them
KnockOut = Callable[[Any], None]  # disables one module of a trained network, in place


@dataclass(frozen=True)
class Preset:
    model: Any  # the family's config
    changes: Changes = field(default_factory=dict)  # to the default training, perception and data settings


@dataclass(frozen=True)
class Family:
    task: Literal["open", "choice"]
    config: type[Any]  # a frozen dataclass, whose fields are the `model.*` settings
    build: Callable[[Sizes, Any], nn.Module]
    presets: Mapping[str, Preset]  # "small" is the default
    # The variants that `ablate` trains.
    ablations: Mapping[str, Changes] = field(default_factory=lambda: {"full": {}})
    # For a config: the modules that `eval --knock-out` can disable.
    knock_outs: Callable[[Any], Mapping[str, KnockOut]] = lambda config: {}
    # For "depth", "labels", "colours" and "looks": the model settings that switch off whatever reads that input.
    without_input: Mapping[str, Changes] = field(default_factory=dict)
    # A setting, and the switch without which it has no effect, such as {"model.rounds": "mpn"}.
    depends_on: Mapping[str, str] = field(default_factory=dict)
    # For a config: whether batches must hold the frozen sentence encoder's vectors.
    reads_sentences: Callable[[Any], bool] = lambda config: False
    # For a config: whether batches must hold the looks of words.
    reads_looks: Callable[[Any], bool] = lambda config: False
    # For a config: whether the sentence encoder reads each choice after its query, and not alone.
    reads_together: Callable[[Any], bool] = lambda config: False
    # The weights that follow the Noam schedule, where training has one.
    noam_weights: Callable[[Any], Iterable[nn.Parameter]] = lambda network: ()
    # The weights that have a row for each answer, which a warm start matches by the answer's text.
    answer_rows: tuple[str, ...] = ()
    # Gives a network a vector for each of its answers: its look where the network reads looks.
    set_answer_vectors: Callable[[Any, Tensor], None] = lambda network, vectors: None
