"""Starting the server."""

import secrets
import socket
from collections.abc import Sequence
from urllib.parse import quote

import uvicorn
from PIL import Image

from deixis.progress import note
from deixis.types import DeixisError
from deixis.web.app import create_app
from deixis.web.guard import is_loopback
from deixis.workflows.answerer import Answerer
from deixis.workflows.loading import load

MAX_CONNECTIONS = 256


def token_for(host: str, given: str | None) -> str | None:
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


def run(names: Sequence[str], host: str, port: int, token: str | None) -> None:
    models, token = [load(name) for name in names], token_for(host, token)
    app = create_app(models, token)
    for model in models:  # load the networks now, so that the first visitor neither waits nor meets their errors
        scene = model.perceive(Image.new("RGB", (64, 48)))
        if isinstance(model, Answerer) and model.description.extractors.parser.revision != "imported":
            model.ask(scene, "What is this?")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise DeixisError(f"cannot listen on {host}:{port}: {error.strerror}; try another --port") from error
    # In the fragment, the token reaches the page's script but no log.
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    note(f"Deixis is at {address}" + (f"#token={quote(token)}" if token else ""))
    uvicorn.Server(uvicorn.Config(app, log_level="warning", limit_concurrency=MAX_CONNECTIONS)).run([listener])
