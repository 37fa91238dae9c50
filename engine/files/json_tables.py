"""Finds the records in a JSON object: a table in one of pandas' orients, or a list inside an envelope."""

from pydantic import JsonValue

from engine.files.layout import INDEX, Layout
from engine.files.problems import FileError

_ENVELOPES = ("data", "items", "examples", "goldens", "samples")


def rows_of(document: dict[str, JsonValue], layout: Layout) -> JsonValue:
    """Returns the records, or the document itself if it has no known shape."""
    match document:
        case {"columns": list(columns), "data": list(rows)}:
            labels = document.get("index")
            named = [_named(columns, row, number) for number, row in enumerate(rows, 1)]
            if isinstance(labels, list) and len(labels) == len(rows):
                return [{INDEX.format(0): label, **row} for label, row in zip(labels, named, strict=True)]
            return list(named)
        case {"schema": {"primaryKey": ["index"]}, "data": list(rows)}:
            return [
                {INDEX.format(0) if name == "index" else name: value for name, value in row.items()}
                if isinstance(row, dict)
                else row
                for row in rows
            ]
    if any(layout.field_named(name) in layout.required for name in document):
        return _from_columns(document)
    if len(lists := [document[name] for name in _ENVELOPES if isinstance(document.get(name), list)]) == 1:
        return lists[0]
    by_label = {label: row for label, row in document.items() if isinstance(row, dict)}
    if len(by_label) == len(document) and any(
        layout.field_named(name) for row in by_label.values() for name in row
    ):
        return [{INDEX.format(0): label, **row} for label, row in by_label.items()]
    return _from_columns(document)


def _named(columns: list[JsonValue], row: JsonValue, number: int) -> dict[str, JsonValue]:
    if not isinstance(row, list) or not len(row) == len(columns) == len(set(map(str, columns))):
        raise FileError(f"Record {number}: not one value for each distinct name in columns. Correct it.")
    return dict(zip(map(str, columns), row, strict=True))


def _from_columns(document: dict[str, JsonValue]) -> JsonValue:
    """Reads columns that are all lists of one length, or all objects with the same row labels."""
    lists = {name: column for name, column in document.items() if isinstance(column, list)}
    if len(lists) == len(document) and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    labelled = {name: column for name, column in document.items() if isinstance(column, dict)}
    if len(labelled) == len(document) and len({frozenset(each) for each in labelled.values()}) == 1:
        return [
            {INDEX.format(0): label, **{name: column[label] for name, column in labelled.items()}}
            for label in next(iter(labelled.values()))
        ]
    return document
