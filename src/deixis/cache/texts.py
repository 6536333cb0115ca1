"""Parses and sentence vectors for a set of examples, kept in the store."""

import functools
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from deixis.cache.codec import parse_record, record_parse
from deixis.cache.shards import Record, Store
from deixis.data.example import Example
from deixis.locations import cache_root, existing_import
from deixis.perception.loaded import parser, text_encoder
from deixis.perception.settings import IMPORTED_PARSES, Network
from deixis.processes import join_processes, my_share
from deixis.progress import note, track
from deixis.types import DeixisError, Parse, fingerprint

CHUNK = 2048
# More than this would hold up training's first step for long; `extract` takes all that fits the disk.
SENTENCE_BYTES_UNASKED = 2 << 30
Words = Sequence[str]
SentenceVectors = Callable[[Sequence[Words]], list[np.ndarray]]


def parse_texts(network: Network, texts: Sequence[str]) -> Iterator[Parse]:
    if network.revision != IMPORTED_PARSES:
        yield from parser(network)(texts)
        return
    store = Store(existing_import(network.name))
    for text, position in zip(texts, store.find(texts).tolist(), strict=True):
        if position < 0:
            raise DeixisError(f"the imported parses {network.name!r} have none for {text!r}")
        yield record_parse(store.read(position))


def cached_parses(examples: Sequence[Example], network: Network) -> Callable[[int], Parse]:
    """Each example's parse, by its index."""
    texts = [example.question for example in examples]
    if network.revision == IMPORTED_PARSES:
        store = Store(existing_import(network.name))
    else:
        store = Store(cache_root() / "parses" / fingerprint(str(network)))
        _fill(store, texts, "Parsing", lambda chunk: map(parse_record, parser(network)(chunk)))
    positions = store.find(texts)
    if (positions < 0).any():
        example = examples[int(positions.argmin())]
        raise DeixisError(f"{example.where}: the parses {network.name!r} have none for {example.question!r}")
    read = functools.lru_cache(1 << 16)(lambda position: record_parse(store.read(position)))
    return lambda index: read(int(positions[index]))


def cached_sentences(sentences: Iterable[Words], network: Network, eagerly: bool = False) -> SentenceVectors:
    """Vectors come from the store where they fit in it, and from the encoder where they do not."""
    store = Store(cache_root() / "sentences" / fingerprint(str(network)))
    keys = list(dict.fromkeys(map("\t".join, sentences)))
    if missing := store.missing(keys):
        encoder = text_encoder(network)
        needed = sum(key.count("\t") + 1 for key in missing) * encoder.width * 2
        cache_root().mkdir(parents=True, exist_ok=True)
        room = shutil.disk_usage(cache_root()).free // 2
        fits = needed <= (room if eagerly else min(room, SENTENCE_BYTES_UNASKED))
        if join_processes().gather_for_metrics([fits], use_gather_object=True)[0]:  # all must decide alike
            note(f"Sentence vectors: caching {len(missing):,} new texts ({needed / 1e6:,.1f} MB).")
            _fill(
                store,
                keys,
                "Encoding",
                lambda chunk: ({"rows": r} for r in encoder.sentences(list(map(_words, chunk)))),
            )
        else:
            advice = "they do not fit the disk" if needed > room else "`deixis extract` would cache them"
            note(f"Sentence vectors: computed for each batch ({needed / 1e9:,.1f} GB; {advice}).")

    def vectors(texts: Sequence[Words]) -> list[np.ndarray]:
        positions = store.find(map("\t".join, texts)).tolist()
        absent = [text for text, position in zip(texts, positions, strict=True) if position < 0]
        fresh = iter(text_encoder(network).sentences(absent) if absent else ())
        return [next(fresh) if position < 0 else store.read(position)["rows"] for position in positions]

    return vectors


def _words(key: str) -> list[str]:
    return key.split("\t")


def _fill(store: Store, keys: list[str], description: str, make: Callable[[list[str]], Iterable[Record]]) -> None:
    """Chunks are cut from all the keys, not the missing ones, so an interruption leaves the later ones as they were."""
    missing, distinct = set(store.missing(keys)), iter(dict.fromkeys(keys))
    chunks = my_share(
        [chunk for chunk in iter(lambda: list(islice(distinct, CHUNK)), []) if not missing.isdisjoint(chunk)]
    )

    def records() -> Iterator[tuple[str, Record]]:
        for chunk in track(chunks, description, len(chunks)):
            wanted = [key for key in chunk if key in missing]
            yield from zip(wanted, make(wanted), strict=True)

    store.write(records())
    join_processes().wait_for_everyone()
    store.refresh()
