"""The page that labels a run of the reviewer's own choosing. Such a label is never a random one."""

from urllib.parse import quote, urlencode

from fastapi import Request, Response

from api.auth import Evaluating
from api.console import waterfall
from api.console.answers import render_at
from api.console.forms import Field, catch_problem
from api.console.labelling import Typed, TypedLabel, version_named
from api.console.navigation import holds
from api.console.rendering import redirect
from api.console.routing import pages
from api.console.transcripts import Transcripts
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.evaluations.subjects import SubjectKind, SubjectName, name_subject
from engine.evaluators.versions import Version
from engine.validation import Invalid
from services.calibration import labels
from services.context import Context
from services.evaluations import results
from services.evaluators import evaluators
from services.evaluators.rubric import rubric_of
from services.paging import Paging
from services.problems import Problem, not_found
from store.calibration.labels import LabelFilter

router = pages("/review/runs")

_MOST = Paging(500)


@router.get("/{run_id}")
async def show_run(
    request: Request, ctx: AppContext, caller: Evaluating, run_id: str, evaluator: str = ""
) -> Response:
    return await _render(request, ctx, caller, run_id, evaluator, TypedLabel())


@router.post("/{run_id}/label")
async def label_run(
    request: Request, ctx: AppContext, caller: Evaluating, run_id: str, typed: Typed, evaluator: Field = ""
) -> Response:
    with catch_problem() as caught:
        rubric = rubric_of(await _chosen(ctx, caller, evaluator))
        await typed.save(ctx, caller, rubric, name_subject(SubjectKind.RUN, run_id))
        return redirect(f"/review/runs/{run_id}", evaluator=evaluator, done="labelled")
    return await _render(request, ctx, caller, run_id, evaluator, typed, caught.problem)


@router.post("/{run_id}/undo")
async def undo_label(
    request: Request,
    ctx: AppContext,
    caller: Evaluating,
    run_id: str,
    label_id: Field = "",
    evaluator: Field = "",
) -> Response:
    """Deletes a label, and offers its note again."""
    with catch_problem():
        undone = await labels.delete(ctx, caller, label_id)
        typed = TypedLabel(choices=undone.choices, note=undone.note or "")
        return await _render(request, ctx, caller, run_id, evaluator, typed, undone=True)
    return redirect(f"/review/runs/{quote(run_id)}", evaluator=evaluator or None)


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    run_id: str,
    evaluator: str,
    typed: TypedLabel,
    problem: Problem | None = None,
    undone: bool = False,
) -> Response:
    subject = (await labels.resolve_subjects(ctx, caller.project_id, [run_id])).get(run_id)
    if subject is None or subject.kind is not SubjectKind.RUN:
        raise not_found("run", run_id)
    offered = await _offered(ctx, caller, subject) if holds(caller, Scope.READ, Scope.CONFIGURE) else None
    version = offered[0] if offered and not evaluator else None
    with catch_problem() as caught:
        version = await _chosen(ctx, caller, evaluator) if evaluator else version
    given = await labels.page(ctx, caller, LabelFilter(subject_ref=subject.ref, with_replaced=True), _MOST)
    return await render_at(
        request,
        f"/review/runs/{subject.ref}?{urlencode({'evaluator': evaluator})}",
        "run_label",
        problem or caught.problem,
        run_id=subject.ref,
        transcripts=Transcripts([await waterfall.read(ctx, caller, subject.ref)], 1),
        offered=offered,
        evaluator=evaluator,
        version=version,
        rubric=rubric_of(version) if version else None,
        given=given.items,
        typed=typed,
        undone=undone,
    )


async def _offered(ctx: Context, caller: Caller, run: SubjectName) -> list[Version]:
    """The newest version of each evaluator that a run can be labelled for. Those that scored it are first."""
    listed = (await evaluators.page(ctx, caller, _MOST)).items
    newest = [await evaluators.find_version(ctx, caller, e.evaluator_id, e.version_count) for e in listed]
    evaluations = await results.current_of(ctx, caller, SubjectKind.RUN, [run.ref])
    scored = {each.evaluator.evaluator_id for each in evaluations}
    return sorted(
        filter(_takes_labels, newest), key=lambda v: (v.evaluator_id not in scored, not v.config.uses_model)
    )


async def _chosen(ctx: Context, caller: Caller, name: str) -> Version:
    version = await version_named(ctx, caller, name)
    if not _takes_labels(version):
        raise Invalid("evaluator", f"{version} does not pass, fail or classify a run. Choose another.")
    return version


def _takes_labels(version: Version) -> bool:
    return version.config.can_answer(SubjectKind.RUN) and not version.config.measures_in
