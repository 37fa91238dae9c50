"""Reads records from CSV, as people and spreadsheets save it.

The *header* is the line near the top that names the most of the layout's columns, the required ones among
them, and the separator is whichever one makes it do so. Lines above it (a title, Excel's `sep=`), empty rows
and empty columns carry no record.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

from pydantic import JsonValue

from engine.files.csv_cells import unescaped
from engine.files.json_records import parse_json
from engine.files.layout import INDEX, MAX_NAMES, FileRecord, Layout, Names
from engine.files.problems import FileError, shown

SEPARATORS = ",;\t|"
MAX_HEADER_LINE = 20
MAX_HEADER_CHARS = 100_000


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    cells: list[str]


def read_csv(text: str, names: Names) -> list[FileRecord]:
    layout = names.layout
    # The module's own limit is 128 KiB a cell, and can only be raised for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text)
    header = _find_header(lines, layout)
    titles = {index: cell for index, cell in enumerate(header.cells) if cell.strip()}
    if names.foreign:
        titles = {index: INDEX.format(index) for index in range(min(titles))} | titles
    fields = names.fields(titles.values(), f"Line {header.line}")
    columns = dict(zip(titles, fields, strict=True))
    titles = _distinct(titles, layout, f"Line {header.line}")

    rows: list[tuple[str, list[str]]] = []
    for place, cells in _rows(lines, header):
        # Files that were joined end to end repeat their header.
        if any(cell.strip() for cell in cells) and (cells != header.cells or len(columns) == 1):
            rows.append((place, cells))
            layout.check_record_count(len(rows))
    return [_record(place, cells, columns, titles, layout) for place, cells in rows]


def _distinct(titles: dict[int, str], layout: Layout, place: str) -> dict[int, str]:
    """Renames a second `note` column to `note.1`, as pandas does."""
    found: dict[str, int] = {}
    repeats = count(1)
    for index, title in titles.items():
        name = title = title.strip()
        if name in found and (field := layout.field_named(name)) in layout.fields:
            raise FileError(f"{place}: {shown(name)} gives {field} a second time. Keep one of them.")
        while name in found:
            name = f"{title}.{next(repeats)}"
        found[name] = index
    return {index: name for name, index in found.items()}


def _find_header(lines: io.StringIO, layout: Layout) -> _Header:
    def known(cells: list[str]) -> set[str]:
        named = (layout.field_named(cell) for cell in cells[:MAX_NAMES] if cell)
        return {name.removesuffix("_json") for name in named if name}

    candidates = (
        _Header(number, separator, next(csv.reader([line[:MAX_HEADER_CHARS]], delimiter=separator)))
        for number, line in enumerate(islice(lines, MAX_HEADER_LINE), 1)
        for separator in SEPARATORS
    )
    headers = [each for each in candidates if known(each.cells) >= set(layout.required)]
    lines.seek(0)
    if headers:
        header = max(headers, key=lambda each: len(known(each.cells)))
        for _ in range(header.line):
            lines.readline()
        return header
    raise FileError(
        f"Line 1 is {shown(lines.readline().strip())}, and none of the first {MAX_HEADER_LINE} lines is a "
        f"header. Start the file with a line that names its columns, among them {', '.join(layout.required)}."
        f"{layout.header_advice}"
    )


def _rows(lines: io.StringIO, header: _Header) -> Iterator[tuple[str, list[str]]]:
    typed_by_hand = any(cell.startswith(" ") for cell in header.cells[1:])
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=typed_by_hand, strict=True)
    place = f"Line {header.line + 1}"
    try:
        for cells in reader:
            yield place, cells
            place = f"Line {header.line + reader.line_num + 1}"
    except csv.Error as error:
        raise FileError(
            f"{place}: a quoted cell does not end where it should ({error}). "
            'Put the whole cell in quotes, and write each quote inside it as "".'
        ) from None


def _record(
    place: str, cells: list[str], columns: dict[int, str | None], titles: dict[int, str], layout: Layout
) -> FileRecord:
    fields: dict[str, JsonValue] = {}
    others: dict[str, JsonValue] = {}
    for index, cell in enumerate(cells):
        if not cell.strip():
            continue
        if index not in columns:
            raise FileError(
                f"{place}: {shown(cell)} is in column {index + 1}, which has no name. "
                "Name or remove the column, or put quotes around a cell that holds the separator."
            )
        column, text = columns[index], unescaped(cell)
        if column is None:
            others[titles[index]] = text
            continue
        name = column.removesuffix("_json")
        if name in fields:
            raise FileError(f"{place}: both {name} and {name}_json are filled. Empty one of them.")
        fields[name] = text if column in layout.fields else parse_json(text, f"{place}, {column}")
    return FileRecord(place, fields, others)
