"""The one training loop.

Batch order and dropout are functions of the seed and the step, so a resumed run equals an unbroken one.
"""

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from deixis.hardware import fast_dtype, tune_cpu
from deixis.processes import join_processes, map_batches
from deixis.progress import note, track
from deixis.tasks.batches import batch_order
from deixis.tasks.task import Task
from deixis.training.config import TrainingConfig
from deixis.training.log import EpochLog
from deixis.training.optimizers import build_optimizer, learning_rate
from deixis.training.pemrc import blend
from deixis.training.run_folder import STATE_FILE
from deixis.training.state import Position, load_state, save_state
from deixis.types import DeixisError

History = list[dict[str, Any]]
Keep = Callable[[nn.Module, History], None]


class Piece(NamedTuple):
    """The part of a batch that goes through the network at once."""

    indices: np.ndarray  # empty where a short batch leaves a process nothing
    inputs: Any
    targets: Tensor


class Trainer:
    def __init__(
        self, network: nn.Module, task: Task, config: TrainingConfig, noam_weights: Iterable[nn.Parameter] = ()
    ) -> None:
        self.task, self.config = task, config.suited_to(len(task))
        assert self.config.batch_size and self.config.epochs and self.config.patience
        self.batch_size, self.epochs, self.patience = self.config.batch_size, self.config.epochs, self.config.patience
        self.steps_an_epoch = math.ceil(len(task) / self.batch_size)
        tune_cpu()
        self.processes = join_processes()
        self.device = self.processes.device
        for name, weight in network.named_parameters():
            weight.requires_grad_(not any(part in name for part in config.frozen))
        self.network = network.to(self.device)
        self.estimate = copy.deepcopy(network).requires_grad_(False) if config.pemrc else network
        self.optimizer = build_optimizer(network, config, noam_weights)
        self.shared = self.processes.prepare_model(network)
        self.position = Position()
        self.beliefs = torch.zeros(2, len(task), device=self.device)  # for each question: their sum, and their number
        self.epoch_beliefs: list[tuple[np.ndarray, Tensor]] = []
        native = fast_dtype(self.device) == torch.bfloat16
        self.mixed = config.precision == "bf16" or (config.precision == "auto" and native)

    def fit(
        self, validation: Task | None, folder: Path, keep: Keep, *, trial: bool = False, trackers: Sequence[str] = ()
    ) -> History:
        """Train to the end, from where `folder` left off. Every process gives `keep` each best network so far.

        A `trial` is one of many short runs: it prints no table, and does not stop to save at the end of each epoch.
        """
        state = folder / STATE_FILE
        networks = {"raw": self.network} | ({"estimate": self.estimate} if self.config.pemrc else {})
        if state.exists():
            self.position = load_state(state, networks, self.optimizer, self.beliefs)
            if not self._finished():
                note(f"Resuming at step {self.position.step:,}.")
        self.processes.wait_for_everyone()
        position, main, saved = self.position, self.processes.is_main_process, time.monotonic()

        def save() -> None:
            nonlocal saved
            if main:
                save_state(state, position, networks, self.optimizer, self.beliefs)
            saved = time.monotonic()

        with EpochLog(folder / "logs", position.step, main and not trial, trackers, asdict(self.config)) as log:
            while not self._finished():
                for _ in self._rest_of_epoch():
                    if time.monotonic() - saved > self.config.save_seconds:
                        save()
                self._close_epoch(validation)
                is_best = position.best_epoch == len(position.history)
                log.write(position.history[-1], position.step, is_best and validation is not None)
                if validation or not trial or self._finished():
                    if is_best:  # the model first: if the state is then lost, the epoch is only done again
                        keep(self.estimate.eval(), position.history)
                    save()
        self.processes.wait_for_everyone()
        return position.history

    def mean_beliefs(self) -> np.ndarray:
        """How much each label was believed, over all of training. A wrong label is learnt late, so its mean is low."""
        return (self.beliefs[0] / self.beliefs[1]).cpu().numpy()

    def pieces(self, batch: np.ndarray) -> list[Piece]:
        """This process's share of a batch."""
        mine = np.array_split(batch, self.processes.num_processes)[self.processes.process_index]
        # An empty piece still runs, on a stand-in, because the processes must exchange gradients in step.
        return [
            Piece(indices, self.task.inputs(used := indices if len(indices) else batch[:1]), self.task.targets(used))
            for indices in np.array_split(mine, self.config.accumulation)
        ]

    def step(self, pieces: list[Piece], questions: int) -> None:
        """One update from a batch of `questions`, of which `pieces` are this process's."""
        config, position = self.config, self.position
        seed = np.random.SeedSequence([config.seed, position.step, self.processes.process_index]).generate_state(1)
        torch.manual_seed(int(seed[0]))
        self.shared.train()
        self.optimizer.zero_grad()
        counts, losses = torch.zeros(3, device=self.device), []
        for piece in pieces:
            with nullcontext() if piece is pieces[-1] else self.processes.no_sync(self.shared):
                with self._autocast():
                    logits = self.shared(piece.inputs).logits
                verdict = self.task.judge(logits.float(), piece.targets)
                each, right, confidence, belief = (values[: len(piece.indices)] for values in verdict)
                (each.sum() * self.processes.num_processes / questions).backward()  # gradients are then averaged
            counts += torch.stack([each.detach().sum(), right.sum(), (right & (confidence > config.c_sample)).sum()])
            losses.append(each.detach())
            self.epoch_beliefs.append((piece.indices, belief))
        loss, right, right_and_sure = self.processes.reduce(counts, "sum").tolist()
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), config.clip, foreach=True)
        if not math.isfinite(loss + float(norm)):
            raise self._not_finite(pieces, torch.cat(losses))
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(config, group["noam"], position.step, self.steps_an_epoch, position.plateaus)
        self.optimizer.step()
        if config.pemrc:
            share = position.pemrc.share(questions, right, right_and_sure, config)
            blend(self.estimate.parameters(), self.network.parameters(), share)
        position.step += 1
        position.totals[0] += loss
        position.totals[1] += right

    def validate(self, task: Task) -> tuple[float, float]:
        """The mean loss and the score, of PEMRC's estimate where there is one."""

        def judge(indices: np.ndarray) -> list[tuple[float, float]]:
            inputs = task.inputs(indices)  # outside autocast: this may run the frozen encoder
            with self._autocast():
                logits = self.estimate(inputs).logits
            scores = map(task.score, indices.tolist(), logits.argmax(-1).tolist())
            return list(zip(task.judge(logits.float(), task.targets(indices)).losses.tolist(), scores, strict=True))

        self.estimate.eval()
        loss, score = np.mean(map_batches(judge, task.images, "Validating"), 0).tolist()
        return loss, 100 * score

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed)

    def _finished(self) -> bool:
        done = len(self.position.history)
        return done >= self.epochs or done - self.position.best_epoch >= self.patience

    def _rest_of_epoch(self) -> Iterator[None]:
        epoch = len(self.position.history)
        order = batch_order(self.task.images, self.config.questions_together, self.config.seed, epoch)
        first = (self.position.step - epoch * self.steps_an_epoch) * self.batch_size
        batches = [order[start : start + self.batch_size] for start in range(first, len(order), self.batch_size)]
        last = time.monotonic()
        for batch, pieces in track(self.loaded(batches), f"Epoch {epoch + 1}/{self.epochs}", len(batches)):
            self.step(pieces, len(batch))
            self.position.totals[2] += (now := time.monotonic()) - last
            last = now
            yield

    def loaded(self, batches: list[np.ndarray]) -> Iterator[tuple[np.ndarray, list[Piece]]]:
        """A GPU's next batch is made while it works. On a CPU that would only take a core from the step."""
        if self.device.type == "cpu" or not batches:
            yield from ((batch, self.pieces(batch)) for batch in batches)
            return
        with ThreadPoolExecutor(
            1, initializer=torch.cuda.set_device, initargs=(torch.cuda.current_device(),)
        ) as loader:
            ready = loader.submit(self.pieces, batches[0])
            for number, batch in enumerate(batches, 1):
                pieces = ready.result()
                if number < len(batches):
                    ready = loader.submit(self.pieces, batches[number])
                yield batch, pieces

    def _close_epoch(self, validation: Task | None) -> None:
        position, (loss, right, seconds) = self.position, self.position.totals
        row = {"epoch": len(position.history) + 1, "loss": loss / len(self.task), "right": 100 * right / len(self.task)}
        self._gather_beliefs()
        if validation:
            row["val_loss"], row["val_score"] = self.validate(validation)
        row |= {"rate": self.optimizer.param_groups[0]["lr"], "seconds": seconds}
        improved = all(_merit(row) > _merit(earlier) for earlier in position.history)
        position.history.append(row)
        position.totals = [0.0, 0.0, 0.0]
        if improved or not validation:
            position.best_epoch = len(position.history)
        elif len(position.history) >= self.config.warmup_epochs:
            position.plateaus += 1

    def _gather_beliefs(self) -> None:
        gathered = torch.zeros_like(self.beliefs)
        for indices, beliefs in self.epoch_beliefs:
            gathered[0, indices], gathered[1, indices] = beliefs, 1
        self.beliefs += self.processes.reduce(gathered, "sum")
        self.epoch_beliefs.clear()

    def _not_finite(self, pieces: list[Piece], losses: Tensor) -> DeixisError:
        indices = np.concatenate([piece.indices for piece in pieces])
        broken = indices[~losses.isfinite().cpu().numpy()]
        named = "; ".join(self.task.examples[index].where for index in (broken if len(broken) else indices)[:5])
        return DeixisError(
            f"the loss or its gradient is not finite at step {self.position.step + 1}, in a batch with {named}.\n"
            "The last good checkpoint is kept. Check those rows, or lower training.rate."
        )


def _merit(row: dict[str, float]) -> tuple[float, float]:
    return row.get("val_score", 0), -row.get("val_loss", 0)
