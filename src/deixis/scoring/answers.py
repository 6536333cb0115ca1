"""When two open answers are the same: for scoring, for the answer list and for training targets."""

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from deixis.data.example import Example
from deixis.scoring.vqa_rule import normalise, vqa_score

VQA_PANEL = 10  # questions with exactly this many answers are scored by VQA's rule
NUMERAL = re.compile(r"(-?)(?=\.?[0-9])(0|[1-9][0-9]*)?(?:\.([0-9]+))?")
DECIMAL_COMMA = re.compile(r"-?(0|[1-9][0-9]*),[0-9]+")
THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")  # 1,000 is one or a thousand, so it stays text
SAME_LETTER = ("<wide>", "<narrow>", "<compat>", "<isolated>", "<initial>", "<medial>", "<final>")
# Curly quotes, the minus sign and hyphens, which editors put in unasked, and marks that cannot be seen.
TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2212\u2010\u2011", "''\"\"---", "\u00ad\u200b\u200e\u200f\u2060\ufeff"
)


@functools.lru_cache(1 << 17)
def match_key(text: str) -> str:
    """Ignores only case, spacing and how a letter or numeral is spelt: VQA's normaliser would merge ER+ with ER-."""
    text = " ".join(_plain_letters(text).split())
    if DECIMAL_COMMA.fullmatch(text) and not THOUSANDS.fullmatch(text):
        text = text.replace(",", ".")
    if numeral := NUMERAL.fullmatch(text):
        sign, whole, fraction = numeral.groups("")
        return f"{sign}{whole or 0}.{fraction}".rstrip("0").rstrip(".")
    return text


def _plain_letters(text: str) -> str:
    """One spelling, in lower case, for what reads the same. All of NFKC would go too far: 10² is not 102."""
    if text.isascii():
        return text.casefold()
    letters = (
        unicodedata.normalize("NFKD", letter) if unicodedata.decomposition(letter).startswith(SAME_LETTER) else letter
        for letter in unicodedata.normalize("NFD", text)
    )
    return unicodedata.normalize("NFC", "".join(letters).translate(TYPOGRAPHY).casefold())


def answer_score(prediction: str, answers: Sequence[str]) -> float:
    if len(answers) == VQA_PANEL:
        return vqa_score(prediction, answers)
    return float(match_key(prediction) in map(match_key, answers))


def consensus(answers: Sequence[str]) -> str:
    return max(answers, key=answers.count)


def answer_type(example: Example) -> str:
    if example.answer_type:
        return example.answer_type
    reference = consensus(example.answers)
    key = normalise(reference) if len(example.answers) == VQA_PANEL else match_key(reference)
    return "yes/no" if key in ("yes", "no") else "number" if NUMERAL.fullmatch(key) else "other"


def build_vocabulary(references: Sequence[Sequence[str]], min_count: int) -> list[str]:
    """Answers given for at least `min_count` questions, commonest first, each in its commonest spelling."""
    voted = Counter(consensus(answers) for answers in references if len(answers) == VQA_PANEL)
    spellings = Counter(answer for answers in references if len(answers) != VQA_PANEL for answer in answers)
    for spelling, count in _merge(voted, normalise):
        spellings[spelling] += count
    return [" ".join(spelling.split()) for spelling, count in _merge(spellings, match_key) if count >= min_count]


def _merge(counts: Counter[str], key: Callable[[str], str]) -> list[tuple[str, int]]:
    names: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for spelling, count in counts.most_common():
        merged[names.setdefault(key(spelling), spelling)] += count
    return merged.most_common()


class Targets:
    """Soft targets over an answer list (STCGN Eq. 14)."""

    def __init__(self, vocabulary: Iterable[str]) -> None:
        self.by_match: dict[str, list[int]] = defaultdict(list)
        self.by_vqa_form: dict[str, list[int]] = defaultdict(list)
        for index, answer in enumerate(vocabulary):
            self.by_match[match_key(answer)].append(index)
            self.by_vqa_form[normalise(answer)].append(index)

    def __call__(self, answers: Sequence[str]) -> dict[int, float]:
        if len(answers) != VQA_PANEL:
            return {index: 1.0 for answer in answers for index in self.by_match.get(match_key(answer), ())}
        votes = Counter(map(normalise, answers))
        return {index: min(count / 3, 1) for form, count in votes.items() for index in self.by_vqa_form.get(form, ())}
