"""Searching runs' text and judges' explanations, within what the caller may read.

The index gives candidates. Each is then read from where its text is stored, under the policy of this moment,
so a hit never rests on the index alone.
"""

import time
from collections.abc import Collection
from datetime import datetime

from pydantic import AwareDatetime, BaseModel

from engine.access import Caller
from engine.evaluations.outcomes import Label, Scored
from engine.evaluations.subjects import SubjectKind
from engine.policy import ContentKind
from engine.search import texts
from engine.search.query import MAX_CHARS, Query, parse
from engine.search.texts import RUN_PLACES, Place
from engine.traces.content import Role
from services import masking
from services.context import Context
from services.evaluations.results import EvaluatorName
from services.evaluators import evaluators
from services.paging import Page, Paging, Serial, cursor_at
from services.problems import Problem
from services.search.run_texts import read_runs
from services.tenancy import policy
from services.tenancy.audit import record_export
from store.evaluations import evaluations
from store.search.candidates import Candidate, Candidates, SearchFilter, Source
from store.traces import runs

_FEW_UNINDEXED = 25
"""So many are quick to read, so a search does not wait for the indexer."""
_MOST_COUNTED = 10_000
_SPARE_CANDIDATES = 200
_SECONDS_A_PAGE = 5
_MASKED = (
    "The search was for a masked value's placeholder. Text that was stored before masking was turned on "
    "does not have it."
)


class Hit(BaseModel):
    source: Source
    at: datetime
    """When the run's last span arrived, or the explanation was written."""
    run_id: str | None
    """Null for the explanation of a session, or of a dataset item that has no run."""
    subject_kind: SubjectKind
    subject_ref: str
    excerpt: str
    role: Role | None = None
    span_id: str | None = None
    """With `role`, where in a run the excerpt is."""
    evaluation_id: str | None = None
    evaluator: EvaluatorName | None = None
    label: Label | None = None
    narrowed: bool = False
    """The judge that gave `label` saw no content."""


class SearchPage(Page[Hit]):
    withheld: dict[ContentKind, str]
    """Each kind that was not searched, with the reason. Nor were the explanations of judges that saw it."""
    unindexed: int
    """How many runs and results were not searched because the index is behind. It stops at 10,000."""
    warnings: list[str]
    """Each reason why a match may be missing, as a sentence."""


async def page(
    ctx: Context, caller: Caller, typed: str, places: Collection[Place], filters: SearchFilter, paging: Paging
) -> SearchPage:
    withheld = await _check_access(ctx, caller)
    masked = (
        (await masking.masker_for(ctx, caller.project_id)).text(typed) if len(typed) <= MAX_CHARS else typed
    )
    query = parse(masked, places, set(ContentKind) - set(withheld))
    if filters.evaluator_id is not None:
        await evaluators.get(ctx, caller, filters.evaluator_id)
    await record_export(ctx, caller, "search")
    before = paging.after(tuple[AwareDatetime, Source, Serial])
    sources = {Source.RUN if place in RUN_PLACES else Source.EXPLANATION for place in places}
    found: list[Candidate] = []
    unindexed, most = 0, paging.limit + _SPARE_CANDIDATES
    async with ctx.db.read() as conn:
        for source in sources:
            candidates = Candidates(source, caller.project_id, filters)
            # This comes first, so that whatever is indexed between the two queries is in one of them.
            awaiting = await candidates.unindexed(conn, _MOST_COUNTED)
            if len(awaiting) > _FEW_UNINDEXED:
                unindexed, awaiting = min(unindexed + len(awaiting), _MOST_COUNTED), []
            found += await candidates.newest(conn, query, awaiting, before, most + 1)
    hits, last = await _read_candidates(ctx, caller, query, sorted(found, reverse=True), paging.limit, most)
    return SearchPage(
        items=hits,
        next_cursor=cursor_at(last[:3]) if last else None,
        withheld=withheld,
        unindexed=unindexed,
        warnings=_warnings(withheld, unindexed) + [_MASKED] * (masked != typed),
    )


async def _check_access(ctx: Context, caller: Caller) -> dict[ContentKind, str]:
    """Returns why each kind that the caller may not read is withheld. Raises if nothing can be searched."""
    if not ctx.options.search:
        detail = "Search is turned off on this server. Its operator can set JURAT_SEARCH=true and restart it."
        raise Problem(409, "search_off", detail)
    return await policy.withheld_kinds(ctx, caller)


async def _read_candidates(
    ctx: Context, caller: Caller, query: Query, candidates: list[Candidate], limit: int, most: int
) -> tuple[list[Hit], Candidate | None]:
    """Returns the hits among the first candidates and, if more may follow, the last that it read."""
    deadline = time.monotonic() + _SECONDS_A_PAGE
    hits: list[Hit] = []
    for count, candidate in enumerate(candidates, 1):
        read = _run_hit if candidate.source is Source.RUN else _explanation_hit
        if hit := await read(ctx, caller, query, candidate):
            hits.append(hit)
        if count < len(candidates) and (len(hits) == limit or count == most or time.monotonic() > deadline):
            return hits, candidate
    return hits, None


async def _run_hit(ctx: Context, caller: Caller, query: Query, candidate: Candidate) -> Hit | None:
    run_id = candidate.public_id
    async with ctx.db.read() as conn:
        stored = await runs.record_sizes(conn, caller.project_id, [run_id])
    matches = await read_runs(ctx, list(stored.values()), lambda _, found: query.match(found))
    if (match := matches.get(candidate.key)) is None:
        return None
    return Hit(
        source=Source.RUN,
        at=candidate.at,
        run_id=run_id,
        subject_kind=SubjectKind.RUN,
        subject_ref=run_id,
        excerpt=match.excerpt,
        role=match.text.role,
        span_id=match.text.span_id,
    )


async def _explanation_hit(ctx: Context, caller: Caller, query: Query, candidate: Candidate) -> Hit | None:
    async with ctx.db.read() as conn:
        evaluation = await evaluations.get(conn, candidate.public_id)
    if evaluation is None or not isinstance(evaluation.outcome, Scored):
        return None
    if (match := query.match(texts.of_evaluation(evaluation))) is None:
        return None
    return Hit(
        source=Source.EXPLANATION,
        at=candidate.at,
        run_id=evaluation.run_id,
        subject_kind=evaluation.subject_kind,
        subject_ref=evaluation.subject_ref,
        excerpt=match.excerpt,
        evaluation_id=evaluation.evaluation_id,
        evaluator=EvaluatorName(evaluator_id=evaluation.evaluator_id, version=evaluation.version),
        label=evaluation.outcome.label,
        narrowed=evaluation.narrowed,
    )


def _warnings(withheld: dict[ContentKind, str], unindexed: int) -> list[str]:
    found = [
        f"{kind} was not searched, nor the explanations of judges that saw it. {why}"
        for kind, why in withheld.items()
    ]
    if unindexed:
        count = f"{unindexed:,} or more" if unindexed == _MOST_COUNTED else f"{unindexed:,}"
        found.append(
            f"The index is behind: {count} runs and results were not searched. "
            "A worker indexes them in the background, newest first."
        )
    return found
