"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

DATA_HELP = "A table (CSV, Excel, JSON, Parquet), a published format, or hf:OWNER/NAME."


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, show_default=False)


Json = Annotated[bool, option("Print only JSON on standard output.", "--json")]
Force = Annotated[bool, option("Replace what is there, even if Deixis did not write it.", "--force")]
Model = Annotated[
    str | None, option("A model folder or hf:OWNER/NAME. Default: the starter.", "--model", metavar="DIR")
]
Picture = Annotated[Path, Argument(metavar="IMAGE", help="A picture file.")]
Explain = Annotated[Path | None, option("Draw why, as .png, .svg, .pdf or .html.", metavar="FILE")]
Boxes = Annotated[Path | None, option("A JSON list of label and box, in place of the detector's.", metavar="FILE")]
OwnAnswers = Annotated[
    list[str] | None, option("Answer from this list; repeat for each.", "-a", "--answer", metavar="TEXT")
]
Data = Annotated[str, Argument(help=DATA_HELP)]
DataFiles = Annotated[list[str], Argument(help=DATA_HELP)]
Questions = Annotated[
    list[str] | None, option("Put this to every picture; may be repeated.", "-q", "--question", metavar="TEXT")
]
Columns = Annotated[
    list[str] | None, option("Which heading a column has, such as image=File.", "--column", metavar="NAME=HEADING")
]
Images = Annotated[Path | None, option("Where the images are, if not where the format puts them.", metavar="DIR")]
Annotations = Annotated[Path | None, option("VQA's annotations, if not beside the questions.", metavar="FILE")]
Features = Annotated[str | None, option("Use features imported under this name.", metavar="NAME")]
Split = Annotated[str | None, option("Score only the rows with this split.", metavar="NAME")]
Kind = Annotated[str, Argument(metavar="KIND", help="stcgn for open questions, pptmco for choices.")]
OutFolder = Annotated[Path, option("The folder to write.", metavar="DIR")]
OutSheet = Annotated[Path, option("The file to write: .xlsx, .csv, .parquet or .jsonl.", metavar="FILE")]
Val = Annotated[str | None, option("Questions to validate on. Default: some are held out.", metavar="DATA|none")]
Epochs = Annotated[int | None, option("Default: suited to the data.", metavar="N")]
Seed = Annotated[int | None, option("Default: 0.", metavar="N")]
Start = Annotated[str | None, option("Update this model; 'starter' is the packaged one.", "--from", metavar="DIR")]
Preset = Annotated[str | None, option("small (default), paper, small-paper or tiny.", metavar="NAME")]
Config = Annotated[Path | None, option("Settings, as JSON or TOML.", metavar="FILE")]
Changes = Annotated[list[str] | None, option("One setting, such as model.rounds=4.", "--set", metavar="KEY=VALUE")]
GroupBy = Annotated[str | None, option("Keep rows that share this column's value on one side.", metavar="COLUMN")]
Trackers = Annotated[list[str] | None, option("Also log to wandb, mlflow or the like.", "--tracker", metavar="NAME")]

PAIRS = ("settings", "columns")
LISTS = ("questions", "answers", "trackers", "only")


def keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments, as the function of the same name takes them."""
    given = {name: value for name, value in arguments.items() if name != "as_json"}
    given |= {name: assignments(given[name]) for name in PAIRS if name in given}
    return given | {name: given[name] or () for name in LISTS if name in given}


def assignments(texts: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts or ()]
    if odd := [key for key, sign, _ in pairs if not sign]:
        raise BadParameter(f"{odd[0]!r} is not KEY=VALUE")
    return {key.strip(): value.strip() for key, _, value in pairs}
