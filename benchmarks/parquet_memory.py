"""Peak memory while every picture of a data set is read: `python -m benchmarks.parquet_memory [GIGABYTES...]`.

The pictures are random bytes, which the reader never decodes and Parquet cannot compress.
"""

import base64
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from deixis.data.example import reading_order
from deixis.data.questions import read_questions

PICTURE_BYTES = 160_000  # a COCO photo


def rows(count: int) -> Iterator[dict[str, Any]]:
    random = np.random.default_rng(0)
    for _ in range(count):
        picture = {"bytes": b"\xff\xd8\xff" + random.bytes(PICTURE_BYTES), "path": None}
        yield {"image": picture, "question": "What is this?", "answer": "noise"}


def write_with_datasets(folder: Path, count: int) -> Path:
    import datasets

    datasets.disable_progress_bars()
    text = datasets.Value("string")
    features = datasets.Features(image=datasets.Image(), question=text, answer=text)
    data = datasets.Dataset.from_generator(rows, features, cache_dir=str(folder), gen_kwargs={"count": count})
    data.to_parquet(folder / "data.parquet")
    return folder / "data.parquet"


def write_as_one_group(folder: Path, count: int) -> Path:
    """As pandas does."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(list(rows(count))), folder / "data.parquet")
    return folder / "data.parquet"


def write_tsv(folder: Path, count: int) -> Path:
    with (folder / "data.tsv").open("wb") as file:
        file.write(b"index\timage\tquestion\tanswer\n")
        for index, row in enumerate(rows(count * 3 // 4)):  # base64 is a third longer
            file.write(b"%d\t%s\tWhat is this?\tnoise\n" % (index, base64.b64encode(row["image"]["bytes"])))
    return folder / "data.tsv"


def read_all(path: Path) -> str:
    started = time.process_time()
    pictures = sorted({example.embedded for example in read_questions(path).examples}, key=reading_order)
    indexed = time.process_time()
    total = sum(len(picture.read()) for picture in pictures)
    reading = time.process_time() - indexed
    return (
        f"{path.stat().st_size / 1e9:.2f} GB, {len(pictures):,} pictures of {total / 1e9:.2f} GB: "
        f"peak {peak_megabytes()} MB; CPU {indexed - started:.1f} s to index, {reading:.1f} s to read"
    )


def peak_megabytes() -> int:
    """Linux only. Unlike getrusage, this does not inherit the parent's peak."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) // 1024


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(sizes: list[float]) -> None:
    for write in (write_with_datasets, write_as_one_group, write_tsv):
        for gigabytes in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = in_new_process(write, Path(folder), int(gigabytes * 1e9 / PICTURE_BYTES))
                print(write.__name__, in_new_process(read_all, path), flush=True)


if __name__ == "__main__":
    main([float(size) for size in sys.argv[1:]] or [0.2, 2])
