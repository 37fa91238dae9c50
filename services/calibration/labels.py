"""Creates, imports, reads and deletes reviewers' labels."""

import asyncio
import uuid
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from engine.access import Caller, Name
from engine.calibration.choices import Categories
from engine.calibration.label_file import MAX_NOTE_CHARS, LabelRow, read_labels
from engine.calibration.labels import Chosen, ReviewerLabel
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.choices import MAX_CHOICES, ChoiceName
from engine.files.problems import FileError, shown
from engine.files.records import Format
from engine.masking.masker import Masker
from engine.policy import ContentKind
from engine.text import Text
from engine.validation import Invalid, Strict
from services import masking
from services.context import Context
from services.evaluations.start import read_subject
from services.paging import Page, Paging, Serial
from services.problems import Problem, not_found
from services.tenancy import policy
from store.calibration import labels
from store.calibration.labels import LabelFilter, StoredLabel
from store.database import Connection, now
from store.evaluators import evaluators

Verdict = Literal["pass", "fail"]
Reviewer = Annotated[Text, Field(min_length=1, max_length=200)]
Note = Annotated[Text, Field(max_length=MAX_NOTE_CHARS)]
SubjectRef = Annotated[Text, Field(min_length=1, max_length=2000)]

ERASED = "It was erased with the content of its subject."
_NAME = TypeAdapter(Name)
_MAX_EVALUATORS = 10_000


class ReviewAnswer(Strict):
    label: ChoiceName | None = None
    """`pass` or `fail`, or one of the metric's choices."""
    choices: Annotated[tuple[ChoiceName, ...], Field(max_length=MAX_CHOICES)] | None = None
    """In place of `label`, for a metric that takes several choices."""
    note: Note | None = None
    reviewer: Reviewer | None = None
    """Who judged it, if not the holder of the key."""


_Answer = TypeVar("_Answer", bound=ReviewAnswer)


class NewLabel(ReviewAnswer):
    metric_name: Name
    subject_kind: SubjectKind = SubjectKind.RUN
    subject_ref: SubjectRef


class BareLabel(BaseModel):
    label_id: str
    metric_name: str
    subject_kind: SubjectKind
    subject_ref: str
    label: Literal["pass", "fail", "classified"]
    choices: tuple[str, ...]
    note: str | None
    note_withheld: str | None
    """Why a note that was written is null."""
    reviewer: str
    key_id: str
    chosen: Chosen
    replaced: bool
    created_at: datetime


class LabelView(BareLabel):
    earlier: BareLabel | None
    """For a label from a review queue, the one that its subject had before. The reviewer did not see it."""


class GivenLabel(LabelView):
    unknown_metric: bool
    """No evaluator has this metric yet. The label is kept."""


class ImportedLabels(BaseModel):
    added: int
    replaced: int
    """Those of `added` that took the place of a different label."""
    unchanged: int
    ignored_columns: tuple[str, ...]
    unknown_metrics: list[str]
    """Metrics that no evaluator has yet. Their labels are kept."""


async def create(ctx: Context, caller: Caller, request: NewLabel, repeat: bool = True) -> GivenLabel:
    """Without `repeat`, a label that says what the caller's current one says adds nothing."""
    if request.subject_kind in (SubjectKind.TURN, SubjectKind.DATASET_ITEM):
        raise Invalid("subject_kind", "A label is given to a run, a step or a session.")
    subject = await masking.subject_named(ctx, caller.project_id, request.subject_kind, request.subject_ref)
    request = await with_masked_note(ctx, caller, request)
    await read_subject(ctx, caller, subject, with_content=False)
    async with ctx.db.write() as conn:
        known = await _metrics(conn, caller)
        answer = checked_answer(request, known.get(request.metric_name, Categories()))
        label = build_label(caller, request.metric_name, subject, answer, Chosen.HAND_PICKED)
        current = {} if repeat else await labels.current(conn, caller.project_id, [subject.ref])
        old = current.get((subject, request.metric_name))
        if old and old.key_id == caller.key_id and _repeats(label, old):
            label = old
        else:
            await store(conn, caller, [label])
    unknown = request.metric_name not in known
    return GivenLabel(**dict(await get(ctx, caller, label.label_id)), unknown_metric=unknown)


