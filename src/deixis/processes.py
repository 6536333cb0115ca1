"""Sharing work between the processes that `torchrun` starts. With one process, all of this is a plain loop."""

import atexit
import gc
import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import torch
from torch import distributed

from deixis.progress import track

if TYPE_CHECKING:
    from accelerate import Accelerator

Item = TypeVar("Item")
Result = TypeVar("Result")
BATCH_SIZE = 128


def join_processes() -> "Accelerator":
    from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs  # `ask` does without

    # A first extraction can keep one process waiting for another for hours.
    handlers = [
        InitProcessGroupKwargs(timeout=timedelta(days=1)),
        DistributedDataParallelKwargs(broadcast_buffers=False),
    ]
    on_cpu = not torch.cuda.is_available()
    # Without cpu=True, each CPU process would train alone.
    return Accelerator(cpu=on_cpu, kwargs_handlers=handlers)


@atexit.register
def _leave_processes() -> None:
    """Gloo's threads abort a process, after all its work is done, if they outlive the interpreter."""
    if distributed.is_available() and distributed.is_initialized() and distributed.get_backend() == "gloo":
        gc.collect()  # a finished trainer may still hold the group
        distributed.destroy_process_group()


def is_main() -> bool:
    return os.environ.get("RANK", "0") == "0"


def my_share(items: Sequence[Item]) -> Sequence[Item]:
    """This process's part. All must have listed the same items before any starts, so this waits for them."""
    processes = join_processes()
    processes.wait_for_everyone()
    return items[processes.process_index :: processes.num_processes]


def map_batches(
    function: Callable[[np.ndarray], Sequence[Result]], images: np.ndarray, description: str, size: int = BATCH_SIZE
) -> list[Result]:
    """One result for each example, in order, on every process. The batches are the same for any process count."""
    from accelerate.utils import gather_object

    order = np.argsort(images, kind="stable")
    batches = my_share([order[start : start + size] for start in range(0, len(order), size)])
    results: list[tuple[int, Result]] = []
    with torch.no_grad():
        for batch in track(batches, description, len(batches)):
            results += zip(batch.tolist(), function(batch), strict=True)
    return [result for _, result in sorted(gather_object(results), key=lambda pair: pair[0])]
