"""The options by which a rule, a backfill or a monitor chooses runs."""

from typing import Annotated

import typer

from jurat.client import Json
from jurat.errors import JuratError

Where = Annotated[
    list[str] | None,
    typer.Option(
        help="NAME=VALUE, for service, environment, agent_name, status, a metadata name, score:NAME "
        "or result:EVALUATOR. A score may be compared, as in 'score:stars<3'. Repeatable."
    ),
]
Tool = Annotated[str | None, typer.Option(help="Only where this tool was called.")]
ProviderSpans = Annotated[
    bool,
    typer.Option("--include-provider-spans", help="Also take traces that hold only an SDK's model span."),
]
Batch = Annotated[
    bool, typer.Option("--batch", help="Judge through Message Batches: half the price, within 24 hours.")
]
MaxAwaiting = Annotated[
    int | None,
    typer.Option(help="Start nothing new while so many evaluations await approval.  [default: 20]"),
]

_FILTERS = ("service", "environment", "agent_name", "status", "tool_name", "canonical_operation")


def where_values(where: list[str] | None) -> dict[str, str]:
    from engine.scores.conditions import is_score, split_condition  # Slow to import, for `--help`.

    values: dict[str, str] = {}
    for pair in where or ():
        name, equals, value = pair.partition("=")
        if is_score(pair.strip()):
            name, value = split_condition(pair)
            equals = value
        if not equals:
            raise JuratError(f"--where {pair} has no value. Write NAME=VALUE.")
        if values.setdefault(name.strip(), value) != value:
            raise JuratError(f"--where gives {name} two values, and a run has only one.")
    return values


def selection(
    where: list[str] | None, provider_spans: bool, tool: str | None, **more: object
) -> dict[str, object]:
    """Turns the options into a request's fields. Those that are None are left to the server's defaults."""
    values = where_values(where)
    filters = {name: values.pop(name) for name in _FILTERS if name in values}
    filters |= {"tool_name": tool} if tool else {}
    given = {name: value for name, value in more.items() if value is not None}
    return {"filters": filters, "where": values, "include_provider_span_only": provider_spans, **given}


def filters_of(holder: Json) -> list[str] | None:
    from engine.scores.conditions import show_condition

    pairs = {**holder.get("filters", {}), **holder["where"]}
    return [show_condition(name, value) for name, value in pairs.items() if value is not None] or None


def percent(rate: float) -> str:
    return f"{rate * 100:g}%"
