"""The rules that score an open answer. A format names one in `Example.rule`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from deixis.data.example import Example
from deixis.scoring.answers import VQA_PANEL, answer_score, match_key
from deixis.scoring.vqa_rule import leave_one_out, normalise, vqa_score


@dataclass(frozen=True)
class Rule:
    title: str  # shown beside the score
    score: Callable[[str, Sequence[str]], float]  # a prediction and the reference answers -> from 0 to 1
    further_scores: Callable[[Sequence[Example], Sequence[str]], dict[str, float]] | None = None


def _exact(prediction: str, answers: Sequence[str]) -> float:
    return float(prediction in answers)


def _vizwiz(prediction: str, answers: Sequence[str]) -> float:
    """Only the prediction is normalised."""
    return leave_one_out(normalise(prediction), answers)


def _vlmevalkit(prediction: str, answers: Sequence[str]) -> float:
    """Both sides are normalised, even where all ten people agree."""
    return leave_one_out(normalise(prediction), [normalise(answer) for answer in answers])


def _textvqa(prediction: str, answers: Sequence[str]) -> float:
    """As VLMEvalKit's, after a step of MMF's own."""

    def split_up(text: str) -> str:
        return text.lower().replace(",", "").replace("?", "").replace("'s", " 's")

    return _vlmevalkit(split_up(prediction), [split_up(answer) for answer in answers])


def _aokvqa(prediction: str, answers: Sequence[str]) -> float:
    return min(answers.count(prediction) / 3, 1)


def _pope_says_yes(prediction: str) -> bool:
    """Anything is a yes, unless its first sentence has one of three words."""
    first_sentence = prediction.partition(".")[0]
    return not {"No", "no", "not"} & set(first_sentence.replace(",", "").split(" "))


def _pope(prediction: str, answers: Sequence[str]) -> float:
    return float(_pope_says_yes(prediction) == (answers[0] == "yes"))


def _pope_further_scores(examples: Sequence[Example], predictions: Sequence[str]) -> dict[str, float]:
    said = [_pope_says_yes(prediction) for prediction in predictions]
    present = [example.answers[0] == "yes" for example in examples]
    found = sum(yes and there for yes, there in zip(said, present, strict=True))
    shares = {
        "precision": (found, sum(said)),
        "recall": (found, sum(present)),
        "f1": (2 * found, sum(said) + sum(present)),
        "yes_ratio": (sum(said), len(said)),
    }
    return {name: round(100 * part / max(whole, 1), 2) for name, (part, whole) in shares.items()}


VQA = Rule("official VQA accuracy (2021)", vqa_score)
MATCH = Rule("match, ignoring case, spacing and number spelling", answer_score)

RULES = {
    "aokvqa": Rule("A-OKVQA direct answer, without the difficult questions", _aokvqa),
    "clevr": Rule("CLEVR accuracy: exact match", _exact),
    "gqa": Rule("GQA accuracy: exact match, on balanced questions", _exact),
    "pope": Rule("POPE: yes unless the first sentence says no", _pope, _pope_further_scores),
    "textvqa": Rule("TextVQA accuracy (MMF's evaluator)", _textvqa),
    "vizwiz": Rule("VizWiz accuracy", _vizwiz),
    "vlmevalkit": Rule("VLMEvalKit's VQA accuracy", _vlmevalkit),
}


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
