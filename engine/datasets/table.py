"""Another tool's file as a table, whose columns can be moved into and out of wrappers.

A *wrapper* is a column of objects, such as LangSmith's `inputs`. A *member* is one of its values.
"""

from collections.abc import Collection, Sequence

from pydantic import JsonValue

from engine.datasets.columns import LAYOUT, plain, wrapper_of
from engine.files.layout import FileRecord
from engine.files.literals import collection_in
from engine.files.problems import FileError, shown

_LANGFUSE = {"sourcetraceid", "sourceobservationid"}
"""The columns that show that one column may hold both text and JSON."""


class Table:
    def __init__(self, records: Sequence[FileRecord], names: Sequence[str], is_csv: bool) -> None:
        self.is_csv = is_csv
        self.names = [name.strip() if is_csv else name for name in names]
        self.listed = ", ".join(map(shown, self.names[:30]))
        self._plain_names = set(map(plain, names))
        self._rows = [dict(record.others) for record in records]
        self._parsed: set[str] = set()
        self.records = [FileRecord(r.place, {}, row) for r, row in zip(records, self._rows, strict=True)]

    @property
    def has_inputs(self) -> bool:
        return "inputs" in self._plain_names

    def has_columns(self, plain_names: set[str]) -> bool:
        return plain_names <= self._plain_names

    def is_filled(self, column: str) -> bool:
        return any(row.get(column) is not None for row in self._rows)

    def column_for(self, field: str, wanted: str) -> str:
        """Finds the column that a map names. A member, such as `inputs.context`, leaves its wrapper."""
        if found := self._find(wanted):
            return found
        raise FileError(f"--map {field}: there is no column {shown(wanted)}. The file has {self.listed}.")

    def parse_cells(self, column: str) -> None:
        """Parses a CSV column of lists or objects. One such cell in a column of text stays text."""
        if not self.is_csv or column in self._parsed:
            return
        self._parsed.add(column)
        cells = [(row, collection_in(str(row[column]))) for row in self._rows if column in row]
        if self.has_columns(_LANGFUSE) or all(value is not None for _, value in cells):
            for row, value in cells:
                row[column] = row[column] if value is None else value

    def unwrap(self, column: str) -> str:
        """A wrapper that has one and the same member in every record stands for that member."""
        self.parse_cells(column)
        wrappers = [row[column] for row in self._rows if row.get(column) is not None]
        keys = {key for each in wrappers if isinstance(each, dict) for key in each}
        if len(keys) == 1 and all(isinstance(each, dict) for each in wrappers):
            return self._take_out(column, keys.pop()) or column
        return column

    def gather_wrappers(self, taken: Collection[str], wanted: Collection[str]) -> None:
        """Puts `input_question` and its like back into wrappers, unless a column is the input by name."""
        members = {name: member for name in self.names if (member := wrapper_of(name))}
        if (
            any(LAYOUT.field_named(name) in ("input", "input_json") for name in self.names)
            or self._plain_names & {"userinput", "inputs"}
            or all(wrapper != "inputs" for wrapper, _ in members.values())
        ):
            return
        self._plain_names.add("inputs")
        wanted = set(wanted) - set(self.names)
        if any(wrapper == "reference_outputs" for wrapper, _ in members.values()):
            wanted.discard("outputs")
        gathered: dict[str, dict[str, str]] = {}
        for name, (wrapper, key) in members.items():
            if wrapper in wanted and name not in taken:
                self.parse_cells(name)
                gathered.setdefault(wrapper, {})[key] = name
        for wrapper, columns in gathered.items():
            self._add(wrapper)
            for row in self._rows:
                row[wrapper] = {key: row.pop(name) for key, name in columns.items() if name in row} or None

    def _find(self, wanted: str) -> str | None:
        if wanted in self.names:
            return wanted
        if found := next((each for each in self.names if plain(each) == plain(wanted) != ""), None):
            return found
        outer, _, key = wanted.rpartition(".")
        return self._take_out(wrapper, key) if outer and (wrapper := self._find(outer)) else None

    def _take_out(self, wrapper: str, key: str) -> str | None:
        """Makes a member a column of its own, and returns its name. Returns None if no record has it."""
        self.parse_cells(wrapper)
        column, found = f"{wrapper}.{key}", False
        for row in self._rows:
            members: JsonValue = row.get(wrapper)
            if isinstance(members, dict) and key in members:
                row[column], found = members[key], True
                row[wrapper] = {name: value for name, value in members.items() if name != key} or None
        if found:
            self._add(column)
        return column if found else None

    def _add(self, column: str) -> None:
        self.names.append(column)
        self._parsed.add(column)
