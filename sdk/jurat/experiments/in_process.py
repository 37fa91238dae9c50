"""`jurat.experiment`: running an experiment whose target is a function of this process."""

import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

from jurat.async_client import AsyncClient
from jurat.client import Json
from jurat.errors import JuratError
from jurat.experiments import inputs, lifecycle
from jurat.experiments.arguments import listed, read_baseline, read_dataset, read_gate, read_items
from jurat.experiments.following import WaitLimits, follow
from jurat.experiments.function_target import Function, FunctionTarget
from jurat.experiments.inputs import Document, FilePath, Items
from jurat.experiments.remote import RemoteExperiment
from jurat.experiments.results import ExperimentResult, fetch_result
from jurat.experiments.runner import TargetCalls, call_target
from jurat.sync_client import Client
from jurat.text import print_note
from jurat.threads import blocking, in_thread
from jurat.tracing.handover import Handover
from jurat.values import DatasetVersion, EvaluatorVersion

_SENDING_SECONDS = 120
"""The target keeps its own time. The runner's limit also allows for sending the call's spans."""


class RunOptions(TypedDict, total=False):
    """How the target is called and waited for. docs/python.md gives the defaults."""

    client: Client | AsyncClient
    column_map: Mapping[str, str]
    concurrency: int
    timeout: float
    detach: bool
    judge_wait: float
    server_wait: float
    send_spans: bool
    tracer_provider: object


@dataclass(frozen=True)
class _Settings:
    client: Client
    column_map: Mapping[str, str] | None = None
    concurrency: int = 4
    timeout: float = 300
    detach: bool = False
    judge_wait: float = 300
    server_wait: float = 1800
    send_spans: bool = True
    tracer_provider: object = None

    def __post_init__(self) -> None:
        if not (isinstance(self.concurrency, int) and 1 <= self.concurrency <= 256):
            raise JuratError(f"concurrency must be a whole number from 1 to 256, not {self.concurrency!r}.")
        if not (isinstance(self.timeout, int | float) and self.timeout > 0):
            raise JuratError(f"timeout must be a number of seconds above 0, not {self.timeout!r}.")


async def experiment_async(
    dataset: Items | DatasetVersion,
    target: Callable[..., Any],
    evaluators: Sequence[Document | EvaluatorVersion] | Document,
    *,
    gate: Document | None = None,
    baseline: FilePath | ExperimentResult | None = None,
    repetitions: int = 1,
    name: str | None = None,
    dataset_name: str | None = None,
    simulator: Document | EvaluatorVersion | None = None,
    stop_early: bool = False,
    force: bool = False,
    keep_outputs: bool | None = None,
    batch: bool = False,
    trace_wait: float = 15,
    **options: Unpack[RunOptions],
) -> ExperimentResult:
    """Gives each item to `target`, has Jurat score the answers, and returns the verdict.

    A failed gate is a result. JuratError means that the question could not be asked.
    """
    function = Function.of(target)
    fields = {"experiment_id": name or lifecycle.new_name(), "trace_wait_seconds": trace_wait}
    fields |= {"stop_early": stop_early, "force": force, "batch": batch}
    fields |= {} if keep_outputs is None else {"keep_outputs": keep_outputs}

    def begin(settings: _Settings) -> tuple[Json, list[Json]]:
        api = settings.client.api
        read, source = inputs.document_reader(api), read_dataset(dataset, dataset_name, settings.column_map)
        plan = lifecycle.ExperimentPlan(
            source,
            inputs.read_evaluators(listed(evaluators), read, sys.executable),
            read_baseline(baseline, force),
            repetitions,
            fields | {"gate": read_gate(gate, read)},
        )
        if simulator is not None:
            plan = replace(
                plan, simulator=inputs.one_simulator(inputs.read_evaluators(listed(simulator), read))
            )
        if throwaway := settings.client.throwaway:
            throwaway.require_able_to_run(plan)
        items = read_items(api, source, dataset)["items"]
        function.require_able_to_answer(items)
        return lifecycle.create(api, plan), items

    async with _opened(options) as settings:
        view, items = await in_thread(begin, settings)
        print_note(lifecycle.announcement(view))
        return await _finish(_remote(settings, view["experiment_id"]), view, function, items, settings)


async def resume_experiment_async(
    name: str,
    target: Callable[..., Any] | None = None,
    *,
    dataset: Items | None = None,
    **options: Unpack[RunOptions],
) -> ExperimentResult:
    """Gets an experiment's missing answers, and retries the scores that may now succeed.

    Give its `dataset` again if the key may not read stored items.
    """
    function = None if target is None else Function.of(target)
    async with _opened(options) as settings:
        remote = _remote(settings, name)
        view = await in_thread(remote.api.get, remote.path)
        view, left = await lifecycle.reopen(remote, view, has_target=function is not None)
        if not left:
            return await _finish(remote, view, None, (), settings)
        if function is None:
            raise JuratError(f"{left:,} answers are missing. Give the target again.")
        given = lifecycle.dataset_of(view) if dataset is None else dataset
        source = await in_thread(read_dataset, given, None, settings.column_map)
        found = await in_thread(read_items, remote.api, source, given)
        if not lifecycle.has_items(view, found["digest"], found["conversation_digest"]):
            raise JuratError("The dataset has changed since the experiment began. Leave it out.")
        function.require_able_to_answer(found["items"])
        return await _finish(remote, view, function, found["items"], settings)


experiment = blocking(experiment_async)
resume_experiment = blocking(resume_experiment_async)


@asynccontextmanager
async def _opened(options: RunOptions) -> AsyncIterator[_Settings]:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise JuratError(f"An experiment has no option {min(unknown)}.")
    given, others = options.get("client"), dict[str, Any](options)
    client = others["client"] = given.sync if isinstance(given, AsyncClient) else given or Client()
    try:
        yield _Settings(**others)
    finally:
        if given is None:
            client.close()


def _remote(settings: _Settings, name: str) -> RemoteExperiment:
    # A throwaway Jurat that has gone does not come back.
    seconds = 0 if settings.client.throwaway else settings.server_wait
    remote = RemoteExperiment(settings.client.api, name, seconds, print_note)
    remote.wait_option = "server_wait"
    remote.how_to_resume = (
        f"The delivered answers are kept. Go on with jurat.resume_experiment({name!r}, target)."
    )
    if settings.client.throwaway:
        remote.how_to_resume = "It was a throwaway Jurat, so nothing was kept."
    return remote


async def _finish(
    remote: RemoteExperiment,
    view: Json,
    function: Function | None,
    items: Sequence[Json],
    settings: _Settings,
) -> ExperimentResult:
    handover = Handover(remote, settings.send_spans and bool(function), settings.tracer_provider, view)
    target = FunctionTarget(function, settings.timeout, handover) if function else None

    async def answer() -> None:
        if target:
            seconds = settings.timeout + handover.wait_seconds + _SENDING_SECONDS
            calls = TargetCalls(target, settings.concurrency, seconds, handover.incomplete)
            await call_target(remote, calls, items)

    # Nobody could approve a call on a throwaway Jurat.
    limits = WaitLimits(not (settings.detach or settings.client.throwaway), settings.judge_wait)
    async with handover:
        ended = await follow(remote, answer(), limits, print_note)
    lifecycle.require_reportable(ended)
    return await in_thread(fetch_result, remote.api, ended, target.crashes if target else ())
