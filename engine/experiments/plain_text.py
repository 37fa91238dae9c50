"""A report as it is read in a terminal or a CI log."""

from engine.experiments.formatting import printable
from engine.experiments.report import Report
from engine.experiments.tables import Table, report_tables


def report_title(report: Report) -> str:
    against = f" against {printable(report.comparison.baseline)}" if report.comparison else ""
    return f"Experiment {printable(report.experiment)}{against}"


def terminal_tables(report: Report) -> list[Table]:
    """Puts the verdict last, where the eye lands."""
    tables = report_tables(report)
    return sorted([*tables[1:], tables[0]] if report.decision else tables, key=lambda table: table.of_gate)


def report_text(report: Report) -> str:
    return "\n\n".join([report_title(report), *map(_columns, terminal_tables(report))])


def _columns(table: Table) -> str:
    rows = [tuple(name.upper() for name in table.header), *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([table.title, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])
