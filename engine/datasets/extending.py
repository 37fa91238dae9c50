"""Adds items to a user's file, and keeps what its own records hold beyond their items."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from engine.datasets.columns import LAYOUT
from engine.datasets.files import read_items, write_items
from engine.datasets.items import Item
from engine.files.problems import FileError
from engine.files.records import Format, NoRecords, file_text, read_records


def has_no_records(data: bytes, file_format: Format) -> bool:
    try:
        read_records(data, file_format, LAYOUT)
    except FileError as error:
        return isinstance(error, NoRecords)
    return False


def extended(
    data: bytes, file_format: Format, old: Sequence[Item], items: Sequence[Item]
) -> tuple[bytes, bool]:
    """Returns a file that holds `items`, given one that holds `old`, and whether its own form was lost.

    `items` begins with those of `old`, of which some may have been repaired.
    """
    if file_format is Format.CSV:
        is_own_form = file_text(data).strip() in ("", file_text(write_items(old, file_format)).strip())
        return write_items(items, file_format), not is_own_form
    for candidate in _candidates(data, file_format, old, items) if old else ():
        with suppress(FileError):
            if read_items(candidate, file_format).rows == list(items):
                return candidate, False
    return write_items(items, file_format), bool(old)


def _candidates(
    data: bytes, file_format: Format, old: Sequence[Item], items: Sequence[Item]
) -> Iterator[bytes]:
    """First the same bytes with more records. Then the same records, with their ids and repairs."""
    end = b"\r\n" if b"\r\n" in data else b"\n"
    added = write_items(items[len(old) :], file_format).replace(b"\n", end)
    if file_format is Format.JSONL:
        yield data + (b"" if data.endswith(b"\n") else end) + added
        document = [json.loads(line) for line in file_text(data).split("\n") if line.strip()]
    else:
        last = len(data[: data.rindex(b"]")].rstrip())
        yield data[:last] + b"," + added.strip()[1:-1].rstrip() + data[last:]
        document = json.loads(file_text(data))
    records = document["items"] if isinstance(document, dict) else document
    for record, was, now in zip(records, old, items, strict=False):
        before = was.as_json()
        record.update({name: value for name, value in now.as_json().items() if value != before.get(name)})
        if not any(LAYOUT.field_named(name) == "id" and record[name] not in (None, "") for name in record):
            record["id"] = now.id
    records += [item.as_json() for item in items[len(old) :]]
    parts, indent = (records, None) if file_format is Format.JSONL else ([document], 2)
    text = "".join(f"{json.dumps(part, ensure_ascii=False, indent=indent)}\n" for part in parts)
    yield text.encode(errors="backslashreplace").replace(b"\n", end)
