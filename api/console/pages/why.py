"""The page that says why a figure changed, and the list of a finding's runs."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel

from api.auth import Reader
from api.console.forms import catch_problem, validate
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.console.typed import Typed, errors_by_field, newest_versions
from api.dependencies import AppContext
from api.filters import AskedWhy, why_query
from engine.access import Caller
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from engine.why.results import SCORED
from services.context import Context
from services.monitoring import monitors
from services.paging import TimeParameter
from services.why import answers
from services.why.query import WhyQuery

router = pages("/why")

_AS_TYPED = ("criterion", "choice", "monitor_id", "experiment_id", "baseline_id")


class _Parsed(BaseModel):
    since: TimeParameter | None = None
    until: TimeParameter | None = None
    subject_kind: SubjectKind | None = None
    statistic: Literal["pass_rate", "mean"] | None = None


@router.get("")
async def show_why(request: Request, ctx: AppContext, caller: Reader) -> Response:
    """Takes the API's parameters. `evaluator_id` may also be `grounded@1` or `score:thumbs`."""
    typed, answer, version, sides = _typed(request), None, None, {}
    with catch_problem() as caught:
        if typed.given("evaluator_id", "monitor_id", "experiment_id"):
            query, version = await _read(request, ctx, caller, typed)
            answer = await answers.why(ctx, caller, query)
            again = replace(query, since=answer.later.since, until=answer.later.until)
            sides = {side: again.encoded(slice=f"{SCORED}={side}") for side in ("earlier", "later")}
    return await render(
        request,
        "why",
        caught.problem,
        answer=answer,
        version=version,
        sides=sides,
        typed=typed,
        errors=errors_by_field(caught.problem, version="evaluator_id", score="evaluator_id"),
        versions=await newest_versions(ctx, caller),
    )


@router.get("/runs")
async def list_runs_of_finding(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    query: AskedWhy,
    paging: Paged,
    part: Annotated[str, Query(alias="slice")],
) -> Response:
    return await render(request, "why_runs", page=await answers.runs(ctx, caller, query, part, paging))


def _typed(request: Request) -> Typed:
    typed = Typed.of(request.query_params)
    name = "@".join(typed.given("evaluator_id", "version").values())
    where = "\n".join(request.query_params.getlist("where"))
    return Typed(typed, evaluator_id=f"score:{typed['score']}" if typed["score"] else name, where=where)


async def _read(
    request: Request, ctx: Context, caller: Caller, typed: Typed
) -> tuple[WhyQuery, Version | None]:
    """Also returns the version that the page's next steps are about, if there is one."""
    name, version = typed["evaluator_id"], None
    watched: dict[str, Any] = {"score": name.removeprefix("score:").strip()} if name else {}
    if name and not name.startswith("score:"):
        version = await typed.version(ctx, caller, "evaluator_id")
        watched = {"evaluator_id": version.evaluator_id, "version": version.version if "@" in name else None}
    elif typed["monitor_id"] and (ref := (await monitors.get(ctx, caller, typed["monitor_id"])).evaluator):
        version = await ctx.versions.get(caller.project_id, ref.evaluator_id, int(ref.version))
    given: dict[str, Any] = dict(validate(_Parsed, **typed.given(*_Parsed.model_fields)))
    given |= typed.given(*_AS_TYPED) | watched
    return await why_query(ctx, request, typed.conditions("where"), **given), version
