"""Using an analysis's kinds: saving them as a classifier, and sending one's runs to a dataset."""

from pydantic import StrictBool, StrictInt

from engine.access import Caller, Name
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.kinds import EvaluatorKind
from engine.failures import classifier
from engine.failures.analysis import Analysis
from engine.failures.counts import CountedKind
from engine.failures.proposal import Kind, name_key
from engine.jobs.job import ERASED, JobState
from engine.validation import Invalid, Strict
from services.context import Context
from services.evaluators import evaluators
from services.experiments import run_items
from services.experiments.run_selection import Selected
from services.failures import reports
from services.problems import Problem

NOW_CONFIG = (
    "The kinds' names and descriptions are now this classifier's config. Any key with `read` sees them, and "
    "erasing a run no longer removes them."
)


class NewClassifier(Strict):
    evaluator_id: Name


class SavedClassifier(evaluators.Written):
    subject_kind: SubjectKind
    where: dict[str, str]
    """What aims a rule at the failures. Empty for steps and sessions, which no result can select."""
    notice: str


class KindToDataset(Strict):
    kind: StrictInt | str
    """Its number or its name. It may be `other`."""
    dataset_id: Name
    tags: run_items.Tags = ()
    partial_history: StrictBool = False
    dry_run: StrictBool = False


async def save_classifier(ctx: Context, caller: Caller, job_id: str, body: NewClassifier) -> SavedClassifier:
    """Saves the classifier that did the counting, as version 1 of a new evaluator."""
    found = await _kinds_of(ctx, caller, job_id)
    job = await reports.find(ctx, caller, job_id)
    data = job.data_as(Analysis)
    kinds = [Kind(name=each.name, description=each.description) for each in found if each.number]
    config = classifier.with_kinds(data.classifier, kinds, data.evidence).portable
    new = evaluators.NewEvaluator(
        evaluator_id=body.evaluator_id, kind=EvaluatorKind.CLASSIFIER, config=config
    )
    try:
        written = await evaluators.create(ctx, caller, new)
    except Problem as problem:
        if problem.code != "evaluator_exists":
            raise
        detail = f"There is already an evaluator {body.evaluator_id}. Give these kinds another name."
        raise Problem(409, problem.code, detail) from None
    where = {f"result:{job.evaluator_id}": "fail"} if data.subject_kind is SubjectKind.RUN else {}
    return SavedClassifier(**dict(written), subject_kind=data.subject_kind, where=where, notice=NOW_CONFIG)


async def add_to_dataset(
    ctx: Context, caller: Caller, job_id: str, body: KindToDataset
) -> run_items.SelectedRuns:
    """Adds a kind's examples, and the counted failures that were put in it."""
    kind = _named(await _kinds_of(ctx, caller, job_id), body.kind)
    subject_kind = (await reports.find(ctx, caller, job_id)).data_as(Analysis).subject_kind
    names = [SubjectName(subject_kind, ref) for ref in (*kind.examples, *kind.subjects)]
    run_ids = list(dict.fromkeys(name.run_id for name in names if name.run_id))
    selected = Selected(run_ids, [name.ref for name in names if not name.run_id])
    terms = run_items.ItemTerms(tags=body.tags, partial_history=body.partial_history)
    return await run_items.add_selected(ctx, caller, body.dataset_id, selected, terms, body.dry_run)


async def _kinds_of(ctx: Context, caller: Caller, job_id: str) -> list[CountedKind]:
    report = await reports.get(ctx, caller, job_id)
    if report.erased:
        raise Problem(409, "content_erased", f"{ERASED} Find the kinds again.")
    if report.kinds_withheld:
        raise Problem(403, "content_withheld", f"The kinds are content. {report.kinds_withheld}")
    if report.state is JobState.RUNNING:
        detail = f"The job is still running. Wait for it with `jurat failures show {job_id} --wait`."
        raise Problem(409, "job_running", detail)
    if not report.kinds:
        raise Problem(409, "no_kinds", f"The job found no kinds. `jurat failures show {job_id}` says why.")
    return report.kinds


def _named(kinds: list[CountedKind], wanted: int | str) -> CountedKind:
    for kind in kinds:
        if kind.number == wanted or (isinstance(wanted, str) and name_key(kind.name) == name_key(wanted)):
            return kind
    most = sum(bool(kind.number) for kind in kinds)
    raise Invalid("kind", f"The job has no such kind. Give a number from 1 to {most}, a name, or `other`.")
