"""Image-text chat models, such as SmolVLM.

The prompt opens with the picture, so the model's keys and values up to the picture's end serve every question.
They run in fp32: in bf16, rounding gave one answer in 31 that `generate` did not.
"""

import copy
import functools
import inspect
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForImageTextToText, AutoProcessor, DynamicCache

from deixis.data.images import Picture
from deixis.hardware import best_device, tune_cpu
from deixis.peers.peer import TOP, PeerAnswer
from deixis.peers.search import AnswerList, Tokens, write_answers
from deixis.perception.packing import pack_linear_layers
from deixis.perception.pretrained import first_line, load_model, load_pretrained
from deixis.perception.settings import Network
from deixis.types import DeixisError

INSTRUCTION = "Answer the question using a single word or phrase."  # LLaVA's wording, which most of them trained on
TESTED_FAMILIES = {"idefics3", "llava"}  # any other is checked against its own `generate` as it loads
PLACEHOLDER = "Placeholder"
QUESTIONS_AT_ONCE = 12  # each holds a copy of the picture's keys and values
ROUNDING = 1e-3  # of probability, between two routes through one model
# A picture up to this many tiles long is shrunk to one: five tiles cost five times as much, for little more detail.
ONE_TILE_UP_TO = 1.25


class Prefix(NamedTuple):
    """The model's state at the end of a picture."""

    cache: Any
    rope_deltas: Tensor | None  # Qwen-VL numbers a picture's tokens in 2D, and keeps the offset on the model


class ChatModel:
    def __init__(self, network: Network) -> None:
        tune_cpu()
        self.name, self.device = network.name, best_device()
        self.processor = load_pretrained(AutoProcessor, network)
        if not (getattr(self.processor, "chat_template", None) and getattr(self.processor, "image_token", None)):
            raise DeixisError(f"{self.name} is not an image-text chat model: it has no chat template for pictures")
        self.tokenizer = self.processor.tokenizer
        self.model = load_model(AutoModelForImageTextToText, network).to(self.device)
        ends = self.model.generation_config.eos_token_id or self.tokenizer.eos_token_id
        self.ends = set(ends) if isinstance(ends, list) else {ends}
        self._answer_list = functools.lru_cache(1)(self._spell)  # a job gives the same list for every picture
        is_tested = self.model.config.model_type in TESTED_FAMILIES
        self.questions_at_once = QUESTIONS_AT_ONCE if is_tested else 1  # families number padded tokens differently
        if is_tested:
            pack_linear_layers(self.model, self.device)
        else:
            self._check_against_generate()

    def inputs(self, image: Image.Image, question: str) -> Any:
        """The whole prompt, as the model's own `generate` takes it."""
        prompt = self._prompt(question)
        has_start = bool(self.tokenizer.bos_token) and prompt.startswith(self.tokenizer.bos_token)
        inputs = self.processor(
            images=[image], text=[prompt], add_special_tokens=not has_start, return_tensors="pt", **self._tiling(image)
        )
        return inputs.to(self.device)

    @torch.inference_mode()
    def perceive(self, picture: Picture) -> Prefix:
        inputs, unwanted = self.inputs(picture.image, PLACEHOLDER), len(self._after_picture(PLACEHOLDER))
        by_token = inputs["input_ids"].shape
        prefix = {name: part[:, :-unwanted] if part.shape == by_token else part for name, part in inputs.items()}
        cache = DynamicCache(config=self.model.config)
        self.model.base_model.rope_deltas = None
        _next_log_probs(self.model, cache, **prefix)
        return Prefix(cache, self.model.base_model.rope_deltas)

    @torch.inference_mode()
    def answer(
        self, seen: Prefix, questions: Sequence[str], answers: Sequence[str] | None = None, top: int = TOP
    ) -> list[PeerAnswer]:
        results = []
        for start in range(0, len(questions), self.questions_at_once):
            batch = questions[start : start + self.questions_at_once]
            drafts = self._empty_drafts(seen, batch)
            if answers is None:
                results += write_answers(drafts, self.ends, self.short_answer, top)
            else:
                results += [self._answer_list(tuple(answers)).rank(drafts, row, top) for row in range(len(batch))]
        return results

    def short_answer(self, tokens: Sequence[int]) -> str:
        words = [token for token in tokens if token not in self.ends]
        return self.tokenizer.decode(words, skip_special_tokens=True).strip().removesuffix(".")

    def _empty_drafts(self, seen: Prefix, questions: Sequence[str]) -> "ChatDrafts":
        self.model.base_model.rope_deltas = seen.rope_deltas
        is_token = torch.ones(1, seen.cache.get_seq_length(), dtype=torch.bool, device=self.device)
        prompts = [self._after_picture(question) for question in questions]
        return ChatDrafts(self.model, seen.cache, is_token, [0] * len(questions), prompts)

    def _tiling(self, image: Image.Image) -> dict[str, Any]:
        """SmolVLM's processor would enlarge any picture to as many as 17 tiles. Use only those that its pixels fill."""
        pictures = self.processor.image_processor
        if not (getattr(pictures, "do_image_splitting", False) and hasattr(pictures, "max_image_size")):
            return {}
        tile, length = pictures.max_image_size["longest_edge"], max(image.size)
        if length <= ONE_TILE_UP_TO * tile:
            return {"do_image_splitting": False, "size": {"longest_edge": tile}}
        return {"size": {"longest_edge": min(math.ceil(length / tile) * tile, pictures.size["longest_edge"])}}

    def _prompt(self, question: str, answer: str | None = None) -> str:
        text = f"{self._as_plain_text(question)}\n{INSTRUCTION}"
        turns = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}]
        if answer is not None:
            turns.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
        return self.processor.apply_chat_template(turns, tokenize=False, add_generation_prompt=answer is None)

    def _as_plain_text(self, text: str) -> str:
        """A typed "<image>" must not become the model's own token of that name."""
        return self._special_tokens.sub(lambda token: f"{token[0][0]} {token[0][1:]}", text)

    @functools.cached_property
    def _special_tokens(self) -> re.Pattern[str]:
        special = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        return re.compile("|".join(map(re.escape, [str(self.processor.image_token), *special])))

    def _after_picture(self, question: str) -> list[int]:
        tokens = self.tokenizer.encode(self._prompt(question), add_special_tokens=False)
        return tokens[tokens.index(self.tokenizer.convert_tokens_to_ids(str(self.processor.image_token))) + 1 :]

    def _spell(self, answers: tuple[str, ...]) -> AnswerList:
        """The model may write "Yes." for "yes", so both cases count, with and without a full stop."""
        asked, answered = self._prompt("?"), self._prompt("?", PLACEHOLDER)
        lead = answered[len(asked) :].partition(PLACEHOLDER)[0] if answered.startswith(asked) else ""
        closing = self.tokenizer.encode(answered.rpartition(PLACEHOLDER)[2], add_special_tokens=False)
        end = next((token for token in closing if token in self.ends), min(self.ends))

        def spellings(answer: str) -> set[Tokens]:
            text = self._as_plain_text(answer).removesuffix(".")
            cases = text, text[:1].upper() + text[1:], text[:1].lower() + text[1:]
            ways = {lead + case + stop for case in cases for stop in ("", ".")}
            return {(*self.tokenizer.encode(way, add_special_tokens=False), end) for way in ways}

        return AnswerList(answers, [spellings(answer) for answer in answers])

    @torch.inference_mode()
    def _check_against_generate(self) -> None:
        """Some families need the picture again at every step. Refuse those, rather than answer wrongly."""
        image, question = Image.radial_gradient("L").convert("RGB"), "What is this?"
        refusal = f"{self.name}: Deixis cannot run {self.model.config.model_type} models"
        try:
            options = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
            theirs = self.model.generate(**self.inputs(image, question), **options).logits[0].float().softmax(-1).cpu()
            ours = self._empty_drafts(self.perceive(Picture(image, image.size)), [question]).log_probs.exp()
        except Exception as error:  # each family fails in its own way
            raise DeixisError(f"{refusal} ({first_line(error)})") from error
        if (ours - theirs).abs().sum() / 2 > ROUNDING:
            raise DeixisError(f"{refusal}: reading the picture only once changes their answers")


