"""PPTMCO's panels, after its Fig. 3: the depth image, and what depth did to attention."""

from functools import partial

import numpy as np

from deixis.explain.grounding_figure import grounding_panel
from deixis.explain.panels import GRID_COLUMNS, draw_bars, draw_grid
from deixis.explain.photo import Mark, depth_picture, draw_photo
from deixis.explain.reason import plain_names
from deixis.explain.sheet import Panel, Sheet
from deixis.tasks.traces import ChoiceTrace, Stage
from deixis.types import Scene

PHOTO_HEIGHT = 2.6
SLIGHT_SHIFT = 0.01  # where depth-aware attention did less, its numbers would look like a reason and be none


def choice_panels(trace: ChoiceTrace) -> list[Panel]:
    depth = "Light is near. Each of the main regions is marked with its depth, from 0 (nearest) to 1 (Eq. 1)."
    pseudo_depth = "The depth that each word of the chosen {} takes from the regions it attends to (Eq. 7). 0 is near."
    adjustment = (
        "What depth adds to a row's attention to each of the main regions (Eq. 5). Blue raises it; red lowers it."
    )
    panels = [Panel("Depth", depth, partial(_depth, scene=trace.scene, stage=trace.stages[0]))]
    for stage in trace.stages:
        name = stage.subtask.title()
        if stage.grounds:
            panels.append(grounding_panel(f"{name}: grounding", trace.scene, stage.words, stage.grounds))
        if stage.depth_attention_shift < SLIGHT_SHIFT:
            continue
        if stage.word_depths is not None:
            bars = partial(draw_bars, rows=list(zip(stage.words, stage.word_depths.tolist(), strict=True)), style=".2f")
            panels.append(Panel(f"{name}: pseudo depth", pseudo_depth.format(stage.subtask), bars))
        if stage.adjustment is not None:
            grid = partial(_adjustment, scene=trace.scene, stage=stage)
            panels.append(Panel(f"{name}: adjustment", adjustment, grid, follows=True))
    return panels


def _main_regions(stage: Stage) -> list[int]:
    return np.argsort(-stage.evidence, kind="stable")[:GRID_COLUMNS].tolist()


def _depth(sheet: Sheet, scene: Scene, stage: Stage) -> None:
    names, depths = plain_names(scene), scene.z
    marks = [Mark(region, names[region], f"{depths[region]:.2f}") for region in _main_regions(stage)]
    draw_photo(sheet, scene, PHOTO_HEIGHT, marks, picture=depth_picture(scene))


def _adjustment(sheet: Sheet, scene: Scene, stage: Stage) -> None:
    assert stage.adjustment is not None
    names, regions = plain_names(scene), _main_regions(stage)
    rows = [*regions, *range(len(names), len(stage.adjustment))]  # the words' rows follow all the regions'
    columns = [names[region] for region in regions]
    words = [f"“{word}”" for word in stage.words]
    draw_grid(sheet, stage.adjustment[np.ix_(rows, regions)], [*columns, *words], columns)
