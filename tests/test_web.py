"""The server and its JSON API."""

import io
import json
import logging
import mimetypes
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from browsing import Server, png
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from stand_ins import StandIn

from deixis.types import DeixisError
from deixis.web import guard, server, service, uploads
from deixis.web.app import create_app

PART = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


def connect(running):
    return httpx.Client(base_url=running.address, timeout=120, trust_env=False)


@pytest.fixture(scope="module")
def running():
    with Server([StandIn("open"), StandIn("choice")]) as running:
        yield running


@pytest.fixture(scope="module")
def client(running):
    with connect(running) as client:
        yield client


def upload(client, photo=None, **fields):
    return client.post("/api/scenes", files={"image": ("a.png", photo or png(40, 30))}, data=fields)


def begin_upload(running, promised=10_000_000, sent=1000):
    """A connection that has sent only the start of its photo."""
    connection = socket.create_connection(("127.0.0.1", running.port), timeout=60)
    head = f"POST /api/scenes HTTP/1.1\r\nHost: localhost\r\nContent-Length: {promised}\r\n"
    connection.sendall(f"{head}Content-Type: {MULTIPART['Content-Type']}\r\n\r\n".encode() + PART + bytes(sent))
    return connection


def test_clients_at_once_each_get_their_own_photos_answers(photos, answerer, chooser):
    paths, question = sorted(photos.iterdir()), "What is this?"
    alone = {path: answerer.ask(path, question).to_dict() for path in paths}

    def converse(path):
        first = upload(client, path.read_bytes(), question=question).json()
        return first["answers"][0], client.post(f"/api/scenes/{first['scene']}/ask", json={"question": question}).json()

    with Server([answerer, chooser]) as running, connect(running) as client, ThreadPoolExecutor(8) as clients:
        assert client.get("/api/models").json() == ["stcgn", "pptmco"]
        for path, replies in zip(paths * 2, clients.map(converse, paths * 2), strict=True):
            for reply in replies:
                assert reply["confidence"] == pytest.approx(alone[path]["confidence"], abs=1e-3)
                assert reply["unsure"] == alone[path]["unsure"]
                assert reply["evidence"][0]["name"] == alone[path]["evidence"][0]["name"]


def test_answers_come_from_an_own_list(client):
    first = upload(client, question="Which?", answer=[f"kind {number}" for number in range(500)]).json()
    again = client.post(f"/api/scenes/{first['scene']}/ask", json={"question": "Which?", "answers": ["a", "b"]}).json()
    assert (first["answers"][0]["answer"], again["answer"]) == ("kind 499", "b")


def test_old_scenes_are_forgotten(monkeypatch):
    monkeypatch.setattr(service, "MAX_SCENES", 2)
    own = TestClient(create_app([StandIn("open")]), "http://localhost")
    keys = [upload(own).json()["scene"] for _ in range(3)]
    statuses = [own.post(f"/api/scenes/{key}/ask", json={"question": "Why?"}).status_code for key in keys]
    assert statuses == [404, 200, 200] and min(map(len, keys)) >= 32


def test_a_large_photo_never_touches_the_disk(client, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("written to disk"))
    noise, data = np.random.default_rng(0).integers(255, size=(900, 900, 3), dtype=np.uint8), io.BytesIO()
    Image.fromarray(noise).save(data, "BMP")
    assert upload(client, data.getvalue()).json()["size"] == [900, 900]


