"""A project's masker, and finding what was stored under a masked name by its original value."""

from collections.abc import Mapping

from engine.evaluations.subjects import SubjectKind, SubjectName, name_subject
from engine.masking.finders import BUILT_IN
from engine.masking.masker import NO_MASKING, Masker
from engine.validation import Invalid
from services.context import Context
from store.traces import runs


async def masker_for(ctx: Context, project_id: str) -> Masker:
    """Call it outside any transaction. With masking off, it gives a masker that changes nothing."""
    rules = ctx.options.masking_rules
    return Masker(rules, await ctx.masking_keys.ensure(project_id)) if rules.is_on else NO_MASKING


async def lookup(ctx: Context, project_id: str, value: str, name: str = "") -> str:
    """The value to filter runs by. With `users.stored_forms`, it matches them whether masked or not.

    It also finds what a built-in kind masked before the operator turned that kind off.
    """
    rules = ctx.options.masking_rules
    if (found := (await masker_for(ctx, project_id)).lookup(value, name)) != value:
        return found
    every_kind = rules.model_copy(update={"builtin": tuple(BUILT_IN)})
    if Masker(every_kind, b"").text(value, name) == value:
        return value
    key = await ctx.masking_keys.find(project_id)
    return Masker(every_kind, key).lookup(value, name) if key else value


async def session_key(ctx: Context, project_id: str, key: str) -> str:
    """The key that a session is stored under. That is the original only if all its runs came unmasked."""
    return await _stored_session_key(ctx, project_id, key) or (await masker_for(ctx, project_id)).text(key)


async def subject_ref(ctx: Context, project_id: str, ref: str) -> str:
    """For a reference to a subject of any kind. It is masked only if it then names a stored session."""
    return await _stored_session_key(ctx, project_id, ref) or ref


async def _stored_session_key(ctx: Context, project_id: str, key: str) -> str | None:
    if (masked := str(await lookup(ctx, project_id, key))) != key:
        async with ctx.db.read() as conn:
            for each in (masked, key):
                if await runs.newest(conn, project_id, runs.RunFilter(session_key=each), None, 1):
                    return each
    return None


async def subject_named(ctx: Context, project_id: str, kind: SubjectKind, ref: str) -> SubjectName:
    """Like `name_subject`, for a reference that a user gave."""
    return name_subject(kind, await session_key(ctx, project_id, ref) if kind is SubjectKind.SESSION else ref)


def require_unmasked(ctx: Context, where: Mapping[str, str]) -> None:
    """Refuses a filter that would be stored with a value that is masked everywhere else."""
    masker = Masker(ctx.options.masking_rules, b"")
    for name, value in where.items():
        if masker.text(value, name) != value:
            reason = f"The value of {name} is masked before it is stored, so it would match no run."
            raise Invalid("where", f"{reason} Use the stored value, which `jurat runs show` gives.")
