from typing import Annotated

import typer

from cli import rubrics
from cli.commands.evaluators import app
from cli.files import read_document
from cli.output import AsJson, print_json, print_list


@app.command()
def templates(
    name: Annotated[str | None, typer.Argument(help="Print this one's file, to save and edit.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the ready rubrics that `create --template` takes. Needs no server."""
    if name is None:
        files = map(read_document, rubrics.templates().values())
        print_list(files, as_json, {"TEMPLATE": "evaluator_id", "PASSES IF": "display_name"}, "No templates.")
    elif as_json:
        print_json(read_document(rubrics.template(name)))
    else:
        print(rubrics.template(name).read_text(encoding="utf-8"), end="")
