"""Creating an experiment: checking its dataset, evaluators, gate and baseline."""

import asyncio
import secrets
from dataclasses import asdict, replace
from typing import Self

from pydantic import Field, StrictBool, model_validator

from engine.access import Caller, Name, Scope
from engine.batches import require_batchable
from engine.datasets.versions import DatasetRef
from engine.evaluations.outcomes import BudgetLimit, OverBudget
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.versions import VersionRef
from engine.experiments.comparison import compare
from engine.experiments.experiment import (
    MAX_ANSWERS,
    MAX_EVALUATORS,
    MAX_REPETITIONS,
    Experiment,
    ExperimentKey,
    ExperimentState,
    PinnedEvaluator,
)
from engine.experiments.gate import MAX_REQUIREMENTS, Gate
from engine.experiments.gate_checks import check_baseline, check_can_stop, check_gate, check_parts
from engine.experiments.matching import NotComparable
from engine.experiments.scorecard import Scorecard, write_scorecard
from engine.monitoring.summaries import Part
from engine.policy import Boundary, ContentKind
from engine.validation import Invalid, Strict
from services.context import Context
from services.evaluators import evaluators
from services.experiments import datasets, pairwise, settings
from services.experiments.experiments import ExperimentView, get, scorecard
from services.experiments.lifecycle import wake
from services.experiments.reports import require_baseline
from services.experiments.simulators import pin_simulator
from services.problems import Problem, not_found
from store.database import Connection, now
from store.erasure import item_answers, items
from store.experiments import datasets as dataset_rows
from store.experiments import deletion, experiments, pairs, scorecards
from store.sampling import flow
from store.tenancy import budgets, policies


class NewExperiment(Strict):
    """With neither `baseline` nor `baseline_scores`, it is run against the dataset's promoted baseline."""

    experiment_id: Name | None = None
    dataset: DatasetRef
    evaluators: tuple[VersionRef, ...] = Field(min_length=1, max_length=MAX_EVALUATORS)
    simulator: VersionRef | None = None
    """A version of the kind `simulated_user`. It is needed if any item has a `simulated_user`."""
    repetitions: int = Field(1, ge=1, le=MAX_REPETITIONS)
    keep_outputs: StrictBool | None = None
    """With null, the project's setting decides."""
    trace_wait_seconds: float = Field(15, ge=0, le=3600)
    gate: Gate | None = None
    baseline: Name | None = None
    baseline_scores: Scorecard | None = None
    force: StrictBool = False
    """Accept a baseline that has many crashes or missing scores."""
    batch: StrictBool = False
    """Send the judges' calls in Message Batches, at half the price. Answers may take up to 24 hours."""
    stop_early: StrictBool = False
    """Ask the items in a random order, and end as soon as the gate is certain to fail."""
    answers_of: Name | None = None
    """Score the answers that this experiment kept, and take no others. It needs `content:read`."""

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if self.baseline and self.baseline_scores:
            raise Invalid("baseline", "Give either this or baseline_scores.")
        if self.stop_early and not self.gate:
            raise Invalid("stop_early", "It stops when the gate is certain to fail, so give a gate too.")
        if self.gate and len(self.gate.requirements) > MAX_REQUIREMENTS:
            raise Invalid("gate.requirements", f"A gate may have at most {MAX_REQUIREMENTS}.")
        if len({each.evaluator_id for each in self.evaluators}) < len(self.evaluators):
            raise Invalid("evaluators", "One is there twice. Keep one version of each evaluator.")
        return self


async def create(ctx: Context, caller: Caller, body: NewExperiment) -> ExperimentView:
    """Creates and starts an experiment. It refuses now whatever would spoil the report after a long run."""
    dataset = await datasets.find_version(ctx, caller, body.dataset.dataset_id, body.dataset.version)
    if dataset.item_count * body.repetitions > MAX_ANSWERS:
        raise Invalid("repetitions", f"Items times repetitions may be at most {MAX_ANSWERS:,}.")
    pinned = tuple([await _pin(ctx, caller, ref) for ref in body.evaluators])
    if body.batch:
        await _require_batchable(ctx, caller, pinned)
    if body.gate:
        check_gate(body.gate, {each.evaluator_id: each.unit for each in pinned})
        if body.gate.names_tags and Scope.CONFIGURE not in caller.scopes:
            await datasets.require_readable(ctx, caller)  # Its report will show the items' tags.
    source = None
    if body.answers_of:
        source = await pairwise.source_of_answers(ctx, caller, body.answers_of, dataset.key, body.repetitions)
    kept_by_project = body.keep_outputs is None and (await settings.get(ctx, caller)).keep_outputs
    draft = Experiment(
        dataset=dataset,
        serial=0,
        project_id=caller.project_id,
        experiment_id=body.experiment_id or f"exp-{secrets.token_hex(5)}",
        evaluators=pinned,
        repetitions=body.repetitions,
        keep_outputs=body.keep_outputs or kept_by_project,
        outputs_expire=kept_by_project,
        trace_wait_seconds=body.trace_wait_seconds,
        gate=body.gate,
        baseline_name=None,
        baseline_is_file=body.baseline_scores is not None,
        state=ExperimentState.RUNNING,
        closed=source is not None,
        untraced=0,
        target_key_id=None,
        created_at=now(),
        finished_at=None,
        due_at=now(),
        batch=body.batch,
        shuffle_seed=secrets.token_hex(8) if body.stop_early else None,
        simulator=source.simulator if source else await pin_simulator(ctx, caller, dataset, body.simulator),
    )
    draft = replace(draft, baseline_name=await _named_baseline(ctx, caller, draft, body))
    blank = await scorecards.read(ctx.db, draft)
    paired = await pairwise.pair_items(ctx, caller, draft, blank) if draft.is_pairwise else None
    if body.gate:
        check_parts(body.gate, blank)
        if body.stop_early:
            check_can_stop(body.gate, blank)
    if not await _baseline_fits(ctx, caller, draft, blank, body):
        draft = replace(draft, baseline_name=None)
    file = await asyncio.to_thread(write_scorecard, body.baseline_scores) if body.baseline_scores else None
    async with ctx.db.write() as conn:
        await _require_still_possible(conn, draft)
        experiment = await experiments.create(conn, draft, file)
        if experiment is None:
            raise _name_taken(draft.experiment_id)
        if paired:
            await pairs.add(conn, experiment, *paired)
        if source:
            await pairs.copy_answers(conn, source, experiment)
        await item_answers.end_erased(conn, experiment)
        # Whoever starts an experiment may just have repaired a judge that is held.
        await flow.probe_now(conn, caller.project_id)
    await wake(ctx, experiment)
    return await get(ctx, caller, experiment.experiment_id)