async def import_file(
    ctx: Context, caller: Caller, data: bytes, file_format: Format, reviewer: str | None
) -> ImportedLabels:
    """Imports all of a file's labels or none. A row that repeats the current label adds nothing."""
    masker = await masking.masker_for(ctx, caller.project_id)
    try:
        async with ctx.db.read() as conn:
            known = await _metrics(conn, caller)
        contents = await asyncio.to_thread(read_labels, data, file_format, known)
        names = await resolve_subjects(ctx, caller.project_id, {row.subject for row in contents.rows})
        async with ctx.db.read() as conn:
            current = await labels.current(conn, caller.project_id, {name.ref for name in names.values()})
        reviewed = await asyncio.to_thread(_from_rows, caller, contents.rows, names, reviewer, masker)
    except FileError as error:
        raise Problem(400, "invalid_file", str(error)) from None
    new = [each for each in reviewed if not _repeats(each, current.get((each.subject, each.metric_name)))]
    async with ctx.db.write() as conn:
        await store(conn, caller, new)
    return ImportedLabels(
        added=len(new),
        replaced=sum((each.subject, each.metric_name) in current for each in new),
        unchanged=len(reviewed) - len(new),
        ignored_columns=contents.ignored,
        unknown_metrics=sorted({each.metric_name for each in reviewed} - known.keys()),
    )


async def get(ctx: Context, caller: Caller, label_id: str) -> LabelView:
    async with ctx.db.read() as conn:
        found = await labels.get_many(conn, caller.project_id, [label_id])
    if not found:
        raise not_found("label", label_id, "`jurat labels list` shows them.")
    return (await views(ctx, caller, found))[0]


async def page(ctx: Context, caller: Caller, filters: LabelFilter, paging: Paging) -> Page[LabelView]:
    if filters.subject_ref:
        filters = replace(
            filters, subject_ref=await masking.subject_ref(ctx, caller.project_id, filters.subject_ref)
        )
    async with ctx.db.read() as conn:
        rows = await labels.newest(conn, caller.project_id, filters, paging.after(Serial), paging.fetch)
    kept, cursor = paging.cut(rows, lambda stored: stored.serial)
    return Page(items=await views(ctx, caller, kept), next_cursor=cursor)


async def delete(ctx: Context, caller: Caller, label_id: str) -> LabelView:
    """Deletes a label. The one before it becomes current, and a draw that it answered reopens."""
    view = await get(ctx, caller, label_id)
    async with ctx.db.write() as conn:
        await labels.delete(conn, caller.project_id, label_id)
    return view


async def resolve_subjects(ctx: Context, project_id: str, refs: Collection[str]) -> dict[str, SubjectName]:
    """Finds the run, step or session that each reference names. Unknown references are left out."""
    async with ctx.db.read() as conn:
        names = await labels.resolve_subjects(conn, project_id, refs)
    for ref in set(refs) - names.keys():
        if (key := await masking.subject_ref(ctx, project_id, ref)) != ref:
            names[ref] = SubjectName(SubjectKind.SESSION, key)
    return names


async def with_masked_note(ctx: Context, caller: Caller, answer: _Answer) -> _Answer:
    masker = await masking.masker_for(ctx, caller.project_id)
    return answer.model_copy(update={"note": masker.text(answer.note)})


def checked_answer(answer: ReviewAnswer, known: Categories) -> ReviewAnswer:
    """Returns the answer with either `label` as pass or fail, or `choices` as the metric spells them."""
    if (answer.label is None) == (answer.choices is None):
        raise Invalid("label", "Give either `label` or `choices`.")
    picked = known.match(answer.choices if answer.choices is not None else [answer.label or ""])
    if picked is not None:
        return answer.model_copy(update={"label": None, "choices": picked})
    if known.pass_or_fail and answer.label in ("pass", "fail"):
        return answer
    fault = "This metric has no such label." if answer.label or answer.choices else "No choice is picked."
    raise Invalid("label" if answer.label else "choices", f"{fault} {known.remedy}")


def categories_of(configs: Sequence[EvaluatorConfig]) -> Categories:
    names = {name.casefold(): name for config in configs for name in config.categories}
    several = any(config.picks_several for config in configs)
    return Categories(
        tuple(names.values()), several, not (configs and all(each.categories for each in configs))
    )


def build_label(
    caller: Caller, metric_name: str, subject: SubjectName, answer: ReviewAnswer, chosen: Chosen
) -> ReviewerLabel:
    if caller.is_person and answer.reviewer not in (None, caller.actor.name):
        raise Invalid("reviewer", "A person labels under their own name. Leave it out.")
    return ReviewerLabel(
        label_id=uuid.uuid4().hex,
        project_id=caller.project_id,
        metric_name=metric_name,
        subject_kind=subject.kind,
        subject_ref=subject.ref,
        passed=answer.label == "pass",
        note=(answer.note or "").strip() or None,
        reviewer=answer.reviewer or caller.actor.name,
        key_id=caller.key_id,
        chosen=chosen,
        created_at=now(),
        choices=answer.choices,
    )


