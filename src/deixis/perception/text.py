"""Vectors for words: alone, or in their sentence."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch.nn import functional

from deixis.perception.direct.bert import Bert
from deixis.perception.settings import MINILM, Network, same_weights
from deixis.types import DeixisError

if TYPE_CHECKING:
    from deixis.perception.other_encoders import OtherEncoder

TOKENS_A_BATCH = 4096


def own_vector(word: str, width: int) -> np.ndarray:
    """A fixed unit vector for a word that a vocabulary lacks, so that no two words are merged."""
    signs = np.frombuffer(hashlib.shake_128(word.encode()).digest(width), np.int8).astype(np.float32) + 0.5
    return signs / np.linalg.norm(signs)


def _by_word(text: Sequence[str], tokens: Any, states: torch.Tensor) -> np.ndarray:
    """The mean of each word's sub-words."""
    owners = np.array([-1 if word is None else word for word in tokens.word_ids])
    owned = (np.arange(len(text))[:, None] == owners).astype(np.float32)
    return owned @ states.numpy() / np.maximum(owned.sum(1, keepdims=True), 1)


class TextEncoder:
    """A frozen encoder. It runs in fp32, so that a text's vectors do not depend on its batch."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.device, self.name, self.model = device, network.name, _load(network, device)
        self.width = self.model.width

    def words(self, words: Sequence[str]) -> np.ndarray:
        return self.read(words, ())[0]

    def sentences(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        return self.read((), sentences)[1]

    def read(self, words: Sequence[str], sentences: Sequence[Sequence[str]]) -> tuple[np.ndarray, list[np.ndarray]]:
        """A unit vector for each word or phrase, read alone; and for each sentence, a row for each of its words."""
        texts = [*([word] for word in words), *sentences]
        results = [np.empty(0)] * len(texts)
        for index, tokens, states in self._encode(texts):
            pool = self._alone if index < len(words) else _by_word
            results[index] = pool(texts[index], tokens, states).astype(np.float16)
        return np.array(results[: len(words)], np.float16).reshape(-1, self.width), results[len(words) :]

    def _alone(self, text: Sequence[str], tokens: Any, states: torch.Tensor) -> np.ndarray:
        vector = functional.normalize(states.mean(0), dim=0).numpy()
        if self.model.unknown in tokens.ids or not text[0].isascii():
            # The tokenizer drops accents and has one token for all unknown signs.
            return 0.95 * vector + 0.3 * own_vector(text[0], self.width)
        return vector

    def _encode(self, sentences: Sequence[Sequence[str]]) -> Iterator[tuple[int, Any, torch.Tensor]]:
        """Each sentence's index, tokens and states, in batches of like length."""
        if not sentences:
            return
        encodings = self.model.tokenise([list(words) for words in sentences])
        order = sorted(range(len(sentences)), key=lambda index: -len(encodings[index]))
        limit = self.model.longest - 2  # RoBERTa reserves two
        if (longest := len(encodings[order[0]])) > limit:
            opening = " ".join(sentences[order[0]])[:40]
            raise DeixisError(f"{opening!r}... is {longest} sub-words long; {self.name}'s limit is {limit}")
        while order:
            longest = len(encodings[order[0]])
            count = max(1, TOKENS_A_BATCH // longest)
            batch, order = order[:count], order[count:]
            lengths = torch.tensor([len(encodings[index]) for index in batch])
            is_token = torch.arange(longest) < lengths[:, None]
            ids = torch.full(is_token.shape, self.model.padding)
            ids[is_token] = torch.tensor([token for index in batch for token in encodings[index].ids])
            with torch.inference_mode(), torch.autocast(self.device.type, enabled=False):
                states = self.model(ids.to(self.device), is_token.to(self.device))
            for index, length, rows in zip(batch, lengths.tolist(), states.cpu(), strict=True):
                yield index, encodings[index], rows[:length]


def _load(network: Network, device: torch.device) -> "Bert | OtherEncoder":
    if same_weights(network, MINILM):
        return Bert(network, device)
    from deixis.perception.other_encoders import OtherEncoder

    return OtherEncoder(network, device)
