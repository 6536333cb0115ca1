"""What CSV files and workbooks share: rows of cells, with a header somewhere near the top."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from deixis.data.headings import column_name
from deixis.data.records import Record
from deixis.types import DeixisError

HEADER_SEARCH_ROWS = 50
Row = tuple[int, list[Any]]  # its number as a spreadsheet shows it, and its cells
HeaderScore = Callable[[Sequence[str]], int]  # how surely these cells are the header: 0 if they are not


class Header(NamedTuple):
    score: int
    row: int
    headings: list[str]

    @property
    def rank(self) -> tuple[int, int]:
        """Where no row is a header, the widest is the one that a refusal should quote."""
        return self.score, 0 if self.score else sum(map(bool, self.headings))


class Grid(NamedTuple):
    header: Header
    rows: Iterable[Row]  # those below the header


def find_header(first_rows: Iterable[Row], score: HeaderScore) -> Header:
    """The first of the rows that look most like a header."""
    candidates = []
    for number, cells in first_rows:
        headings = [str(cell).strip() for cell in cells]
        candidates.append(Header(score(headings), number, headings))
    return max(candidates, key=lambda header: header.rank, default=Header(0, 0, []))


def grid_records(grid: Grid, path: Path) -> Iterator[Record]:
    """Each row by its headings. Empty rows and repeats of the header are left out."""
    headings = grid.header.headings
    names = Counter(column_name(heading) for heading in headings if heading)
    for name, count in names.items():
        if count > 1:
            raise DeixisError(f"{path}, row {grid.header.row}: two columns are named {name!r}")
    for number, row in grid.rows:
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in row]
        filled = [cell for cell in cells if cell]
        if not filled:
            continue
        if len(filled) == len(names) and all(column_name(str(cell)) in names for cell in filled):
            headings = list(map(str, cells))  # of a file that was joined on, perhaps with its columns in another order
            continue
        if any(cells[len(headings) :]):
            raise DeixisError(f"{path}, row {number}: more cells than headings; quote text that has a separator")
        record = dict.fromkeys(filter(None, headings), "")
        for place, (heading, cell) in enumerate(zip(headings, cells, strict=False), 1):
            if cell:
                record[heading or f"(column {place})"] = cell
        yield number, record
