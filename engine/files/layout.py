"""What a kind of file holds, whatever its format.

A *record* is one row of a CSV file or one object of a JSON file. A *layout* names the fields that a record
may have, and the other names that people give them.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from engine.files.problems import FileError, shown


@dataclass(frozen=True, slots=True)
class Record:
    """`place` is where to find it, such as "Line 7". An empty CSV cell is absent from `fields`."""

    place: str
    fields: Mapping[str, JsonValue]

    def problem(self, message: str) -> FileError:
        return FileError(f"{self.place}: {message}")

    def word(self, name: str) -> str:
        """A field that names something, as trimmed text. Empty if it is absent."""
        value = self.fields.get(name)
        if isinstance(value, list | dict):
            raise self.problem(f"{name} is {shown(value)}. Write it as text.")
        return "" if value is None else str(value).strip()


@dataclass(frozen=True)
class Layout:
    """A CSV cell is always text, so each of `json_fields` has a twin column, NAME_json, that holds JSON."""

    fields: tuple[str, ...]
    required: tuple[str, ...]
    max_records: int
    aliases: Mapping[str, str] = field(default_factory=dict)
    json_fields: tuple[str, ...] = ()

    def field_named(self, name: str) -> str | None:
        """The field or twin column that `name` means, whatever its case, spaces and hyphens."""
        if name in self.fields:
            return name
        plain = re.sub(r"[\W_]+", "", name.casefold())
        twins = [f"{each}_json" for each in self.json_fields]
        known = {each: each for each in (*self.fields, *twins)} | dict(self.aliases)
        return next((meant for spelt, meant in known.items() if spelt.replace("_", "") == plain), None)

    def fields_named(self, names: Iterable[str], place: str) -> list[str]:
        """Refuses a name that is unknown or repeated, since its values would be lost."""
        found: list[str] = []
        for name in names:
            meant = self.field_named(name)
            if meant is None:
                raise FileError(
                    f"{place}: {shown(name)} is not a known field. "
                    f"Remove it, or rename it to one of: {', '.join(self.fields)}."
                )
            if meant in found:
                raise FileError(f"{place}: {shown(name)} gives {meant} a second time. Keep one of them.")
            found.append(meant)
        return found

    def require_room_for(self, count: int) -> None:
        if count > self.max_records:
            raise FileError(f"The file has more than {self.max_records:,} records. Split it.")
