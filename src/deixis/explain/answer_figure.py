"""STCGN's figure: where it looked, the question's tree, and what each round did."""

import numpy as np
from matplotlib.patches import FancyArrowPatch, PathPatch
from matplotlib.path import Path

from deixis.explain.panels import ROW, Photo, matrix, pixels_of, ranked_bars, word_bars
from deixis.explain.sheet import ACCENT, CHARACTER, INK, MUTED, WARM, Sheet, shortened
from deixis.tasks.traces import AnswerTrace
from deixis.types import Parse

LABELLED_REGIONS = 5
LEVEL = 0.24  # inches between nested arcs


def draw_answer(sheet: Sheet, trace: AnswerTrace) -> None:
    answer, confidence = trace.top[0]
    sheet.write(trace.question, 16, weight="bold")
    sheet.write(f"{answer}  ({confidence:.0%} confident)", 16, color=ACCENT)
    sheet.top += 0.35
    photo = _attention(sheet, trace)
    bars = ranked_bars(sheet, max(photo.width, 3) + 0.5, 4.5, "Top answers", trace.top, 0)
    sheet.top += max(photo.height, bars) + 0.55
    _tree(sheet, trace.parse)
    for step in range(len(trace.edges)):
        _round(sheet, trace, step)


def _attention(sheet: Sheet, trace: AnswerTrace) -> Photo:
    photo = Photo(sheet, 0, (6.5, 4.6), trace.scene, "Attention over regions")
    pixels, weights = pixels_of(trace.scene), trace.attention
    light = np.zeros(pixels.shape[:2])
    for (left, top, right, bottom), weight in zip(
        trace.scene.boxes * np.tile(light.shape[::-1], 2), weights, strict=True
    ):
        light[int(top) : int(bottom) + 1, int(left) : int(right) + 1] += weight
    photo.show((pixels * (0.45 + 0.55 * light / light.max())[..., None]).astype(np.uint8))
    strongest = [r for r in np.argsort(-weights, kind="stable")[:LABELLED_REGIONS].tolist() if weights[r] >= 0.005]
    for region in strongest:
        photo.outline(region, WARM, 0.8 + 4 * weights[region])
    photo.label((r, f"{shortened(trace.scene.names[r])} {weights[r]:.0%}", WARM) for r in strongest)
    return photo


def _tree(sheet: Sheet, parse: Parse) -> None:
    words = [shortened(word) for word in parse.words]
    widths = np.array([max(len(word) * 11 * CHARACTER + 0.2, 0.8) for word in words])
    x = np.cumsum(widths) - widths / 2
    levels: dict[tuple[int, int], int] = {}
    arcs = sorted(
        ((head, word) for word, head in enumerate(parse.heads) if head >= 0), key=lambda arc: abs(arc[0] - arc[1])
    )
    for arc in arcs:
        levels[arc] = 1 + max(
            (level for other, level in levels.items() if min(other) < max(arc) and max(other) > min(arc)), default=0
        )
    height = max(levels.values(), default=0) * LEVEL + 0.65
    axes = sheet.panel(0, widths.sum(), height, "Syntax tree")
    axes.set(xlim=(0, widths.sum()), ylim=(-0.5, height - 0.5))
    axes.set_axis_off()
    for place, text, tag, head in zip(x, words, parse.tags, parse.heads, strict=True):
        axes.text(place, -0.06, text, ha="center", va="top", size=11, weight="bold" if head < 0 else "normal")
        axes.text(place, -0.3, shortened(tag, 9), ha="center", va="top", size=7.5, color=MUTED)
    for (head, word), level in levels.items():
        start, end, top = x[head] + 0.09 * np.sign(word - head), x[word], level * LEVEL
        bend = 0.14 * np.sign(end - start)
        points = [(start, 0), (start, top), (start + bend, top), (end - bend, top), (end, top), (end, 0.05)]
        steps = [Path.MOVETO, Path.CURVE3, Path.CURVE3, Path.LINETO, Path.CURVE3, Path.CURVE3]
        axes.add_patch(PathPatch(Path(points, steps), fill=False, ec=ACCENT, lw=1))
        axes.plot(end, 0.04, "v", color=ACCENT, ms=4)
        plate = {"fc": "white", "ec": "none", "pad": 0.8}
        axes.text(
            (start + end) / 2,
            top,
            shortened(parse.relations[word], 10),
            ha="center",
            va="center",
            size=7.5,
            color=INK,
            bbox=plate,
        )
    sheet.top += height + 0.45


def _round(sheet: Sheet, trace: AnswerTrace, step: int) -> None:
    names, words = trace.scene.names, trace.parse.words
    photo = Photo(sheet, 0, (3.7, 3), trace.scene, f"Round {step + 1}: strongest messages")
    photo.show(pixels_of(trace.scene), alpha=0.6)
    messages = trace.strongest_messages(step)
    for sender, receiver, weight in messages:
        ends = photo.centre(sender), photo.centre(receiver)
        style = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.25", "mutation_scale": 14}
        photo.axes.add_patch(FancyArrowPatch(*ends, color=WARM, lw=1 + 2 * weight, zorder=6, **style))  # type: ignore[arg-type]
    involved = list(dict.fromkeys(region for message in messages for region in message[:2]))
    for region in involved:
        photo.outline(region, ACCENT, 1)
    photo.label((region, shortened(names[region], 16), ACCENT) for region in involved)
    listed = "\n".join(
        f"{shortened(names[s], 16)} → {shortened(names[r], 16)}  {weight:.2f}" for s, r, weight in messages
    )
    photo.axes.text(0, photo.height + 0.06, listed or "Each region listens only to itself.", va="top", size=8)

    height = max(len(words) * ROW, 1.2)
    steering = sheet.panel(4.9, 1.3, height, "Steering words")
    word_bars(steering, words, trace.instructions[step])
    steering.set_gid(f"instruction-{step}")
    heat = sheet.panel(6.6, max(len(names) * 0.15, 1.8), height, "Words against regions")
    matrix(heat, trace.word_region_map(step), [], names, cmap="Blues", vmin=0)
    heat.set_gid(f"map-{step}")
    sheet.top += max(photo.height + 0.7, height + 1.1) + 0.4
