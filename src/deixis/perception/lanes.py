"""Running networks side by side, each on its own share of the cores.

Threads that split one product must all finish it before any goes on, so one busy program elsewhere holds up every
one of them. Lanes never wait for each other.
"""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Barrier, Lock
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_LANES = 8  # each holds a decoded picture


def loaded_once(load: Callable[[Any], Result]) -> "functools.cached_property[Result]":
    """A cached property that lanes may ask for at the same moment."""
    lock = Lock()

    @functools.wraps(load)
    def locked(owner: Any) -> Result:
        with lock:
            if load.__name__ not in vars(owner):
                vars(owner)[load.__name__] = load(owner)
        return vars(owner)[load.__name__]

    return functools.cached_property(locked)


@functools.cache
def lanes(count: int, threads: int) -> ThreadPoolExecutor:
    """`count` lanes that share `threads` between them."""
    pool, all_there = ThreadPoolExecutor(count, "deixis-lane"), Barrier(count)

    def take_share() -> None:
        torch.get_num_threads()  # a thread's first use of torch would otherwise undo the next line
        torch.set_num_threads(max(threads // count, 1))
        all_there.wait()

    for started in [pool.submit(take_share) for _ in range(count)]:
        started.result()
    torch.set_num_threads(threads)  # the last setting is also the default for threads yet to come
    return pool


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lanes.cache_clear)  # a forked process has none of the threads


def start_both(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Future[Item], Future[Result]]:
    threads = torch.get_num_threads()
    pool = lanes(min(threads, 2), threads)
    return pool.submit(first), pool.submit(second)


def in_lanes(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map(function, items)`, a few items ahead."""
    threads = torch.get_num_threads()
    count = min(threads, MOST_LANES)
    under_way: deque[Future[Result]] = deque()
    try:
        for item in items:
            under_way.append(lanes(count, threads).submit(function, item))
            if len(under_way) > 2 * count:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    finally:
        for abandoned in under_way:
            abandoned.cancel()