async def store(conn: Connection, caller: Caller, reviewed: Sequence[ReviewerLabel]) -> None:
    await require_not_erased(conn, caller, {each.subject for each in reviewed if each.note})
    await labels.add(conn, reviewed)


async def require_not_erased(conn: Connection, caller: Caller, noted: Collection[SubjectName]) -> None:
    """Rejects a note on an erased subject, since a note may quote the content."""
    if erased := await labels.erased_among(conn, caller.project_id, noted):
        detail = f"The content of {min(n.ref for n in erased)} was erased. Give its label without a note."
        raise Problem(409, "content_erased", detail)


async def why_notes_hidden(ctx: Context, caller: Caller) -> str | None:
    return policy.why_hidden(caller, await policy.get(ctx, caller), [ContentKind.MODEL_TRANSCRIPT])


async def views(ctx: Context, caller: Caller, found: Sequence[StoredLabel]) -> list[LabelView]:
    hidden = await why_notes_hidden(ctx, caller)
    async with ctx.db.read() as conn:
        blind = [stored for stored in found if stored.label.chosen is Chosen.RANDOM]
        before = await labels.preceding(conn, caller.project_id, blind)
    earlier = {label_id: _view(stored, hidden) for label_id, stored in before.items()}
    return [LabelView(**dict(_view(s, hidden)), earlier=earlier.get(s.label.label_id)) for s in found]


async def _metrics(conn: Connection, caller: Caller) -> dict[str, Categories]:
    """The project's metrics, each with the labels that it takes."""
    configs: dict[str, list[EvaluatorConfig]] = {}
    for evaluator, count in await evaluators.of_project(conn, caller.project_id, None, _MAX_EVALUATORS):
        of_metric = configs.setdefault(evaluator.metric_name, [])
        if "choices" in evaluator.kind.config_class.model_fields:
            versions = await evaluators.versions_of(conn, caller.project_id, evaluator.evaluator_id, 0, count)
            of_metric += [version.config for version in versions]
        else:
            of_metric.append(EvaluatorConfig())
    return {metric: categories_of(each) for metric, each in configs.items()}


def _view(stored: StoredLabel, hidden: str | None) -> BareLabel:
    label, hidden = stored.label, hidden if stored.label.note else None
    values = {name: getattr(label, name) for name in BareLabel.model_fields if hasattr(label, name)}
    return BareLabel(
        **values | {"note": None if hidden else label.note, "choices": label.choices or ()},
        label="classified" if label.choices is not None else "pass" if label.passed else "fail",
        note_withheld=ERASED if label.note_erased else hidden,
        replaced=not stored.is_newest,
    )


def _repeats(new: ReviewerLabel, old: ReviewerLabel | None) -> bool:
    if old is None or (old.passed, old.choices) != (new.passed, new.choices):
        return False
    return old.note_erased or new.note in (None, old.note)


def _from_rows(
    caller: Caller,
    rows: Sequence[LabelRow],
    names: dict[str, SubjectName],
    reviewer: str | None,
    masker: Masker,
) -> list[ReviewerLabel]:
    reviewed: dict[tuple[SubjectName, str], ReviewerLabel] = {}
    for row in rows:
        if (subject := names.get(row.subject)) is None:
            raise FileError(
                f"{row.place}: this project has no run, step or session {shown(row.subject)}. "
                "Import its traces first, or remove the record."
            )
        try:
            _NAME.validate_python(row.metric)
        except ValidationError:
            reason = "Write an evaluator's metric_name: letters, digits, '_', '.' and '-'."
            raise FileError(f"{row.place}: the metric is {shown(row.metric)}. {reason}") from None
        if (subject, row.metric) in reviewed:
            raise FileError(
                f"{row.place}: {subject.ref} already has a label for {row.metric}. Keep one of them."
            )
        answer = ReviewAnswer(
            label="pass" if row.passed else "fail", choices=row.choices, note=row.note, reviewer=reviewer
        )
        answer = answer.model_copy(update={"note": masker.text(answer.note)})
        reviewed[subject, row.metric] = build_label(caller, row.metric, subject, answer, Chosen.IMPORTED)
    return list(reviewed.values())
