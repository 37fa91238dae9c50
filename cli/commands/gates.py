from pathlib import Path
from typing import Annotated

import typer

from cli.connection import connect
from cli.experiments import options
from cli.output import AsJson, warn
from jurat.client import Json, segment
from jurat.errors import JuratError

app = typer.Typer(name="gates", help="Decide whether an experiment may ship.", no_args_is_help=True)


@app.command()
def check(
    gate: Annotated[Path, typer.Argument(help="The gate file, in YAML or JSON.")],
    experiment: Annotated[str, typer.Argument(help="An experiment, or a file of its scores.")],
    baseline: options.Baseline = None,
    force: options.Force = False,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
    as_json: AsJson = False,
) -> None:
    """Apply a gate to an experiment. Exit codes: 0 pass, 1 fail, 3 inconclusive, 2 error."""
    from cli.experiments.inputs import read_gate
    from cli.experiments.reports import Destinations, are_the_same, report_between, scores_named
    from engine.experiments.baselines import not_its_own_baseline
    from jurat.experiments.inputs import names_a_file

    with options.errors_exit_with_2():
        rules, to = read_gate(gate), Destinations(as_json, markdown, junit)
        to.prepare(has_gate=True)
        promoted, is_stored = None, not names_a_file(experiment)
        if baseline and are_the_same(baseline, experiment):
            view = connect().get(f"/experiments/{segment(experiment)}") if is_stored else None
            baseline = promoted = _run_against(view) if view and rules.uses_baseline else None
            warn(not_its_own_baseline(experiment, baseline))
        elif baseline is None and rules.uses_baseline and is_stored:
            baseline = promoted = _promoted_for(experiment)
        before, scores = scores_named(baseline) if baseline else None, scores_named(experiment)
        try:
            report = report_between(scores, before, rules, force)
        except JuratError as error:
            if not promoted or rules.needs_baseline:
                raise
            # As `run` does. With no baseline every failure is new, so this can only be stricter.
            report = report_between(scores, None, rules, force)
            warn(f"The promoted baseline was not used. {error}")
        raise typer.Exit(to.deliver(report))


def _promoted_for(experiment: str) -> str | None:
    """If the experiment is itself the promoted one, this gives the baseline that it was run against."""
    api = connect()
    view = api.get(f"/experiments/{segment(experiment)}")
    promoted: str | None = api.get(f"/datasets/{segment(view['dataset']['dataset_id'])}")["baseline"]
    return _run_against(view) if view["is_baseline"] else promoted


def _run_against(view: Json) -> str | None:
    return None if view["baseline_is_file"] else view["baseline_name"]
