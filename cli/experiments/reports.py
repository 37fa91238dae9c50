"""Printing an experiment's report, and writing it to the files that the flags name."""

import json
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

from cli.connection import connect
from cli.experiments.inputs import fetch_scores, naming, read_scores
from cli.output import print_table, say, warn
from engine.experiments.baselines import (
    IncompleteBaseline,
    UnfinishedBaseline,
    require_usable,
)
from engine.experiments.ci_formats import decision_junit, report_markdown
from engine.experiments.gate import Gate
from engine.experiments.groups import Grouping
from engine.experiments.matching import NotComparable
from engine.experiments.plain_text import report_title, terminal_tables
from engine.experiments.report import Report, build_report, report_from_json, report_json, summarise_groups
from engine.experiments.scorecard import Scorecard, write_scorecard
from engine.validation import Invalid
from jurat.client import Api, Json
from jurat.errors import JuratError
from jurat.experiments.inputs import names_a_file
from jurat.experiments.remote import SLOW_SECONDS, experiment_path


@dataclass(frozen=True)
class Destinations:
    as_json: bool = False
    markdown: Path | None = None
    junit: Path | None = None
    export: Path | None = None
    group_by: str | None = None
    baseline_file: Path | None = None
    """An export to this path must not replace it with scores that did not pass."""

    def prepare(self, has_gate: bool) -> None:
        """Checks that the files can be written, so that a long run does not end in that error."""
        if self.junit and not has_gate:
            raise JuratError("--junit shows a gate's verdict, and this experiment has no gate.")
        for path in filter(None, (self.markdown, self.junit, self.export)):
            with naming(path):
                path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise JuratError(f"{path} is a folder. Name a file to write.")

    def deliver(self, report: Report) -> int:
        """Returns the exit code."""
        if self.markdown:
            write_file(self.markdown, report_markdown(report).encode())
        if self.junit and report.decision:
            write_file(self.junit, decision_junit(report.decision, report.experiment).encode())
        if self.as_json:
            print(report_json(report), end="")
        else:
            _print(report)
        return report.decision.exit_code if report.decision else 0


def report_on(api: Api, view: Json, to: Destinations, grouping: Grouping | None = None) -> int:
    """Reports on a stored experiment, under its own gate and baseline. Returns the exit code.

    Whoever has the items passes their `grouping`, and then needs no right to read them from the server.
    """
    name = view["experiment_id"]
    params = {"group_by": to.group_by} if to.group_by and not grouping else None
    answer = api.request("GET", f"{experiment_path(name)}/report", params, SLOW_SECONDS)
    report = report_from_json(json.dumps(answer))
    if grouping:
        report = replace(report, groups=summarise_groups(fetch_scores(api, name), grouping))
    replaces_baseline = to.export and to.baseline_file and to.export.resolve() == to.baseline_file.resolve()
    if replaces_baseline and report.decision and report.decision.exit_code:
        warn(f"{to.export} is the baseline, and the gate did not pass, so it was left as it was.")
    elif to.export:
        export_scores(api, name, to.export)
    code = to.deliver(report)
    for note in report.notes:
        say(note, stderr=True)
    return code


def scores_named(text: str) -> Scorecard:
    """Loads scores from a file, which needs no server, or else from the experiment of that name."""
    scores = read_scores(text)
    return fetch_scores(connect(), scores) if isinstance(scores, str) else scores


def are_the_same(baseline: str, candidate: str) -> bool:
    """Whether these are the name of one experiment, or two paths of one file."""
    if names_a_file(baseline) and names_a_file(candidate):
        return Path(baseline).resolve() == Path(candidate).resolve()
    return baseline == candidate


def report_between(
    candidate: Scorecard, baseline: Scorecard | None, gate: Gate | None, force: bool
) -> Report:
    try:
        if baseline:
            require_usable(baseline, force)
        return build_report(candidate, baseline, gate)
    except (NotComparable, Invalid, UnfinishedBaseline, IncompleteBaseline) as error:
        raise JuratError(str(error)) from None


def export_scores(api: Api, name: str, path: Path) -> None:
    """Writes even scores that would be refused as a baseline, since a file can also be a candidate."""
    scores = fetch_scores(api, name)
    write_file(path, write_scorecard(scores))
    try:
        require_usable(scores)
    except (UnfinishedBaseline, IncompleteBaseline) as error:
        warn(f"{path}: {error}")


def write_file(path: Path, data: bytes) -> None:
    with naming(path):
        path.write_bytes(data)


def _print(report: Report) -> None:
    say(report_title(report), "bold")
    for table in terminal_tables(report):
        say(f"\n{table.title}", "bold")
        print_table(table.rows, {name.upper(): itemgetter(index) for index, name in enumerate(table.header)})
