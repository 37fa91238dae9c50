"""What `jurat experiments run` and `resume` do: create or find the experiment, answer it, and report."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cli.check_files import CheckFile
from cli.experiments import inputs
from cli.experiments.inputs import DatasetFile, EvaluatorFile
from cli.experiments.progress import WaitLimits, follow
from cli.experiments.reports import Destinations, report_on
from cli.output import say, warn
from engine.datasets.items import Item
from engine.experiments.groups import Grouping, group_items
from engine.experiments.output_file import RecordedOutput
from engine.experiments.scorecard import Scorecard
from engine.validation import Invalid
from jurat.client import Api, Json, Refused
from jurat.errors import CommandError
from jurat.experiment import SLOW_SECONDS, RemoteExperiment
from jurat.runner import TargetCalls, call_target, send_recorded
from jurat.targets import CommandTarget, HttpTarget

Source = TargetCalls | list[RecordedOutput]
"""Where the answers come from."""

INTERRUPTED = 130


@dataclass(frozen=True)
class ExperimentPlan:
    dataset: DatasetFile | str
    evaluators: Sequence[EvaluatorFile | CheckFile | Json]
    baseline: Scorecard | str | None
    repetitions: int
    settings: Json
    """The other fields of the request that creates it."""


def source_of(
    command: str | None,
    url: str | None,
    headers: Sequence[str] | None,
    outputs: Path | None,
    concurrency: int,
    timeout: float,
) -> Source | None:
    if sum(each is not None for each in (command, url, outputs)) > 1:
        raise CommandError("Give only one of --command, --url and --outputs.")
    if headers and url is None:
        raise CommandError("--header is for --url.")
    if command is not None:
        return TargetCalls(CommandTarget.parse(command), concurrency, timeout)
    if url is not None:
        return TargetCalls(HttpTarget.parse(url, headers or ()), concurrency, timeout)
    return inputs.read_recorded(outputs) if outputs else None


async def run(
    remote: RemoteExperiment, plan: ExperimentPlan, source: Source, limits: WaitLimits, to: Destinations
) -> int:
    """Returns the exit code."""
    items = await asyncio.to_thread(_items, remote.api, plan.dataset, source, plan.repetitions)
    grouping = _grouping(items, to.group_by) if to.group_by else None
    view = await asyncio.to_thread(_create, remote.api, plan)
    dataset, evaluators = view["dataset"], [f"{e['evaluator_id']}@{e['version']}" for e in view["evaluators"]]
    say(
        f"Running {view['experiment_id']}: {dataset['item_count']:,} items of "
        f"{dataset['dataset_id']}@{dataset['version']}, scored by {', '.join(evaluators)}.",
        stderr=True,
    )
    return await _finish(remote, view, source, items, limits, to, grouping)


async def resume(
    remote: RemoteExperiment,
    file: DatasetFile | None,
    source: Source | None,
    limits: WaitLimits,
    to: Destinations,
) -> int:
    view = await remote.view()
    to.prepare(has_gate=view["gate"] is not None)
    if view["state"] == "failed" or view["progress"]["resumable"]:
        view = await remote.resume()
    dataset, left = view["dataset"], view["progress"]["expected"] - view["progress"]["answered"]
    if view["state"] != "running" or not left or (view["closed"] and source is None):
        return await _finish(remote, view, None, (), limits, to)
    if source is None:
        raise CommandError(
            f"{left:,} answers are missing. Give the target again: --command, --url or --outputs."
        )
    if file and file.digest != dataset["digest"]:
        raise CommandError(f"{file.path} has changed since the experiment began. Leave --dataset out.")
    stored = f"{dataset['dataset_id']}@{dataset['version']}"
    items = await asyncio.to_thread(_items, remote.api, file or stored, source, view["repetitions"])
    return await _finish(remote, view, source, items, limits, to)


async def until_stopped(work: Awaitable[int], stop: asyncio.Event, advice: str) -> int:
    working, stopping = asyncio.ensure_future(work), asyncio.ensure_future(stop.wait())
    await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    if not working.done():
        working.cancel()
        await asyncio.wait([working])
    if working.cancelled():
        raise CommandError(f"Interrupted. {advice}", INTERRUPTED)
    return working.result()


async def _finish(
    remote: RemoteExperiment,
    view: Json,
    source: Source | None,
    items: Sequence[Item],
    limits: WaitLimits,
    to: Destinations,
    grouping: Grouping | None = None,
) -> int:
    async def answer() -> None:
        if isinstance(source, TargetCalls):
            await call_target(remote, source, {item.id: item.input for item in items}, view["repetitions"])
        elif source is not None:
            await send_recorded(remote, [each.as_answer() for each in source])

    ended = await follow(remote, answer(), limits)
    progress = ended["progress"]
    if ended["state"] == "failed":
        raise CommandError(f"{remote.name} failed. {ended['failure_reason']}", exit_code=2)
    if ended["state"] == "cancelled":
        raise CommandError(
            f"{remote.name} was cancelled. `jurat experiments show` has the scores that it got."
        )
    code = await asyncio.to_thread(report_on, remote.api, ended, to, grouping)
    if ended["hold_reason"]:
        warn(
            f"Stopped waiting after --judge-wait. {ended['hold_reason']} Without --embedded, the answers "
            "are kept, and scored once the model answers. Wait for that with "
            f"`jurat experiments resume {remote.name}`."
        )
    if ended.get("batch_status"):
        warn(f"{ended['batch_status']} Get the full report with `jurat experiments resume {remote.name}`.")
    if progress["awaiting_approval"]:
        warn(f"Judges still awaiting approval: {progress['awaiting_approval']:,}.")
    if progress["crashed"] == progress["expected"]:
        say("The target crashed on every item.", "red", stderr=True)
        return 1
    return code


def _items(api: Api, dataset: DatasetFile | str, source: Source, repetitions: int) -> Sequence[Item]:
    try:
        items = dataset.items if isinstance(dataset, DatasetFile) else inputs.fetch_items(api, dataset)
    except Refused as refused:
        # Recorded outputs need no input. The server then checks their ids, only later.
        if refused.status == 403 and not isinstance(source, TargetCalls):
            return ()
        raise
    if not isinstance(source, TargetCalls):
        inputs.require_known(source, items, repetitions)
    return items


def _grouping(items: Sequence[Item], name: str) -> Grouping:
    if not items:
        raise CommandError("--group-by reads the items, which this key may not. Give the dataset as a file.")
    try:
        return group_items(items, name)
    except Invalid as error:
        raise CommandError(f"--group-by: {error.reason}") from None


def _create(api: Api, plan: ExperimentPlan) -> Json:
    evaluators = [
        v for each in plan.evaluators for v in ([each] if isinstance(each, dict) else each.upload(api))
    ]
    if isinstance(plan.dataset, DatasetFile):
        dataset = plan.dataset.upload(api)["version"]
    else:
        dataset = api.get(inputs.dataset_path(plan.dataset))
    body = {
        **plan.settings,
        "dataset": {name: dataset[name] for name in ("dataset_id", "version")},
        "evaluators": [{name: each[name] for name in ("evaluator_id", "version")} for each in evaluators],
        "repetitions": plan.repetitions,
    }
    if isinstance(plan.baseline, Scorecard):
        body["baseline_scores"] = plan.baseline.model_dump(mode="json")
    else:
        body["baseline"] = plan.baseline
    return api.request("POST", "/experiments", timeout=SLOW_SECONDS, json=body)
