"""Reads records from JSON and JSON Lines."""

import io
import json

from pydantic import JsonValue

from engine.files.json_tables import rows_of
from engine.files.layout import FileRecord, Names
from engine.files.problems import FileError
from engine.text import once_each

_DECODER = json.JSONDecoder(object_pairs_hook=once_each)


def parse_json(text: str, place: str | None = None) -> JsonValue:
    """Parses JSON, or raises FileError. `place` locates `text` in its file, unless it is the whole file."""
    try:
        value: JsonValue = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        hint = "Correct it."
        if error.msg == "Extra data":
            hint = "A .json file holds one array of objects, and a .jsonl file one object on each line."
        raise FileError(
            f"{place or f'Line {error.lineno}'}: not valid JSON ({error.msg}: column {error.colno}). {hint}"
        ) from None
    except RecursionError:
        raise FileError(f"{place or 'The file'}: the JSON is nested too deeply. Flatten it.") from None
    except ValueError as error:
        raise FileError(f"{place or 'The file'}: {error}") from None
    return value


def read_json_lines(text: str, names: Names) -> list[FileRecord]:
    if text.lstrip().startswith("["):
        raise FileError("The file starts a JSON array. Name it .json, or write one object on each line.")
    lines: list[tuple[str, str]] = []
    # Not splitlines(), which also splits at characters that JSON allows inside a string.
    for number, line in enumerate(io.StringIO(text), 1):
        if line.strip():
            lines.append((f"Line {number}", line))
            names.layout.check_record_count(len(lines))
    return [_record(parse_json(line, place), place, names) for place, line in lines]


def read_json(text: str, names: Names) -> list[FileRecord]:
    """Reads an array of objects, bare or as the only member, `items`, of an object."""
    document = parse_json(text)
    if isinstance(document, dict) and list(document) == ["items"]:
        document = document["items"]
    if isinstance(document, dict) and names.foreign:
        document = rows_of(document, names.layout)
    if not isinstance(document, list):
        raise FileError("The file is not a JSON array. Write it as [{...}, {...}], one object to a record.")
    names.layout.check_record_count(len(document))
    return [_record(value, f"Record {number}", names) for number, value in enumerate(document, 1)]


def _record(value: JsonValue, place: str, names: Names) -> FileRecord:
    if not isinstance(value, dict):
        raise FileError(f"{place}: not a JSON object. Write one object for each record.")
    targets = dict(zip(value, names.fields(value, place), strict=True))
    fields = {name: value[key] for key, name in targets.items() if name}
    if csv_only := next((name for name in fields if name not in names.layout.fields), None):
        raise FileError(
            f"{place}: {csv_only} is for CSV files. Rename it to {csv_only.removesuffix('_json')}."
        )
    return FileRecord(place, fields, {key: value[key] for key, name in targets.items() if not name})
