"""Reading and setting what a project's experiments do unless they are told otherwise."""

from pydantic import StrictBool

from engine.access import Caller
from engine.audit import Action, Change
from engine.validation import Strict
from services.context import Context
from services.revisions import require_unchanged
from store.experiments import kept_outputs
from store.tenancy import audit, projects


class ExperimentSettings(Strict):
    keep_outputs: StrictBool
    """New experiments keep their outputs, for as long as the project's retention keeps content."""


async def get(ctx: Context, caller: Caller) -> ExperimentSettings:
    async with ctx.db.read() as conn:
        return ExperimentSettings(keep_outputs=await kept_outputs.are_wanted(conn, caller.project_id))


async def put(
    ctx: Context, caller: Caller, body: ExperimentSettings, seen: str | None = None
) -> ExperimentSettings:
    async with ctx.db.write() as conn:
        await projects.lock_configuration(conn, caller.project_id)
        before = ExperimentSettings(keep_outputs=await kept_outputs.are_wanted(conn, caller.project_id))
        require_unchanged(seen, before, "the experiments' settings")
        if before != body:
            await kept_outputs.set_wanted(conn, caller.project_id, body.keep_outputs)
            change = Change(Action.EXPERIMENT_SETTINGS_SET, caller.project.name, before, body)
            await audit.record(conn, caller.project_id, caller.actor, change)
    return body
