"""A question without its frame: the courtesies and instructions that people, and prompts, put around it.

Parses are cached by the text as it was typed, so a change here needs a new name for `settings.UNFRAMED`.
"""

import re

# A clause or a sentence made only of these says nothing of what is asked.
FRAME_TEXT = """
    a about above according after again ahead all alright also and another answer any appreciate appreciated as ask
    asking assistant at attached based basis be before below best brief briefly by can carefully check checking
    closely concise concisely consider considering could curious d dear describe directly do evening examine
    examining excuse explain explanation eye favor favour focus following for frame friend from given go going good
    got have hello help here hey hi hmm honestly i if image in input inspect is it judging just keep kind kindly
    know let like little ll look looking m may me mind minute moment morning most much my need no now observe
    observing of ok okay on one only or out pardon per photo photograph phrase pic picture please pls plz possible
    provided q query question quick quickly regarding reply respond response s say scene second see seeing sentence
    short shot shown simple simply single snapshot so sorry study studying take tell thank thanks the there this thx
    to trouble two use using very view viewing want way we well what when will with within wonder wondering word
    words would yes you your
"""
FRAME_WORDS = frozenset(FRAME_TEXT.split())
INSTRUCTION = re.compile(
    r"\W*(?:(?:please|kindly|just|only|and|now)\W+)*"
    r"(?:answer|respond|reply|give|provide|use|keep|be|say|limit|write|output|return"
    r"|do not|don't|thanks?|no explanation)\b",
    re.IGNORECASE,
)
REQUEST = re.compile(
    r"(?:please |kindly )?(?:(?:can|could|would|will) you (?:please |kindly )?)?"
    r"(?:tell me|let me know|say|do you know|i wonder"
    r"|i(?: am|'m| was) wondering|i(?: would|'d)? (?:like|want|need) to know)"
    r"(?: please)?[,:]? (?:(?:if|whether) |(?=wh|how |is |are |does |do ))|(?:please|kindly) "
    r"|(?:in|from) (?:this|the) (?:photo|photograph|picture|image) (?=wh|how |is |are |does |do |can )",
    re.IGNORECASE,
)
OPENING_CLAUSE = re.compile(r"(.+?)(?:[,:;]| [-\u2013\u2014]+)\s+(?=\w)")
CLOSING_COURTESY = re.compile(
    r",? (?:please|thanks|thank you)(?=\W*$)|,? in (?:one|a single) word(?=\W*$)", re.IGNORECASE
)
# Any other talk between the asker and the model is a frame too, so long as it points at nothing.
TALK = re.compile(r"\b(i|me|my|you|your|please|kindly|sorry|thanks?|hello|question|answer)\b", re.IGNORECASE)
POINTING = re.compile(r"\b(?:an?|the|this|that|these|those|my|his|her|its|their|some|or) (\w+)", re.IGNORECASE)
AUXILIARY = re.compile(r"(can|could|do|did|have|should|will|would)\b", re.IGNORECASE)
SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\s*\n\s*")


def unframed(text: str) -> str:
    """Of "Hi! In this photo, is it raining? Answer in one word.", only "Is it raining?" is left."""
    sentences = [sentence for sentence in SENTENCE_END.split(text.strip()) if sentence]
    while len(sentences) > 1 and _follows_the_question(sentences):
        sentences.pop()
    while len(sentences) > 1 and _precedes_the_question(sentences):
        sentences.pop(0)
    question = " ".join(sentences)
    while (clause := OPENING_CLAUSE.match(question)) and _is_opening(clause[1]):
        question = question[clause.end() :]
    if request := REQUEST.match(question):
        question = question[request.end() :]
    question = CLOSING_COURTESY.sub("", question)
    if not re.search(r"\w", question):
        return text
    question = question.lower() if question.isupper() else question
    return question[0].upper() + question[1:] + "?" * question[-1].isalnum()


def _follows_the_question(sentences: list[str]) -> bool:
    *earlier, last = sentences
    is_asked = any(sentence.endswith("?") and (_asks(sentence) or not _is_frame(sentence)) for sentence in earlier)
    if is_asked and (INSTRUCTION.match(last) or (not last.endswith("?") and not _points(last))):
        return True
    return _is_frame(last) and not _asks(last) and (is_asked or not all(map(_is_frame, earlier)))


def _precedes_the_question(sentences: list[str]) -> bool:
    first = sentences[0]
    return _is_opening(first) or bool(INSTRUCTION.match(first) and sentences[-1].endswith("?"))


def _is_opening(clause: str) -> bool:
    """Not the first half of "What is this, a cat or a dog?"."""
    is_talk = TALK.search(clause) and not (_points(clause) or AUXILIARY.match(clause))
    return bool(_is_frame(clause) or is_talk) and not _asks(clause)


def _points(text: str) -> bool:
    return not FRAME_WORDS.issuperset(POINTING.findall(text.casefold()))


def _asks(text: str) -> bool:
    return re.search(r"(^\W*|[,:] )(wh|how|is\b|are\b|(do|can) you see)", text, re.IGNORECASE) is not None


def _is_frame(text: str) -> bool:
    return FRAME_WORDS.issuperset(re.findall(r"[^\W_]+", text.casefold()))
