"""Posting, reading and deleting outside scores."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from engine.access import Caller
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.policy import ContentKind
from engine.scores.outside import MAX_COMMENT_CHARS, OutsideScore, ScoreName, ScoreValue
from engine.text import Text
from engine.validation import Invalid, Strict
from services import masking
from services.context import Context
from services.paging import Page, Paging, Serial
from services.problems import Problem, not_found
from services.tenancy import policy
from store.calibration.labels import erased_among
from store.database import Connection, now
from store.monitoring.counted import CountedScores
from store.scores import outside
from store.scores.outside import ScoreFilter, StoredScore

RunId = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{32}$")]
Comment = Annotated[Text, Field(max_length=MAX_COMMENT_CHARS)]

_ERASED = "It was erased with the content of its subject."
_MAX_OF_RUN = 100


class NewScore(Strict):
    run_id: RunId | None = None
    span_id: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{16}$")] | None = None
    """With `run_id`, makes it a score of one step."""
    session_key: Annotated[Text, Field(min_length=1, max_length=500)] | None = None
    name: ScoreName
    value: ScoreValue
    comment: Comment | None = None
    id: Annotated[Text, Field(min_length=1, max_length=200)] | None = None
    """Posting the same id again replaces the value and the comment, and never adds a second score."""

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.run_id is None) == (self.session_key is None):
            raise Invalid("run_id", "Give either a `run_id` or a `session_key`.")
        if self.id and {".", ".."} & set(self.id.split("/")):
            raise Invalid("id", "No URL could name this id, since `.` and `..` mean folders there.")
        if self.span_id and not self.run_id:
            raise Invalid("span_id", "A span belongs to a run. Give its `run_id` too.")
        return self

    @property
    def subject(self) -> SubjectName:
        if self.run_id is None:
            return SubjectName(SubjectKind.SESSION, self.session_key or "")
        if self.span_id:
            return SubjectName(SubjectKind.STEP, f"{self.run_id}/{self.span_id}".lower())
        return SubjectName(SubjectKind.RUN, self.run_id.lower())


class ScoreView(BaseModel):
    id: str
    name: str
    value: bool | float | str
    run_id: str | None
    span_id: str | None
    session_key: str | None
    comment: str | None
    comment_withheld: str | None
    """Why a comment that was posted is null."""
    replaced: bool
    """The subject has a newer score with this name, which is the one that counts."""
    key_id: str
    received_at: datetime


async def post(ctx: Context, caller: Caller, body: NewScore) -> ScoreView:
    body = await masked(ctx, caller, body)
    async with ctx.db.write() as conn:
        stored = await store(conn, caller, body)
    return (await _views(ctx, caller, [stored]))[0]


async def masked(ctx: Context, caller: Caller, body: NewScore) -> NewScore:
    masker, value = await masking.masker_for(ctx, caller.project_id), body.value
    key = body.session_key and await masking.session_key(ctx, caller.project_id, body.session_key)
    texts = {"comment": masker.text(body.comment), "id": masker.text(body.id), "session_key": key}
    return body.model_copy(update={**texts, "value": masker.text(value) if isinstance(value, str) else value})


async def store(conn: Connection, caller: Caller, body: NewScore) -> StoredScore:
    """Stores a `masked` score, even before its trace arrives. A comment on erased content is dropped."""
    subject, score_id = body.subject, body.id or uuid.uuid4().hex
    comment = (body.comment or "").strip() or None
    score = OutsideScore(
        caller.project_id,
        score_id,
        body.name,
        subject.kind,
        subject.ref,
        body.value,
        comment,
        caller.key_id,
        now(),
    )
    if comment and await erased_among(conn, caller.project_id, [subject], absent_too=False):
        score = replace(score, comment=None, comment_erased=True)
    await outside.put(conn, score)
    [stored] = await outside.newest(conn, caller.project_id, ScoreFilter(score_id=score_id))
    if (stored.score.subject, stored.score.name) != (subject, body.name):
        detail = "A score of another subject or name has this id. Give each score an id of its own."
        raise Problem(409, "score_id_taken", detail)
    return stored


async def page(
    ctx: Context, caller: Caller, filters: ScoreFilter, paging: Paging, only: CountedScores | None = None
) -> Page[ScoreView]:
    key = filters.session_key and await masking.session_key(ctx, caller.project_id, filters.session_key)
    filters = replace(filters, run_id=filters.run_id and filters.run_id.lower(), session_key=key)
    after, among = paging.after(Serial), only.serials(caller.project_id, filters.name) if only else None
    async with ctx.db.read() as conn:
        rows = await outside.newest(conn, caller.project_id, filters, after, paging.fetch, among)
    kept, cursor = paging.cut(rows, lambda stored: stored.serial)
    return Page(items=await _views(ctx, caller, kept), next_cursor=cursor)


async def of_run(
    ctx: Context, caller: Caller, run_id: str | None, session_key: str | None
) -> list[ScoreView]:
    """The newest scores of a run and its steps, and then those of its session."""
    filters = [ScoreFilter(run_id)] * bool(run_id) + [ScoreFilter(session_key=session_key)] * bool(
        session_key
    )
    async with ctx.db.read() as conn:
        found = [await outside.newest(conn, caller.project_id, each, limit=_MAX_OF_RUN) for each in filters]
    return await _views(ctx, caller, [stored for some in found for stored in some])


async def current_of(
    ctx: Context, caller: Caller, kind: SubjectKind, refs: Collection[str]
) -> list[ScoreView]:
    async with ctx.db.read() as conn:
        found = await outside.current_of(conn, caller.project_id, kind, refs)
    return await _views(ctx, caller, found)


async def delete(ctx: Context, caller: Caller, score_id: str) -> ScoreView:
    """Deletes a score. The one before it becomes current."""
    masked_id = (await masking.masker_for(ctx, caller.project_id)).text(score_id)
    async with ctx.db.write() as conn:
        found = await outside.newest(conn, caller.project_id, ScoreFilter(score_id=masked_id))
        found = found or await outside.newest(conn, caller.project_id, ScoreFilter(score_id=score_id))
        if not found:
            raise not_found("score", score_id, "`jurat scores list` shows them.")
        await outside.delete(conn, found[0].score)
    return (await _views(ctx, caller, found))[0]


async def _views(ctx: Context, caller: Caller, found: Sequence[StoredScore]) -> list[ScoreView]:
    hidden = None
    if any(stored.score.comment for stored in found):
        hidden = policy.why_hidden(caller, await policy.get(ctx, caller), [ContentKind.MODEL_TRANSCRIPT])
    return [_view(stored, hidden if stored.score.comment else None) for stored in found]


def _view(stored: StoredScore, hidden: str | None) -> ScoreView:
    score, subject = stored.score, stored.score.subject
    return ScoreView(
        id=score.score_id,
        name=score.name,
        value=score.value,
        run_id=subject.run_id,
        span_id=subject.span_id,
        session_key=None if subject.run_id else subject.ref,
        comment=None if hidden else score.comment,
        comment_withheld=_ERASED if score.comment_erased else hidden,
        replaced=not stored.is_current,
        key_id=score.key_id,
        received_at=score.received_at,
    )
