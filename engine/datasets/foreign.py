"""Reads a dataset as pandas, Ragas, LangSmith, Langfuse or DeepEval writes it, or as a column map says."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from engine.datasets.columns import LAYOUT, REPLAY_FIELDS, TOOL_NAMES, WRAPPERS, ColumnMap, plain
from engine.datasets.lists import LIST_FIELDS, printed_list
from engine.datasets.metadata import is_absent
from engine.datasets.saved_messages import script_in
from engine.datasets.table import Table
from engine.files.json_records import parse_json
from engine.files.layout import FileRecord
from engine.files.problems import FileError, shown
from engine.files.records import Format, read_foreign_records

_DEEPEVAL = {"actualoutput", "retrievalcontext"}
"""The columns that show that passages are joined with `|`."""


def read_foreign(
    data: bytes, file_format: Format, column_map: ColumnMap, limit: int | None = None
) -> tuple[list[FileRecord], dict[str, str]]:
    """Returns the first `limit` records with an item's fields, and the column that gave each field."""
    file = read_foreign_records(data, file_format, column_map.layout())
    table = Table(file.rows[:limit], file.ignored, file_format is Format.CSV)
    mapped = {name: table.column_for(name, column) for name, column in column_map.columns.items()}
    taken = {*mapped.values(), *(table.column_for("metadata", column) for column in column_map.kept)}
    table.gather_wrappers(taken, [each for each in WRAPPERS if TOOL_NAMES[each] not in mapped])
    sources = {
        name: found
        for name in LAYOUT.fields
        if (found := [mapped[name]] if name in mapped else _columns_of(name, table, taken))
    }
    sources |= {name: [mapped[name]] for name in REPLAY_FIELDS if name in mapped}
    if "input" not in sources:
        raise FileError(
            f"No column gives the input. Choose one with --map input=COLUMN. The file has {table.listed}."
        )
    for column in (each for name in LAYOUT.json_fields for each in sources.get(name, ())):
        if not _is_json(column):
            table.parse_cells(column)
    used = {column for columns in sources.values() for column in columns}
    records = [_record(row, sources, used, table) for row in table.records]
    return records, {name: columns[0] for name, columns in sources.items()}


def _columns_of(name: str, table: Table, taken: set[str]) -> list[str]:
    """The columns with the best name for a field. An empty one yields to one that has values."""
    free = [column for column in table.names if column not in taken]
    choices = [[column for column in free if LAYOUT.field_named(column) in (name, f"{name}_json")]]
    for spelling in (spelling for spelling, field in TOOL_NAMES.items() if field == name):
        # Without `inputs`, `outputs` is more likely what an agent once answered.
        if spelling != "outputs" or table.has_inputs:
            choices.append([column for column in free if plain(column) == plain(spelling)])
    best = next((each for each in choices if any(map(table.is_filled, each))), [])
    if name == "input":
        best = best or next(filter(None, choices), [])
    return [table.unwrap(column) if plain(column) in map(plain, WRAPPERS) else column for column in best]


def _record(
    row: FileRecord, sources: Mapping[str, Sequence[str]], used: set[str], table: Table
) -> FileRecord:
    fields = {name: _value(name, columns, row, table) for name, columns in sources.items()}
    others = {column: value for column, value in row.others.items() if column not in used}
    if fields["input"] is None:
        raise row.problem("input is missing. Fill it in, or remove the record.")
    if plain(sources["input"][0]) == "userinput" and (script := script_in(fields["input"])):
        fields = script | {name: value for name, value in fields.items() if name != "input"}
    calls = fields.get("expected_tools")
    if isinstance(calls, list) and any(isinstance(call, dict) for call in calls):
        fields["expected_tools"] = [call.get("name") if isinstance(call, dict) else call for call in calls]
        others.setdefault("expected_tool_calls", calls)
    return FileRecord(row.place, fields, others)


def _value(name: str, columns: Sequence[str], row: FileRecord, table: Table) -> JsonValue:
    column, *more = [each for each in columns if row.others.get(each) is not None] or columns[:1]
    if more:
        fault = f"{shown(more[0])} gives {name} a second time"
        if _is_json(column) != _is_json(more[0]):
            fault = f"both {name} and {name}_json are filled"
        raise row.problem(f"{fault}. Keep one of them, or choose with --map {name}=COLUMN.")
    value = row.others.get(column)
    if name != "input" and is_absent(value):
        return None
    if _is_json(column) and value is not None:
        if not table.is_csv:
            raise row.problem(f"{name}_json is for CSV files. Rename it to {name}.")
        return parse_json(str(value), f"{row.place}, {name}_json")
    if name in LIST_FIELDS and isinstance(value, str):
        value = printed_list(name, value, row)
    if name == "reference_context" and isinstance(value, str) and table.has_columns(_DEEPEVAL):
        return [passage for passage in value.split("|") if passage.strip()]
    if name == "reference_context" and isinstance(value, list):
        # LangChain's documents.
        return [each.get("page_content", each) if isinstance(each, dict) else each for each in value]
    if isinstance(value, list) and len(value) == 1 and plain(column) == "groundtruths":
        return value[0]
    return value


def _is_json(column: str) -> bool:
    return column.lower().endswith("json") and LAYOUT.field_named(column) is not None
