"""The typed client. Each operation is written here, once, and `AsyncClient` runs it off the loop."""

import math
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Literal, Self

from jurat.client import DELETING_SECONDS, Json, abandoned, segment
from jurat.connection import connect
from jurat.errors import JuratError, NoResult, Refused
from jurat.experiments import inputs
from jurat.experiments.arguments import listed
from jurat.experiments.inputs import Document, Items, NewDataset
from jurat.experiments.remote import SLOW_SECONDS, experiment_path
from jurat.experiments.results import ExperimentResult, fetch_result
from jurat.references import dataset_path, version_ref
from jurat.values import (
    AddedRuns,
    Dataset,
    DatasetItem,
    DatasetVersion,
    Evaluation,
    EvaluatorVersion,
    Experiment,
    Feedback,
    Result,
)

if TYPE_CHECKING:
    from jurat.throwaway import Throwaway

_EVALUATE_SECONDS = 360
_POLL_SECONDS = 0.5


class Client:
    """Calls one project of a Jurat. Threads may share it.

    What `url` and `key` leave out comes from JURAT_URL and JURAT_API_KEY, or else the local `jurat dev`.
    """

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        self.api = connect(url, key)
        """For any route that has no method here. It gives plain JSON."""
        self.throwaway: Throwaway | None = None

    def close(self) -> None:
        self.api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ensure_evaluators(self, *given: Document) -> list[EvaluatorVersion]:
        """Stores each definition, file or folder, unless a version with the same content exists."""
        found = inputs.read_evaluators(listed(given), inputs.document_reader(self.api), sys.executable)
        return [EvaluatorVersion.from_json(v) for each in found for v in inputs.versions_of(self.api, each)]

    def ensure_evaluator(self, given: Document) -> EvaluatorVersion:
        if len(versions := self.ensure_evaluators(given)) != 1:
            raise JuratError(f"{given} holds {len(versions)} evaluators. Use ensure_evaluators.")
        return versions[0]

    def evaluate(
        self,
        evaluator: str | EvaluatorVersion,
        subject: str,
        *,
        kind: Literal["run", "step", "session"] | None = None,
        refresh: bool = False,
        detach: bool = False,
        delay: str | None = None,
    ) -> Evaluation:
        """Scores a run id, RUN_ID/SPAN_ID for a step, or a session key with `kind="session"`.

        It returns with no result if a judge stops for approval, if the same evaluation is already running,
        or with `detach` or a `delay`: pass it to `wait`. An outcome without a score raises Refused.
        """
        body = {
            "evaluator": version_ref(str(evaluator)),
            "subject_kind": kind or ("step" if "/" in subject else "run"),
            "subject_ref": subject,
            "refresh": refresh,
            "delay": delay,
        }
        headers = {"Prefer": "respond-async"} if detach else {}
        try:
            answer = self.api.request(
                "POST", "/evaluation/evaluate", None, _EVALUATE_SECONDS, json=body, headers=headers
            )
        except Refused as refused:
            if refused.code != "already_running":
                raise
            answer = refused.problem
        return self.evaluation((answer.get("result") or answer)["evaluation_id"])

    def evaluation(self, evaluation_id: str) -> Evaluation:
        return Evaluation.from_json(self.api.get(f"/evaluation/evaluations/{segment(evaluation_id)}"))

    def wait(self, evaluation: Evaluation | str, timeout: float | None = None) -> Result:
        """Returns its result. Raises NoResult if it ends with none, or has not ended after `timeout` s."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        latest = self.evaluation(evaluation) if isinstance(evaluation, str) else evaluation
        name, stop = latest.evaluation_id, abandoned.get(threading.Event())
        while not latest.finished_at:
            if (left := deadline - time.monotonic()) <= 0 or stop.wait(min(left, _POLL_SECONDS)):
                raise NoResult(
                    f"The evaluation {name} is still {latest.state}. It goes on.", name, latest.state
                )
            latest = self.evaluation(name)
        if latest.result is None:
            raise NoResult(f"{latest.reason} ({latest.state})", name, latest.state)
        return latest.result

    def feedback(
        self,
        name: str,
        value: bool | float | str,
        *,
        run_id: str | None = None,
        span_id: str | None = None,
        session_key: str | None = None,
        comment: str | None = None,
        id: str | None = None,
    ) -> Feedback:
        """Posts an outside score of a run, step or session. The same `id` again replaces it."""
        body = {"name": name, "value": value, "comment": comment, "id": id}
        subject = {"run_id": run_id, "span_id": span_id, "session_key": session_key}
        inputs.as_json_text(value, "The value")
        return Feedback.from_json(self.api.post("/scores", body | subject))

    def import_dataset(
        self, items: Items, name: str | None = None, *, column_map: Mapping[str, str] | None = None
    ) -> DatasetVersion:
        """Stores a file or a list of dicts as a new version, unless a version already holds those items."""
        return DatasetVersion.from_json(NewDataset.of(items, name, column_map).upload(self.api)["version"])

    def add_runs(
        self,
        name: str,
        run_ids: Iterable[str] = (),
        *,
        filter: Mapping[str, Json] | None = None,
        expect_recorded: bool = False,
        partial_history: bool = False,
        tags: Iterable[str] = (),
    ) -> AddedRuns:
        """Makes a new version, with an item for each run that is named, or else that passes `filter`."""
        body = {
            "run_ids": _as_list(run_ids),
            "filter": None if filter is None else {key: _time_as_text(each) for key, each in filter.items()},
            "expect_recorded": expect_recorded,
            "partial_history": partial_history,
            "tags": _as_list(tags),
        }
        inputs.as_json_text(body, "The runs, the filter and the tags")
        try:
            return AddedRuns.from_json(self.api.post(f"/datasets/{segment(name)}/runs", body, SLOW_SECONDS))
        except Refused as refused:
            if refused.code != "nothing_to_add":
                raise
            detail = f"{name} was not created. {_why_no_item(refused.problem['selection']['runs'])}"
            raise Refused(refused.status, refused.problem | {"detail": detail}) from None

    def datasets(self) -> list[Dataset]:
        return [Dataset.from_json(each) for each in self.api.items("/datasets")]

    def dataset_items(self, version: str | DatasetVersion) -> list[DatasetItem]:
        return [DatasetItem.from_json(each) for each in self.api.items(f"{dataset_path(str(version))}/items")]

    def delete_dataset(self, name: str, *, with_experiments: bool = False) -> None:
        """Deletes every version for good. If experiments ran on it, they must be deleted too."""
        params = {"with_experiments": with_experiments}
        self.api.request("DELETE", f"/datasets/{segment(name)}", params, DELETING_SECONDS)

    def experiments(self, dataset: str | None = None, limit: int = 50) -> list[Experiment]:
        """Lists experiments, newest first."""
        return [Experiment.from_json(e) for e in self.api.items("/experiments", limit, dataset_id=dataset)]

    def experiment_result(self, name: str) -> ExperimentResult:
        """Returns the result as it stands, under the gate and baseline that it was run with."""
        return fetch_result(self.api, self.api.get(experiment_path(name)))

    def promote(self, name: str, *, force: bool = False) -> Experiment:
        """Makes an experiment the baseline for its dataset."""
        path = f"{experiment_path(name)}/promote"
        return Experiment.from_json(self.api.request("POST", path, {"force": force}, SLOW_SECONDS))

    def cancel_experiment(self, name: str) -> Experiment:
        return Experiment.from_json(self.api.post(f"{experiment_path(name)}/cancel"))

    def delete_experiment(self, name: str) -> None:
        """Deletes an experiment that has ended and is no baseline, and erases the traces of its target."""
        self.api.request("DELETE", experiment_path(name), timeout=DELETING_SECONDS)


def _as_list(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _time_as_text(value: Json) -> Json:
    """A datetime with no zone is local, as `datetime.now()` gives it. The server would read it as UTC."""
    if isinstance(value, datetime):
        value = value.astimezone()
    return value.isoformat() if isinstance(value, date) else value


def _why_no_item(skipped: list[Json]) -> str:
    if not skipped:
        return "No production run passes the filter."
    run_id, why = skipped[0]["run_id"], " ".join(skipped[0]["notes"])
    return f"Every run that passes the filter was skipped, such as {run_id}. {why}"
