"""Reads the records of a file in any supported format."""

import io
from enum import StrEnum

from engine.files.csv_records import read_csv
from engine.files.json_records import read_json, read_json_lines
from engine.files.layout import Contents, FileRecord, Layout, Names
from engine.files.problems import FileError, shown
from engine.text import require_storable

MAX_FILE_BYTES = 256 * 1024 * 1024


class NoRecords(FileError):
    """The file is empty, or has only a header or an empty array."""


class Format(StrEnum):
    JSONL = "jsonl"
    JSON = "json"
    CSV = "csv"

    @classmethod
    def from_file_name(cls, file_name: str) -> "Format":
        suffix = file_name.rpartition(".")[2].lower()
        try:
            return cls({"ndjson": "jsonl", "tsv": "csv"}.get(suffix, suffix))
        except ValueError:
            raise FileError(
                f"The format of {shown(file_name)} is not known. Save it as .jsonl, .json or .csv."
            ) from None


def read_records(data: bytes, file_format: Format, layout: Layout) -> Contents[FileRecord]:
    """At least one record, each with its required fields and only values that can be stored."""
    file = _read(data, file_format, Names(layout))
    for record in file.rows:
        for name in layout.required:
            if record.fields.get(name) is None:
                raise record.problem(f"{name} is missing. Fill it in, or remove the record.")
        try:
            for name, value in record.fields.items():
                require_storable(value, name)
        except ValueError as error:
            raise record.problem(str(error)) from None
    return file


def read_foreign_records(data: bytes, file_format: Format, layout: Layout) -> Contents[FileRecord]:
    """Reads a file that another tool wrote. Every value is in `others`, and `ignored` names every column.

    The layout serves to find the header, and to notice a misspelt name.
    """
    return _read(data, file_format, Names(layout, foreign=True))


def _read(data: bytes, file_format: Format, names: Names) -> Contents[FileRecord]:
    text = file_text(data)
    read = {Format.JSONL: read_json_lines, Format.JSON: read_json, Format.CSV: read_csv}[file_format]
    records = read(text, names) if text.strip() else []
    if not records:
        required = ", ".join(names.layout.required)
        raise NoRecords(f"The file has no records. Add at least one, with {required}.")
    return Contents(records, names.ignored)


def file_text(data: bytes) -> str:
    """Decodes UTF-8 and unifies line ends, even in cells, so a Windows checkout keeps a dataset's digest."""
    if len(data) > MAX_FILE_BYTES:
        raise FileError(
            f"The file takes {len(data):,} bytes, over the limit of {MAX_FILE_BYTES:,}. Split it."
        )
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(
            f"Line {line}: the byte 0x{error.object[error.start]:02X} is not UTF-8. "
            'Save the file as UTF-8 (in Excel, as "CSV UTF-8").'
        ) from None
