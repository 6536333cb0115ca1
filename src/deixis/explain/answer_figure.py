"""STCGN's panels: the question's tree, and what each round of message passing computed."""

from functools import partial

import numpy as np

from deixis.explain.grounding_figure import grounding_panel
from deixis.explain.panels import GRID_COLUMNS, ROW, draw_grid
from deixis.explain.photo import Mark, draw_photo
from deixis.explain.reason import plain_names
from deixis.explain.sheet import ACCENT, MUTED, Panel, Sheet, shortened
from deixis.tasks.traces import AnswerTrace
from deixis.types import Parse

ARCS_ROOM, WORDS_ROOM, ARC_SPACING = 0.9, 1.2, 0.14  # inches
PHOTO_HEIGHT = 2
SHORT_QUESTION = 15  # words: its tree and its steering words fit in one column


def answer_panels(trace: AnswerTrace) -> list[Panel]:
    steps = range(len(trace.edges))
    tree = "An arrow runs from a word to one that depends on it. Beside each word are its role and its part of speech."
    steering = "How much each round of message passing weighs each word (Eq. 7). A column adds up to 1."
    messages = "For the main regions, the other region that each listens to most, and its share (Eq. 9)."
    maps = "The heaviest words' weights times how much the loudest regions are listened to (Fig. 5)."
    panels = [Panel("Syntax tree", tree, partial(_tree, parse=trace.parse))]
    if trace.grounds:
        panels.insert(0, grounding_panel("Grounding", trace.scene, trace.parse.words, trace.grounds))
    if steps:
        is_short = len(trace.parse.words) <= SHORT_QUESTION
        panels.append(Panel("Steering words", steering, partial(_steering, trace=trace), follows=is_short))
    for step in steps:
        name = f"Round {step + 1}"
        panels.append(Panel(f"{name}: messages", messages, partial(_messages, trace=trace, step=step)))
        panels.append(
            Panel(f"{name}: words against regions", maps, partial(_map, trace=trace, step=step), follows=True)
        )
    return panels


def _tree(sheet: Sheet, parse: Parse) -> None:
    """The words run down the page, so that a long question makes the panel taller and its text no smaller."""
    levels = _arc_levels(parse)
    spacing = min(ARC_SPACING, (ARCS_ROOM - 0.15) / max(levels.values(), default=1))
    for (head, dependent), level in levels.items():
        edge, bend = ARCS_ROOM - 0.08, ARCS_ROOM - 0.13 - level * spacing
        start, end = (head + 0.5 + 0.25 * np.sign(dependent - head)) * ROW, (dependent + 0.5) * ROW
        sheet.line([(edge, start), (bend, start), (bend, end), (edge - 0.03, end)], color=ACCENT, lw=0.8)
        sheet.line([(edge - 0.03, end)], color=ACCENT, marker=">", markersize=3)
    for word, tag, head, relation in zip(parse.words, parse.tags, parse.heads, parse.relations, strict=True):
        is_root = head < 0
        shown = shortened(word, WORDS_ROOM - 0.05, is_root)
        sheet.text(ARCS_ROOM, ROW / 2, shown, weight="bold" if is_root else "normal")
        role = shortened(f"{relation}, {tag}", sheet.width - ARCS_ROOM - WORDS_ROOM)
        sheet.text(ARCS_ROOM + WORDS_ROOM, ROW / 2, role, color=MUTED)
        sheet.top += ROW


def _arc_levels(parse: Parse) -> dict[tuple[int, int], int]:
    """How far out each (head, word) arc stands: one level beyond the shorter arcs that it overlaps."""
    arcs = [(head, word) for word, head in enumerate(parse.heads) if head >= 0]
    levels: dict[tuple[int, int], int] = {}
    for arc in sorted(arcs, key=lambda arc: abs(arc[0] - arc[1])):
        overlapped = [level for other, level in levels.items() if min(other) < max(arc) and max(other) > min(arc)]
        levels[arc] = 1 + max(overlapped, default=0)
    return levels


def _steering(sheet: Sheet, trace: AnswerTrace) -> None:
    rounds = [f"round {step + 1}" for step in range(len(trace.instructions))]
    draw_grid(sheet, trace.instructions.T, trace.parse.words, rounds)


def _messages(sheet: Sheet, trace: AnswerTrace, step: int) -> None:
    names, messages = plain_names(trace.scene), trace.strongest_messages(step)
    if not messages:
        sheet.write("Each region listened only to itself.")
        return
    ends = dict.fromkeys(region for message in messages for region in (message.sender, message.receiver))
    draw_photo(sheet, trace.scene, PHOTO_HEIGHT, [Mark(region, names[region]) for region in ends], messages)
    for sender, receiver, weight in messages:
        sheet.write(f"{names[sender]} → {names[receiver]} {weight:.0%}")


def _map(sheet: Sheet, trace: AnswerTrace, step: int) -> None:
    values, names = trace.word_region_map(step), plain_names(trace.scene)  # N K
    words = np.argsort(-values.sum(1), kind="stable")[:GRID_COLUMNS]
    regions = np.argsort(-values.sum(0), kind="stable")[:GRID_COLUMNS]
    rows, columns = [names[region] for region in regions], [trace.parse.words[word] for word in words]
    draw_grid(sheet, values[np.ix_(words, regions)].T, rows, columns)
