"""Starting the server. This module imports no network, so that `serve` speaks at once."""

import secrets
import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote

import uvicorn
from PIL import Image

from deixis.progress import note
from deixis.types import DeixisError
from deixis.web.guard import is_loopback

if TYPE_CHECKING:
    from fastapi import FastAPI

MAX_CONNECTIONS = 256


def token_for(host: str, given: str | None) -> str | None:
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


def run(names: Sequence[str], host: str, port: int, token: str | None) -> None:
    _listen(host, port).close()  # a port that is taken is worth knowing before the wait
    token = token_for(host, token)
    note("Loading the networks. The page's address follows when it is ready.")
    app = _loaded_app(names, token)
    listener = _listen(host, port)
    # In the fragment, the token reaches the page's script but no log.
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    note(f"Deixis is at {address}" + (f"#token={quote(token)}" if token else ""))
    uvicorn.Server(uvicorn.Config(app, log_level="warning", limit_concurrency=MAX_CONNECTIONS)).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise DeixisError(f"cannot listen on {host}:{port}: {error.strerror}; try another --port") from error


def _loaded_app(names: Sequence[str], token: str | None) -> "FastAPI":
    """Every network runs once, so that the first visitor neither waits for it nor meets its errors."""
    from deixis.web.app import create_app
    from deixis.workflows.answerer import Answerer
    from deixis.workflows.chooser import Chooser
    from deixis.workflows.loading import load_own

    models = [load_own(name) for name in names]
    app = create_app(models, token)
    for model in models:
        scene = model.perceive(Image.new("RGB", (64, 48)))
        if isinstance(model, Answerer) and model.description.extractors.parser.revision != "imported":
            model.ask(scene, "What is this?")
        if isinstance(model, Chooser):
            model.choose(scene, "What is this?", ["a wall", "the sky"])
    return app
