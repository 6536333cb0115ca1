"""Progress and notes. They go to standard error, from the first process only."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from deixis.types import printable

Item = TypeVar("Item")
LOG_EVERY_SECONDS = 30

# Markup is off so that a user's "[person1]" prints as typed.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, quiet=os.environ.get("RANK", "0") != "0")


def note(message: str) -> None:
    console.print(printable(message), soft_wrap=True)


def track(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    """A bar with the time left; in a log file, a line now and then."""
    columns = TextColumn(description, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    if console.is_terminal:
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
            yield from progress.track(items, total=total)
        return
    started = logged = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - logged > LOG_EVERY_SECONDS:
            left = f"/{total}, {(now - started) / done * (total - done) / 60:.1f} min left" if total else ""
            note(f"{description} {done}{left}")
            logged = now
