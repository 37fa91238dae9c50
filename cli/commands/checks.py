import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, print_json, print_table, say, warn
from cli.references import Kind, Python
from jurat.client import TOOL_LISTING_SECONDS, Json
from jurat.errors import JuratError

if TYPE_CHECKING:
    from engine.evaluators.code import CodeConfig

app = typer.Typer(name="checks", help="Score with your own Python functions.", no_args_is_help=True)

_File = Annotated[Path, typer.Argument(help="A Python file whose functions are marked with @jurat.check.")]
_Kind = Annotated[Kind | None, typer.Option(help="What SUBJECT is. Default: a run, or with a / a step.")]
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@app.command()
def serve(
    file: _File,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Serve HTTP at /mcp, and not stdio.")
    ] = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs JURAT_CHECKS_TOKEN.")] = "127.0.0.1",
    workers: Annotated[int, typer.Option(min=1, max=200, help="The most calls to run at a time.")] = 4,
    python: Python = None,
    log: Annotated[Path | None, typer.Option(help="Add a line to this file for each failure.")] = None,
) -> None:
    """Offer a file's checks as an MCP server. An operator lists it under [tool_servers]."""
    import asyncio
    from contextlib import aclosing

    from jurat.checks import server
    from jurat.checks.pool import Pool

    token = os.environ.pop("JURAT_CHECKS_TOKEN", None)
    if host not in _LOOPBACK and not token:
        raise JuratError("Set JURAT_CHECKS_TOKEN, and give Jurat the header `Authorization: Bearer TOKEN`.")

    async def main() -> None:
        async with aclosing(Pool(file, python, workers)) as pool:
            checks = server.build(pool, lambda line: _append(log, line))
            if port is None:
                await server.serve_stdio(checks)
                return
            say(f"Serving {', '.join(await pool.describe())} at http://{host}:{port}/mcp", stderr=True)
            await server.serve_http(checks, host, port, token)

    asyncio.run(main())


@app.command()
def add(file: _File, python: Python = None, as_json: AsJson = False) -> None:
    """Make an evaluator of each function, and a new version of each that has changed."""
    from jurat.checks.files import CheckFile

    versions = CheckFile.read(file, python).upload(connect())
    if as_json:
        print_json({"items": versions})
    for version in () if as_json else versions:
        say(f"{version['evaluator_id']}@{version['version']} runs {version['config']['check']} as it is now.")


@app.command("list")
def list_checks(as_json: AsJson = False) -> None:
    """List the checks that this project's servers offer."""
    found = connect().request("GET", "/evaluation/checks", timeout=TOOL_LISTING_SECONDS)
    if as_json:
        print_json(found)
        return
    print_table(
        found["items"],
        {
            "CHECK": "name",
            "CODE": lambda row: str(row["config"].get("code_digest"))[:19],
            "DESCRIPTION": lambda row: row["description"].partition("\n")[0],
        },
        "No checks. An operator lists `jurat checks serve FILE` under [tool_servers] in the config file.",
    )
    for name, error in found["unavailable"].items():
        warn(f"The server {name} could not be asked ({error}). `jurat checks try FILE` shows a file's error.")


@app.command("try")
def try_checks(
    file: _File,
    subject: Annotated[str | None, typer.Argument(help="Without one, the file is only loaded.")] = None,
    kind: _Kind = None,
    python: Python = None,
) -> None:
    """Run a file's checks on one subject, here, and show any error in full. Nothing is stored."""
    import asyncio
    from contextlib import aclosing

    from jurat.checks.pool import Pool

    found = _variables(subject, kind) if subject else None

    async def main() -> bool:
        async with aclosing(Pool(file, python)) as pool:
            worked = True
            for name, check in (await pool.describe()).items():
                config = _config(name, check["config"])
                if found is None:
                    say(f"{name}: loaded, {config.code_digest}")
                elif config.subject_kind.noun != _kind_of(subject or "", kind):
                    say(f"{name}: left out, since it scores a {config.subject_kind.noun}.")
                elif lost := config.variable_names & found["unmeasured"].keys():
                    say(f"{name}: unmeasured. {found['unmeasured'][min(lost)]}")
                else:
                    given = {
                        key: each for key, each in found["variables"].items() if key in config.variable_names
                    }
                    worked &= _print_reply(name, config, await pool.call(name, given, {}))
            return worked

    raise typer.Exit(0 if asyncio.run(main()) else 1)


@app.command()
def variables(subject: str, kind: _Kind = None) -> None:
    """Print a subject as JSON, as an expression or a function is given it."""
    found = _variables(subject, kind)
    for reason in dict.fromkeys(found["unmeasured"].values()):
        warn(reason)
    print_json(found["variables"])


def _kind_of(subject: str, kind: Kind | None) -> str:
    return kind or ("step" if "/" in subject else "run")


def _variables(subject: str, kind: Kind | None) -> Json:
    found = connect().get("/evaluation/variables", subject_ref=subject, subject_kind=_kind_of(subject, kind))
    for name, reason in found["withheld"].items():
        warn(f"{name} is left out. {reason}")
    return found


def _config(name: str, declared: Json) -> "CodeConfig":
    from engine.evaluators.code import CodeConfig
    from engine.evaluators.kinds import EvaluatorKind, parse_config
    from engine.validation import AllInvalid, Invalid

    try:
        config = parse_config(EvaluatorKind.CODE, {**declared, "check": "file__function"})
    except (AllInvalid, Invalid) as error:
        raise JuratError(f"{name}: {error}") from None
    assert isinstance(config, CodeConfig)
    return config


def _print_reply(name: str, config: "CodeConfig", reply: Json) -> bool:
    from engine.evaluations.outcomes import Failed
    from engine.evaluations.reasons import reason_for
    from jurat.checks.server import fault_in

    fault = fault_in(reply)
    if not fault and isinstance(outcome := config.outcome_of(reply["value"], ""), Failed):
        fault = f"It returned {reply['value']!r}. {reason_for(outcome)}"
    if fault:
        say(f"{name}: {fault}\n{reply.get('traceback', '')}".strip(), "red")
    else:
        value = "cannot tell" if reply["value"] is None else repr(reply["value"])
        say(f"{name}: {value}. {reply['explanation'] or ''}".strip())
    return not fault


def _append(log: Path | None, line: str) -> None:
    print(line, file=sys.stderr)
    if log:
        with log.open("a", encoding="utf-8") as file:
            print(line, file=file)
