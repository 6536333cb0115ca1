"""The cells of an .xlsx file, as Excel shows them.

openpyxl's streaming reader sees no merged cells, sees a formula or its value but never both, and pads every row
out to its last styled column. So the cells are streamed from the XML here (ECMA-376 part 1, section 18).
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Generator, Iterator
from datetime import datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string, get_column_letter, range_boundaries
from xlfmt import format_value

from deixis.data.cells import BadCell
from deixis.data.limits import MAX_CELL_CHARACTERS, MAX_WORKBOOK_BYTES
from deixis.data.sheets import EXCEL_COLUMNS, EXCEL_ROWS, unguarded
from deixis.types import DeixisError

GENERAL, TEXT = "General", "@"
# Excel shows these built-in formats in each computer's own way, so they are given one that cannot be misread.
LOCAL_FORMATS = dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), "yyyy-mm-dd")
LOCAL_FORMATS |= {22: "yyyy-mm-dd h:mm", 32: "h:mm", 33: "h:mm:ss"}
ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
DOT_IN_DATE = re.compile(r"(?<=[dmy])\.", re.IGNORECASE)


class Sheet(NamedTuple):
    title: str
    part: str  # its file in the archive
    is_hidden: bool


class Cell(NamedTuple):
    row: int  # both from 1
    column: int
    value: str | BadCell


class Merge(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


class Workbook:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._counted_parts: set[str] = set()
        main = next(part for kind, part in self._links("").values() if kind == "officeDocument")
        links = self._links(main)
        parts = dict(links.values())
        self.sheets: list[Sheet] = []
        self._from_1904 = self._never_calculated = False
        for tag, element in self._elements(main, "sheet", "workbookPr", "calcPr"):
            if tag == "workbookPr":
                self._from_1904 |= element.get("date1904") in ("1", "true")
            elif tag == "calcPr":
                self._never_calculated = element.get("fullCalcOnLoad") in ("1", "true")
            else:
                kind, part = links.get(_link_id(element), ("", ""))
                if kind == "worksheet":
                    self.sheets.append(
                        Sheet(element.attrib["name"], part, element.get("state", "visible") != "visible")
                    )
        self._texts = [_text(item) for _, item in self._elements(parts.get("sharedStrings"), "si")]
        self._formats = self._number_formats(parts.get("styles"))

    def contents(self, sheet: Sheet) -> Generator[Cell | Merge, None, None]:
        """The cells that are not empty, row by row, and then the merged ranges."""
        row = column = 0
        for tag, element in self._elements(sheet.part, "c", "mergeCell", opening="row"):
            if tag == "row":
                row, column = int(element.get("r", row + 1)), 0
            elif tag == "mergeCell":
                yield Merge(*map(int, range_boundaries(element.attrib["ref"])))
            else:
                letters = element.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                if len(element) and (value := self._shown(element, row, column)):
                    yield Cell(row, column, value)
            if row > EXCEL_ROWS or column > EXCEL_COLUMNS:
                raise ValueError("it has more rows or columns than Excel allows")

    def _shown(self, cell: Element, row: int, column: int) -> str | BadCell:
        children = {_tag(child): child for child in cell}
        kind = cell.get("t", "n")
        stored = (children["v"].text or "") if "v" in children else ""
        style = int(cell.get("s") or 0)
        number_format = self._formats[style] if style < len(self._formats) else GENERAL
        if kind == "e":
            return BadCell(stored, f"cell {get_column_letter(column)}{row} holds the error {stored}")
        if "f" in children and not self._is_calculated(stored, kind, "v" in children):
            where = f"cell {get_column_letter(column)}{row}"
            return BadCell("", f"{where} is a formula with no stored value; open the workbook and save it again")
        if "is" in children:
            text = _text(children["is"])
        elif not stored or kind == "str":
            text = _unescaped(stored)
        elif kind == "s":
            text = self._texts[int(stored)]
        elif kind == "b":
            return "TRUE" if stored in ("1", "true") else "FALSE"
        else:
            return self._formatted(datetime.fromisoformat(stored) if kind == "d" else float(stored), number_format)
        return (text if number_format == TEXT else unguarded(text)).strip()  # a CSV file may be saved as a workbook

    def _is_calculated(self, stored: str, kind: str, has_value: bool) -> bool:
        """Programs that write formulas without running them store nothing, or 0 and a request to calculate."""
        if self._never_calculated and stored in ("", "0"):
            return False
        return bool(stored) or (has_value and kind == "str")

    def _formatted(self, value: float | datetime, number_format: str) -> str:
        """All of a number's digits where it has no format, or where its format shows nothing or ####."""
        in_full = f"{value:.15g}" if isinstance(value, float) else str(value)
        if number_format.casefold() in (GENERAL.casefold(), TEXT):
            return in_full
        try:
            shown = " ".join(format_value(value, number_format, date1904=self._from_1904).split())
        except (ArithmeticError, ValueError):
            return in_full
        return shown if shown.strip("#") else in_full

    def _number_formats(self, part: str | None) -> list[str]:
        """The number format of each cell style."""
        codes = BUILTIN_FORMATS | LOCAL_FORMATS
        styles: list[int] = []
        for tag, element in self._elements(part, "numFmts", "cellXfs"):
            if tag == "numFmts":
                codes |= {int(code.attrib["numFmtId"]): code.attrib["formatCode"] for code in element}
            else:
                styles = [int(style.get("numFmtId", 0)) for style in element]
        # xlfmt drops the dots of dd.mm.yyyy unless they are escaped.
        codes = {key: DOT_IN_DATE.sub(r"\\.", code) if is_date_format(code) else code for key, code in codes.items()}
        return [codes.get(style, GENERAL) for style in styles]

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that `part` refers to, by the link's id."""
        folder, name = posixpath.split(part)
        links = {}
        for _, link in self._elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship"):
            target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            links[link.attrib["Id"]] = posixpath.basename(link.attrib["Type"]), target
        return links

    def _elements(self, part: str | None, *tags: str, opening: str = "") -> Iterator[tuple[str, Element]]:
        """Each element with one of `tags`, whole, and each `opening` element as it opens. Nothing else is kept."""
        if part is None:
            return
        self._check_size(part)
        parents: list[Element] = []
        wanted = None
        with self._archive.open(part) as file:
            for event, element in iterparse(file, ("start", "end")):
                if wanted is not None and element is not wanted:
                    continue
                tag = _tag(element)
                if event == "start":
                    parents.append(element)
                    if tag in tags:
                        wanted = element
                    elif tag == opening:
                        yield tag, element
                    continue
                if wanted is not None:
                    yield tag, element
                    wanted = None
                parents.pop()
                if parents:
                    del parents[-1][:]

    def _check_size(self, part: str) -> None:
        """By the size that the archive declares, past which zipfile unpacks nothing. Pasted pictures do not count."""
        self._counted_parts.add(part)
        size = sum(self._archive.getinfo(name).file_size for name in self._counted_parts)
        if size > MAX_WORKBOOK_BYTES:
            limit = MAX_WORKBOOK_BYTES // 10**6
            raise DeixisError(f"its cells unpack to {size // 10**6:,} MB; the limit is {limit} MB. Save it as CSV")


def _tag(element: Element) -> str:
    """Without its namespace, which differs in Excel's "strict" files."""
    return element.tag.rpartition("}")[2]


def _link_id(sheet: Element) -> str:
    return next((value for name, value in sheet.attrib.items() if name.endswith("}id")), "")


def _text(item: Element) -> str:
    """Plain text, or runs of styled text. The phonetic guides of Japanese are no part of it."""
    pieces = [piece for child in item if _tag(child) != "rPh" for piece in child.iter() if _tag(piece) == "t"]
    return "".join(_unescaped(piece.text or "") for piece in pieces)


def _unescaped(text: str) -> str:
    if len(text) > MAX_CELL_CHARACTERS:
        raise DeixisError(f"a cell has {len(text):,} characters; the limit is {MAX_CELL_CHARACTERS:,}")
    if "_x" not in text:
        return text
    text = ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # an emoji is escaped in two halves
