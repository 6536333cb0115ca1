"""Published features and parses, read as streams. No file can run code when it is loaded."""

import base64
import functools
import pickle
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.cache.codec import parse_record, scene_record
from deixis.cache.shards import Record, Store
from deixis.locations import imported_folder
from deixis.progress import track
from deixis.types import COLOUR_BINS, DeixisError, Parse, Scene

Entry = tuple[str, Record]
MAX_LINE_BYTES = 64 << 20
PICTURE_SUFFIX = re.compile(r"(\.(jpe?g|png|webp|tiff?|bmp|heic))?(\.npz)?$", re.IGNORECASE)


def image_id(name: str | int) -> str:
    """What imported features are filed under: COCO_val2014_000000000139.jpg, 139.jpg and 139 are all "139"."""
    stem = PICTURE_SUFFIX.sub("", Path(str(name)).name, count=1)
    return number[1] if (number := re.fullmatch(r"(?:COCO_[\w-]+_)?0*([0-9]+)", stem)) else stem


def import_files(paths: Sequence[Path], name: str) -> dict[str, int]:
    """Add what the files hold to the import `name`. What is there already is skipped, so a rerun resumes."""
    store = Store(imported_folder(name))
    files = [file for path in paths for file in (sorted(path.glob("*.npz")) or [path] if path.is_dir() else [path])]
    added = store.write(_new_entries(files, store, name))
    return {"added": added, "total": len(store)}


def _new_entries(files: list[Path], store: Store, name: str) -> Iterator[Entry]:
    layout = _layout(store.read(0)) if len(store) else None
    seen: dict[str, int] = {}
    entries = ((path, *entry) for path in files for entry in _entries(path))
    for path, key, record in track(entries, "Importing", None):
        if (layout := layout or _layout(record)) != _layout(record):
            raise DeixisError(f"{path}: holds {_layout(record)}, but {name!r} holds {layout}; use another name")
        content = _content(record)
        position = int(store.find([key])[0])
        earlier = _content(store.read(position)) if position >= 0 else seen.get(key)
        if earlier is None:
            seen[key] = content
            yield key, record
        elif earlier != content:
            raise DeixisError(f"{path}: {name!r} already holds something else for {key!r}; use another name")


def _layout(record: Record) -> str:
    return f"features {record['features'].shape[1]} wide" if "features" in record else "parses"


def _content(record: Record) -> int:
    return hash(record["features" if "features" in record else "parse"].tobytes())


def _entries(path: Path) -> Iterator[Entry]:
    try:
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(b"\x89HDF"):
            yield from _ban(path)
        elif start.startswith(b"PK"):
            yield _npz(path)
        elif re.match(rb"[^\t\n]+(\t[0-9]+){3}\t", start):
            yield from _bottom_up(path)
        elif re.search(rb"(?m)^1\t", start):
            yield from _conllu(path)
        else:
            raise DeixisError(f"{path}: not a bottom-up TSV, an .npz, BAN's HDF5 or CoNLL-U")
    except (OSError, KeyError, ValueError, IndexError, EOFError, zipfile.BadZipFile) as error:
        raise DeixisError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _scene(size: tuple[int, int], boxes: np.ndarray, features: np.ndarray) -> Record:
    """`boxes` are fractions. Region 0, the whole image, gets the mean of the others."""
    if not len(boxes) or boxes.shape != (len(features), 4) or features.ndim != 2:
        raise ValueError(f"boxes of shape {boxes.shape} do not fit features of shape {features.shape}")
    if not (np.isfinite(boxes).all() and np.abs(features).max() <= np.finfo(np.float16).max):
        raise ValueError("the boxes or features are not all finite 16-bit numbers")
    regions = len(boxes) + 1
    features = np.vstack([features.mean(0, dtype=np.float32), features])
    boxes = np.vstack([[0, 0, 1, 1], boxes.clip(0, 1)])
    colours, depth = np.zeros((regions, COLOUR_BINS)), np.zeros((1, 1))
    return scene_record(Scene(size, boxes, ("",) * regions, np.zeros(regions), features, colours, depth, ""))


