import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image, ImageDraw

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared/data"
COLOURS = ("red", "blue", "green")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """An empty cache. Only downloaded networks are shared with the real one."""
    from deixis.locations import cache_root

    (downloads := cache_root() / "networks").mkdir(parents=True, exist_ok=True)
    folder = tmp_path_factory.mktemp("cache")
    (folder / "networks").symlink_to(downloads)
    os.environ["DEIXIS_CACHE"] = str(folder)
    return folder


@pytest.fixture
def own_cache(tmp_path, cache, monkeypatch):
    (folder := tmp_path / "cache").mkdir()
    (folder / "networks").symlink_to((cache / "networks").resolve())
    monkeypatch.setenv("DEIXIS_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Real, freely licensed photos that scikit-image ships."""
    from skimage import data

    folder = tmp_path_factory.mktemp("photos")
    for name in ("chelsea", "astronaut", "coffee"):
        Image.fromarray(getattr(data, name)()).save(folder / f"{name}.png")
    return folder


@pytest.fixture(scope="session")
def answerer():
    import deixis

    return deixis.load()


@pytest.fixture(scope="session")
def chooser():
    import deixis

    return deixis.load("pptmco")


@pytest.fixture(scope="session")
def cat(answerer, photos):
    return answerer.perceive(photos / "chelsea.png")


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Twelve drawings, with open questions in open.jsonl and multiple choice in choices.jsonl."""
    folder = tmp_path_factory.mktemp("shapes")
    opens, choices = [], []
    for number in range(12):
        colour, corners = COLOURS[number % 3], [4 + number, 6, 40 + number, 44]
        ImageDraw.Draw(image := Image.new("RGB", (64, 64), "white")).rectangle(corners, colour)
        image.save(folder / f"{number}.png")
        about = {"image": f"{number}.png", "boxes": [{"label": "shape", "box": corners}]}
        opens.append(about | {"question": "What color is the shape?", "answer": colour})
        opens.append(about | {"question": "Is the shape red?", "answer": "yes" if colour == "red" else "no"})
        options = {"choices": COLOURS, "label": number % 3, "rationale_label": number % 3}
        reasons = ["[shape1] looks like blood", "it looks like the sky", "it looks like grass"]
        choices.append(about | options | {"question": "What color is [shape1]?", "rationales": reasons})
    write_rows(folder / "open.jsonl", opens)
    write_rows(folder / "choices.jsonl", choices)
    return folder


@pytest.fixture
def data(shapes, tmp_path):
    return shutil.copytree(shapes, tmp_path / "data") / "open.jsonl"


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command in this process. Gives its exit status, output and errors."""
    from deixis.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["deixis", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    return run


def python(*arguments, **options):
    """Run Python in a new process, with the tests importable."""
    environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"} | options.pop("env", {})
    return subprocess.run(
        [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True, timeout=400, **options
    )