class ChatDrafts:
    """Each of `rows` of a cache, after it has read more tokens. `is_token` marks what in the cache is no padding."""

    def __init__(self, model: Any, cache: Any, is_token: Tensor, rows: list[int], tokens: list[list[int]]) -> None:
        self.model, self.cache = model, copy.deepcopy(cache)
        self.cache.reorder_cache(torch.tensor(rows, device=model.device))
        unpadded = [torch.tensor(row, device=model.device) for row in tokens]
        ids = pad_sequence(unpadded, batch_first=True, padding_value=-1, padding_side="left")
        self.is_token = torch.cat([is_token[rows], ids >= 0], 1)
        inputs = {"input_ids": ids.clamp(min=0)}
        if not self.is_token.all():  # otherwise the model numbers the tokens itself, in its family's way
            positions = self.is_token.cumsum(1) - 1
            inputs |= {"attention_mask": self.is_token.long(), "position_ids": positions[:, -ids.shape[1] :]}
        self.log_probs = _next_log_probs(model, self.cache, **inputs)

    def extended(self, rows: list[int], tokens: list[int]) -> "ChatDrafts":
        return ChatDrafts(self.model, self.cache, self.is_token, rows, [[token] for token in tokens])


def _next_log_probs(model: Any, cache: Any, **inputs: Tensor) -> Tensor:
    """Read the inputs into the cache."""
    name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"  # its older name
    logits = model(**inputs, **{name: cache}, use_cache=True, logits_to_keep=1).logits
    return logits[:, -1].float().log_softmax(-1).cpu()
