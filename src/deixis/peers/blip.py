"""BLIP (Li et al. 2022) for question answering.

Its own `generate` encodes the picture again for each question, and lets a batch's padding change the answers. So its
text layers are run from here, on all tokens laid end to end, with masks to say who sees whom.
T tokens, K tokens attended to, R drafts, D width, H heads.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoProcessor, BlipForQuestionAnswering

from deixis.data.images import Picture
from deixis.hardware import best_device, tune_cpu
from deixis.peers.peer import TOP, PeerAnswer
from deixis.peers.search import AnswerList, Tokens, write_answers
from deixis.perception.packing import pack_linear_layers
from deixis.perception.pretrained import load_model, load_pretrained
from deixis.perception.settings import Network
from deixis.types import DeixisError

QUESTIONS_AT_ONCE = 32  # attention over tokens laid end to end grows with the square of this


class Memory(NamedTuple):
    """What one attention layer attends to."""

    keys: Tensor  # 1 H K D/H
    values: Tensor


class Blip:
    """`network.size` replaces the side of its square input. A smaller one, or bf16, is quicker and changes answers."""

    def __init__(self, network: Network, dtype: torch.dtype = torch.float32) -> None:
        tune_cpu()
        self.name, self.side, self.device = network.name, network.size, best_device()
        self.processor = load_pretrained(AutoProcessor, network)
        self.model = load_model(BlipForQuestionAnswering, network, dtype).to(self.device)
        pack_linear_layers(self.model, self.device)
        self.config = self.model.config.text_config
        self._answer_list = functools.lru_cache(1)(self._spell)  # a job gives the same list for every picture

    @torch.inference_mode()
    def perceive(self, picture: Picture) -> list[Memory]:
        """The keys and values that each layer of the question's encoder reads."""
        size = {"size": {"height": self.side, "width": self.side}} if self.side else {}
        pixels = self.processor.image_processor(picture.image, return_tensors="pt", **size).pixel_values
        patches = self.model.vision_model(pixels.to(self.device), interpolate_pos_encoding=True).last_hidden_state[0]
        return [_memory(layer.crossattention, patches) for layer in self.model.text_encoder.encoder.layer]

    @torch.inference_mode()
    def answer(
        self, seen: list[Memory], questions: Sequence[str], answers: Sequence[str] | None = None, top: int = TOP
    ) -> list[PeerAnswer]:
        results = []
        for start in range(0, len(questions), QUESTIONS_AT_ONCE):
            read = self.read(seen, questions[start : start + QUESTIONS_AT_ONCE])
            if answers is None:
                results += self.write(read, top)
            else:
                drafts, choices = self._empty_drafts(read), self._answer_list(tuple(answers))
                results += [choices.rank(drafts, row, top) for row in range(len(read))]
        return results

    @torch.inference_mode()
    def read(self, seen: list[Memory], questions: Sequence[str]) -> list[Tensor]:
        """Each question's tokens, encoded while looking at the picture."""
        encoder, tokens = self.model.text_encoder, self._tokens(questions)
        lengths = [len(question) for question in tokens]
        hidden = torch.cat([encoder.embeddings(torch.tensor([ids], device=self.device))[0] for ids in tokens])  # T D
        owners = [question for question, length in enumerate(lengths) for _ in range(length)]
        same_question = _owned_tokens(lengths, self.device)[owners]  # T T
        for layer, picture in zip(encoder.encoder.layer, seen, strict=True):
            hidden = _attend(layer.attention, hidden, _memory(layer.attention, hidden), same_question)
            hidden = layer.feed_forward_chunk(_attend(layer.crossattention, hidden, picture, None))
        return list(hidden.split(lengths))

    @torch.inference_mode()
    def write(self, read: list[Tensor], top: int = TOP) -> list[PeerAnswer]:
        """Answers to questions that were `read`, about one picture or several."""
        decode = functools.partial(self.processor.tokenizer.decode, skip_special_tokens=True)
        return write_answers(self._empty_drafts(read), {self.config.sep_token_id}, lambda ids: decode(list(ids)), top)

    def _empty_drafts(self, read: list[Tensor]) -> "BlipDrafts":
        decoder, tokens = self.model.text_decoder, torch.cat(read)
        layers = decoder.bert.encoder.layer
        questions = [_memory(layer.crossattention, tokens) for layer in layers]
        sees_question = _owned_tokens([len(question) for question in read], self.device)
        nothing_written = [Memory(keys[:, :, :0], values[:, :, :0]) for keys, values in questions]
        starts = [self.config.bos_token_id] * len(read)
        return BlipDrafts(decoder, questions, sees_question, nothing_written, sees_question[:, :0], starts, position=0)

    def _spell(self, answers: tuple[str, ...]) -> AnswerList:
        spellings = [{ids[1:]} for ids in self._tokens(answers)] if answers else []  # no answer opens with [CLS]
        return AnswerList(answers, spellings)

    def _tokens(self, texts: Sequence[str]) -> list[Tokens]:
        tokens = self.processor.tokenizer(list(texts), split_special_tokens=True).input_ids
        limit = self.config.max_position_embeddings
        for text, ids in zip(texts, tokens, strict=True):
            if len(ids) > limit:
                raise DeixisError(f"{text[:40]!r}... is {len(ids)} sub-words long; {self.name}'s limit is {limit}")
        return [tuple(ids) for ids in tokens]


