"""The `deixis` command. It stays thin, and imports the API only inside a command, so that `--help` is instant."""

import io
import sys
from collections.abc import Callable

import typer

from deixis.cli import asking, housekeeping, runs

app = typer.Typer(
    help="Answer questions about a picture, and show why.",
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
    "train": runs.train,
    "eval": runs.evaluate,
    "predict": runs.predict,
    "score": runs.score,
    "ablate": runs.ablate,
    "extract": housekeeping.extract,
    "import": housekeeping.import_features,
    "export": housekeeping.export,
    "cache": housekeeping.cache,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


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
