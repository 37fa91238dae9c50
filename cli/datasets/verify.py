"""Tries cases on today's agent, as an experiment on a scratch dataset."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cli.experiments.progress import follow
from cli.experiments.run import until_stopped
from cli.output import say, warn
from engine.datasets.items import Item
from engine.datasets.reproduction import Attempt, Reproduction, reproduction
from jurat.client import Api, Json
from jurat.errors import JuratError, Refused
from jurat.experiments.following import WaitLimits
from jurat.experiments.remote import SLOW_SECONDS, RemoteExperiment
from jurat.experiments.runner import TargetCalls, call_target
from server import process

_SERVER_WAIT_SECONDS = 300


@dataclass(frozen=True)
class Verification:
    target: TargetCalls
    evaluators: Sequence[Json]
    """As `read_evaluators` gives them: references, and files to upload."""
    repetitions: int
    trace_wait_seconds: float
    judge_wait_seconds: float
    keep: bool
    """Leave the items, outputs and traces for a day, to be looked at."""


@dataclass(frozen=True)
class Verified:
    experiment_id: str
    by_item: dict[str, Reproduction]
    notes: list[str]
    """Those of the experiment's report: why scores or traces are missing."""


def verify(api: Api, items: Sequence[Item], how: Verification) -> Verified:
    cases = [item.as_json() for item in items]

    async def main(stop: asyncio.Event) -> Verified:
        name = api.post("/datasets/scratch", {"items": cases}, SLOW_SECONDS)["dataset_id"]
        try:
            await until_stopped(_run(api, name, cases, how), stop, "Nothing was added.")
            report = api.request("GET", f"/experiments/{name}/report", timeout=SLOW_SECONDS)
            return Verified(name, _reproductions(api, name, items), report.get("notes", []))
        finally:
            if not how.keep:
                _discard(api, name)

    return process.run(main, "warning")


async def _run(api: Api, name: str, cases: Sequence[Json], how: Verification) -> int:
    view = await asyncio.to_thread(_create, api, name, how)
    evaluators = ", ".join(f"{each['evaluator_id']}@{each['version']}" for each in view["evaluators"])
    if not any(map(_can_fail, view["evaluators"])):
        raise JuratError(f"No case can fail {evaluators}. Give an --evaluator that passes or fails.")
    say(f"Running {name}: {len(cases):,} to verify, scored by {evaluators}.", stderr=True)
    remote = RemoteExperiment(api, name, _SERVER_WAIT_SECONDS, warn)
    ended = await follow(
        remote, call_target(remote, how.target, cases), WaitLimits(True, how.judge_wait_seconds)
    )
    if ended["state"] in ("failed", "cancelled"):
        raise JuratError(f"The experiment {name} has ended as {ended['state']}. Nothing was added.")
    return 0


def _create(api: Api, name: str, how: Verification) -> Json:
    evaluators = [
        v for each in how.evaluators for v in ([each] if isinstance(each, dict) else each.upload(api))
    ]
    body = {
        "experiment_id": name,
        "dataset": {"dataset_id": name, "version": 1},
        "evaluators": [{key: each[key] for key in ("evaluator_id", "version")} for each in evaluators],
        "repetitions": how.repetitions,
        "trace_wait_seconds": how.trace_wait_seconds,
        "keep_outputs": how.keep,
    }
    try:
        return api.post("/experiments", body, SLOW_SECONDS)
    except Refused as refused:
        if refused.status != 400:
            raise
        raise JuratError(f"{refused} --evaluator says what to verify with.") from None


def _discard(api: Api, name: str) -> None:
    try:
        api.post(f"/datasets/{name}/discard", timeout=SLOW_SECONDS)
    except JuratError as error:
        warn(f"{error} Jurat will discard the cases of {name} by itself, within a day.")


def _can_fail(evaluator: Json) -> bool:
    return not (evaluator["unit"] or evaluator.get("choices"))


def _reproductions(api: Api, name: str, items: Sequence[Item]) -> dict[str, Reproduction]:
    view = api.get(f"/experiments/{name}")
    evaluators = list(filter(_can_fail, view["evaluators"]))
    evaluations: defaultdict[str, dict[str, Json]] = defaultdict(dict)
    for each in api.items("/evaluation/evaluations", job_id=name):  # Newest first.
        evaluations[each["subject_ref"]].setdefault(each["evaluator"]["evaluator_id"], each)
    attempts: defaultdict[str, list[Attempt]] = defaultdict(list)
    for answer in api.items(f"/experiments/{name}/answers"):
        if answer["crash"]:
            attempt = Attempt(missing=[f"the target crashed ({answer['crash']})"])
        else:
            attempt = _attempt(evaluators, evaluations[answer["subject_ref"]], _is_traced(api, view, answer))
        attempts[answer["item_id"]].append(attempt)
    unanswered = [Attempt(missing=["it was not asked"])] * view["repetitions"]
    return {item.id: reproduction((attempts[item.id] + unanswered)[: len(unanswered)]) for item in items}


def _is_traced(api: Api, view: Json, answer: Json) -> bool:
    if not view["progress"]["untraced"]:
        return True
    try:
        api.get(f"/runs/{answer['run_id']}")
    except Refused as refused:
        if refused.status != 404:
            raise
        return False
    return True


def _attempt(evaluators: Sequence[Json], evaluations: dict[str, Json], traced: bool) -> Attempt:
    labels, missing = [], []
    for evaluator in evaluators:
        name = evaluator["evaluator_id"]
        # A judge may give a score without the trace, and fail the agent for what it could not see.
        if evaluator["reads_run"] and not traced:
            missing.append("no whole trace arrived")
        elif (evaluation := evaluations.get(name)) is None:
            missing.append(f"{name} did not get to it")
        elif evaluation["result"]:
            labels.append(evaluation["result"]["label"])
        else:
            reason = f" ({evaluation['reason']})" if evaluation["reason"] else ""
            missing.append(f"{name}: {evaluation['state'].replace('_', ' ')}{reason}")
    return Attempt(labels, missing)
