"""Creating an experiment, taking one up again, and what to say of how it ended."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from jurat.client import Api, Json
from jurat.errors import OWN_ERROR, JuratError
from jurat.experiments.inputs import Evaluator, versions_of
from jurat.experiments.remote import SLOW_SECONDS, RemoteExperiment
from jurat.references import dataset_path

ALL_CRASHED = "The target crashed on every item."


class Uploadable(Protocol):
    def upload(self, api: Api) -> Json: ...


@dataclass(frozen=True)
class ExperimentPlan:
    dataset: Uploadable | str
    evaluators: Sequence[Evaluator]
    baseline: dict[str, Json] | str | None
    """Exported scores, or an experiment's name."""
    repetitions: int
    settings: Json
    """The other fields of the request that creates it."""
    simulator: Evaluator | None = None

    @property
    def versions_used(self) -> list[Evaluator]:
        return [*self.evaluators, *filter(None, [self.simulator])]


def new_name(prefix: str = "exp") -> str:
    return f"{prefix}-{secrets.token_hex(5)}"


def create(api: Api, plan: ExperimentPlan) -> Json:
    """Stores whatever is new in the plan, and starts the experiment."""
    body = {**plan.settings, "repetitions": plan.repetitions}
    body["evaluators"] = [version for each in plan.evaluators for version in versions_of(api, each)]
    if plan.simulator:
        [body["simulator"]] = versions_of(api, plan.simulator)
    if isinstance(plan.dataset, str):
        dataset = api.get(dataset_path(plan.dataset))
    else:
        dataset = plan.dataset.upload(api)["version"]
    body["dataset"] = {name: dataset[name] for name in ("dataset_id", "version")}
    body["baseline_scores" if isinstance(plan.baseline, dict) else "baseline"] = plan.baseline
    return api.request("POST", "/experiments", timeout=SLOW_SECONDS, json=body)


def dataset_of(view: Json) -> str:
    return f"{view['dataset']['dataset_id']}@{view['dataset']['version']}"


def announcement(view: Json) -> str:
    evaluators = ", ".join(f"{each['evaluator_id']}@{each['version']}" for each in view["evaluators"])
    return (
        f"Running {view['experiment_id']}: {view['dataset']['item_count']:,} items of {dataset_of(view)}, "
        f"scored by {evaluators}."
    )


async def reopen(remote: RemoteExperiment, view: Json, has_target: bool) -> tuple[Json, int]:
    """Sets it running if there is more to score. Returns it, and how many answers to ask a target for."""
    if view["state"] == "failed" or view["progress"]["resumable"]:
        view = await remote.resume()
    if view["state"] != "running" or (view["closed"] and not has_target):
        return view, 0
    return view, view["progress"]["expected"] - view["progress"]["answered"]


def has_items(view: Json, digest: str, conversation_digest: str | None) -> bool:
    """Whether items with these digests would put the same questions as the experiment's own."""
    return bool(
        (view["dataset"]["digest"], view["dataset"]["conversation_digest"]) == (digest, conversation_digest)
    )


def require_reportable(view: Json) -> None:
    name = view["experiment_id"]
    if view["state"] == "failed":
        raise JuratError(f"{name} failed. {view['failure_reason']}", OWN_ERROR)
    if view["state"] == "cancelled":
        raise JuratError(f"{name} was cancelled. `jurat experiments show` has the scores that it got.")


def unfinished_work(view: Json) -> list[str]:
    """Says what the runner did not wait for."""
    resume, notes = f"`jurat experiments resume {view['experiment_id']}`", []
    if view["hold_reason"]:
        notes.append(
            f"Stopped waiting after --judge-wait. {view['hold_reason']} Without --embedded, the answers "
            f"are kept, and scored once the model answers. Wait for that with {resume}."
        )
    if view.get("batch_status"):
        notes.append(f"{view['batch_status']} Get the full report with {resume}.")
    if waiting := view["progress"]["awaiting_approval"]:
        notes.append(f"Judges still awaiting approval: {waiting:,}.")
    return notes


def all_crashed(view: Json) -> bool:
    return bool(view["progress"]["crashed"] == view["progress"]["expected"])
