"""The editor in which a draft is written and tried, for a new evaluator or for a new version.

A judge or a classifier has two views, a form and YAML. Other kinds have only YAML. The server keeps nothing
between requests: each button sends the whole draft, which is shown again.
"""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Annotated

from fastapi import Depends, Request, Response
from starlette.datastructures import FormData

from api.console import configs, rubric_form, run_ids
from api.console.configs import Config
from api.console.forms import catch_problem, validate
from api.console.navigation import holds
from api.console.rendering import render
from api.console.rubric_form import RubricForm
from engine.access import Caller, Scope
from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.defaults import on_newest_template
from engine.evaluators.drafts import owner_of
from engine.evaluators.judge import DEFAULT_TEMPLATE_VERSION
from engine.evaluators.kinds import EvaluatorKind
from engine.validation import Invalid
from services.context import Context
from services.evaluations import results
from services.evaluators import evaluators, trials
from services.evaluators.evaluators import EvaluatorView, NewVersion
from services.evaluators.trials import NewTrial, TrialView
from services.paging import Paging
from services.problems import Problem, not_found
from services.traces import runs
from store.evaluations.lists import EvaluationFilter
from store.traces.runs import RunFilter

_RUNS_OFFERED = 8


async def _sent(request: Request) -> FormData:
    return await request.form()


Sent = Annotated[FormData, Depends(_sent)]


@dataclass(frozen=True)
class Draft:
    """The values in the editor."""

    kind: EvaluatorKind
    text: str
    """The config as YAML. In the form's view it is hidden, and the form is laid over it."""
    form: RubricForm | None = None
    """None in the view of the YAML."""
    against: str = ""
    subject_kind: str = SubjectKind.RUN
    subject_refs: list[str] = field(default_factory=list)

    @property
    def view(self) -> str:
        return "form" if self.form else "yaml"

    async def config(self, ctx: Context) -> Config:
        written = await configs.parse(ctx.checks, self.text)
        return rubric_form.applied(self.form, written) if self.form else written

    async def as_json(self, ctx: Context) -> str:
        return json.dumps(await self.config(ctx))


async def opened(ctx: Context, kind: EvaluatorKind, config: Config, view: str = "form") -> Draft:
    draft = Draft(kind, await configs.as_yaml(ctx.checks, config))
    if view == "form" and kind in rubric_form.ROWS_OF:
        return replace(draft, form=rubric_form.showing(config, rubric_form.ROWS_OF[kind]))
    return draft


def from_request(sent: FormData, kind: EvaluatorKind) -> Draft:
    has_form = sent.get("view") == "form" and kind in rubric_form.ROWS_OF
    subject_kind = str(sent.get("subject_kind", SubjectKind.RUN))
    ticked = map(str, sent.getlist("run_id") if subject_kind == SubjectKind.RUN else ())
    typed = filter(None, map(str.strip, str(sent.get("others", "")).splitlines()))
    return Draft(
        kind,
        str(sent.get("config", "")),
        rubric_form.from_request(sent, rubric_form.ROWS_OF[kind]) if has_form else None,
        str(sent.get("against", "")),
        subject_kind,
        [*ticked, *typed],
    )


async def edited(ctx: Context, draft: Draft, button: str) -> Draft:
    """Carries out a button that only changes the editor."""
    match button.split():
        case ["add"] if draft.form:
            return replace(draft, form=draft.form.with_new_row())
        case ["remove", place] if draft.form:
            return replace(draft, form=draft.form.without_row(place))
        case ["form"] if draft.kind in rubric_form.ROWS_OF and not draft.form:
            form = rubric_form.showing(await draft.config(ctx), rubric_form.ROWS_OF[draft.kind])
            return replace(draft, form=form)
        case ["yaml"] if draft.form:
            written = await configs.parse(ctx.checks, draft.text)
            config = rubric_form.applied(draft.form, written)
            # The text as it was typed has its comments.
            text = draft.text if config == written else await configs.as_yaml(ctx.checks, config)
            return replace(draft, text=text, form=None)
        case ["template"]:
            moved = await opened(ctx, draft.kind, on_newest_template(await draft.config(ctx)), draft.view)
            return replace(draft, text=moved.text, form=moved.form)
    return draft