def _name_taken(name: str) -> Problem:
    advice = f"Choose another name, or carry on with `jurat experiments resume {name}`."
    return Problem(409, "experiment_exists", f"There is already an experiment {name}. {advice}")


async def _require_still_possible(conn: Connection, draft: Experiment) -> None:
    """Checks for erasures and deletions, and holds off any more until the transaction ends."""
    project_id, dataset = draft.project_id, draft.dataset
    await items.lock(conn, project_id)
    if await deletion.was_deleted(conn, draft.key):
        detail = f"{draft.experiment_id} was deleted, and its scores still have that name. Choose another."
        raise Problem(409, "experiment_exists", detail)
    if await dataset_rows.find(conn, project_id, dataset.dataset_id, dataset.version) != dataset:
        raise not_found("dataset version", str(dataset), "It has just been deleted.")
    baseline = None if draft.baseline_is_file else draft.baseline_name
    if baseline and await deletion.was_deleted(conn, ExperimentKey(project_id, baseline)):
        raise not_found("experiment", baseline, "It has just been deleted.")
    if len(await items.erased_ids(conn, dataset)) == dataset.item_count:
        raise Problem(409, "dataset_erased", f"Every item of {dataset} has been erased. Use another version.")


async def _pin(ctx: Context, caller: Caller, ref: VersionRef) -> PinnedEvaluator:
    version = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version)
    version.require_scoring("evaluators")
    config = version.config
    if config.is_paid or config.reads_content:
        await _require_permitted(ctx, caller, config)
    if not config.can_answer(SubjectKind.DATASET_ITEM):
        raise Invalid("evaluators", f"{version} reads one step, and an item is a whole run. Leave it out.")
    names = config.criterion_names if len(config.criterion_names) > 1 else ()
    criteria = tuple(Part(name, version.judge.pass_threshold) for name in names)
    return PinnedEvaluator(
        version.evaluator_id,
        version.version,
        version.digest,
        config.measures_in,
        config.reads_run,
        config.categories,
        criteria,
        config.compares_answers,
    )


async def _require_batchable(ctx: Context, caller: Caller, pinned: tuple[PinnedEvaluator, ...]) -> None:
    """Every judge must be able to use batches, and there must be one."""
    versions = [await ctx.versions.get(caller.project_id, each.evaluator_id, each.version) for each in pinned]
    for version in [each for each in versions if each.config.uses_model] or versions:
        require_batchable(version, ctx.judge_defaults)


async def _require_permitted(ctx: Context, caller: Caller, config: EvaluatorConfig) -> None:
    """Refuses a run in which no item could be scored. Each evaluation is still checked on its own."""
    async with ctx.db.read() as conn:
        policy = await policies.get(conn, caller.project_id)
        budget = await budgets.get(conn, caller.project.organisation_id)
    kinds = [ContentKind.MODEL_TRANSCRIPT] if config.uses_model else config.content_kinds
    if refusal := policy.refusal(kinds, Boundary.JUDGE_TRANSFER):
        raise Problem(403, "content_withheld", refusal.explain(), None, **asdict(refusal))
    if config.is_paid and budget is None:
        over = OverBudget(BudgetLimit.NO_BUDGET)
        raise Problem(429, "over_budget", reason_for(over), limit=over.limit, budget_of=over.budget_of)


async def _named_baseline(ctx: Context, caller: Caller, draft: Experiment, body: NewExperiment) -> str | None:
    if body.baseline_scores:
        return body.baseline_scores.name
    return body.baseline or (await datasets.get(ctx, caller, draft.dataset.dataset_id)).baseline


async def _baseline_fits(
    ctx: Context, caller: Caller, draft: Experiment, blank: Scorecard, body: NewExperiment
) -> bool:
    """A promoted baseline that does not fit is passed over, unless one is needed. Any other is refused."""
    if draft.baseline_name is None:
        return False
    baseline = body.baseline_scores or await scorecard(ctx, caller, draft.baseline_name)
    named = body.baseline or body.baseline_scores
    needed = named or draft.is_pairwise or (body.gate and body.gate.needs_baseline)
    try:
        await asyncio.to_thread(compare, baseline, blank)
        if body.gate:
            await asyncio.to_thread(check_baseline, body.gate, baseline, blank)
        # A pairwise judge reads the baseline's answers, and none of its scores.
        await require_baseline(baseline, body.force or all(each.pairwise for each in draft.evaluators))
    except NotComparable as error:
        if needed:
            detail = f"{error} To make a new baseline, run with no gate and no baseline."
            raise Problem(409, "not_comparable", detail) from None
        return False
    except Problem:
        if needed:
            raise
        return False
    return True
