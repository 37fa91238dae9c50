"""Reports how far a version agrees with reviewers, and corrects its pass rate with their random labels."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from engine.access import Caller
from engine.calibration.agreement import (
    Agreement,
    Confusion,
    Verdicts,
    VersionComparison,
    agreement,
    compare_versions,
)
from engine.calibration.choices import ChoiceAgreement, choice_agreement
from engine.calibration.correction import CorrectedRate, corrected_rate_with_skips
from engine.calibration.labels import Chosen
from engine.evaluators.versions import VersionRef
from engine.scores.conditions import among, source_of
from engine.validation import Invalid
from services.calibration import labels
from services.calibration.labels import LabelView
from services.calibration.sample import LabelReuse, sample_of
from services.context import Context
from services.evaluations import results
from services.evaluations.results import ResultView
from services.evaluators import evaluators
from services.problems import Problem
from store.calibration import labels as label_rows
from store.calibration import memory, order, verdicts
from store.calibration.verdicts import LabelledChoices, Pair, Population
from store.evaluations import evaluations
from store.evaluations.lists import EvaluationFilter
from store.improvement import drafted_from

MAX_DISAGREEMENTS = 100


class Disagreement(BaseModel):
    label: LabelView
    result: ResultView


class AgreementComparison(BaseModel):
    against: str
    figures: VersionComparison
    """The comparison, on the labels that count for both. `first` is the version in `against`."""


class AgreementView(BaseModel):
    """How far one version's verdicts agree with reviewers' labels."""

    evaluator: str
    metric_name: str
    figures: Agreement
    chosen: dict[Chosen, int]
    """How the subjects in the figures were chosen."""
    examples_left_out: int
    drafted_from_left_out: int
    """Labels of the working part that `jurat evaluators improve` drafted this version from."""
    unscored_labels: int
    """Labels of subjects that this version has not scored."""
    disagreements: list[Disagreement]
    """The newest 100 subjects on which the judge and the reviewer disagree."""
    comparison: AgreementComparison | None


class ChoiceAgreementView(BaseModel):
    """How far the choices of one version agree with reviewers' labels."""

    evaluator: str
    metric_name: str
    figures: ChoiceAgreement
    chosen: dict[Chosen, int]
    unscored_labels: int
    foreign_labels: int
    """Left out because they name a choice that this version does not have."""
    disagreements: list[Disagreement]


class CorrectedView(BaseModel):
    """A version's pass rate, corrected for the errors that randomly drawn labels reveal."""

    evaluator: str
    figures: CorrectedRate
    passed_over: int
    """Draws that were skipped, or left open while a later one was labelled. They widen the interval."""
    scored_since_review: int
    """Subjects scored after the last labelled draw. The rate assumes that the judge errs alike on them."""
    reuse: LabelReuse


async def population_of(ctx: Context, caller: Caller, ref: VersionRef) -> Population:
    version = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version)
    if version.config.measures_in:
        detail = f"{version} takes a measurement, so it has no pass or fail to compare with a label."
        raise Problem(400, "not_pass_or_fail", detail)
    async with ctx.db.read() as conn:
        examples = await memory.pinned_by(conn, version)
        return Population(version, examples, drafted_from=await drafted_from.of(conn, version))


async def verdicts_of(ctx: Context, caller: Caller, ref: VersionRef) -> Population:
    """The population of a version that passes or fails."""
    population = await population_of(ctx, caller, ref)
    if population.version.config.categories:
        detail = (
            f"{population.version} gives choices, not pass or fail. "
            "Check them with `jurat evaluators agreement`, and no --against."
        )
        raise Problem(400, "not_pass_or_fail", detail)
    return population


async def choice_report(
    ctx: Context, caller: Caller, ref: VersionRef, random_only: bool = False
) -> ChoiceAgreementView:
    population, chosen = await population_of(ctx, caller, ref), Chosen.RANDOM if random_only else None
    version = population.version
    if not (names := version.config.categories):
        raise Problem(
            400, "no_choices", f"{version} passes or fails, and gives no choices. See its `agreement`."
        )
    async with ctx.db.read() as conn:
        paired = await verdicts.choice_pairs(conn, population, chosen)
        total = await verdicts.current_labels(conn, version, chosen)
    unscored, scored = max(total - len(paired), 0), len(paired)
    paired = [each for each in paired if set(each.picked.reviewer) <= set(names)]
    wrong = [each for each in paired if each.picked.reviewer != each.picked.evaluator]
    return ChoiceAgreementView(
        evaluator=str(version),
        metric_name=version.metric_name,
        figures=await asyncio.to_thread(choice_agreement, [each.picked for each in paired], names),
        chosen=Counter(each.chosen for each in paired),
        unscored_labels=unscored,
        foreign_labels=scored - len(paired),
        disagreements=await _disagreements(ctx, caller, wrong[:MAX_DISAGREEMENTS]),
    )


