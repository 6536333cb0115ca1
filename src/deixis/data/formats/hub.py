"""A data set on the Hugging Face Hub: `hf:OWNER/NAME[/SUBFOLDER][:SPLIT]`. Only Parquet is fetched; no code runs."""

import re
from pathlib import Path

from deixis.data.example import Questions
from deixis.data.formats.format import TABLE_OPTIONS, Format
from deixis.data.formats.parquet import SUFFIXES, read_shards
from deixis.data.formats.pictures import files_under
from deixis.data.reading import Reading
from deixis.data.table import SPLITS
from deixis.types import DeixisError

PREFIX = "hf:"
ADDRESS = re.compile(r"hf:(?P<repo>[\w.-]+/[\w.-]+)(/(?P<subfolder>[^:*?\[]+))?(:(?P<split>[\w.-]+))?")
CONVERTED = "refs/convert/parquet"  # where the Hub keeps its Parquet copy of a data set uploaded in another form


def _read(path: Path, reading: Reading) -> Questions:
    address = ADDRESS.fullmatch(path.as_posix())
    if not address or ".." in path.parts:
        raise DeixisError(
            f"{path}: name a data set as hf:OWNER/NAME, hf:OWNER/NAME:SPLIT or hf:OWNER/NAME/FOLDER:SPLIT"
        )
    repo, subfolder, split = address["repo"], address["subfolder"] or "", address["split"]
    for revision in (None, CONVERTED):
        folder = _download(repo, revision, subfolder, split) / subfolder
        shards = list(files_under(folder, SUFFIXES)) if folder.is_dir() else []
        shards = [shard for shard in shards if not split or _is_of_split(shard.relative_to(folder), split)]
        if shards:
            _refuse_several_subsets(shards, folder, path)
            return read_shards(shards, folder, reading)
    raise DeixisError(f"{path}: has no Parquet files" + (f" of a split named {split!r}" if split else ""))


def _download(repo: str, revision: str | None, subfolder: str, split: str | None) -> Path:
    import huggingface_hub  # slow to import

    start = f"{subfolder}/*" if subfolder else "*"
    patterns = [f"{start}{name}*.parquet" for name in _spellings(split)] if split else [f"{start}.parquet"]
    try:
        folder = huggingface_hub.snapshot_download(
            repo, repo_type="dataset", revision=revision, allow_patterns=patterns
        )
    except Exception as error:  # the Hub's client raises its own errors, the system's and its HTTP library's
        wanted = f"{split!r} as Parquet" if split else "it as Parquet"
        step = f"found no files of {wanted}, and the Hub's copy" if revision else "the data set"
        raise DeixisError(f"{PREFIX}{repo}: {step} could not be downloaded ({error})") from error
    return Path(folder).absolute()


def _spellings(split: str) -> list[str]:
    """`val` also finds `validation`."""
    return [name for name, meaning in SPLITS.items() if meaning == SPLITS.get(split)] or [split]


def _is_of_split(shard: Path, split: str) -> bool:
    """As in `test-00000-of-00002.parquet` or `test/0000.parquet`, but not `testdev-00000-of-00001.parquet`."""
    names = [*shard.parent.parts, re.sub(r"-[0-9]+(-of-.*)?$", "", shard.stem)]
    return not set(_spellings(split)).isdisjoint(names)


def _refuse_several_subsets(shards: list[Path], folder: Path, path: Path) -> None:
    parents = (shard.parent.relative_to(folder).parts for shard in shards)
    subsets = sorted({parts[0] for parts in parents if parts and parts[0] not in SPLITS})
    if len(subsets) > 1:
        raise DeixisError(f"{path}: holds several subsets ({', '.join(subsets)}); name one, as hf:OWNER/NAME/FOLDER")


FORMAT = Format("hub", lambda source: str(source.path).startswith(PREFIX), _read, TABLE_OPTIONS)
