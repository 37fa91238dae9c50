"""Formats results for CI: a report as GitHub-flavoured Markdown, and a gate's decision as JUnit XML."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from engine.experiments.decision import GateDecision
from engine.experiments.findings import LimitResult
from engine.experiments.formatting import baseline_text, coverage_text, printable
from engine.experiments.report import Report
from engine.experiments.tables import Table, report_tables
from engine.statistics.claims import ClaimResult


def report_markdown(report: Report) -> str:
    title = f"## Experiment {_code(report.experiment)}"
    if report.comparison:
        title += f" against {_code(report.comparison.baseline)}"
    tables = sorted(report_tables(report), key=lambda table: not table.of_gate)
    notes = ["### Notes", "\n".join(f"- {_code(note)}" for note in report.notes)] if report.notes else []
    return "\n\n".join([title, *map(_table, tables), *notes]) + "\n"


def _table(table: Table) -> str:
    lines = [f"### {table.title}", "", _line(table.header), _line("---" for _ in table.header)]
    for row in table.rows:
        lines.append(_line([*map(_code, row[: table.name_columns]), *row[table.name_columns :]]))
    return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _code(text: str) -> str:
    """Wraps text in a code span. Backslashes would not stop a host from making links and mentions."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 or not text or text != text.strip() else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _junit_tag(finding: LimitResult) -> str | None:
    """CI shows `skipped` green, so an inconclusive finding is that only if the gate exits with 0 for it."""
    if finding.verdict is ClaimResult.INCONCLUSIVE:
        return "skipped" if finding.exit_code == 0 else "failure" if finding.exit_code == 1 else "error"
    return "failure" if finding.verdict is ClaimResult.FAIL else None


def _item_lines(decision: GateDecision, finding: LimitResult) -> list[str]:
    lines = [
        f"{printable(each.item_id)}: {each.status}, passed {each.passed} of {each.trials}"
        for each in decision.failing_items
        if each.evaluator == finding.evaluator
    ]
    return ["Failing items of this evaluator, whatever their tags:", *lines] if lines else []


def decision_junit(decision: GateDecision, experiment: str) -> str:
    tags = list(map(_junit_tag, decision.findings))
    counts = {"failures": str(tags.count("failure")), "errors": str(tags.count("error"))}
    counts["tests"] = str(len(tags))
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=printable(experiment))
    if skipped := tags.count("skipped"):
        suite.set("skipped", str(skipped))
    for finding, tag in zip(decision.findings, tags, strict=True):
        case = SubElement(suite, "testcase", classname=printable(finding.name), name=finding.limit)
        if tag:
            problem = SubElement(case, tag, type=finding.verdict.value, message=finding.reason)
            problem.text = "\n".join([finding.reason, *_item_lines(decision, finding)])
        text = (
            f"{finding.reason} This limit is about {finding.about_text}. {coverage_text(finding.coverage)}."
        )
        if finding.baseline_coverage:
            text += f" The baseline has {baseline_text(finding.baseline_coverage)}."
        SubElement(case, "system-out").text = text
    if decision.note:
        SubElement(suite, "system-out").text = f"Gate: {decision.verdict} ({decision.note})"
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