def test_scripts_keep_their_type_whatever_the_system_says(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("page.js")[0] == "text/plain"
    types = [client.get(path).headers["content-type"].split(";")[0] for path in ("/page.js", "/style.css", "/")]
    assert types == ["text/javascript", "text/css", "text/html"]


def test_stalled_uploads_block_nobody_and_abandoned_ones_log_nothing(caplog, monkeypatch):
    monkeypatch.setattr(uploads, "STALL_SECONDS", 600)  # so that their ending cannot be what lets another through
    with Server([StandIn("open")]) as running, connect(running) as client, ExitStack() as stalled:
        for _ in range(20):
            stalled.enter_context(begin_upload(running))
        assert upload(client).status_code == 200
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_stalled_upload_is_ended(running, monkeypatch):
    monkeypatch.setattr(uploads, "STALL_SECONDS", 0.05)
    with begin_upload(running) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_uploads_past_their_memory_take_turns(running, client, monkeypatch):
    monkeypatch.setattr(uploads, "MEMORY_FOR_UPLOADS", 5000)
    with ThreadPoolExecutor(8) as clients:
        with begin_upload(running, sent=6000):
            client.get("/api/models")  # by now the server has read that much
            waiting = [clients.submit(upload, client, png(40 + number)) for number in range(8)]
            with pytest.raises(TimeoutError):
                waiting[0].result(timeout=0.3)
        assert [reply.result().json()["size"][0] for reply in waiting] == list(range(40, 48))
    with begin_upload(running), begin_upload(running):  # the memory is free again
        assert upload(client).status_code == 200


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(running, client, monkeypatch):
    with begin_upload(running, promised=5 << 30) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 1000)
    assert client.post("/api/scenes", content=iter([PART, bytes(2000)]), headers=MULTIPART).status_code == 413


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {}},
        {"content": PART + b"cut short", "headers": MULTIPART},
        {"content": b"no parts", "headers": MULTIPART},
        {"content": PART, "headers": {"Content-Type": "multipart/form-data"}},
        {"files": {"image": b""}},
        {"files": {"photo": png(9)}},
        {"files": {"image": png(9), "boxes": b"[]"}},
        {"files": {"image": png(9)}, "data": {"question": " "}},
        {"files": {"image": png(9)}, "data": {"question": ["Why?"] * 33}},
        {"files": {"image": png(9)}, "data": {"boxes": "[" * 100_000}},
        {"files": {"image": png(9)}, "data": {"boxes": f'[{{"label": "a", "box": [0, 0, 5, {"9" * 400}]}}]'}},
    ],
    ids=lambda request_: str(request_)[-40:],
)
def test_a_bad_upload_gets_a_message(client, request_):
    reply = client.post("/api/scenes", **request_)
    assert reply.status_code == 400 and reply.json()["detail"]


TEXTS = st.text(st.characters() | st.sampled_from("\ud800\x00[]1 "), max_size=8)
VALUES = st.none() | st.floats() | TEXTS | st.lists(TEXTS | st.integers(), max_size=3) | st.lists(TEXTS, max_size=3)
BODIES = VALUES | st.fixed_dictionaries(
    {"question": VALUES}, optional={"answers": VALUES, "rationales": VALUES, "reasons": st.booleans()}
)


@given(st.sampled_from(["ask", "choose"]), BODIES)
def test_no_question_makes_the_server_fail(client, verb, body):
    path = f"/api/scenes/{upload(client).json()['scene']}/{verb}"
    reply = client.post(path, content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert reply.status_code in (200, 400)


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


def test_any_other_address_needs_a_token():
    token = server.token_for("0.0.0.0", None)
    assert server.token_for("127.0.0.1", None) is None and len(token) >= 32
    own = TestClient(create_app([StandIn("open")], token))
    statuses = [
        own.get("/api/models", headers={"Authorization": f"Bearer {given}"}).status_code
        for given in ("", "wrong", token)
    ]
    assert statuses == [401, 401, 200]


def test_serve_speaks_before_it_loads(running, capsys):
    with pytest.raises(DeixisError, match="cannot listen"):
        server.run(["no-such-model"], "127.0.0.1", running.port, None)
    with pytest.raises(DeixisError, match="no-such-model"):
        server.run(["no-such-model"], "127.0.0.1", 0, None)
    assert "Loading the networks" in capsys.readouterr().err
