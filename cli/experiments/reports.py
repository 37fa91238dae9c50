"""Printing an experiment's report, and writing it to the files that the flags name."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

from cli.connection import connect
from cli.experiments.inputs import fetch_scores, naming, read_scores
from cli.output import print_table, say, warn
from engine.experiments.baselines import IncompleteBaseline, UnfinishedBaseline, require_usable
from engine.experiments.ci_formats import decision_junit, report_markdown
from engine.experiments.comparison import NotComparable
from engine.experiments.gate import Gate
from engine.experiments.groups import Grouping
from engine.experiments.report import Report, build_report, report_from_json, report_json, summarise_groups
from engine.experiments.scorecard import MissingScore, Scorecard, write_scorecard
from engine.experiments.tables import report_tables
from engine.validation import Invalid
from jurat.client import Api, Json, Refused
from jurat.errors import CommandError
from jurat.experiment import SLOW_SECONDS, experiment_path

_EXPLAINED = (MissingScore.UNMEASURED, MissingScore.WITHHELD, MissingScore.OVER_BUDGET, MissingScore.FAILED)


@dataclass(frozen=True)
class Destinations:
    as_json: bool = False
    markdown: Path | None = None
    junit: Path | None = None
    export: Path | None = None
    group_by: str | None = None

    def prepare(self, has_gate: bool) -> None:
        """Checks that the files can be written, so that a long run does not end in that error."""
        if self.junit and not has_gate:
            raise CommandError("--junit shows a gate's verdict, and this experiment has no gate.")
        for path in filter(None, (self.markdown, self.junit, self.export)):
            with naming(path):
                path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise CommandError(f"{path} is a folder. Name a file to write.")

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
    if to.export:
        export_scores(api, name, to.export)
    code = to.deliver(report)
    # The verdict stands, even for a key that may not list evaluations.
    with suppress(Refused):
        _explain_gaps(api, view, report)
    return code


def scores_named(text: str) -> Scorecard:
    """Loads scores from a file, which needs no server, or else from the experiment of that name."""
    scores = read_scores(text)
    return fetch_scores(connect(), scores) if isinstance(scores, str) else scores


def report_between(
    candidate: Scorecard, baseline: Scorecard | None, gate: Gate | None, force: bool
) -> Report:
    try:
        if baseline:
            require_usable(baseline, force)
        return build_report(candidate, baseline, gate)
    except (NotComparable, Invalid, UnfinishedBaseline, IncompleteBaseline) as error:
        raise CommandError(str(error)) from None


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
    against = f" against {report.comparison.baseline}" if report.comparison else ""
    say(f"Experiment {report.experiment}{against}", "bold")
    # The verdict goes last, where the eye lands in a terminal or a CI log.
    tables = report_tables(report)
    for table in (*tables[1:], tables[0]) if report.decision else tables:
        say(f"\n{table.title}", "bold")
        print_table(table.rows, {name.upper(): itemgetter(index) for index, name in enumerate(table.header)})


def _explain_gaps(api: Api, view: Json, report: Report) -> None:
    for summary in report.summaries:
        for gap in (gap for gap in _EXPLAINED if gap in summary.coverage.gaps):
            wanted = {"job_id": view["experiment_id"], "evaluator_id": summary.evaluator, "state": gap.value}
            for first in api.items("/evaluation/evaluations", 1, **wanted):
                count = f"{summary.coverage.gaps[gap]:,} {gap.replace('_', ' ')}"
                say(
                    f"{summary.evaluator}, {count}, such as {first['subject_ref']}: {first['reason']}",
                    stderr=True,
                )
    if resumable := view["progress"]["resumable"]:
        say(
            f"{resumable:,} of the answers may still get a score. Without --embedded their outputs are kept, "
            f"and `jurat experiments resume {view['experiment_id']}` scores them without calling the target.",
            stderr=True,
        )
    elif view["state"] == "finished" and any(
        MissingScore.OVER_BUDGET in each.coverage.gaps for each in report.summaries
    ):
        say("The unscored outputs are no longer kept, so only a new experiment can score them.", stderr=True)
    for name in (each.evaluator for each in report.summaries if each.coverage.evidence_cut):
        remedy = "Set template_version: 2, or if it is set, raise max_evidence_chars."
        say(f"{name} saw only part of some evidence, and may have missed a fault. {remedy}", stderr=True)
    if untraced := view["progress"]["untraced"]:
        say(
            f"{untraced:,} of the answers were scored without a run. To have one, a target must continue the "
            f"trace in TRACEPARENT and flush its spans within {view['trace_wait_seconds']:g} s of answering, "
            "and an outputs file must give a run_id.",
            stderr=True,
        )
