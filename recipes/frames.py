"""Idle words around a question, of kinds that `perception/framing.py` leaves in, for a model to learn to skip."""

import re

from recipes.english import spell

SHARE = 0.08
ABSTRACT = """
    record moment purposes start matter principle curiosity practice clarity completeness fairness accuracy science
    research study experiment exercise homework quiz trial example comparison reference documentation archive interest
    spirit name course event rest fun laugh challenge bet favor conclusion summary addition meantime end beginning
    truth honesty seriousness theory general short brief passing case doubt luck chance hunch whim benefit order
"""
ASIDE = f"(|the|a|my|our|all|this) ({'|'.join(ABSTRACT.split())})"
OPENINGS = [
    *[f"(For|In|As|With|By|On|At|Before|After|Out of|Just for|Given) {ASIDE}(| of {ASIDE}| and {ASIDE}),"] * 6,
    f"(To|So as to|In order to) (settle|begin|finish|check|improve|complete|sum up|be fair to) {ASIDE},",
    f"(This is|It is|Consider|We need|Here comes|That was) {ASIDE}(.|:|,)",
    "(For|As part of) (a|my|our) (school project|survey|report|test|blind friend|catalog),",
    "(Just|Purely) (for fun|out of interest|to be sure|for the record|to check|between us),",
    "(Honestly|Seriously|Anyway|Basically|Finally|Next|First|Roughly|Actually|Also|Right|Folks|Greetings),",
    "(At|On) (a glance|first glance|first sight|closer inspection|second thought),",
    "(If|When) (it is not a bother|there is a chance|time allows|it is no big deal),",
    "(Without|With no) (guessing|overthinking|much detail|a long story),",
    "(I (don't|do not|cannot|can't) (trust|believe) my eyes|My (friend|teacher|boss) (asks|wants to know))(,|:|.)",
    "(Here is|This is|Time for) (an easy one|a tricky one|a puzzle|a small task)(:|.)",
    "(Think|Take your time and think) (step by step|hard|like an expert)(,|:|.)",
    "(Tell me|Help me understand|I am curious|Any idea|I need help figuring out|Figure out|Determine)",
]
CLOSINGS = [
    "(It is for|I need it for) (a test|my homework|a friend).",
    "(Take a guess|A rough guess will do|Any idea)(.|?)",
]
INVERTED = re.compile(r"(What colou?r|Where|Who|How many \w+) (is|are) ((?:the|this|there)[\w ]*)\?")


def framed(row, random):
    question = row["question"]
    if random.random() > SHARE:
        return row
    if (parts := INVERTED.fullmatch(question)) and random.random() < 0.7:  # as after "Can you tell me"
        return row | {"question": f"{parts[1]} {parts[3]} {parts[2]}?"}
    if random.random() < 0.15:
        return row | {"question": f"{question} {spell(CLOSINGS, random)}"}
    opening = spell(OPENINGS, random)
    return row | {"question": f"{opening} {question if opening.endswith('.') else question[0].lower() + question[1:]}"}
