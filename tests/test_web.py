import io
import os
import shutil
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
import uvicorn
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from deixis.web import app as web
from deixis.web import guard
from deixis.web.server import token_for


@pytest.fixture(scope="module")
def address(answerer, chooser):
    server = uvicorn.Server(uvicorn.Config(web.create_app([answerer, chooser]), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


def upload(client, path, **fields):
    return client.post("/api/scenes", files={"image": (path.name, path.read_bytes())}, data=fields)


def test_clients_at_once_each_get_their_own_photos_answers(client, photos, answerer):
    paths, question = sorted(photos.iterdir()), "What is this?"
    alone = {path: answerer.ask(path, question).to_dict() for path in paths}

    def converse(path):
        first = upload(client, path, question=question).json()
        return first["answers"][0], client.post(f"/api/scenes/{first['scene']}/ask", json={"question": question}).json()

    with ThreadPoolExecutor(8) as clients:
        for path, replies in zip(paths * 3, clients.map(converse, paths * 3), strict=True):
            assert [reply["confidence"] for reply in replies] == pytest.approx(
                [alone[path]["confidence"]] * 2, abs=1e-3
            )


def test_old_scenes_are_forgotten(client, shapes, monkeypatch, answerer):
    monkeypatch.setattr(web, "MAX_SCENES", 2)
    own = TestClient(web.create_app([answerer]), "http://localhost")
    keys = [upload(own, shapes / "0.png", boxes="[]").json()["scene"] for _ in range(3)]
    assert [own.post(f"/api/scenes/{key}/ask", json={"question": "Why?"}).status_code for key in keys] == [
        404,
        200,
        200,
    ]
    assert min(map(len, keys)) >= 32


def test_a_large_photo_never_touches_the_disk(client, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("written to disk"))
    Image.fromarray(np.random.default_rng(0).integers(255, size=(900, 900, 3), dtype=np.uint8)).save(
        data := io.BytesIO(), "PNG"
    )
    assert client.post("/api/scenes", files={"image": data.getvalue()}).json()["size"] == [900, 900]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Host": "elsewhere.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_pages_are_refused(client, headers):
    assert (client.get("/api/models").status_code, client.get("/api/models", headers=headers).status_code) == (200, 403)


def test_any_other_address_needs_a_token(answerer):
    token = token_for("0.0.0.0", None)
    assert token_for("127.0.0.1", None) is None and len(token) >= 32
    own = TestClient(web.create_app([answerer], token))
    statuses = [
        own.get("/api/models", headers={"Authorization": f"Bearer {given}"}).status_code
        for given in ("", "wrong", token)
    ]
    assert statuses == [401, 401, 200]


def test_oversized_and_malformed_requests_are_refused(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 1000)
    assert client.post("/api/scenes", files={"image": b"x" * 2000}).status_code == 413
    chunks = iter([b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n', b"x" * 2000])
    assert (
        client.post(
            "/api/scenes", content=chunks, headers={"Content-Type": "multipart/form-data; boundary=b"}
        ).status_code
        == 413
    )
    assert client.post("/api/scenes", json={}).status_code == 400
    assert "question" in client.post("/api/scenes/any/ask", json={}).json()["detail"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path and not os.environ.get("CI"):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_by_keyboard(browser, address, photos, width):
    page, requests, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
    expect.set_options(timeout=30_000)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    # Playwright starts to intercept pickers without waiting, so a key pressed right after it could come first.
    page.on("filechooser", lambda _: None)
    page.goto(address)
    page.set_input_files("#file", {"name": "<script>.jpg", "mimeType": "image/jpeg", "buffer": b"no picture"})
    expect(page.get_by_role("alert")).to_contain_text("<script>.jpg: not an image")

    page.keyboard.press("Tab")
    with page.expect_file_chooser() as picker:
        page.keyboard.press("Space")
    picker.value.set_files(photos / "chelsea.png")
    expect(page.locator("#question")).to_be_focused()
    for question, answer in (("What animal is this?", "cat"), ("Is there a bus? <b>", "no")):
        page.keyboard.type(question)
        page.keyboard.press("Enter")
        expect(page.locator("#asked")).to_have_text(question)
        expect(page.locator("#answer")).to_contain_text(f"{answer} (")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#words")).to_contain_text("bus")
    assert page.locator("#overlay .message").count() and sum(url.endswith("/api/scenes") for url in requests) == 2

    page.get_by_role("button", name="Multiple choice").press("Enter")
    page.locator("#choice-question").press_sequentially("What is ")
    page.locator('#overlay [data-name="cat1"]').click() if width > 400 else page.get_by_role(
        "button", name="cat1"
    ).press("Enter")
    expect(page.locator("#choice-question")).to_have_value("What is [cat1]")
    for keys in ("\t", "a bus\na cat", "\t", "\t", "\n"):
        page.keyboard.press("Tab") if keys == "\t" else page.keyboard.type(keys)
    expect(page.locator("#choice .best")).to_contain_text("a cat")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not errors and all(url.startswith((address, "data:")) for url in requests)


@pytest.mark.parametrize(
    "event", ["new DragEvent('drop', {dataTransfer: files})", "new ClipboardEvent('paste', {clipboardData: files})"]
)
def test_a_photo_can_be_dropped_or_pasted(browser, address, shapes, event):
    (page := browser.new_page()).goto(address)
    give = f"""bytes => {{
        const files = new DataTransfer();
        files.items.add(new File([new Uint8Array(bytes)], 'a.png'));
        document.dispatchEvent({event});
    }}"""
    page.evaluate(give, list((shapes / "0.png").read_bytes()))
    page.get_by_label("Show depth").check()
    expect(page.locator("#depth")).to_be_visible()
