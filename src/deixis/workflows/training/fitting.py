"""Training one model, in one way, on one set of questions."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from deixis.cache.scenes import SceneSet
from deixis.checkpoint.description import Description, Subtask, family_of
from deixis.checkpoint.folder import read_weights, write_weights
from deixis.models.inputs import Sizes
from deixis.perception.loaded import lexicon, text_encoder
from deixis.processes import is_main
from deixis.progress import note
from deixis.training.loop import History, Trainer
from deixis.training.run_folder import BEST_FILE
from deixis.types import DeixisError
from deixis.workflows.loading import MODELS, Customise, build_network
from deixis.workflows.model import Model
from deixis.workflows.settings import Settings
from deixis.workflows.training.start import Start


class Fitted(NamedTuple):
    model: Model  # not yet calibrated
    beliefs: np.ndarray  # in each training question's label


@dataclass(frozen=True)
class Method:
    """One way to train."""

    kind: str
    network_format: int
    settings: Settings[Any]
    start: Start | None = None
    customise: Customise | None = None
    is_gentle: bool = False  # it is to keep what its start knows, which a long schedule would wear away

    def with_training(self, **changes: Any) -> "Method":
        return replace(self, settings=replace(self.settings, training=replace(self.settings.training, **changes)))

    def untrained(self, train: SceneSet) -> Model:
        """A model that suits these questions, with its first weights."""
        description = self.describe(train)
        model = MODELS[description.family.task](None, description, {})
        for subtask in description.subtasks:
            torch.manual_seed(self.settings.training.seed)
            network = model.networks[subtask] = build_network(description, self.customise)
            if self.start:
                self.start.apply(network, subtask, description)
            if description.answers:
                vectors = (model.batcher.looks or model.words)(description.answers)
                description.family.set_answer_vectors(network, torch.as_tensor(vectors).float())
        return model

    def describe(self, train: SceneSet) -> Description:
        family, extractors = family_of(self.kind, self.network_format), self.settings.perception
        features = train.scene(int(train.images[0])).features.shape[1]
        sizes = Sizes(
            features=features,
            looks=features if family.reads_looks(self.settings.model) else 0,
            words=lexicon(extractors.words).width,
            sentences=text_encoder(extractors.sentences).width if family.reads_sentences(self.settings.model) else 0,
        )
        blank = Description(
            kind=self.kind,
            config=asdict(self.settings.model),
            sizes=sizes,
            extractors=extractors,
            customised_by=getattr(self.customise, "__name__", "a function") if self.customise else None,
            training_questions=len(train.examples),
            network_format=self.network_format,
        )
        before = self.start.description if self.start else None
        return MODELS[family.task].suit(blank, train.examples, self.settings.data, before)

    def check_fits(self, network: nn.Module, family_has_noam: bool) -> None:
        training, names = self.settings.training, [name for name, _ in network.named_parameters()]
        for word in training.frozen:
            if not any(word in name for name in names):
                raise DeixisError(f"training.frozen has no effect: no weight's name holds {word!r}")
        if all(any(word in name for word in training.frozen) for name in names):
            raise DeixisError("training.frozen leaves no weight to train")
        if training.noam_peak and not family_has_noam:
            raise DeixisError(f"training.noam_peak has no effect: {self.kind} has no Transformer")

    def fit(
        self,
        train: SceneSet,
        validation: SceneSet | None,
        folder: Path,
        *,
        on_best: Callable[[Model], None] | None = None,
        trial: bool = False,
        trackers: Sequence[str] = (),
    ) -> Fitted:
        """Carries on from what `folder` holds. `on_best` is given each model that is the best so far."""
        model = self.untrained(train)
        histories: dict[str, History] = {}
        beliefs = np.empty(0)
        for number, subtask in enumerate(model.description.subtasks, 1):
            network, task, best = model.networks[subtask], model.task(train, subtask), folder / subtask / BEST_FILE
            assert task

            def keep(so_far: nn.Module, history: History, subtask: Subtask = subtask, number: int = number) -> None:
                if is_main():
                    write_weights(folder / subtask / BEST_FILE, so_far.state_dict())
                if on_best:
                    subtasks = model.description.subtasks[:number]
                    interim = model.changed(subtasks=subtasks, history=histories | {subtask: history})
                    interim.networks = {name: model.networks[name] for name in subtasks} | {subtask: so_far}
                    on_best(interim)

            trainer = Trainer(network, task, self.settings.training, model.description.family.noam_weights(network))
            if not trial:
                weights = f"{sum(weight.numel() for weight in network.parameters()) / 1e6:.1f}M weights"
                note(f"The {subtask} network: {weights}, batches of {trainer.batch_size}, on {trainer.device}.")
            held = model.task(validation, subtask) if validation else None
            histories[subtask] = trainer.fit(held, best.parent, keep, trial=trial, trackers=trackers)
            network.load_state_dict(read_weights(best))
            network.eval()
            beliefs = trainer.mean_beliefs() if subtask == "answer" else beliefs
        return Fitted(model.changed(history=histories), beliefs)
