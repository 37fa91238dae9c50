"""The commands of `jurat experiments` that get answers scored, and wait for the report."""

from pathlib import Path
from typing import Annotated

import typer

from cli.commands.experiments import app
from cli.connection import connect
from cli.experiments import options
from cli.output import AsJson, nanos_in, warn
from cli.references import Python
from cli.selections import Batch
from jurat.client import Api
from jurat.errors import JuratError

__all__ = ["app"]

_FOR_EMBEDDED = "With --embedded:"


@app.command()
def run(
    dataset: Annotated[str, typer.Option(help="NAME@VERSION, or a file.")],
    evaluator: Annotated[
        list[str], typer.Option(help="NAME@VERSION, a YAML or Python file, or a folder. Repeat it.")
    ],
    command: options.Command = None,
    url: options.Url = None,
    header: options.Headers = None,
    outputs: options.Outputs = None,
    column_map: options.Map = None,
    group_by: options.GroupBy = None,
    python: Python = None,
    name: Annotated[str | None, typer.Option(help="The experiment's. Default: one is made up.")] = None,
    repetitions: Annotated[int | None, typer.Option(min=1, help="Calls for each item. Default: 1.")] = None,
    concurrency: options.Concurrency = 4,
    timeout: options.Timeout = 300,
    trace_wait: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds for a trace to follow its answer.")
    ] = 15,
    keep_outputs: Annotated[
        bool | None, typer.Option(help="Store the target's outputs. Default: the project's setting.")
    ] = None,
    batch: Batch = False,
    gate: Annotated[Path | None, typer.Option(help="A gate file. Its verdict sets the exit code.")] = None,
    stop_early: Annotated[
        bool, typer.Option("--stop-early", help="End as soon as the gate is certain to fail.")
    ] = False,
    simulator: Annotated[
        str | None, typer.Option(help="The simulated user, for items with a goal: NAME@VERSION, or a file.")
    ] = None,
    baseline: options.Baseline = None,
    force: options.Force = False,
    detach: options.Detach = False,
    judge_wait: options.JudgeWait = 300,
    server_wait: options.ServerWait = options.SERVER_WAIT_SECONDS,
    embedded: Annotated[bool, typer.Option("--embedded", help="Use a throwaway Jurat, as in CI.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help=f"{_FOR_EMBEDDED} its port.")] = 0,
    allow: Annotated[list[str] | None, typer.Option(help=f"{_FOR_EMBEDDED} policy cells to allow.")] = None,
    evaluations: Annotated[
        int | None, typer.Option(min=0, help=f"{_FOR_EMBEDDED} the most to judge.")
    ] = None,
    dollars: Annotated[
        int | None,
        typer.Option(parser=nanos_in, metavar="AMOUNT", help=f"{_FOR_EMBEDDED} the most to spend."),
    ] = None,
    export: options.Export = None,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
    as_json: AsJson = False,
) -> None:
    """Score an agent on a dataset. Exit codes: 0 pass, 1 fail, 3 inconclusive, 2 error."""
    import asyncio

    from cli.experiments import inputs
    from cli.experiments import run as running
    from cli.experiments.reports import Destinations
    from jurat.checks.files import CheckFile
    from jurat.experiments.following import WaitLimits
    from jurat.experiments.inputs import one_simulator
    from jurat.experiments.lifecycle import ExperimentPlan, new_name
    from jurat.experiments.remote import RemoteExperiment, how_to_resume
    from server import process

    with options.errors_exit_with_2():
        source = running.source_of(command, url, header, outputs, concurrency, timeout)
        if source is None:
            raise JuratError("Give the target: --command, --url or --outputs.")
        if not embedded and (port or allow or evaluations is not None or dollars is not None):
            raise JuratError("--port, --allow, --evaluations and --dollars are for --embedded.")
        if embedded and batch:
            raise JuratError(
                "--batch needs a Jurat that outlasts the batch, so it cannot go with --embedded."
            )
        name = name or new_name()
        items, evaluators = (
            inputs.read_dataset(dataset, column_map or ()),
            inputs.read_evaluators(evaluator, python),
        )
        scores = inputs.read_scores(baseline) if baseline else None
        plan = ExperimentPlan(
            items,
            evaluators,
            scores if isinstance(scores, str | None) else scores.model_dump(mode="json"),
            repetitions or (max(each.repetition for each in source) if isinstance(source, list) else 1),
            {
                "experiment_id": name,
                **({} if keep_outputs is None else {"keep_outputs": keep_outputs}),
                **({"batch": True} if batch else {}),
                **({"stop_early": True} if stop_early else {}),
                "force": force,
                "trace_wait_seconds": trace_wait,
                "gate": inputs.read_gate(gate).model_dump(mode="json") if gate else None,
            },
            one_simulator(inputs.read_evaluators([simulator])) if simulator else None,
        )
        to = Destinations(as_json, markdown, junit, export, group_by, Path(baseline) if baseline else None)
        to.prepare(has_gate=gate is not None)

        async def run_on(api: Api, stop: asyncio.Event, for_approvals: bool, advice: str) -> int:
            remote = RemoteExperiment(api, name, server_wait, warn)
            work = running.run(remote, plan, source, WaitLimits(for_approvals, judge_wait), to)
            return await running.until_stopped(work, stop, advice)

        async def on_server(stop: asyncio.Event) -> int:
            return await run_on(connect(), stop, not detach, how_to_resume(name))

        async def on_its_own(stop: asyncio.Event) -> int:
            from cli.experiments.embedded import Permission, embedded_jurat, require_self_contained

            require_self_contained(plan, permission := Permission(allow or (), evaluations, dollars))
            checks = [each for each in evaluators if isinstance(each, CheckFile)]
            async with embedded_jurat(checks, permission, port, stop) as api:
                # Nobody could approve a call, so it does not wait for that.
                return await run_on(api, stop, False, "Nothing was kept.")

        raise typer.Exit(process.run(on_its_own if embedded else on_server, "warning"))


@app.command()
def resume(
    name: str,
    command: options.Command = None,
    url: options.Url = None,
    header: options.Headers = None,
    outputs: options.Outputs = None,
    dataset: Annotated[
        Path | None, typer.Option(help="Its file, if this key may not read the items.")
    ] = None,
    column_map: options.Map = None,
    concurrency: options.Concurrency = 4,
    timeout: options.Timeout = 300,
    detach: options.Detach = False,
    judge_wait: options.JudgeWait = 300,
    server_wait: options.ServerWait = options.SERVER_WAIT_SECONDS,
    export: options.Export = None,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
    as_json: AsJson = False,
) -> None:
    """Carry on with an experiment: get the missing answers, and retry the scores that may now succeed."""
    import asyncio

    from cli.experiments import inputs
    from cli.experiments import run as running
    from cli.experiments.reports import Destinations
    from jurat.experiments.following import WaitLimits
    from jurat.experiments.remote import RemoteExperiment, how_to_resume
    from server import process

    with options.errors_exit_with_2():
        source = running.source_of(command, url, header, outputs, concurrency, timeout)
        if column_map and not dataset:
            raise JuratError("--map is for --dataset.")
        file = inputs.DatasetFile.read(dataset, column_map or ()) if dataset else None
        remote = RemoteExperiment(connect(), name, server_wait, warn)
        limits, to = WaitLimits(not detach, judge_wait), Destinations(as_json, markdown, junit, export)

        async def main(stop: asyncio.Event) -> int:
            work = running.resume(remote, file, source, limits, to)
            return await running.until_stopped(work, stop, how_to_resume(name))

        raise typer.Exit(process.run(main, "warning"))


@app.command()
def judge(
    baseline: Annotated[str, typer.Argument(help="An experiment that kept its outputs.")],
    candidate: Annotated[str, typer.Argument(help="Another, whose answers are set against the baseline's.")],
    evaluator: Annotated[
        list[str], typer.Option(help="A pairwise judge: NAME@VERSION or a file. Repeat it.")
    ],
    name: Annotated[str | None, typer.Option(help="For the experiment that holds the results.")] = None,
    gate: Annotated[Path | None, typer.Option(help="A gate file. Its verdict sets the exit code.")] = None,
    batch: Batch = False,
    force: options.Force = False,
    detach: options.Detach = False,
    judge_wait: options.JudgeWait = 300,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
    as_json: AsJson = False,
) -> None:
    """Have a pairwise judge pick between two experiments' answers. It exits as `run` does."""
    import asyncio

    from cli.experiments import inputs
    from cli.experiments import run as running
    from cli.experiments.reports import Destinations
    from jurat.experiments.following import WaitLimits
    from jurat.experiments.lifecycle import ExperimentPlan, dataset_of, new_name
    from jurat.experiments.remote import RemoteExperiment, experiment_path, how_to_resume
    from server import process

    with options.errors_exit_with_2():
        evaluators, to = inputs.read_evaluators(evaluator), Destinations(as_json, markdown, junit)
        to.prepare(has_gate=gate is not None)
        remote = RemoteExperiment(connect(), name or new_name("pairs"), options.SERVER_WAIT_SECONDS, warn)
        source = remote.api.get(experiment_path(candidate))
        settings = {
            "experiment_id": remote.name,
            "answers_of": candidate,
            "trace_wait_seconds": 0,
            "batch": batch,
            "force": force,
            "gate": inputs.read_gate(gate).model_dump(mode="json") if gate else None,
        }
        plan = ExperimentPlan(dataset_of(source), evaluators, baseline, source["repetitions"], settings)

        async def main(stop: asyncio.Event) -> int:
            work = running.run(remote, plan, None, WaitLimits(not detach, judge_wait), to)
            return await running.until_stopped(work, stop, how_to_resume(remote.name))

        raise typer.Exit(process.run(main, "warning"))
