"""The names that an item's fields have in a file: Jurat's own, other tools', and those that a user maps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from engine.datasets.items import CONVERSATION_FIELDS, MAX_ITEMS
from engine.files.layout import Layout
from engine.files.problems import FileError, shown

# A name added here would change the digest of a file that has such a column. Add it to TOOL_NAMES.
LAYOUT = Layout(
    fields=("id", "input", "expected_output", "expected_tools", "reference_context", "tags"),
    required=("input",),
    max_records=MAX_ITEMS,
    aliases={
        "item_id": "id",
        "question": "input",
        "prompt": "input",
        "expected": "expected_output",
        "expected_answer": "expected_output",
        "ground_truth": "expected_output",
        "context": "reference_context",
        "tag": "tags",
    },
    json_fields=("input", "expected_output"),
)

REPLAY_FIELDS = (*CONVERSATION_FIELDS, "source_run_id")
"""The fields that are outside the layout, because a column of such a name may hold something else."""

TOOL_NAMES = {
    "user_input": "input",
    "inputs": "input",
    "reference": "expected_output",
    "ground_truths": "expected_output",
    "reference_outputs": "expected_output",
    "outputs": "expected_output",
    "reference_tool_calls": "expected_tools",
    "reference_contexts": "reference_context",
    "contexts": "reference_context",
    "reference_context_ids": "metadata",
}
"""Other tools' names. Jurat's own come first, and then these in order. The last only looks misspelt."""

WRAPPERS = ("inputs", "reference_outputs", "outputs")
"""LangSmith's objects of named values."""

_FLATTENED = re.compile(r"(?:(input|output)s?[._]|(reference)\.)([^,;\t|]+)")


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def wrapper_of(column: str) -> tuple[str, str] | None:
    """Splits a column that is one member of a wrapper: `input_question` is `question` of `inputs`."""
    if LAYOUT.field_named(column) or not (found := _FLATTENED.fullmatch(column.strip())):
        return None
    return f"{found[1]}s" if found[1] else "reference_outputs", found[3]


@dataclass(frozen=True)
class ColumnMap:
    """A user's choice of column for some fields. `kept` columns are metadata, whatever their names."""

    columns: Mapping[str, str] = field(default_factory=dict)
    kept: tuple[str, ...] = ()

    @classmethod
    def parse(cls, entries: Sequence[str]) -> Self:
        columns: dict[str, str] = {}
        kept: list[str] = []
        for entry in entries:
            name, _, column = (part.strip() for part in entry.partition("="))
            if not column or name not in (*LAYOUT.fields, *REPLAY_FIELDS, "metadata"):
                raise FileError(
                    f"--map {shown(entry)}: write FIELD=COLUMN, where FIELD is one of "
                    f"{', '.join((*LAYOUT.fields, *REPLAY_FIELDS))} or metadata."
                )
            if name == "metadata":
                kept.append(column)
            elif columns.setdefault(name, column) != column:
                raise FileError(f"--map gives {name} two columns. Keep one of them.")
        return cls(columns, tuple(kept))

    def layout(self) -> Layout:
        """A layout that knows every name which may give a field, by which to find the header."""
        mapped = [(column, "metadata") for column in self.kept]
        mapped += [(column, name) for name, column in self.columns.items()]
        advice = " To read another column as the input, add --map input=COLUMN."
        if "input" in self.columns:
            column = self.columns["input"]
            advice = f" --map says that it is called {shown(column)}."
            mapped += [(column.partition(".")[0], "input"), (column, "input")]
        aliases = {plain(name): target for name, target in (*TOOL_NAMES.items(), *mapped)}
        return _ForeignLayout(LAYOUT.fields, LAYOUT.required, MAX_ITEMS, aliases, header_advice=advice)


class _ForeignLayout(Layout):
    def field_named(self, name: str) -> str | None:
        if known := self.aliases.get(plain(name)) or LAYOUT.field_named(name):
            return known
        return self.aliases.get(plain(member[0])) if (member := wrapper_of(name)) else None
