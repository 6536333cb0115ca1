"""VQA's official accuracy as of March 2021, quirks included: scores must equal the official scorer's."""

import functools
import re
from collections.abc import Sequence

MARKS = ';/[]"{}()=+\\_-><@`,?!'
ARTICLES = {"a", "an", "the"}
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# The metric restores these from any spelling that lacks exactly one apostrophe.
CONTRACTIONS = """
    'ow's'at 'twas ain't aren't can't could've couldn't couldn't've didn't doesn't don't hadn't hadn't've hasn't
    haven't he'd he'd've he's how'd how'll how's isn't it'd it'd've it'll ma'am might've mightn't mightn't've must've
    mustn't needn't not've o'clock oughtn't shan't she'd've should've shouldn't shouldn't've somebody'd've somebody'll
    somebody's someone'd someone'd've someone'll someone's something'd something'd've something'll that's there'd
    there'd've there're there's they'd they'd've they'll they're they've wasn't we'd've we've weren't what'll what're
    what's what've when's where'd where's where've who'd who'd've who'll who's who've why'll why're why's won't
    would've wouldn't wouldn't've y'all y'all'd've y'all'll you'd you'd've you'll you're you've
"""
REWRITES = {
    word[:at] + word[at + 1 :]: word for word in CONTRACTIONS.split() for at in range(len(word)) if word[at] == "'"
}
REWRITES |= {"somebody'd": "somebodyd", "none": "0"} | {word: str(value) for value, word in enumerate(NUMBERS)}


@functools.lru_cache(1 << 17)
def normalise(text: str) -> str:
    """The punctuation step, then the word step."""
    text = original = _trim(text)
    has_thousands = re.search(r"[0-9],[0-9]", original)
    for mark in MARKS:
        if mark in original:
            text = text.replace(mark, "" if has_thousands or f"{mark} " in original or f" {mark}" in original else " ")
    text = re.sub(r"\.(?![0-9])", "", text, count=32)  # the official code passes a flag, 32, as the count
    return " ".join(REWRITES.get(word, word) for word in text.lower().split() if word not in ARTICLES)


def vqa_score(prediction: str, answers: Sequence[str]) -> float:
    """From 0 to 1: the mean, leaving out each person in turn, of min(matches / 3, 1)."""
    clean = _trim if len(set(map(_trim, set(answers)))) == 1 else normalise
    return leave_one_out(clean(prediction), list(map(clean, answers)))


def leave_one_out(prediction: str, answers: Sequence[str]) -> float:
    matches = answers.count(prediction)
    others = len(answers) - matches
    return (matches * min((matches - 1) / 3, 1) + others * min(matches / 3, 1)) / len(answers)


def _trim(text: str) -> str:
    return text.replace("\n", " ").replace("\t", " ").strip()
