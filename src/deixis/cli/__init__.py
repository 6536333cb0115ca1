"""The `deixis` command. It stays thin, and imports the API only inside a command, so that `--help` is instant."""

import functools
import io
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

import deixis
from deixis.cli import answering, asking, housekeeping, training

INTERRUPTED = 130
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "ask": asking.ask,
    "choose": asking.choose,
    "boxes": asking.boxes,
    "serve": asking.serve,
    "predict": answering.predict,
    "train": training.train,
    "review": answering.review,
    "eval": answering.evaluate,
    "score": answering.score,
    "compare": answering.compare,
    "ablate": training.ablate,
    "extract": housekeeping.extract,
    "import": housekeeping.import_features,
    "export": housekeeping.export,
    "cache": housekeeping.cache,
}
RESUMABLE = ("predict", "train", "review", "eval", "compare", "ablate", "extract", "import")


def _saying_how_to_carry_on(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def interruptible(**arguments: Any) -> None:
        try:
            command(**arguments)
        except KeyboardInterrupt:
            print("\nStopped. The work so far is kept, and the same command carries on.", file=sys.stderr)
            sys.exit(INTERRUPTED)

    return interruptible


for name, command in COMMANDS.items():
    app.command(name)(_saying_how_to_carry_on(command) if name in RESUMABLE else command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"deixis {deixis.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Answer questions about a picture, and show why."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every answer
    try:
        app(prog_name="deixis")
    except Exception as error:
        from deixis.types import DeixisError, printable

        if not isinstance(error, DeixisError | OSError):
            raise
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        print(f"deixis: {printable(cause)}", file=sys.stderr)
        sys.exit(2)
