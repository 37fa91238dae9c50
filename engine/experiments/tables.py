"""A report as tables of plain text, for the terminal and for Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.experiments.comparison import Comparison, Difference, WorseItem
from engine.experiments.decision import GateDecision
from engine.experiments.formatting import (
    baseline_text,
    coverage_text,
    interval_text,
    number,
    printable,
    unseen_text,
)
from engine.experiments.report import Report, Summary

MAX_WORSE_ITEMS = 10


@dataclass(frozen=True, slots=True)
class Table:
    """A table whose first `name_columns` columns are users' text: printable, but not escaped for markup."""

    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    name_columns: int = 1


def report_tables(report: Report) -> list[Table]:
    tables = [_findings(report.decision)] if report.decision else []
    header = ("Evaluator", "Coverage", "Pass rate", "Mean", "p95")
    tables.append(Table("Scores, with 95% intervals", header, [_summary(each) for each in report.summaries]))
    tables += _parts(report.summaries)
    if report.comparison:
        tables += [
            _differences(report.comparison),
            _part_differences(report.comparison),
            _worse_items(report.comparison),
        ]
    return [table for table in tables if table.rows]


def _findings(decision: GateDecision) -> Table:
    return Table(
        f"Gate: {decision.verdict}" + (f" ({decision.note})" if decision.note else ""),
        ("Evaluator", "Limit", "Verdict", "Reason"),
        [
            (printable(each.evaluator), each.limit, each.verdict.value, each.reason)
            for each in decision.findings
        ],
    )


def _summary(summary: Summary) -> tuple[str, ...]:
    return (
        _name(summary.evaluator, summary.unit),
        "; ".join(filter(None, (coverage_text(summary.coverage), unseen_text(summary.coverage)))),
        interval_text(summary.pass_rate, percent=True),
        interval_text(summary.mean),
        _number(summary.p95),
    )


def _parts(summaries: Sequence[Summary]) -> list[Table]:
    criteria: list[tuple[str, ...]] = [
        (
            printable(each.evaluator),
            printable(part.name),
            interval_text(part.pass_rate, percent=True),
            interval_text(part.mean),
        )
        for each in summaries
        for part in each.criteria
    ]
    choices: list[tuple[str, ...]] = [
        (printable(each.evaluator), printable(part.name), interval_text(part.mean, percent=True))
        for each in summaries
        for part in each.choices
    ]
    return [
        Table("Criteria", ("Evaluator", "Criterion", "Pass rate", "Mean"), criteria, name_columns=2),
        Table("Choices", ("Evaluator", "Choice", "Share"), choices, name_columns=2),
    ]


def _differences(comparison: Comparison) -> Table:
    header = ("Evaluator", "Pairs", "Baseline", "Candidate", "Change in mean", "In pass rate", "Reading")
    rows = [_difference(each) for each in comparison.differences]
    rows += [(printable(name), *"-----", "in one experiment only") for name in comparison.unmatched]
    # Evaluators mostly share one coverage, which is then said once.
    coverages = dict.fromkeys(baseline_text(each.baseline_coverage) for each in comparison.differences)
    if len(coverages) == 1:
        return Table(f"Against the baseline, which has {next(iter(coverages))}", header, rows)
    cells = [baseline_text(each.baseline_coverage) for each in comparison.differences]
    cells += ["-"] * len(comparison.unmatched)
    rows = [(*row, cell) for row, cell in zip(rows, cells, strict=True)]
    return Table("Against the baseline", (*header, "Baseline coverage"), rows)


def _part_differences(comparison: Comparison) -> Table:
    rows: list[tuple[str, ...]] = [
        (
            printable(each.name),
            number(each.baseline_mean),
            number(each.candidate_mean),
            interval_text(each.mean, signed=True),
        )
        for each in comparison.parts
    ]
    return Table(
        "Criteria and choices against the baseline", ("Part", "Baseline", "Candidate", "Change"), rows
    )


def _difference(difference: Difference) -> tuple[str, ...]:
    return (
        _name(difference.evaluator, difference.unit),
        f"{difference.pairs:,} of {difference.candidate_coverage.items:,}",
        _number(difference.baseline_mean),
        _number(difference.candidate_mean),
        interval_text(difference.mean, signed=True),
        interval_text(difference.pass_rate, percent=True, signed=True),
        difference.change,
    )


def _worse_items(comparison: Comparison) -> Table:
    def row(evaluator: str, item: WorseItem) -> tuple[str, ...]:
        candidate = "crashed" if item.crashed else _number(item.candidate)
        return printable(evaluator), printable(item.item_id), number(item.baseline), candidate

    rows = [
        row(each.evaluator, item)
        for each in comparison.differences
        for item in each.worse_items[:MAX_WORSE_ITEMS]
    ]
    total = sum(len(each.worse_items) for each in comparison.differences)
    title = "Items that got worse" + (f" (the worst {len(rows)} of {total:,})" if total > len(rows) else "")
    return Table(title, ("Evaluator", "Item", "Baseline", "Candidate"), rows, name_columns=2)


def _name(evaluator: str, unit: str | None) -> str:
    return printable(evaluator) + (f" ({unit})" if unit else "")


def _number(value: float | None) -> str:
    return "-" if value is None else number(value)
