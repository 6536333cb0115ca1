"""The rules that score an open answer. A format names one in `Example.rule`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from deixis.data.example import Example
from deixis.scoring.answers import VQA_PANEL, answer_score, match_key
from deixis.scoring.vqa_rule import vqa_score


@dataclass(frozen=True)
class Rule:
    title: str  # shown beside the score
    score: Callable[[str, Sequence[str]], float]  # a prediction and the reference answers -> from 0 to 1
    further_scores: Callable[[Sequence[Example], Sequence[str]], dict[str, float]] | None = None


VQA = Rule("official VQA accuracy (2021)", vqa_score)
MATCH = Rule("match, ignoring case, spacing and number spelling", answer_score)

RULES: dict[str, Rule] = {}


def rule_of(example: Example) -> Rule:
    if example.rule:
        return RULES[example.rule]
    return VQA if len(example.answers) == VQA_PANEL else MATCH


def example_score(example: Example, prediction: str) -> float:
    """What an answer in words earns, from 0 to 1. With choices, it must be the right option and no other."""
    if not example.choices:
        return rule_of(example).score(prediction, example.answers)
    named = option_named(prediction, example.choices)
    return float(named is not None and named == example.label)


def option_named(text: str, options: Sequence[str]) -> int | None:
    """The option that has this text. Case may differ, unless case is all that tells two options apart."""
    text = " ".join(text.split())
    if text in options:
        return options.index(text)
    alike = {option for option in options if match_key(option) == match_key(text)}
    return options.index(alike.pop()) if len(alike) == 1 else None
