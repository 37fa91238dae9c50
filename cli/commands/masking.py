from pathlib import Path
from typing import Annotated

import typer

from cli.output import AsJson, print_json, print_table, say, warn
from jurat.errors import JuratError

app = typer.Typer(name="masking", help="See what would be masked before it is stored.", no_args_is_help=True)

_SHOWN_CHARS = 60


@app.command()
def preview(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Traces, datasets or plain text.")],
    builtin: Annotated[
        list[str] | None, typer.Option(help="email, card, phone, iban or secret. Repeat it.")
    ] = None,
    pattern: Annotated[list[str] | None, typer.Option(help="An RE2 pattern of your own. Repeat it.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the values that would be masked in files. Nothing is sent or stored.

    It uses the flags, or else `redact` in the config file, or else every built-in kind.
    """
    from dataclasses import asdict

    from cli.masking_rules import rules_to_preview
    from engine.files.problems import FileError
    from engine.masking import preview as previews
    from engine.traces.limits import FILE_BYTES
    from engine.validation import Invalid
    from jurat.files import read_bytes

    rules, results = rules_to_preview(builtin or [], pattern or []), []
    for path in files:
        try:
            results.append((path, previews.preview(rules, path.name, read_bytes(path, FILE_BYTES))))
        except (FileError, Invalid) as error:
            raise JuratError(f"{path}: {error}") from None
    if as_json:
        print_json({"items": [{"file": str(path), **asdict(result)} for path, result in results]})
        return
    for path, result in results:
        say(f"{path}, read as {result.read_as}", "bold")
        columns = {"KIND": "kind", "VALUE": "value", "MENTIONS": "mentions", "FIRST AT": "first_at"}
        rows = (
            asdict(each) | {"value": " ".join(each.value.split())[:_SHOWN_CHARS]} for each in result.values
        )
        print_table(rows, columns, "Nothing would be masked.")
        if result.unread:
            warn(f"Unreadable records, which would not be stored: {result.unread:,}.")
    say("Names and free-form addresses are not found.", stderr=True)
