"""Eight clients at once against a server of its own (Linux): python -m benchmarks.many_clients"""

import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from PIL import Image
from skimage import data

CLIENTS, ROUNDS, REQUESTS = 8, 4, 200  # each round's; half are uploads, so the scenes kept reach their limit
PHOTOS = ("chelsea", "astronaut", "coffee", "rocket", "camera", "coins", "brick", "grass")
QUESTION = "What is this?"


def converse(address, photo):
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        first = client.post("api/scenes", files={"image": photo}, data={"question": QUESTION}).raise_for_status().json()
        again = client.post(f"api/scenes/{first['scene']}/ask", json={"question": QUESTION}).raise_for_status().json()
    return first["answers"][0]["top"], again["top"]


def main():
    photos = []
    for name in PHOTOS:
        Image.fromarray(getattr(data, name)()).save(jpeg := io.BytesIO(), "JPEG")
        photos.append(jpeg.getvalue())
    with subprocess.Popen(
        [sys.executable, "-m", "deixis", "serve", "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http://127\S+", line)))
            alone = {photo: converse(address, photo) for photo in photos}
            sent = [photos[number % CLIENTS] for number in range(REQUESTS // 2)]
            for _ in range(ROUNDS):
                with ThreadPoolExecutor(CLIENTS) as clients:
                    right = 2 * sum(clients.map(lambda photo: converse(address, photo) == alone[photo], sent))
                memory = int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) / 1024
                print(
                    f"{right} of {REQUESTS} replies equal those to a lone client; private memory {memory:.0f} MB",
                    flush=True,
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
