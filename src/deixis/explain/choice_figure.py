"""PPTMCO's figure, after its Fig. 3: the boxes, the depth image, the choices, and what depth did to attention."""

import numpy as np
from matplotlib import colormaps

from deixis.explain.panels import ROW, Photo, matrix, pixels_of, ranked_bars, word_bars
from deixis.explain.sheet import ACCENT, Sheet, shortened
from deixis.tasks.traces import ChoiceTrace, Stage
from deixis.types import Scene

DEPTH_COLOURS = "magma_r"


def draw_choice(sheet: Sheet, trace: ChoiceTrace) -> None:
    sheet.write(trace.question, 16, weight="bold")
    for stage in trace.stages:
        sheet.write("because: " * (stage.subtask == "rationale") + stage.options[stage.chosen], 14, color=ACCENT)
    sheet.top += 0.35
    draw_scene(sheet, trace.scene)
    for stage in trace.stages:
        _stage(sheet, trace.scene, stage)


def draw_scene(sheet: Sheet, scene: Scene) -> None:
    objects = [region for region, label in enumerate(scene.labels) if label]
    grow = max(1, len(objects) / 40) ** 0.5  # more room for more labels
    photo = Photo(sheet, 0, (6.5 * grow, 4.9 * grow), scene, "Boxes")
    photo.show(pixels_of(scene))
    colours = {region: colormaps["tab10"](number % 10) for number, region in enumerate(objects)}
    for region in objects:
        photo.outline(region, colours[region], 1.4)
    photo.label((region, f"[{shortened(scene.names[region])}]", colours[region]) for region in objects)
    depth = Photo(sheet, photo.width + 0.4, (4.6, 4.9), scene, "Depth (light is near)")
    depth.show(scene.depth.astype(np.float32), cmap=DEPTH_COLOURS, vmin=0, vmax=1, interpolation="bilinear")
    sheet.top += max(photo.height, depth.height) + 0.6


def _stage(sheet: Sheet, scene: Scene, stage: Stage) -> None:
    rows = list(zip(stage.options, stage.probabilities, strict=True))
    height = ranked_bars(sheet, 0, 3.8, f"{stage.subtask.title()}s", rows, stage.chosen)
    if stage.word_depths is not None and stage.adjustment is not None:
        drop, bars = height + 0.5, len(stage.words) * ROW + 0.1
        depths = sheet.panel(1.2, 2.4, bars, "Pseudo depth (0 is near)", drop)
        word_bars(depths, stage.words, stage.word_depths)
        depths.set_gid(f"depths-{stage.subtask}")
        side, reach = max(len(stage.adjustment) * 0.14, 1.2), float(np.abs(stage.adjustment).max()) or 1
        heat = sheet.panel(5.4, max(len(scene.names) * 0.14, 2.5), side, "Adjustment b: row's attention to column")
        matrix(
            heat, stage.adjustment, [*scene.names, *stage.words], scene.names, cmap="RdBu_r", vmin=-reach, vmax=reach
        )
        heat.axhline(len(scene.names) - 0.5, color="black", lw=0.8)
        heat.set_gid(f"adjustment-{stage.subtask}")
        height = max(drop + bars + 0.2, side + 1)
    sheet.top += height + 0.5