async def report(
    ctx: Context,
    caller: Caller,
    ref: VersionRef,
    against: VersionRef | None = None,
    random_only: bool = False,
) -> AgreementView:
    population, chosen = await verdicts_of(ctx, caller, ref), Chosen.RANDOM if random_only else None
    version = population.version
    async with ctx.db.read() as conn:
        paired = await verdicts.pairs(conn, population, chosen)
        total = await verdicts.current_labels(conn, version, chosen)
    counted = [pair for pair in paired if pair.counts]
    drafted = sum(pair.is_drafted_from for pair in paired)
    confusion = Confusion.from_pairs((pair.reviewer_passed, pair.judge_passed) for pair in counted)
    wrong = [pair for pair in counted if pair.reviewer_passed != pair.judge_passed]
    return AgreementView(
        evaluator=str(version),
        metric_name=version.metric_name,
        figures=await asyncio.to_thread(agreement, confusion),
        chosen=Counter(pair.chosen for pair in counted),
        examples_left_out=len(paired) - len(counted) - drafted,
        drafted_from_left_out=drafted,
        unscored_labels=max(total - len(paired), 0),
        disagreements=await _disagreements(ctx, caller, wrong[:MAX_DISAGREEMENTS]),
        comparison=await _compare(ctx, caller, population, counted, against, chosen) if against else None,
    )


async def corrected(
    ctx: Context, caller: Caller, ref: VersionRef, filters: EvaluationFilter | None = None
) -> CorrectedView:
    """Computes the corrected pass rate. `filters` may select by time or run, but never by verdict."""
    population = replace(await verdicts_of(ctx, caller, ref), filters=filters or EvaluationFilter())
    sources = map(source_of, among(filters.of_runs.where) if filters and filters.of_runs else ())
    if any(not source.is_outside and source.name == ref.evaluator_id for source in sources):
        raise Invalid(
            "where", "A pass rate cannot be corrected among runs that were selected by its own verdicts."
        )
    async with ctx.db.read() as conn:
        found = await sample_of(conn, await order.shuffle_of(conn, population))
        sample = found.sample
        scored, passes, since = await verdicts.tally(conn, population, sample.reviewed_at)
    figures = await asyncio.to_thread(
        corrected_rate_with_skips, passes, scored, sample.labels, sample.unknown
    )
    return CorrectedView(
        evaluator=str(population.version),
        figures=replace(figures, more_labels_needed=found.more_labels_needed),
        passed_over=sample.passed_over,
        scored_since_review=0 if sample.covers_all else since,
        reuse=found.reuse,
    )


async def _compare(
    ctx: Context,
    caller: Caller,
    population: Population,
    counted: Sequence[Pair],
    against: VersionRef,
    chosen: Chosen | None,
) -> AgreementComparison:
    other = await verdicts_of(ctx, caller, against)
    if other.version.metric_name != population.version.metric_name:
        metrics = f"{other.version} scores {other.version.metric_name}, not {population.version.metric_name}"
        raise Invalid("against", f"{metrics}, so they share no label.")
    async with ctx.db.read() as conn:
        theirs = {p.label_id: p.judge_passed for p in await verdicts.pairs(conn, other, chosen) if p.counts}
    shared = [
        Verdicts(p.reviewer_passed, theirs[p.label_id], p.judge_passed)
        for p in counted
        if p.label_id in theirs
    ]
    return AgreementComparison(
        against=str(other.version), figures=await asyncio.to_thread(compare_versions, shared)
    )


async def _disagreements(
    ctx: Context, caller: Caller, wrong: Sequence[Pair | LabelledChoices]
) -> list[Disagreement]:
    async with ctx.db.read() as conn:
        stored = await label_rows.get_many(conn, caller.project_id, [pair.label_id for pair in wrong])
        scored = await evaluations.get_many(conn, [pair.evaluation_id for pair in wrong])
    label_views = {view.label_id: view for view in await labels.views(ctx, caller, stored)}
    judged = {view.evaluation_id: view.result for view in await results.views(ctx, caller, scored)}
    return [
        Disagreement(label=label_views[pair.label_id], result=result)
        for pair in wrong
        if pair.label_id in label_views and (result := judged.get(pair.evaluation_id))
    ]
