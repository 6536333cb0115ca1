"""CPU time and memory of reading and writing extreme files, each in a new process capped at 2 GB (Linux).

python benchmarks/reading.py FOLDER    # the inputs are made in FOLDER, once
"""

import argparse
import io
import os
import resource
import struct
import subprocess
import sys
import time
import zipfile
import zlib
from pathlib import Path

import openpyxl
from openpyxl.styles import Font

from deixis.data.images import read_picture
from deixis.data.questions import read_questions
from deixis.types import DeixisError

MEMORY_CAP = 2 * 10**9
HEADER = ["image", "question", "answer"]


def rgba_png(path: Path, width: int, height: int) -> None:
    """Written a row at a time, so that making it needs no memory."""
    packer = zlib.compressobj(1)
    row = b"\0" + b"\x40\x80\xc0\x80" * width
    pixels = b"".join(packer.compress(row) for _ in range(height)) + packer.flush()
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0), b"IDAT" + pixels, b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def one_question() -> openpyxl.Workbook:
    book = openpyxl.Workbook()
    book.active.append(HEADER)
    book.active.append(["a.jpg", "Which?", "cat"])
    return book


def styled_last_column(path: Path) -> None:
    book = one_question()
    for row in range(3, 5003):
        book.active.cell(row, 16_384).font = Font(bold=True)
    book.save(path)


def unpacks_to_a_gigabyte(path: Path) -> None:
    one_question().save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as small, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as large:
        for name in small.namelist():
            before, word, after = small.read(name).partition(b"Which?")
            with large.open(name, "w") as part:
                part.write(before + word)
                for _ in range(1000 if word else 0):
                    part.write(b"x" * 10**6)
                part.write(after)


def long_table(path: Path) -> None:
    rows = (f"{row // 5}.jpg,Is there a crack near tile {row}?,no\n" for row in range(100_000))
    path.write_text(",".join(HEADER) + "\n" + "".join(rows))


INPUTS = {
    "rgba-119-megapixels.png": lambda path: rgba_png(path, 12_000, 9_916),
    "rgba-132-megapixels.png": lambda path: rgba_png(path, 12_000, 11_000),
    "unpacks-to-1-GB.xlsx": unpacks_to_a_gigabyte,
    "styled-last-column.xlsx": styled_last_column,
    "100000-rows.csv": long_table,
}
OUTPUTS = [f"write-{rows}{suffix}" for suffix in (".csv", ".xlsx", ".parquet") for rows in (3_000, 30_000)]


def write(path: Path) -> None:
    from deixis.data.sheets import write_sheet

    count = int(path.stem.removeprefix("write-"))
    rows = ({"image": f"{row}.jpg", "question": "Which?", "answer": "cat", "confidence": 0.5} for row in range(count))
    with path.open("wb") as file:
        write_sheet(file, path.suffix, [*HEADER, "confidence"], rows)


def megabytes(field: str) -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024 / 10**6


def measure(path: Path) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    job = write if path.name in OUTPUTS else read_picture if path.suffix == ".png" else read_questions
    memory, start = megabytes("VmRSS"), time.process_time()
    try:
        job(path)
        outcome = "done"
    except DeixisError as error:
        outcome = str(error).removeprefix(f"{path}: ")[:70]
    seconds = time.process_time() - start
    peak = megabytes("VmHWM")
    print(f"{path.name:26} {seconds:6.2f} s {peak - memory:6.0f} MB  {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", help="measure this one file, in this process")
    arguments = parser.parse_args()
    if arguments.only:
        return measure(arguments.folder / arguments.only)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in [*INPUTS, *OUTPUTS]:
        if name in INPUTS and not (arguments.folder / name).exists():
            INPUTS[name](arguments.folder / name)
        command = [sys.executable, __file__, arguments.folder, "--only", name]
        subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})


if __name__ == "__main__":
    main()
