"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, show_default=False)


Json = Annotated[bool, option("Print only JSON on standard output.", "--json")]
Model = Annotated[
    str | None, option("A model folder or hf:OWNER/NAME. Default: the starter.", "--model", metavar="DIR")
]
Picture = Annotated[Path, Argument(metavar="IMAGE", help="A picture file.")]
Explain = Annotated[Path | None, option("Draw why, as .png, .svg, .pdf or .html.", metavar="FILE")]
Boxes = Annotated[Path | None, option("A JSON list of label and box, in place of the detector's.", metavar="FILE")]
Data = Annotated[Path, Argument(help="A table (CSV, Excel, JSON, JSON Lines), or official VQA or VCR questions.")]
DataFiles = Annotated[
    list[Path], Argument(help="Tables (CSV, Excel, JSON, JSON Lines), or official VQA or VCR questions.")
]
Images = Annotated[Path | None, option("Where the images are, if not where the format puts them.", metavar="DIR")]
Annotations = Annotated[Path | None, option("VQA's annotations, if not beside the questions.", metavar="FILE")]
Features = Annotated[str | None, option("Use features imported under this name.", metavar="NAME")]
Kind = Annotated[str, Argument(metavar="{stcgn,pptmco}", help="stcgn for open questions, pptmco for choices.")]
OutFolder = Annotated[Path, option("The folder to write.", metavar="DIR")]
Val = Annotated[str | None, option("Questions to validate on. Default: a share of the images.", metavar="DATA|none")]
Epochs = Annotated[int | None, option("Default: suited to the data.", metavar="N")]
Seed = Annotated[int | None, option("Default: 0.", metavar="N")]
Start = Annotated[str | None, option("Fine-tune this model; 'starter' is the packaged one.", "--from", metavar="DIR")]
Preset = Annotated[str | None, option("small (default), paper, small-paper or tiny.", metavar="NAME")]
Config = Annotated[Path | None, option("Settings, as JSON or TOML.", metavar="FILE")]
Changes = Annotated[list[str] | None, option("One setting, such as model.rounds=4.", "--set", metavar="KEY=VALUE")]
GroupBy = Annotated[str | None, option("Keep rows that share this column's value on one side.", metavar="COLUMN")]


def assignments(texts: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts or ()]
    if odd := [key for key, sign, _ in pairs if not sign]:
        raise BadParameter(f"{odd[0]!r} is not KEY=VALUE")
    return {key.strip(): value.strip() for key, _, value in pairs}
