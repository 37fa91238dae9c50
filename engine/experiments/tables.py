"""A report as tables of plain text, for the terminal and for Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.experiments.comparison import Comparison, Difference, ItemChanges, WorseItem
from engine.experiments.decision import GateDecision
from engine.experiments.formatting import (
    baseline_text,
    coverage_text,
    interval_text,
    number,
    printable,
    unseen_text,
)
from engine.experiments.new_failures import FailingItem
from engine.experiments.report import Group, Report, Summary
from engine.plurals import counted

MAX_WORSE_ITEMS = 10
MAX_CHANGED_ITEMS = 10


@dataclass(frozen=True, slots=True)
class Table:
    """A table whose first `name_columns` columns are users' text: printable, but not escaped for markup."""

    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    name_columns: int = 1
    of_gate: bool = False


def report_tables(report: Report) -> list[Table]:
    """The gate's findings come first, and the items behind them last. A terminal shows the two together."""
    tables = [_findings(report.decision)] if report.decision else []
    header = ("Evaluator", "Coverage", "Pass rate", "Mean", "p95")
    tables.append(Table("Scores, with 95% intervals", header, [_summary(each) for each in report.summaries]))
    tables += [_pass_k(report.summaries), _pairwise(report.summaries), *_parts(report.summaries)]
    if report.groups:
        tables += _groups(report.groups)
    if report.comparison:
        tables += [
            _differences(report.comparison),
            _part_differences(report.comparison),
            _worse_items(report.comparison),
        ]
        if report.comparison.items:
            tables.append(_item_changes(report.comparison.items))
    if report.stopped_early:
        rows: list[tuple[str, ...]] = [(printable(report.experiment), report.stopped_early.text)]
        tables.append(Table("Stopped early", ("Experiment", "What happened"), rows, of_gate=True))
    if report.decision:
        tables += _failing_items(report.decision)
    return [table for table in tables if table.rows]


def _findings(decision: GateDecision) -> Table:
    return Table(
        f"Gate: {decision.verdict}" + (f" ({decision.note})" if decision.note else ""),
        ("Evaluator", "Limit", "About", "Verdict", "Reason"),
        [
            (printable(each.name), each.limit, each.about_text, each.verdict.value, each.reason)
            for each in decision.findings
        ],
        of_gate=True,
    )


def _failing_items(decision: GateDecision) -> list[Table]:
    def table(title: str, items: list[FailingItem]) -> Table:
        rows: list[tuple[str, ...]] = [
            (
                printable(each.evaluator),
                printable(each.item_id),
                each.status,
                f"{each.passed} of {each.trials}",
            )
            for each in items
        ]
        cut = f" ({more:,} more failing or flaky items are left out)" if more else ""
        return Table(title + cut, ("Evaluator", "Item", "Status", "Passed"), rows, 2, of_gate=True)

    more = decision.more_failing_items
    return [
        table("Failing items", [each for each in decision.failing_items if each.status != "flaky"]),
        table("Flaky items", [each for each in decision.failing_items if each.status == "flaky"]),
    ]


def _pass_k(summaries: Sequence[Summary]) -> Table:
    rows: list[tuple[str, ...]] = [
        (printable(each.evaluator), f"pass^{of.k}", f"{of.items:,}", interval_text(of.value, percent=True))
        for each in summaries
        for of in each.pass_k
    ]
    header = ("Evaluator", "Statistic", "Items", "Chance")
    return Table("The chance that k tries all pass, with 95% intervals", header, rows)


def _pairwise(summaries: Sequence[Summary]) -> Table:
    rows: list[tuple[str, ...]] = [
        (
            printable(each.evaluator),
            printable(of.against),
            *(f"{count:,}" for count in (of.wins, of.losses, of.ties, of.order_dependent, of.crashes)),
            interval_text(of.win_rate, percent=True),
        )
        for each in summaries
        if (of := each.pairwise)
    ]
    header = ("Evaluator", "Against", "Wins", "Losses", "Ties", "Order-dependent", "Crashes", "Win rate")
    return Table("Pairwise, with 95% intervals", header, rows, name_columns=2)


def _item_changes(changes: ItemChanges) -> Table:
    rows: list[tuple[str, ...]] = [
        (printable(item_id), change)
        for change, ids in changes.lists.items()
        for item_id in ids[:MAX_CHANGED_ITEMS]
    ]
    title = f"The dataset has changed: {counted(changes.shared, 'item')} shared, {changes.counts_text}"
    return Table(title, ("Item", "Change"), rows)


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
        if not each.pairwise
        for part in each.choices
    ]
    return [
        Table("Criteria", ("Evaluator", "Criterion", "Pass rate", "Mean"), criteria, name_columns=2),
        Table("Choices", ("Evaluator", "Choice", "Share"), choices, name_columns=2),
    ]


def _groups(groups: Sequence[Group]) -> list[Table]:
    rows: list[tuple[str, ...]] = []
    choices: list[tuple[str, ...]] = []
    for summaries in zip(*(group.summaries for group in groups), strict=True):
        for group, summary in zip(groups, summaries, strict=True):
            value = "(none)" if group.value is None else printable(group.value)
            label = f"{printable(group.name)}={value}"
            evaluator, *figures = _summary(summary)
            rows.append((evaluator, label, *figures))
            choices += [
                (evaluator, label, printable(part.name), interval_text(part.mean, percent=True))
                for part in summary.choices
            ]
    return [
        Table("Groups", ("Evaluator", "Group", "Coverage", "Pass rate", "Mean", "p95"), rows, name_columns=2),
        Table("Choices in each group", ("Evaluator", "Group", "Choice", "Share"), choices, name_columns=3),
    ]


def _differences(comparison: Comparison) -> Table:
    header = ("Evaluator", "Pairs", "Baseline", "Candidate", "Change in mean", "In pass rate", "Reading")
    rows = [_difference(each) for each in comparison.differences]
    rows += [(printable(name), *"-----", "in one experiment only") for name in comparison.unmatched]
    # Evaluators mostly share one coverage, which is then said once.
    coverages = dict.fromkeys(baseline_text(each.baseline_coverage) for each in comparison.differences)
    note = " (the items' metadata has changed since)" if comparison.metadata_changed else ""
    if comparison.history_unknown:
        note += " (one of the two ran without the items' conversations)"
    if len(coverages) == 1:
        return Table(f"Against the baseline, which has {next(iter(coverages))}{note}", header, rows)
    cells = [baseline_text(each.baseline_coverage) for each in comparison.differences]
    cells += ["-"] * len(comparison.unmatched)
    rows = [(*row, cell) for row, cell in zip(rows, cells, strict=True)]
    return Table(f"Against the baseline{note}", (*header, "Baseline coverage"), rows)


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
