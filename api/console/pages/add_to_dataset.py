"""The form that adds ticked runs, or a filter's, to a dataset. It first shows what would be added."""

import re
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Annotated, Self
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from starlette.datastructures import ImmutableMultiDict

from api.auth import require_scopes
from api.console.dataset_names import dataset_name
from api.console.forms import Field, catch_problem, validate
from api.console.navigation import holds
from api.console.rendering import render, render_at
from api.console.routing import pages
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.times import parse_time
from engine.validation import Invalid
from services.context import Context
from services.experiments import datasets, run_items
from services.experiments.run_items import FromRuns
from services.experiments.run_selection import MAX_RUNS
from services.paging import Paging
from services.problems import Problem
from services.revisions import revision_of

router = pages("/add-to-dataset")

_Adder = Annotated[Caller, Depends(require_scopes(Scope.CONFIGURE, Scope.CONTENT_READ))]
_UNNAMED = "(new)"
"""Stands for the dataset until one is named. No dataset can have this name."""
_DEFAULT_LIMIT = 100
_MOVED = "Other runs match now, so nothing was added. Check the list below, and add them again."


@dataclass(frozen=True)
class Choice:
    """The form's fields, as they were typed."""

    run: tuple[str, ...]
    where: tuple[str, ...]
    evaluator_id: str
    version: str
    label: str
    since: str
    until: str
    limit: str
    dataset: str
    tags: str
    expect_recorded: str
    partial_history: str

    @classmethod
    def of(cls, sent: ImmutableMultiDict[str, str]) -> Self:
        def given(name: str) -> tuple[str, ...]:
            return tuple(filter(None, (str(each).strip() for each in sent.getlist(name))))

        return cls(
            given("run"), given("where"), *("".join(given(each.name)[-1:]) for each in fields(cls)[2:])
        )

    @property
    def names_runs(self) -> bool:
        return any((self.run, self.where, self.evaluator_id, self.since, self.until, self.limit))

    def at_this_moment(self) -> Self:
        """Fixes the filter's times, so that it still means these runs when the form comes back."""
        if self.run:
            return self
        since = _time("Since", self.since) if self.since else None
        until = _time("Until", self.until or "0s")
        if since and since >= until:
            raise Invalid("Since", "It must come before Until.")
        return replace(self, since=since.isoformat() if since else "", until=until.isoformat())

    def as_request(self) -> FromRuns:
        terms = {
            "tags": [each.strip() for each in self.tags.split(",") if each.strip()],
            "expect_recorded": bool(self.expect_recorded),
            "partial_history": bool(self.partial_history),
        }
        if not self.run:
            return validate(FromRuns, filter=self._filter(), **terms)
        if len(self.run) > MAX_RUNS or not all(re.fullmatch("[0-9a-fA-F]{32}", each) for each in self.run):
            raise Invalid("Runs", f"Tick up to {MAX_RUNS:,} in the list of runs. Each id has 32 hex digits.")
        return validate(FromRuns, run_ids=list(self.run), skip_unusable=True, **terms)

    def _filter(self) -> dict[str, object]:
        name, _, pinned = self.evaluator_id.partition("@")
        version, where, failed = pinned or self.version, list(self.where), None
        if name and not re.fullmatch("[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name):
            raise Invalid("Evaluator", "Write its name, or its name and version, such as grounded@1.")
        number = _number("Version", version, 999_999) if name and version else None
        if name and self.label in ("", "fail"):
            failed = {"evaluator_id": name, "version": number}
        elif name:
            where.append(f"result:{name}{f'@{number}' if number else ''}={self.label}")
        limit = _number("At most", self.limit, MAX_RUNS) if self.limit else _DEFAULT_LIMIT
        return {
            "failed": failed,
            "where": where,
            "since": self.since or None,
            "until": self.until,
            "limit": limit,
        }


@router.get("")
async def preview(request: Request, ctx: AppContext, caller: _Adder) -> Response:
    return await _render_preview(request, ctx, caller, Choice.of(request.query_params))


@router.post("")
async def add(request: Request, ctx: AppContext, caller: _Adder, seen: Field = "") -> Response:
    """Renders the outcome directly. A reload finds each run already there."""
    choice = Choice.of(ImmutableMultiDict([(k, str(v)) for k, v in (await request.form()).multi_items()]))
    with catch_problem() as caught:
        name, body = dataset_name(choice.dataset), choice.at_this_moment().as_request()
        selected = await run_items.selected_by(ctx, caller, body)
        if seen != revision_of([selected.run_ids, selected.session_keys]):
            raise Problem(412, "changed_meanwhile", _MOVED)
        taken = await run_items.add_selected(ctx, caller, name, selected, body, dry_run=False)
        return await render(request, "added_to_dataset", taken=taken, dataset_id=name)
    return await _render_preview(request, ctx, caller, choice, caught.problem)


async def _render_preview(
    request: Request, ctx: Context, caller: Caller, choice: Choice, problem: Problem | None = None
) -> Response:
    name, fixed, taken, seen = None, choice, None, None
    with catch_problem() as caught:
        name = dataset_name(choice.dataset) if choice.dataset else None
        if choice.names_runs:
            body = (fixed := choice.at_this_moment()).as_request()
            selected = await run_items.selected_by(ctx, caller, body)
            taken = await run_items.preview_selected(ctx, caller, name or _UNNAMED, selected, body)
            seen = revision_of([selected.run_ids, selected.session_keys])
    may_list = holds(caller, Scope.READ, Scope.EVALUATE)
    known = (await datasets.page(ctx, caller, Paging(1000))).items if may_list else []
    values = {
        "choice": choice,
        "fixed": vars(fixed),
        "dataset_id": name,
        "taken": taken,
        "seen": seen,
        "known": known,
    }
    address = "/add-to-dataset?" + urlencode({k: v for k, v in vars(choice).items() if v}, doseq=True)
    return await render_at(request, address, "add_to_dataset", problem or caught.problem, **values)


def _time(label: str, typed: str) -> datetime:
    try:
        return parse_time(typed.removesuffix(" UTC"), datetime.now(UTC))
    except ValueError as error:
        raise Invalid(label, str(error)) from None


def _number(label: str, typed: str, most: int) -> int:
    if not (re.fullmatch("[0-9]{1,9}", typed) and 1 <= int(typed) <= most):
        raise Invalid(label, f"Write a whole number from 1 to {most:,}.")
    return int(typed)
