"""The route for score summaries."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BeforeValidator, WithJsonSchema

from api.auth import Reader
from api.dependencies import AppContext
from api.filters import version_number
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact
from engine.times import parse_duration
from services.monitoring import summaries
from services.paging import TimeParameter
from services.traces import runs

router = APIRouter(prefix="/api/v1/evaluation", tags=["summaries"])

_Duration = Annotated[
    timedelta, BeforeValidator(parse_duration), WithJsonSchema({"type": "string", "examples": ["1h"]})
]


@router.get("/summaries")
async def summarise(
    ctx: AppContext,
    caller: Reader,
    where: Annotated[list[str], Query(default_factory=list, description="name=value, of the subject's run")],
    evaluator_id: str | None = None,
    version: Exact | None = None,
    subject_kind: SubjectKind | None = None,
    since: TimeParameter | None = None,
    until: TimeParameter | None = None,
    every: _Duration | None = None,
    group_by: str | None = None,
    criterion: Annotated[str | None, Query(description="Summarise only this criterion's score")] = None,
    choice: Annotated[str | None, Query(description="Summarise the share that has this choice")] = None,
    score: Annotated[str | None, Query(description="Summarise only this outside score")] = None,
) -> summaries.Summaries:
    """Summarises results and outside scores, leaving out trials and experiments. Each subject counts once."""
    number = await version_number(ctx, caller, evaluator_id, version)
    conditions = await runs.parse_where(ctx, caller, where)
    query = summaries.SummaryQuery(
        evaluator_id,
        number,
        subject_kind,
        since,
        until,
        conditions,
        every,
        group_by,
        criterion,
        choice,
        score,
    )
    return await summaries.summarise(ctx, caller, query)
