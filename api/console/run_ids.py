"""Finds runs by an id as the console prints it: its first eight digits, perhaps after `run` or `step`."""

import re

from engine.access import Caller
from engine.validation import Invalid
from services.context import Context
from services.paging import Paging
from services.traces import runs
from store.traces.runs import RunFilter


def prefix_of(typed: str, field: str) -> str:
    return runs.id_prefix(re.sub(r"^(run|step) |/.*", "", typed), field)


async def first_two(ctx: Context, caller: Caller, prefix: str) -> list[str]:
    """Returns the ids that begin so. Two are enough to show that it is ambiguous."""
    page = await runs.page(ctx, caller, RunFilter(id_prefix=prefix), Paging(2))
    return [run.run_id for run in page.items]


async def only_one(ctx: Context, caller: Caller, typed: str, field: str) -> str:
    """Returns the whole id. One that is typed whole needs no run, since results outlive theirs."""
    prefix = prefix_of(typed, field)
    match [prefix] if len(prefix) == 32 else await first_two(ctx, caller, prefix):
        case [run_id]:
            return run_id
        case []:
            raise Invalid(field, f"No run's id begins with {prefix}.")
    raise Invalid(field, f"The ids of several runs begin with {prefix}. Give more of it.")
