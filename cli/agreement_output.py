"""Prints the figures that say how far a judge agrees with labels."""

from cli.output import print_table
from jurat.client import Json

RATES = {
    "accuracy": "Accuracy",
    "true_positive_rate": "True-positive rate",
    "true_negative_rate": "True-negative rate",
}


def print_changes(figures: Json, before: str, after: str) -> None:
    """Prints two judges' rates on the same labels, and the paired change in each."""
    first, second = figures["first"], figures["second"]
    rows = [
        [
            title,
            *map(interval_of, (first[name], second[name])),
            interval_of(figures[f"{name}_change"], signed=True),
        ]
        for name, title in RATES.items()
    ]
    rows.append(
        ["Cohen's kappa", interval_of(first["kappa"], False), interval_of(second["kappa"], False), ""]
    )
    headings = ("", f"Before: {before}", f"After: {after}", "Change")
    print_table((dict(zip(headings, row, strict=True)) for row in rows), {name: name for name in headings})


def interval_of(interval: Json, percent: bool = True, signed: bool = False) -> str:
    from engine.experiments.formatting import interval_text  # Slow to import, and `--help` does not need it.
    from engine.statistics.intervals import Interval

    return interval_text(interval and Interval(**interval), percent=percent, signed=signed)
