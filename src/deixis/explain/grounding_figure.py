"""The panel that both models share: where the words of a text were found in the picture."""

from collections.abc import Sequence

from deixis.explain.photo import Mark, draw_photo
from deixis.explain.reason import plain_names
from deixis.explain.sheet import Panel, Sheet
from deixis.tasks.traces import Grounds
from deixis.types import Scene

PHOTO_HEIGHT = 2
HOW_TO_READ = "Where each word was found: at an object that has its name, or else in a region that looks like it."


def grounding_panel(title: str, scene: Scene, words: Sequence[str], grounds: Grounds) -> Panel:
    def draw(sheet: Sheet) -> None:
        names, findings = plain_names(scene), grounds.findings()
        if not findings:
            sheet.write("No word was found in the picture.")
            return
        regions = dict.fromkeys(each.region for each in findings)
        draw_photo(sheet, scene, PHOTO_HEIGHT, [Mark(region, names[region]) for region in regions])
        for word, region, is_named in findings:
            sheet.write(f"“{words[word]}” {'names' if is_named else 'is seen in'} {names[region]}")

    return Panel(title, HOW_TO_READ, draw)
