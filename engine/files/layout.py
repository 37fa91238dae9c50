"""The fields that each kind of input file holds, whatever its format, and the error for a bad file.

A *record* is one row of a CSV file or one object of a JSON file. A *layout* names the fields that a record
may have, and the other names that people give them.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Generic, TypeVar

from pydantic import JsonValue

from engine.files.problems import FileError, shown

MAX_NAMES = 200
INDEX = "Unnamed: {}"
"""What pandas calls a column that has no name, such as the row labels that it writes first."""

Row = TypeVar("Row")


@dataclass(frozen=True)
class Contents(Generic[Row]):
    """A file's rows. `ignored` names unknown columns: tell the user, who may expect them to be kept."""

    rows: list[Row]
    ignored: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FileRecord:
    """One record and its `place`, such as "Line 7". An empty CSV cell is absent.

    `others` has the values that are no field of the layout, under the file's own names.
    """

    place: str
    fields: Mapping[str, JsonValue]
    others: Mapping[str, JsonValue] = field(default_factory=dict)

    def problem(self, message: str) -> FileError:
        return FileError(f"{self.place}: {message}")

    def word(self, name: str) -> str:
        """Returns a field as trimmed text, or an empty string if it is absent."""
        value = self.fields.get(name)
        if isinstance(value, list | dict):
            raise self.problem(f"{name} is {shown(value)}. Write it as text.")
        return "" if value is None else str(value).strip()


@dataclass(frozen=True)
class Layout:
    """The fields of one kind of file.

    In CSV, each of `json_fields` can also be a NAME_json column of JSON.
    """

    fields: tuple[str, ...]
    required: tuple[str, ...]
    max_records: int
    aliases: Mapping[str, str] = field(default_factory=dict)
    json_fields: tuple[str, ...] = ()
    header_advice: str = ""

    def field_named(self, name: str) -> str | None:
        """Returns the field or JSON column that `name` means, whatever its case, spaces and hyphens."""
        if name in self.fields:
            return name
        plain = re.sub(r"[\W_]+", "", name.casefold())
        json_columns = [f"{each}_json" for each in self.json_fields]
        known = {each: each for each in (*self.fields, *json_columns)} | dict(self.aliases)
        return next(
            (target for spelling, target in known.items() if spelling.replace("_", "") == plain), None
        )

    def check_record_count(self, count: int) -> None:
        if count > self.max_records:
            raise FileError(f"The file has more than {self.max_records:,} records. Split it.")


class Names:
    """Maps one file's column names or keys to a layout's fields.

    With `foreign`, the file is another tool's. No name is then mapped, and the caller chooses among `others`.
    """

    def __init__(self, layout: Layout, foreign: bool = False) -> None:
        self.layout = layout
        self.foreign = foreign
        self._field_by_name: dict[str, str | None] = {}

    @property
    def ignored(self) -> tuple[str, ...]:
        return tuple(name for name, target in self._field_by_name.items() if target is None)

    def fields(self, names: Iterable[str], place: str) -> list[str | None]:
        """Returns each name's field, or None if unknown. Rejects a repeated or misspelt name."""
        found: list[str | None] = []
        for name in names:
            if name not in self._field_by_name:
                self._field_by_name[name] = self._look_up(name, place)
            target = self._field_by_name[name]
            if target and target in found:
                raise FileError(f"{place}: {shown(name)} gives {target} a second time. Keep one of them.")
            found.append(target)
        return found

    def _look_up(self, name: str, place: str) -> str | None:
        if len(self._field_by_name) >= MAX_NAMES:
            raise FileError(f"{place}: the file has more than {MAX_NAMES} fields. Remove the unused ones.")
        target = self.layout.field_named(name)
        if not target and (close := get_close_matches(name.strip().casefold(), self.layout.fields, 1, 0.85)):
            advice = f", or keep it with --map metadata={shown(name)}" if self.foreign else ""
            raise FileError(
                f"{place}: {shown(name)} looks like a misspelling of {close[0]}. Rename it{advice}."
            )
        return None if self.foreign else target