def _bottom_up(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(functools.partial(file.readline, MAX_LINE_BYTES), b""), 1):
            if not line.strip():
                continue
            try:
                name, width, height, count, *arrays = line.rstrip().split(b"\t")
                boxes, features = (
                    np.frombuffer(base64.b64decode(text), "<f4").reshape(int(count), -1) for text in arrays
                )
                size = int(width), int(height)
                record = _scene(size, boxes / np.tile(size, 2), features)
            except ValueError as error:
                raise DeixisError(f"{path}, row {number}: not six whole bottom-up columns ({error})") from error
            yield image_id(name.decode()), record


def _npz(path: Path) -> Entry:
    with np.load(path, allow_pickle=False) as file:
        features, boxes, size = file["x"], file["bbox"], (int(file["image_w"].item()), int(file["image_h"].item()))
    # OpenVQA stores width x boxes; the same lab's extractor stores boxes x width.
    features = features if len(features) == len(boxes) else features.T
    return image_id(path.name), _scene(size, boxes / np.tile(size, 2), features)


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def _ban(path: Path) -> Iterator[Entry]:
    import h5py

    index = path.with_name(f"{path.stem}_imgid2idx.pkl")
    try:
        with index.open("rb") as stream:
            rows = sorted(_PlainUnpickler(stream).load().items(), key=lambda item: item[1])
    except FileNotFoundError as error:
        raise DeixisError(f"{path}: its image ids are in {index.name}, which is not beside it") from error
    except (pickle.UnpicklingError, AttributeError, TypeError) as error:
        raise DeixisError(f"{index}: not a plain table of image ids: {error}") from error
    with h5py.File(path) as file:
        spans = file["pos_boxes"][:] if "pos_boxes" in file else None
        for name, row in rows:
            where = row if spans is None else slice(*spans[row])
            fractions, pixels = file["spatial_features"][where][:, :4], file["image_bb"][where]
            width, height = np.rint(pixels[:, 2:].sum(0) / np.maximum(fractions[:, 2:].sum(0), 1e-6)).astype(int)
            yield image_id(name), _scene((int(width), int(height)), fractions, file["image_features"][where])


def _conllu(path: Path) -> Iterator[Entry]:
    """Sentences are filed by their `# text`. With `# newpar` or `# newdoc` marks, a paragraph is one question."""
    import conllu

    with path.open(encoding="utf-8-sig") as file:
        marks = Counter(line[:8] for line in file if line.startswith(("# newpar", "# newdoc")))
        marked = max(marks.values(), default=0) > 1  # a single mark only opens the file
        file.seek(0)
        text, parse = "", Parse((), (), (), ())
        try:
            for number, sentence in enumerate(conllu.parse_incr(file), 1):
                if "text" not in sentence.metadata:
                    raise DeixisError(f"{path}, sentence {number}: no '# text = ...' line says which question it is")
                if text and (not marked or any(key.startswith(("newpar", "newdoc")) for key in sentence.metadata)):
                    yield text, parse_record(parse)
                    text, parse = "", Parse((), (), (), ())
                text = " ".join([*text.split(), *sentence.metadata["text"].split()])
                parse = _extended(parse, [token for token in sentence if isinstance(token["id"], int)], number)
        except conllu.exceptions.ParseException as error:
            raise DeixisError(f"{path}: {error}") from error
        if text:
            yield text, parse_record(parse)


def _extended(parse: Parse, tokens: list[Any], number: int) -> Parse:
    if not tokens or not all(token.get("head") in range(len(tokens) + 1) for token in tokens):
        raise ValueError(f"sentence {number} has a word whose head is not in it")
    return Parse(
        parse.words + tuple(token["form"] for token in tokens),
        parse.tags + tuple(token["xpos"] or token["upos"] for token in tokens),
        parse.heads + tuple(token["head"] - 1 + len(parse.words) if token["head"] else -1 for token in tokens),
        parse.relations + tuple(token["deprel"] for token in tokens),
    )
