"""A BERT encoder, which MiniLM is."""

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from deixis.perception.direct.weights import Weights, attend
from deixis.perception.hub import network_file
from deixis.perception.settings import Network


class Layer:
    def __init__(self, weights: Weights, name: str) -> None:
        self.heads, epsilon = weights.config["num_attention_heads"], weights.config["layer_norm_eps"]
        self.qkv = weights.linear(*(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        self.out = weights.linear(f"{name}.attention.output.dense")
        self.after_attention = weights.norm(f"{name}.attention.output.LayerNorm", epsilon)
        self.widen = weights.linear(f"{name}.intermediate.dense", activation="gelu")
        self.narrow = weights.linear(f"{name}.output.dense")
        self.last_norm = weights.norm(f"{name}.output.LayerNorm", epsilon)

    def __call__(self, tokens: Tensor, is_token: Tensor) -> Tensor:
        queries, keys, values = self.qkv(tokens).chunk(3, -1)
        gathered = attend(queries, keys, values, self.heads, is_token[:, None, None])
        tokens = self.after_attention(tokens + self.out(gathered))
        return self.last_norm(tokens + self.narrow(self.widen(tokens)))


class Bert:
    def __init__(self, network: Network, device: torch.device) -> None:
        weights = Weights(network, device, torch.float32)
        self.tokenizer = Tokenizer.from_file(str(network_file(network, "tokenizer.json")))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.unknown, self.padding = self.tokenizer.token_to_id("[UNK]"), weights.config["pad_token_id"]
        self.vocabulary = weights["embeddings.word_embeddings.weight"]
        self.positions = weights["embeddings.position_embeddings.weight"]
        self.first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        self.norm = weights.norm("embeddings.LayerNorm", weights.config["layer_norm_eps"])
        self.layers = [Layer(weights, f"encoder.layer.{n}") for n in range(weights.config["num_hidden_layers"])]
        self.longest, self.width = self.positions.shape

    def tokenise(self, texts: list[list[str]]) -> list[Encoding]:
        return self.tokenizer.encode_batch(texts, is_pretokenized=True)

    def __call__(self, ids: Tensor, is_token: Tensor) -> Tensor:
        """B N -> B N D."""
        tokens = self.norm(self.vocabulary[ids] + self.first_segment + self.positions[: ids.shape[1]])
        for layer in self.layers:
            tokens = layer(tokens, is_token)
        return tokens