async def start_trial(ctx: Context, caller: Caller, evaluator_id: str, draft: Draft) -> TrialView:
    if not draft.subject_refs:
        raise Invalid("subjects", "Choose at least one to try the draft on.")
    config_json = await draft.as_json(ctx)
    body = validate(
        NewTrial,
        draft=validate(NewVersion, evaluator_id=evaluator_id, kind=draft.kind, config_json=config_json),
        subject_kind=draft.subject_kind,
        subject_refs=await _whole_refs(ctx, caller, draft),
        against={"evaluator_id": evaluator_id, "version": draft.against} if draft.against else None,
    )
    return await trials.start(ctx, caller, body)


async def _whole_refs(ctx: Context, caller: Caller, draft: Draft) -> list[str]:
    """A run may be named as the console prints it, by a key that may list runs."""
    if draft.subject_kind != SubjectKind.RUN or not holds(caller, Scope.READ):
        return draft.subject_refs
    return [
        await run_ids.only_one(ctx, caller, ref, f"subject_refs[{index}]")
        for index, ref in enumerate(draft.subject_refs)
    ]


async def tried(ctx: Context, caller: Caller, trial: TrialView, view: str) -> tuple[str, Draft]:
    """Returns the id of the evaluator that a trial is for, and the draft as it was tried."""
    if not trial.rows:
        raise not_found("trial", trial.trial_id)
    ref = trial.rows[0].draft.evaluator
    kept = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version)
    return owner_of(kept.evaluator_id), replace(
        await opened(ctx, kept.definition.kind, kept.definition.portable, view),
        against=(trial.against or "").partition("@")[2],
        subject_kind=trial.rows[0].draft.subject_kind,
        subject_refs=[row.subject_ref for row in trial.rows],
    )


async def render_editor(
    request: Request,
    ctx: Context,
    caller: Caller,
    template: str,
    draft: Draft,
    problem: Problem | None = None,
    evaluator: EvaluatorView | None = None,
    trial: TrialView | None = None,
    **values: object,
) -> Response:
    config = None
    with catch_problem():  # The YAML may be half written.
        config = await configs.parse(ctx.checks, draft.text) if draft.kind in rubric_form.ROWS_OF else None
    if problem:
        problem = Problem(problem.status, problem.code, _in_the_editors_words(problem.detail, draft))
    failed, recent = await _offered(ctx, caller, evaluator) if holds(caller, Scope.READ) else ([], [])
    return await render(
        request,
        template,
        problem,
        draft=draft,
        evaluator=evaluator,
        trial=trial,
        has_form=draft.kind in rubric_form.ROWS_OF,
        can_be_tried=not (draft.kind.config_class.compares_answers or draft.kind.config_class.plays_user),
        not_shown=rubric_form.fields_not_shown(config or {}),
        cuts_long_runs=config is not None and _is_on_template_1(draft.kind, config),
        added_row=request.method == "POST" and (await request.form()).get("do") == "add",
        failed=failed,
        recent=recent,
        **values,
    )


def _in_the_editors_words(message: str, draft: Draft) -> str:
    message = re.sub(r"^subject_refs\[(\d+)\]", lambda found: f"Subject {int(found[1]) + 1}", message)
    message = re.sub(r"^evaluator_id:", "Name:", re.sub(r" \(--kind \w+\)", "", message))
    return rubric_form.in_its_words(message) if draft.form else message


def _is_on_template_1(kind: EvaluatorKind, config: Config) -> bool:
    return kind is EvaluatorKind.JUDGE and config.get("template_version", DEFAULT_TEMPLATE_VERSION) == 1


async def _offered(
    ctx: Context, caller: Caller, evaluator: EvaluatorView | None
) -> tuple[list[str], list[runs.RunSummary]]:
    """The ids of runs that the evaluator failed lately, and the latest runs beside those."""
    failed, paging = list[str](), Paging(_RUNS_OFFERED)
    if evaluator:
        wanted = EvaluationFilter(
            evaluator_id=evaluator.evaluator_id, label=Label.FAIL, subject_kind=SubjectKind.RUN
        )
        found = (await results.page(ctx, caller, wanted, paging)).items
        failed = list(dict.fromkeys(each.subject_ref for each in found))
    recent = (await runs.page(ctx, caller, RunFilter(experiment_run=False), paging)).items
    return failed, [run for run in recent if run.run_id not in failed]
