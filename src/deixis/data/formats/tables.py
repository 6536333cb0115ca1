"""Users' own tables: whatever no other format recognises."""

from pathlib import Path

from deixis.data.example import Questions
from deixis.data.formats.format import TABLE_OPTIONS, Format
from deixis.data.formats.references import attach_embedded
from deixis.data.reading import Reading
from deixis.data.table import read_table
from deixis.data.table_files import table_records


def _read(path: Path, reading: Reading) -> Questions:
    examples, ignored = read_table(table_records(path, reading), path, reading)
    return Questions(path, FORMAT.name, attach_embedded(examples), ignored)


FORMAT = Format("table", lambda source: not source.path.is_dir(), _read, TABLE_OPTIONS)