class BlipDrafts:
    """One step of the decoder, with a token for each draft. Every earlier token is kept once, for all that share it."""

    def __init__(
        self,
        decoder: Any,
        questions: list[Memory],
        sees_question: Tensor,  # R K
        written: list[Memory],
        sees_written: Tensor,  # R K
        tokens: list[int],
        position: int,
    ) -> None:
        self.decoder, self.questions, self.sees_question, self.position = decoder, questions, sees_question, position
        ids = torch.tensor(tokens, device=sees_question.device)[:, None]
        hidden = decoder.bert.embeddings(ids, position_ids=torch.full_like(ids, position))[:, 0]  # R D
        sees_itself = torch.eye(len(tokens), dtype=torch.bool, device=ids.device)
        self.sees_written = torch.cat([sees_written, sees_itself], 1)
        self.written = []
        for layer, question, earlier in zip(decoder.bert.encoder.layer, questions, written, strict=True):
            new = _memory(layer.attention, hidden)
            so_far = Memory(torch.cat([earlier.keys, new.keys], 2), torch.cat([earlier.values, new.values], 2))
            self.written.append(so_far)
            hidden = _attend(layer.attention, hidden, so_far, self.sees_written)
            hidden = layer.feed_forward_chunk(_attend(layer.crossattention, hidden, question, sees_question))
        self.log_probs = decoder.cls(hidden).float().log_softmax(-1).cpu()

    def extended(self, rows: list[int], tokens: list[int]) -> "BlipDrafts":
        sees_question, sees_written = self.sees_question[rows], self.sees_written[rows]
        return BlipDrafts(
            self.decoder, self.questions, sees_question, self.written, sees_written, tokens, self.position + 1
        )


def _owned_tokens(lengths: list[int], device: torch.device) -> Tensor:
    """For each text, which of all the texts' tokens are its own."""
    return torch.block_diag(*(torch.ones(1, length, dtype=torch.bool, device=device) for length in lengths))


def _memory(attention: Any, tokens: Tensor) -> Memory:
    return Memory(_heads(attention, attention.self.key(tokens)), _heads(attention, attention.self.value(tokens)))


def _attend(attention: Any, hidden: Tensor, memory: Memory, sees: Tensor | None) -> Tensor:
    queries = _heads(attention, attention.self.query(hidden))
    gathered = functional.scaled_dot_product_attention(queries, memory.keys, memory.values, sees)
    return attention.output(gathered[0].transpose(0, 1).flatten(1), hidden)


def _heads(attention: Any, values: Tensor) -> Tensor:
    """T D -> 1 H T D/H."""
    layer = attention.self
    return values.unflatten(1, (layer.num_attention_heads, layer.attention_head_size)).transpose(0, 1)[None]
