"""What `jurat experiments run` and `resume` do: create or find the experiment, answer it, and report."""

import asyncio
from collections.abc import Awaitable, Sequence
from pathlib import Path

from cli.experiments import inputs
from cli.experiments.inputs import DatasetFile
from cli.experiments.progress import follow
from cli.experiments.reports import Destinations, report_on
from cli.output import say, warn
from engine.datasets.items import Item, digests_of
from engine.experiments.groups import Grouping, group_items
from engine.experiments.output_file import RecordedOutput
from engine.validation import Invalid
from jurat.client import Api, Json
from jurat.errors import JuratError, Refused
from jurat.experiments import lifecycle
from jurat.experiments.following import WaitLimits
from jurat.experiments.lifecycle import ExperimentPlan
from jurat.experiments.remote import RemoteExperiment
from jurat.experiments.runner import TargetCalls, call_target, send_recorded
from jurat.experiments.targets import CommandTarget, HttpTarget

Source = TargetCalls | list[RecordedOutput]
"""Where the answers come from."""

INTERRUPTED = 130


def source_of(
    command: str | None,
    url: str | None,
    headers: Sequence[str] | None,
    outputs: Path | None,
    concurrency: int,
    timeout: float,
) -> Source | None:
    if sum(each is not None for each in (command, url, outputs)) > 1:
        raise JuratError("Give only one of --command, --url and --outputs.")
    if headers and url is None:
        raise JuratError("--header is for --url.")
    if command is not None:
        return TargetCalls(CommandTarget.parse(command), concurrency, timeout)
    if url is not None:
        return TargetCalls(HttpTarget.parse(url, headers or ()), concurrency, timeout)
    return inputs.read_recorded(outputs) if outputs else None


async def run(
    remote: RemoteExperiment,
    plan: ExperimentPlan,
    source: Source | None,
    limits: WaitLimits,
    to: Destinations,
) -> int:
    """Returns the exit code. With no `source`, the plan says whose answers the server is to take."""
    assert isinstance(plan.dataset, DatasetFile | str)
    items: Sequence[Item] = ()
    if source is not None:
        items = await asyncio.to_thread(_items, remote.api, plan.dataset, source, plan.repetitions)
    grouping = _grouping(items, to.group_by) if to.group_by else None
    view = await asyncio.to_thread(lifecycle.create, remote.api, plan)
    say(lifecycle.announcement(view), stderr=True)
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
    view, left = await lifecycle.reopen(remote, view, has_target=source is not None)
    if not left:
        return await _finish(remote, view, None, (), limits, to)
    if source is None:
        raise JuratError(
            f"{left:,} answers are missing. Give the target again: --command, --url or --outputs."
        )
    if file and not lifecycle.has_items(view, file.digest, digests_of(file.items).conversations):
        raise JuratError(f"{file.path} has changed since the experiment began. Leave --dataset out.")
    stored = lifecycle.dataset_of(view)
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
        raise JuratError(f"Interrupted. {advice}", INTERRUPTED)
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
            await call_target(remote, source, [item.as_json() for item in items])
        elif source is not None:
            await send_recorded(remote, [each.as_answer() for each in source])

    ended = await follow(remote, answer(), limits)
    lifecycle.require_reportable(ended)
    code = await asyncio.to_thread(report_on, remote.api, ended, to, grouping)
    for note in lifecycle.unfinished_work(ended):
        warn(note)
    if lifecycle.all_crashed(ended):
        say(lifecycle.ALL_CRASHED, "red", stderr=True)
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
        raise JuratError("--group-by reads the items, which this key may not. Give the dataset as a file.")
    try:
        return group_items(items, name)
    except Invalid as error:
        raise JuratError(f"--group-by: {error.reason}") from None
