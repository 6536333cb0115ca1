"""SigLIP (Zhai et al., 2023): a picture tower and a text tower whose vectors share one space.

B texts, N tokens, K regions, D width.
"""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from deixis.hardware import fast_dtype
from deixis.perception.direct.weights import Weights, attend
from deixis.perception.hub import network_file
from deixis.perception.packing import frozen_linear
from deixis.perception.pixels import to_pixels
from deixis.perception.regions import Appearance, pool
from deixis.perception.settings import Network

LAYERS, HEADS, EPSILON = 12, 12, 1e-6
SIDE, PATCH = 224, 16
TEXT_LENGTH = 64  # it was trained on texts padded to this, and a shorter padding gives quite other vectors
SHAPE_LAYER = 6  # halfway, patches still tell of surfaces and edges, which depth needs; by the end, mostly of names
TEXTS_AT_ONCE = 8
TOKENIZER_FILE = "tokenizer.json"


class Layer:
    def __init__(self, weights: Weights, name: str) -> None:
        self.before_attention = weights.norm(f"{name}.layer_norm1", EPSILON)
        self.qkv = weights.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self.out = weights.linear(f"{name}.self_attn.out_proj")
        self.feed_forward = FeedForward(weights, f"{name}.layer_norm2", f"{name}.mlp")

    def __call__(self, tokens: Tensor, wanted: slice = slice(None)) -> Tensor:
        """The new states of the `wanted` tokens."""
        queries, keys, values = self.qkv(self.before_attention(tokens)).chunk(3, -1)
        return self.feed_forward(tokens[:, wanted] + self.out(attend(queries[:, wanted], keys, values, HEADS)))


class FeedForward:
    def __init__(self, weights: Weights, norm: str, name: str) -> None:
        self.norm = weights.norm(norm, EPSILON)
        self.widen, self.narrow = weights.linear(f"{name}.fc1", activation="gelu_tanh"), weights.linear(f"{name}.fc2")

    def __call__(self, tokens: Tensor) -> Tensor:
        return tokens + self.narrow(self.widen(self.norm(tokens)))


class PictureTower:
    """Its pooling head attends over all patches to describe a picture. To describe a box, the box is the attention."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        weights, tower, head = Weights(network, device, self.dtype), "vision_model", "vision_model.head"
        network_file(network, TOKENIZER_FILE)  # now, so that a rare word can be read later with no network
        embedding = f"{tower}.embeddings.patch_embedding"
        self.embed = frozen_linear(weights[f"{embedding}.weight"].flatten(1), weights[f"{embedding}.bias"])
        self.positions = weights[f"{tower}.embeddings.position_embedding.weight"]
        self.layers = [Layer(weights, f"{tower}.encoder.layers.{number}") for number in range(LAYERS)]
        self.last_norm = weights.norm(f"{tower}.post_layernorm", EPSILON)

        projections = (weights[f"{head}.attention.in_proj_{part}"].chunk(3) for part in ("weight", "bias"))
        query, self.key, self.value = (frozen_linear(*parts) for parts in zip(*projections, strict=True))
        self.probe = query(weights[f"{head}.probe"])
        self.out = weights.linear(f"{head}.attention.out_proj")
        self.feed_forward = FeedForward(weights, f"{head}.layernorm", f"{head}.mlp")

    @torch.inference_mode()
    def __call__(self, image: Image.Image) -> Appearance:
        pixels = to_pixels(image, (SIDE, SIDE), mean=(0.5,), std=(0.5,)).to(self.device)
        tokens = self.embed(functional.unfold(pixels, PATCH, stride=PATCH).mT.to(self.dtype)) + self.positions
        for number, layer in enumerate(self.layers, 1):
            tokens = layer(tokens)
            if number == SHAPE_LAYER:
                halfway = functional.layer_norm(tokens, tokens.shape[-1:])
        tokens = self.last_norm(tokens)
        whole = self._in_shared_space(attend(self.probe, self.key(tokens), self.value(tokens), HEADS)[0])
        return Appearance(whole[0], _as_grid(tokens), _as_grid(torch.cat([halfway, tokens], -1)))

    @torch.inference_mode()
    def describe(self, appearance: Appearance, boxes: Tensor) -> Tensor:
        """K D, as unit vectors."""
        return self._in_shared_space(self.value(pool(appearance.grid, boxes).to(self.dtype)))

    def _in_shared_space(self, gathered: Tensor) -> Tensor:
        return functional.normalize(self.feed_forward(self.out(gathered)).float())


class TextTower:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        weights, tower = Weights(network, device, self.dtype), "text_model"
        self.tokenizer = Tokenizer.from_file(str(network_file(network, TOKENIZER_FILE)))
        self.tokenizer.enable_truncation(TEXT_LENGTH)
        self.tokenizer.enable_padding(length=TEXT_LENGTH, pad_id=self.tokenizer.token_to_id("</s>"))
        self.vocabulary = weights.exact(f"{tower}.embeddings.token_embedding.weight")
        self.positions = weights[f"{tower}.embeddings.position_embedding.weight"]
        self.layers = [Layer(weights, f"{tower}.encoder.layers.{number}") for number in range(LAYERS)]
        self.last_norm = weights.norm(f"{tower}.final_layer_norm", EPSILON)
        self.head = weights.linear(f"{tower}.head")

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """B D, as unit vectors."""
        ids = torch.tensor([encoding.ids for encoding in self.tokenizer.encode_batch(list(texts))])
        with torch.autocast(self.device.type, enabled=False):
            return torch.cat([self._read(batch) for batch in ids.split(TEXTS_AT_ONCE)]).cpu().numpy()

    def _read(self, ids: Tensor) -> Tensor:
        tokens = self.vocabulary[ids].to(self.device, self.dtype) + self.positions
        for layer in self.layers[:-1]:
            tokens = layer(tokens)
        last = self.layers[-1](tokens, slice(-1, None))[:, 0]
        return functional.normalize(self.head(self.last_norm(last)).float())


def _as_grid(tokens: Tensor) -> Tensor:
    """1 N D -> D H W."""
    return tokens[0].float().T.unflatten(1, (SIDE // PATCH, -1))
