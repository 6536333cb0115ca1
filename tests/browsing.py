"""A server on this machine, and a browser to look at it with."""

import io
import os
import shutil
import socket
import threading
from contextlib import contextmanager
from itertools import combinations

import pytest
import uvicorn
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from deixis.web.app import create_app

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 720}
SMALLEST_TEXT = """() => {
    const sizes = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const node = walker.currentNode.parentElement;
        if (!walker.currentNode.data.trim() || !node.getBoundingClientRect().width) continue;
        const matrix = node.getScreenCTM?.();
        sizes.push(parseFloat(getComputedStyle(node).fontSize) * (matrix ? Math.hypot(matrix.a, matrix.b) : 1));
    }
    return Math.min(...sizes);
}"""


class Server:
    """It can be stopped, and started again on the same port with nothing remembered."""

    def __init__(self, models, token=None):
        self.models, self.token, self.port = models, token, 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}"
        self.uvicorn = uvicorn.Server(uvicorn.Config(create_app(self.models, self.token), log_config=None))
        self.thread = threading.Thread(target=self.uvicorn.run, args=([listener],))
        self.thread.start()

    def stop(self):
        self.uvicorn.should_exit = True
        self.thread.join()


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path and not os.environ.get("CI"):
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic", "--disable-gpu"])


def png(width, height=300):
    buffer = io.BytesIO()
    Image.new("RGB", (width, height), "white").save(buffer, "PNG")
    return buffer.getvalue()


def rectangles(locator):
    return locator.evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().toJSON())")


def overlapping(boxes):
    return [
        (one, other)
        for one, other in combinations(boxes, 2)
        if min(one["right"], other["right"]) > max(one["left"], other["left"])
        and min(one["bottom"], other["bottom"]) > max(one["top"], other["top"])
    ]


def assert_readable(page):
    assert page.evaluate(SMALLEST_TEXT) >= 11
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
