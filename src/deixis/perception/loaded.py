"""The frozen networks that a model's settings name. Each loads on first use, once for the whole process."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from deixis.hardware import best_device
from deixis.locations import cache_root
from deixis.perception.lexicon import Lexicon
from deixis.perception.pinning import check_unchanged
from deixis.perception.settings import GLOVE, MINILM, Extractors, Network, same_weights

if TYPE_CHECKING:
    from deixis.perception.scenes import SceneReader
    from deixis.perception.syntax import Parser
    from deixis.perception.text import TextEncoder

_scene_readers: dict[str, "SceneReader"] = {}


def scene_reader(extractors: Extractors) -> "SceneReader":
    from deixis.perception.scenes import SceneReader

    for network in (extractors.detector, extractors.backbone, extractors.depth):
        check_unchanged(network)
    reader = _scene_readers.setdefault(extractors.vision, SceneReader(extractors, best_device()))
    reader.extractors = extractors  # the same networks, but an earlier model's folder may be gone
    return reader


@functools.cache
def text_encoder(network: Network) -> "TextEncoder":
    from deixis.perception.text import TextEncoder

    check_unchanged(network)
    return TextEncoder(network, best_device())


@functools.cache
def parser(network: Network) -> "Parser":
    from deixis.perception.syntax import Parser

    check_unchanged(network)
    return Parser(network, cache_root() / "networks")


def lexicon(network: Network) -> Lexicon:
    if same_weights(network, MINILM):
        from deixis.perception.common_words import common_words

        return Lexicon(encoder := text_encoder(network), common_words(encoder, cache_root() / "networks"))
    if network.name != GLOVE:
        return Lexicon(text_encoder(network))
    from deixis.perception.glove import Glove

    check_unchanged(network)
    return Lexicon(Glove(Path(network.folder or "")))
