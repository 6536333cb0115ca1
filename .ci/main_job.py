"""What most users do, once through, with whatever versions are installed. It needs no test library."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import traceback
import urllib.request
from pathlib import Path

import openpyxl
import pyarrow.parquet
from PIL import Image, ImageDraw
from skimage import data

from deixis.cli import app

COLOURS = ("red", "blue", "green")
ANIMAL = "What animal is this?"


def deixis(*arguments):
    """The command's output. It runs in this process, so that the networks load once."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        app(list(arguments), prog_name="deixis", standalone_mode=False)
    return output.getvalue()


def write_inputs():
    cat = Image.fromarray(data.chelsea())
    for suffix in ("jpg", "avif"):
        cat.save(f"cat.{suffix}")
    workbook = openpyxl.Workbook()
    workbook.active.append(["image", "question", "answer"])
    choices = ["image,question,A,B,C,answer"]
    for number in range(12):
        image, colour = Image.new("RGB", (64, 64), "white"), COLOURS[number % 3]
        ImageDraw.Draw(image).regular_polygon((20 + 2 * number, 40 - number, 18), 3 + number % 4, 9 * number, colour)
        image.save(f"{number}.png")
        workbook.active.append([f"{number}.png", "What color is the shape?", colour])
        choices.append(f"{number}.png,What color is the shape?,{','.join(COLOURS)},{'ABC'[number % 3]}")
    workbook.save("shapes.xlsx")
    Path("choices.csv").write_text("\n".join(choices), "utf-16")


def show_help():
    assert "--explain" in deixis("ask", "--help")


def ask():
    assert "cat" in deixis("ask", "cat.avif", ANIMAL, "--explain", "why.png")
    assert Image.open("why.png").width > 500


def choose():
    deixis("choose", "cat.jpg", ANIMAL, "-a", "a cat", "-a", "a bus", "--explain", "choice.png")
    assert Image.open("choice.png").width > 500


def train_and_evaluate():
    for kind, table in (("stcgn", "shapes.xlsx"), ("pptmco", "choices.csv")):
        deixis("train", kind, table, "--out", kind + "-model", "--epochs", "1")
        deixis("eval", table, "--model", kind + "-model", "--report", kind + ".html")
        assert "What color is the shape?" in Path(kind + ".html").read_text()
    deixis("export", "stcgn-model", "--out", "shared-model")


def predict():
    for suffix in ("xlsx", "parquet"):
        deixis("predict", "shapes.xlsx", "--out", f"answers.{suffix}")
    assert openpyxl.load_workbook("answers.xlsx").active.max_row == 13
    assert pyarrow.parquet.read_table("answers.parquet").num_rows == 12
    deixis("compare", "shapes.xlsx", "answers.xlsx", "answers.parquet")


def serve():
    with subprocess.Popen([sys.executable, "-m", "deixis", "serve", "--port", "0"], stderr=subprocess.PIPE) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+/", line.decode())))
            head = b'--edge\r\nContent-Disposition: form-data; name="image"; filename="cat.jpg"\r\n\r\n'
            upload = head + Path("cat.jpg").read_bytes() + b"\r\n--edge--\r\n"
            scene = post(f"{address}api/scenes", upload, "multipart/form-data; boundary=edge")["scene"]
            question = json.dumps({"question": ANIMAL}).encode()
            assert post(f"{address}api/scenes/{scene}/ask", question, "application/json")["answer"] == "cat"
        finally:
            server.terminate()


def post(address, body, content_type):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(address, body, {"Content-Type": content_type})) as response:
        return json.load(response)


def ask_blip():
    assert "cat" in deixis("ask", "cat.jpg", ANIMAL, "--model", "hf:Salesforce/blip-vqa-base")


def main(names):
    """Run the named steps, or all of them. A failure does not stop the rest."""
    steps = [show_help, ask, choose, train_and_evaluate, predict, serve, ask_blip]
    failed = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["DEIXIS_CACHE"] = str(Path(folder, "cache"))  # so that nothing comes from other versions
        write_inputs()
        for step in (step for step in steps if step.__name__ in names or not names):
            try:
                step()
            except Exception:
                traceback.print_exc()
                failed.append(step.__name__)
            print(step.__name__, "FAILED" if step.__name__ in failed else "works", flush=True)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main(sys.argv[1:])
