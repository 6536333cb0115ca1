"""The view that anyone can read: the photo, the evidence, the words that mattered, and one sentence."""

import math
from dataclasses import dataclass
from itertools import cycle

from deixis.explain.panels import draw_bars
from deixis.explain.photo import EVIDENCE, Mark, depth_picture, draw_photo
from deixis.explain.reason import Reason, reasons_for
from deixis.explain.sheet import ACCENT, DOUBT, Sheet
from deixis.tasks.traces import AnswerTrace, ChoiceTrace
from deixis.types import Scene

PHOTO_HEIGHT = 3.8  # inches
LABELS_A_SQUARE_INCH = 1.1  # 42 on a wide photo, and 12 on a phone's
# A label has its box's colour. All are light, for black text.
BOX_COLOURS = ("#ffffff", "#ffd43b", "#8ce99a", "#74d7fc", "#ffa8c5", "#ffb570", "#d0bfff")


@dataclass(frozen=True)
class ReasonView:
    scene: Scene
    title: str
    reason: Reason

    @property
    def headline(self) -> str:
        return self.reason.headline

    @property
    def sentence(self) -> str:
        return self.reason.sentence

    @property
    def colour(self) -> str:
        return DOUBT if self.reason.unsure else ACCENT

    def draw_photo(self, sheet: Sheet) -> None:
        marks = [
            Mark(region, name, f"{weight:.0%}", EVIDENCE, line_width=1.2 + 2.5 * min(weight, 1))
            for region, name, weight in self.reason.regions
        ]
        # The reader also needs to know which boxes the text's tags mean.
        text = " ".join([self.title, *(option for option, _ in self.reason.options)]).casefold()
        marked = {mark.region for mark in marks}
        for region, name in enumerate(self.scene.names):
            if self.scene.labels[region] and f"[{name}]" in text and region not in marked:
                marks.append(Mark(region, name))
        draw_photo(sheet, self.scene, PHOTO_HEIGHT, marks)

    def draw_beside(self, sheet: Sheet) -> None:
        if self.reason.words:
            sheet.write("Words that mattered", 10, bold=True)
            draw_bars(sheet, [(word.name, word.weight) for word in self.reason.words])
        sheet.write(f"{self.reason.subtask.title()}s", 10, bold=True)
        draw_bars(sheet, self.reason.options, self.reason.chosen)


@dataclass(frozen=True)
class BoxesView:
    scene: Scene
    title = "Boxes"
    headline = ""
    colour = ACCENT

    @property
    def sentence(self) -> str:
        names = list(self.scene.objects)
        return f"Tag a box by its name in brackets, as in [{names[0]}]." if names else "No objects were found."

    def draw_photo(self, sheet: Sheet) -> None:
        names = self.scene.names
        objects = [region for region, label in enumerate(self.scene.labels) if label]
        marks = [Mark(region, names[region], colour=colour) for region, colour in zip(objects, cycle(BOX_COLOURS))]
        # Too many labels would hide the photo, so it is drawn again for the rest.
        copies = max(math.ceil(len(marks) / (LABELS_A_SQUARE_INCH * sheet.width**2)), 1)
        for copy in range(copies):
            draw_photo(sheet, self.scene, PHOTO_HEIGHT + 1, marks[copy::copies])

    def draw_beside(self, sheet: Sheet) -> None:
        sheet.write("Depth (light is near)", 10, bold=True)
        draw_photo(sheet, self.scene, PHOTO_HEIGHT - 1, [], picture=depth_picture(self.scene))


View = ReasonView | BoxesView


def views_of(trace: AnswerTrace | ChoiceTrace | Scene) -> list[View]:
    if isinstance(trace, Scene):
        return [BoxesView(trace)]
    return [
        ReasonView(trace.scene, trace.question if reason.subtask == "answer" else "Why that answer?", reason)
        for reason in reasons_for(trace)
    ]
