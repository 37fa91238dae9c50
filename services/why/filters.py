"""Refuses a filter that no run passes, so that a typo does not read as "too little data"."""

from collections.abc import Mapping

from engine.scores.conditions import is_score
from engine.traces import step_values
from engine.traces.users import USER_ID
from engine.validation import Invalid
from services.context import Context
from store.traces import runs
from store.traces.runs import RunFilter

_MOST_NAMED = 10
_NOT_CHECKED = ("status", "session_key", USER_ID)
"""A status is one of two, which is checked earlier. An error must not name sessions or users."""


async def require_known_values(ctx: Context, project_id: str, where: Mapping[str, str]) -> None:
    async with ctx.db.read() as conn:
        for name, value in where.items():
            if name in _NOT_CHECKED or is_score(name):
                continue
            if await runs.newest(conn, project_id, RunFilter(where={name: value}), None, 1):
                continue
            of_steps = name in step_values.NAMES
            groups = [] if of_steps else await runs.groups(conn, project_id, RunFilter(), name, _MOST_NAMED)
            known = ", ".join(group.value for group in groups if group.value is not None)
            remedy = f"The commonest values are: {known}." if known else "Check its spelling."
            raise Invalid("where", f"No run has the {name} {value!r}. {remedy}")
