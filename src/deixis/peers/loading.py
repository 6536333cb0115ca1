"""Telling a peer from a Deixis model, and loading it."""

import json
import os
from pathlib import Path

from deixis.peers.peer import Peer
from deixis.perception.hub import cached_file, hub_file, named_network
from deixis.perception.settings import Network
from deixis.types import DeixisError

HUB = "hf:"
PEER_FILE, DEIXIS_FILE = "config.json", "model.json"
Name = str | os.PathLike[str]


def is_peer(name: Name) -> bool:
    """Whether "hf:OWNER/NAME" or a folder holds a `transformers` model. `load_peer` refuses one of the wrong kind."""
    network = _network(name)
    if network.folder:
        folder = Path(network.folder)
        return os.path.isfile(folder / PEER_FILE) and not os.path.exists(folder / DEIXIS_FILE)
    if cached_file(network, DEIXIS_FILE):
        return False
    try:
        return "model_type" in _config(network)
    except DeixisError:
        return False  # loading it as a Deixis model says what is wrong with the name


def load_peer(name: Name) -> Peer:
    """BLIP for question answering, or an image-text chat model. Its kind is checked before any weights are fetched."""
    from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES as CHAT_MODELS

    network = _network(name)
    config = _config(network)
    kind, classes = config.get("model_type"), config.get("architectures") or []
    if "BlipForQuestionAnswering" in classes:
        from deixis.peers.blip import Blip

        return Blip(network)
    if kind != "blip" and kind in list(CHAT_MODELS):
        from deixis.peers.chat import ChatModel

        return ChatModel(network)
    if "auto_map" in config:
        raise DeixisError(f"{network.name} needs code from its own repository, which Deixis never runs")
    raise DeixisError(
        f"{network.name} is a {classes[0] if classes else kind} model, which does not answer questions about "
        "pictures. Name a Deixis model, BLIP for question answering, or an image-text chat model."
    )


def _network(name: Name) -> Network:
    if isinstance(name, str) and name.startswith(HUB):
        return named_network(name.removeprefix(HUB))
    return Network(os.fspath(name), folder=os.path.expanduser(name))


def _config(network: Network) -> dict:
    path = Path(network.folder, PEER_FILE) if network.folder else cached_file(network, PEER_FILE)
    path = path or hub_file(network, PEER_FILE)
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise DeixisError(f"{path}: not a model's configuration ({error})") from error
