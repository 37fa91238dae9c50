"""The options that several of the experiment commands share. It imports nothing slow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from jurat.errors import OWN_ERROR, JuratError

SERVER_WAIT_SECONDS = 1800

Command = Annotated[
    str | None, typer.Option(help="A target that reads an item on stdin and answers on stdout.")
]
Url = Annotated[str | None, typer.Option(help="A target that is sent each item in a POST.")]
Headers = Annotated[list[str] | None, typer.Option("--header", help="'Name: value', for --url. Repeat it.")]
Outputs = Annotated[
    Path | None, typer.Option(help="In place of a target, a file of its outputs and run ids.")
]
Map = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="FIELD=COLUMN", help="Read a field from this column of the dataset's file."
    ),
]
GroupBy = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Also sum up the scores by this name in the items' metadata."),
]
Concurrency = Annotated[int, typer.Option(min=1, max=256, help="How many calls run at once.")]
Timeout = Annotated[float, typer.Option(min=0.001, help="Seconds for one call. A slower one is a crash.")]
Detach = Annotated[
    bool, typer.Option("--detach", help="Do not wait for judges that await approval or a batch.")
]
JudgeWait = Annotated[
    float,
    typer.Option(min=0, help="Seconds to wait for a judge whose model is down, before reporting without it."),
]
ServerWait = Annotated[
    float, typer.Option(min=0, help="Seconds to wait for Jurat or its database to come back from an outage.")
]
Baseline = Annotated[
    str | None, typer.Option(help="An experiment, or a file of its scores. Default: promoted.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Accept a baseline that has many crashes or missing scores.")
]
Markdown = Annotated[Path | None, typer.Option(help="Also write the report here, as Markdown.")]
Junit = Annotated[Path | None, typer.Option(help="Also write the gate's verdict here, as JUnit XML.")]
Export = Annotated[Path | None, typer.Option(help="Write the scores here, to serve as a baseline.")]


@contextmanager
def errors_exit_with_2() -> Iterator[None]:
    """Changes an error's exit code from 1 to 2, because 1 means that a gate failed."""
    try:
        yield
    except JuratError as error:
        raise JuratError(str(error), OWN_ERROR if error.exit_code == 1 else error.exit_code) from None
    except (BrokenPipeError, SystemExit):  # Typer and Rich would each exit with 1 when stdout is closed.
        raise JuratError("The output was closed before all of it was written.", OWN_ERROR) from None
