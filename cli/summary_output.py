"""Score summaries as tables. No mean is shown without the number of subjects that it covers."""

from cli.output import Column, moment, print_table, say, warn
from cli.references import version_name
from engine.short_names import short_name
from jurat.client import Json

_UNSCORED = ("unmeasured", "withheld", "over_budget", "failed", "cancelled")


def interval(value: Json, percent: bool = False) -> str | None:
    from engine.experiments.formatting import interval_text  # Slow to import, and `--help` does not need it.
    from engine.statistics.intervals import Interval

    return interval_text(value and Interval(**value), percent=percent)


def coverage(figures: Json) -> str:
    return f"{figures['scored']:,} of {figures['subjects']:,}"


def print_summaries(summaries: list[Json], group_by: str | None) -> None:
    named: dict[str, Column] = {"EVALUATOR": version_name, "OF": _noun}
    print_table(summaries, {**named, **_FIGURES, "UNIT": "unit"}, "No evaluation has ended that matches.")
    for summary in summaries:
        if warning := summary.get("warning"):
            warn(f"{version_name(summary)}: {warning}")
        _print_breakdowns(version_name(summary), summary, group_by, _FIGURES)


def print_outside(summaries: list[Json], group_by: str | None) -> None:
    figures: dict[str, Column] = {
        "SCORED": "scored",
        "TRUE (95%)": _FIGURES["PASS RATE (95%)"],
        "MEAN (95%)": lambda row: None if row["pass_rate"] else interval(row["mean"]),
    }
    print_table(summaries, {"OUTSIDE SCORE": "name", "OF": _noun, **figures}, "No outside score matches.")
    for summary in summaries:
        _print_breakdowns(summary["name"], summary, group_by, figures)


def _print_breakdowns(name: str, summary: Json, group_by: str | None, figures: dict[str, Column]) -> None:
    if any(row.get("choices") for row in summary["periods"] + summary["groups"]):
        figures = {"SCORED": figures["SCORED"], "SHARES (95%)": _shares}
    criteria = summary.get("criteria", ())
    rates = {title: _FIGURES[title] for title in ("PASS RATE (95%)", "MEAN (95%)")}
    parts: list[tuple[list[Json], dict[str, Column]]] = [
        (criteria if len(criteria) > 1 else [], {"CRITERION": "name", **rates}),
        (
            summary["choices"],
            {"CHOICE": "name", "COUNT": "count", "SHARE (95%)": lambda row: interval(row["share"], True)},
        ),
        (summary["periods"], {"FROM (UTC)": lambda row: moment(row["start"]), **figures}),
        (summary["groups"], {str(group_by).upper(): "value", **figures}),
    ]
    for rows, columns in parts:
        if rows:
            say(f"\n{name} on {_noun(summary)}", "bold")
            print_table(rows, columns)


def _shares(row: Json) -> list[str]:
    return [f"{each['name']} {interval(each['share'], True)}" for each in row["choices"] if each["count"]]


def _noun(summary: Json) -> str:
    return f"{short_name(summary['subject_kind']).removeprefix('dataset_')}s"


_FIGURES: dict[str, Column] = {
    "SCORED": coverage,
    "PASS RATE (95%)": lambda row: interval(row["pass_rate"], percent=True),
    "MEAN (95%)": lambda row: interval(row["mean"]),
    "NO SCORE": lambda row: [f"{row[name]:,} {name.replace('_', ' ')}" for name in _UNSCORED if row[name]],
}
