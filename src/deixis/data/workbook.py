"""The table in a workbook: which sheet holds it, and what its merged cells mean."""

import bisect
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from xml.etree.ElementTree import ParseError

from deixis.data.cells import BadCell
from deixis.data.grids import HEADER_SEARCH_ROWS, Grid, Header, HeaderScore, Row, find_header
from deixis.data.xlsx import Cell, Merge, Sheet, Workbook
from deixis.types import DeixisError

Cells = dict[int, dict[int, str | BadCell]]  # by row, then by column; empty ones are left out
BROKEN_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
BROKEN_CONTENTS = (ParseError, LookupError, StopIteration, TypeError, ValueError)


def read_workbook(data: bytes, path: Path, score: HeaderScore) -> Grid:
    try:
        book = Workbook(data)
        sheet, header = _find_table(book, score)
        cells, merges = _gather(book.contents(sheet))
    except DeixisError as error:
        raise DeixisError(f"{path}: {error}") from error
    except (*BROKEN_ARCHIVE, *BROKEN_CONTENTS) as error:
        raise DeixisError(f"{path}: damaged, or not an .xlsx workbook ({error}); save it as .xlsx or CSV") from error
    headings = cells.get(header.row, {})
    body = {row: values for row, values in cells.items() if row > header.row}
    _fill_merged(body, merges, sorted(headings))
    columns = sorted(set(headings).union(*body.values()))
    header = header._replace(headings=[str(headings.get(column, "")) for column in columns])
    return Grid(header, _rows(body, columns))


def _find_table(book: Workbook, score: HeaderScore) -> tuple[Sheet, Header]:
    headers = {sheet: find_header(_first_rows(book, sheet), score) for sheet in book.sheets}
    best = max(headers, key=lambda sheet: headers[sheet].rank)
    tables = [sheet for sheet, header in headers.items() if header.score and header.score == headers[best].score]
    tables = [sheet for sheet in tables if not sheet.is_hidden] or tables or [best]
    if len(tables) > 1:
        raise DeixisError(f"sheets {', '.join(sheet.title for sheet in tables)} each hold questions; keep one a file")
    return tables[0], headers[tables[0]]


def _first_rows(book: Workbook, sheet: Sheet) -> list[Row]:
    with closing(book.contents(sheet)) as contents:
        cells, _ = _gather(takewhile(lambda item: isinstance(item, Cell) and item.row <= HEADER_SEARCH_ROWS, contents))
    return [(row, list(values.values())) for row, values in cells.items()]


def _gather(contents: Iterable[Cell | Merge]) -> tuple[Cells, list[Merge]]:
    cells: Cells = defaultdict(dict)
    merges = []
    for item in contents:
        if isinstance(item, Merge):
            merges.append(item)
        else:
            cells[item.row][item.column] = item.value
    return dict(cells), merges


def _fill_merged(body: Cells, merges: list[Merge], columns: list[int]) -> None:
    """A merged value is that of each cell it covers, in the rows and headed columns that are in use."""
    rows = sorted(body)
    for merge in merges:
        first_row = body.get(merge.top, {})
        is_banner = len(first_row) == 1 and merge.top == merge.bottom  # a note across the table, not its every cell
        if merge.left not in first_row or is_banner:
            continue
        for row in _between(rows, merge.top, merge.bottom):
            body[row] |= dict.fromkeys(_between(columns, merge.left, merge.right), first_row[merge.left])


def _between(numbers: list[int], first: int, last: int) -> list[int]:
    return numbers[bisect.bisect_left(numbers, first) : bisect.bisect_right(numbers, last)]


def _rows(body: Cells, columns: list[int]) -> Iterator[Row]:
    for row in sorted(body):
        values = body.pop(row)
        yield row, [values.get(column, "") for column in columns]
