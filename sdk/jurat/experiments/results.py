"""What an experiment came to. The value needs no server, so it outlives a throwaway Jurat."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jurat.client import Api, Json
from jurat.errors import JuratError
from jurat.experiments import lifecycle
from jurat.experiments.inputs import FilePath
from jurat.experiments.remote import SLOW_SECONDS, experiment_path
from jurat.text import escaped
from jurat.values import FailingItem, Summary

Verdict = Literal["pass", "fail", "inconclusive"]

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


@dataclass(frozen=True)
class Crash:
    item_id: str
    repetition: int
    traceback: str


@dataclass(frozen=True, kw_only=True)
class ExperimentResult:
    """It is true only if it passed, and as text it is the report.

    With no gate, it passes only if every answer has a score and passes every pass/fail evaluator.
    """

    name: str
    verdict: Verdict
    exit_code: int
    stopped_early: bool
    summaries: Mapping[str, Summary] = field(repr=False)
    """By the evaluator's name."""
    failing_items: tuple[FailingItem, ...] = field(repr=False)
    crashes: tuple[Crash, ...] = field(repr=False)
    """Those of this process. Their tracebacks are never sent to Jurat."""
    report: str = field(repr=False)
    markdown: str = field(repr=False)
    junit: str | None = field(repr=False)
    raw: Mapping[str, Json] = field(repr=False)
    """The report as `jurat experiments show --json` prints it."""
    _scores_file: str = field(repr=False)
    _baseline_problem: str | None = field(repr=False)

    @property
    def passed(self) -> bool:
        """Goes by the exit code, since a gate may let an inconclusive verdict exit with 0."""
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.report

    def export(self, path: FilePath, *, force: bool = False) -> None:
        """Writes the scores as a baseline file. Without `force`, it refuses ones that make a bad baseline."""
        if self._baseline_problem and not force:
            raise JuratError(f"{path} was not written. {self._baseline_problem}")
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(self._scores_file.encode())
        except OSError as error:
            raise JuratError(f"Cannot write {path}: {error.strerror}.") from None


def fetch_result(api: Api, view: Json, crashes: Sequence[Crash] = ()) -> ExperimentResult:
    path = f"{experiment_path(view['experiment_id'])}/result"
    return result_of(view, api.request("GET", path, timeout=SLOW_SECONDS), crashes)


def result_of(view: Json, rendered: Json, crashes: Sequence[Crash] = ()) -> ExperimentResult:
    report = rendered["report"]
    decision, failing = report["decision"], _failing_items(report, json.loads(rendered["scores_file"]))
    notes = [*report.get("notes", ()), *lifecycle.unfinished_work(view)]
    verdict: Verdict
    if lifecycle.all_crashed(view):
        verdict, exit_code = "fail", 1
        notes.append(lifecycle.ALL_CRASHED)
    elif decision:
        verdict, exit_code = decision["verdict"], decision["exit_code"]
    else:
        verdict, reason = _without_gate(report["summaries"], failing)
        exit_code = _EXIT_CODES[verdict]
        notes.append(f"With no gate: {verdict}. {reason}")
    return ExperimentResult(
        name=view["experiment_id"],
        verdict=verdict,
        exit_code=exit_code,
        stopped_early=view["stopped_early"],
        summaries={each["evaluator"]: Summary.from_json(each) for each in report["summaries"]},
        failing_items=failing,
        crashes=tuple(crashes),
        report=escaped("\n\n".join([rendered["text"], *notes])),
        markdown=rendered["markdown"],
        junit=rendered["junit"],
        raw=report,
        _scores_file=rendered["scores_file"],
        _baseline_problem=rendered["baseline_problem"],
    )


def _without_gate(summaries: Sequence[Json], failing: Sequence[FailingItem]) -> tuple[Verdict, str]:
    if any(each.status != "unscored" for each in failing):
        return "fail", "Every item must pass, and some did not."
    if any(each["coverage"]["gaps"] for each in summaries):
        return "inconclusive", "Every answer must have a score, and some have none."
    if not any(each["pass_rate"] for each in summaries):
        return "inconclusive", "No evaluator passes or fails an item. Add one that does, or a gate."
    return "pass", "Every item passed."


def _failing_items(report: Json, scores: Json) -> tuple[FailingItem, ...]:
    """The gate's own list, then what the scores show for the evaluators that it does not list."""
    listed = [FailingItem.from_json(each) for each in (report["decision"] or {}).get("failing_items", ())]
    covered = {each.evaluator for each in listed}
    others = (each for each in scores["evaluators"] if each["name"] not in covered)
    return (*listed, *(item for each in others for item in _not_passing(each)))


def _not_passing(evaluator: Json) -> Iterator[FailingItem]:
    """A trial is [score, label], a classifier's choices, or the reason why there is no score."""
    for item_id, trials in evaluator["trials"].items():
        words = [trial[1] if isinstance(trial, list) else trial for trial in trials]
        if bad := [word for word in words if isinstance(word, str) and word not in ("pass", "measured")]:
            if set(bad) == {"not_run"} and len(bad) == len(trials):
                continue
            yield FailingItem(
                evaluator=evaluator["name"],
                item_id=item_id,
                status="failing" if {"fail", "crashed"} & set(bad) else "unscored",
                passed=len(trials) - len(bad),
                trials=len(trials),
            )
