"""Memory as a folder grows tenfold: python -m benchmarks.folder PHOTOS WORK

PHOTOS is a folder of pictures. Where it has too few, they are used again under other names.
"""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

QUESTIONS = ["Is there a person?", "What room is this?", "What animal is this?"]


def private_megabytes(process):
    """Not counting mapped files, such as the cache, which the system can drop at will."""
    status = dict(line.split(":") for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(status.get("RssAnon", "0").split()[0]) / 1024


def main(photos, work):
    for count in (1000, 10_000):
        folder = work / f"photos-{count}"
        for number, photo in enumerate(islice(cycle(sorted(photos.iterdir())), count)):
            (link := folder / str(number // 500) / f"{number}{photo.suffix}").parent.mkdir(parents=True, exist_ok=True)
            if not link.exists():
                os.symlink(photo.absolute(), link)
        command = ["predict", folder, *(f"--question={text}" for text in QUESTIONS), "--out", work / f"{count}.xlsx"]
        process, peak = subprocess.Popen([sys.executable, "-m", "deixis", *command]), 0.0
        while process.poll() is None:
            peak = max(peak, private_megabytes(process))
            time.sleep(0.2)
        print(f"{count:,} photos: at most {peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
