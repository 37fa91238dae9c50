"""Printing for people and for programs. Text from the server is never markup or a terminal escape."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.money import parse_dollars
from jurat.text import escaped

if TYPE_CHECKING:
    from rich.console import Console

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Limit = Annotated[int, typer.Option("--limit", min=1, help="The most rows to show.")]

Column = str | Callable[[Any], object]
"""A key of the row, or a function of it."""

_PIPED_WIDTH = 240


def nanos_in(amount: str) -> int:
    """Parses the dollars of a flag or a prompt, with or without the dollar sign."""
    try:
        return parse_dollars(amount)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _PIPED_WIDTH
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def plain(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}".rstrip("0").removesuffix(".")
        case list() | tuple():
            return ", ".join(map(plain, value)) or "-"
    return escaped(str(value))


def moment(iso_time: str | None) -> str | None:
    return iso_time and iso_time[:19].replace("T", " ")


def say(text: str, style: str = "", stderr: bool = False) -> None:
    console(stderr).print(plain(text), style=style, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(rows: Iterable[Any], columns: Mapping[str, Column], empty: str = "Nothing to show.") -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for heading in columns:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*_cells(row, columns))
    console().print(table if table.rows else empty)


def print_fields(fields: Mapping[str, object]) -> None:
    """Prints one name and value a line, leaving out those that are None."""
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in fields.items():
        if value is not None:
            table.add_row(name, plain(value))
    console().print(table)


def print_list(
    rows: Iterable[Any],
    as_json: bool,
    columns: Mapping[str, Column],
    empty: str,
    note: Callable[[Any], str | None] = lambda _: None,
) -> None:
    """`note` gives a text that is too long for a column, to go under its row."""
    rows = list(rows)
    if as_json:
        print_json({"items": rows})
    elif any(notes := [note(row) for row in rows]):
        _print_with_notes([list(columns), *(_cells(row, columns) for row in rows)], [None, *notes])
    else:
        print_table(rows, columns, empty)


def _print_with_notes(lines: list[list[str]], notes: list[str | None]) -> None:
    """Rich's tables have no cell that spans the columns. A row takes one line, so none passes for two."""
    lines = [[cell.replace("\n", " ") for cell in cells] for cells in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, (cells, note) in enumerate(zip(lines, notes, strict=True)):
        say("  ".join(map(str.ljust, cells, widths)).rstrip(), "" if number else "bold")
        if note:
            say(f"  {' '.join(note.split())}")


def _cells(row: Any, columns: Mapping[str, Column]) -> list[str]:
    return [plain(row[c] if isinstance(c, str) else c(row)) for c in columns.values()]


def warn(text: str) -> None:
    say(text, "yellow", stderr=True)
