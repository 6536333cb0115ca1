"""Text -> Parse, by spaCy."""

import asyncio
import importlib.util
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import spacy
from filelock import FileLock

from deixis.outputs import remember_written
from deixis.perception.framing import unframed
from deixis.perception.settings import SPACY_PIPELINE, UNFRAMED, Network
from deixis.progress import note
from deixis.types import DeixisError, Parse

PACKAGE = "spacy-model-en_core_web_md ==3.8.0"
PACKAGE_SHA256 = "7f17980c348cfb26040533a7f94aa228740375c5645256b1861a52a546f14a6c"
# A pipeline's table of all the strings that it ever saw takes longer to load than the rest together.
UNUSED_PARTS = ["ner", "lemmatizer", "attribute_ruler", "senter", "strings"]


class Parser:
    def __init__(self, network: Network, downloads: Path) -> None:
        source: str | Path = network.source
        if source == SPACY_PIPELINE and importlib.util.find_spec(SPACY_PIPELINE) is None:
            source = _fetch_pipeline(downloads)
        try:
            self.pipeline = spacy.load(source, exclude=UNUSED_PARTS)
        except OSError as error:
            raise DeixisError(f"{source} is neither a spaCy pipeline nor the name of imported parses") from error
        self.unframes = network.reading == UNFRAMED
        self.tags = list(self.pipeline.get_pipe("tagger").labels)
        self.relations = list(self.pipeline.get_pipe("parser").labels)
        for label in self.tags + self.relations:
            for part in label.split("||"):  # a crossing link's label is two joined
                self.pipeline.vocab.strings.add(part)

    def __call__(self, texts: Iterable[str]) -> Iterator[Parse]:
        for document in self.pipeline.pipe(map(unframed, texts) if self.unframes else texts, batch_size=256):
            yield Parse(
                words=tuple(token.text for token in document),
                tags=tuple(token.tag_ for token in document),
                heads=tuple(-1 if token.head.i == token.i else token.head.i for token in document),
                relations=tuple(token.dep_ for token in document),
            )


def _fetch_pipeline(downloads: Path) -> Path:
    """spaCy's pipelines are not on PyPI, so the default one comes from conda-forge, checked by hash."""
    folder = downloads / f"{SPACY_PIPELINE}-3.8.0"
    if folder.exists():
        return folder
    downloads.mkdir(parents=True, exist_ok=True)
    with FileLock(downloads / "spacy.lock"), tempfile.TemporaryDirectory(dir=downloads) as scratch:
        if not folder.exists():
            note(f"Fetching spaCy's {SPACY_PIPELINE} (30 MB, once)")
            try:
                with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
                    thread.submit(asyncio.run, _download(Path(scratch))).result()
            except Exception as error:  # rattler's errors share no base class
                raise DeixisError(f"cannot fetch {SPACY_PIPELINE}; its first use needs the network: {error}") from error
            next(Path(scratch).rglob("config.cfg")).parent.rename(folder)
            for file in filter(Path.is_file, folder.rglob("*")):
                remember_written(file)
    return folder


async def _download(folder: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    (records,) = await Gateway(cache_dir=folder / "index").query(
        ["conda-forge"], ["noarch"], [PACKAGE], recursive=False
    )
    (record,) = (record for record in records if record.sha256.hex() == PACKAGE_SHA256)
    await download_and_extract(Client(), record.url, folder / "package", bytes.fromhex(PACKAGE_SHA256))
