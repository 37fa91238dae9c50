"""Reads and writes dataset files. Reading a written file back gives the same items.

A file that is valid in Jurat's own form is always read in that form, so that its digest is the same in every
release. Any other file, and any that comes with a column map, is read as another tool's.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

from pydantic import JsonValue, ValidationError

from engine.datasets.columns import LAYOUT, REPLAY_FIELDS, ColumnMap
from engine.datasets.foreign import read_foreign
from engine.datasets.items import ERASED_INPUT, Item
from engine.datasets.lists import LIST_FIELDS, plain_list
from engine.datasets.metadata import metadata_of
from engine.datasets.replay_columns import ReplayColumns
from engine.files.csv_cells import csv_header, csv_rows
from engine.files.layout import FileRecord
from engine.files.problems import FileError, first_problem, shown
from engine.files.records import Format, read_records

_RECORDS_FOR_HINTS = 200


@dataclass(frozen=True)
class DatasetContents:
    """A file's items, and what to tell its owner about how they were read."""

    rows: list[Item]
    ignored: tuple[str, ...] = ()
    """The further values that were too large or too deeply nested to keep."""
    read_as: Mapping[str, str] = field(default_factory=dict)
    """The column of each field that was read under another tool's name or a map's."""
    suggested_map: tuple[str, ...] = ()
    """For a file in Jurat's own form, the map that would read it as the tool that wrote it meant."""
    warnings: tuple[str, ...] = ()
    """The columns that look like a part of a conversation, and were not read as one."""

    @property
    def metadata_names(self) -> list[str]:
        return list(dict.fromkeys(name for item in self.rows for name in item.metadata))


def read_items(data: bytes, file_format: Format, column_map: Sequence[str] = ()) -> DatasetContents:
    """Returns the items in order, or raises FileError. If none has an id, they are numbered from 1.

    Each entry of `column_map` is FIELD=COLUMN.
    """
    if not column_map:
        try:
            own = _items(read_records(data, file_format, LAYOUT).rows, file_format)
        except FileError:
            pass  # If the fault is real, the reading below meets it too, and can offer a map as the fix.
        else:
            return replace(own, suggested_map=_suggested_map(data, file_format, own.rows))
    chosen = ColumnMap.parse(column_map)
    records, columns = read_foreign(data, file_format, chosen)
    renamed = {name: column for name, column in columns.items() if LAYOUT.field_named(column) != name}
    return replace(_items(records, file_format, chosen.kept), read_as=renamed)


def _suggested_map(data: bytes, file_format: Format, items: Sequence[Item]) -> tuple[str, ...]:
    try:
        records, columns = read_foreign(data, file_format, ColumnMap(), _RECORDS_FOR_HINTS)
        pairs = list(zip(items, _items(records, file_format).rows, strict=False))
    except FileError:
        return ()
    return tuple(
        f"{name}={column}"
        for name, column in columns.items()
        if any(getattr(own, name) != getattr(foreign, name) for own, foreign in pairs)
    )


def _items(records: Sequence[FileRecord], file_format: Format, kept: Sequence[str] = ()) -> DatasetContents:
    replay = ReplayColumns(kept)
    has_ids = any(record.word("id") for record in records)
    items: list[Item] = []
    ignored: dict[str, None] = {}
    places: dict[str, str] = {}
    for number, record in enumerate(records, 1):
        item_id = record.word("id") if has_ids else str(number)
        if not item_id:
            raise record.problem("id is missing. Give every item an id, or none of them.")
        if item_id in places:
            raise record.problem(
                f"the id {shown(item_id)} is already used ({places[item_id]}). Give each item its own."
            )
        places[item_id] = record.place
        fields = {name: value for name, value in record.fields.items() if name not in REPLAY_FIELDS}
        item, others = replay.read(_item(record, fields | {"id": item_id}), record)
        if item.input == ERASED_INPUT and str(others.get("erased")).lower() == "true":
            items.append(item.without_content())
            continue
        metadata, left_out = metadata_of(others, from_cells=file_format is Format.CSV)
        ignored |= dict.fromkeys(left_out)
        items.append(item.model_copy(update={"metadata": metadata}) if metadata else item)
    return DatasetContents(items, tuple(ignored), warnings=replay.warnings)


def _item(record: FileRecord, fields: dict[str, JsonValue]) -> Item:
    for name in LIST_FIELDS:
        if (value := fields.pop(name, None)) is not None:
            fields[name] = plain_list(name, value, record) if isinstance(value, str) else value
    try:
        return Item.model_validate(fields)
    except ValidationError as error:
        raise record.problem(first_problem(error)) from None


def write_items(items: Sequence[Item], file_format: Format) -> bytes:
    match file_format:
        case Format.JSONL:
            return "".join(f"{_json(item.as_json())}\n" for item in items).encode()
        case Format.JSON:
            return ("[\n" + ",\n".join(f"  {_json(item.as_json())}" for item in items) + "\n]\n").encode()
        case Format.CSV:
            return _csv(items)
        case _:
            assert_never(file_format)


def _csv(items: Sequence[Item]) -> bytes:
    rows = [dict(_cell(name, value) for name, value in item.as_json().items()) for item in items]
    used = {column for row in rows for column in row}
    columns = [each for name in Item.model_fields for each in (name, f"{name}_json") if each in used]
    return csv_header(columns) + csv_rows([row.get(column) for column in columns] for row in rows)


def _cell(name: str, value: JsonValue) -> tuple[str, str]:
    # The reader takes a blank cell for an absent one, unifies line ends and skips a repeated header.
    if isinstance(value, str) and value.strip() and "\r" not in value and (name, value) != ("input", "input"):
        return name, value
    return (f"{name}_json" if name in LAYOUT.json_fields else name), _json(value)


def _json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False)
