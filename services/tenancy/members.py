"""Lists a project's people, as far as Jurat knows them: from the config file, sign-ins and keys."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import BaseModel

from engine.access import Caller
from engine.audit import Action
from engine.people import Holders, Role, roles_of
from services.context import Context
from store.tenancy import audit, keys, sign_ins
from store.tenancy.keys import Key


class PersonView(BaseModel):
    person_id: str
    address: str
    roles: tuple[Role, ...] = ()
    """Those that they hold now, if they are signed in, and otherwise those of their last sign-in."""
    last_signed_in_at: datetime | None = None
    signed_in_until: datetime | None = None
    """Null unless they have a sign-in that opens this project now."""
    keys: list[Key] = []
    """The working keys that they made, directly or through other keys."""


class People(BaseModel):
    has_provider: bool
    roles: dict[Role, Holders]
    """The groups and addresses to which the config file gives each role."""
    items: list[PersonView]
    other_keys: list[Key]
    """The working keys that go back to no person."""


def roles_in(ctx: Context, caller: Caller) -> Mapping[Role, Holders]:
    return ctx.sign_in.projects.get(caller.project.name, {}) if ctx.sign_in else {}


async def of_project(ctx: Context, caller: Caller) -> People:
    async with ctx.db.read() as conn:
        entries = await audit.last_of_each_person(conn, caller.project_id, Action.PERSON_SIGNED_IN)
        working, signed_in = await keys.working(conn, caller.project_id), await sign_ins.of_people(conn)
    holders, found = roles_in(ctx, caller), dict[str, PersonView]()

    def person(person_id: str, address: str) -> PersonView:
        return found.setdefault(person_id, PersonView(person_id=person_id, address=address))

    for entry in entries:
        given = entry.after if isinstance(entry.after, dict) else {}
        known = {"person_id": entry.target, "address": entry.actor, "last_signed_in_at": entry.at}
        found[entry.target] = PersonView.model_validate(given | known)
    for sign_in in signed_in:
        who = sign_in.person
        if who and ctx.sign_in and who.issuer == ctx.sign_in.issuer and (roles := roles_of(who, holders)):
            view = person(who.person_id, who.address)
            view.roles, view.signed_in_until = roles, sign_in.expires_at
    for key in working:
        if key.person and key.person.actor_id:
            person(key.person.actor_id, key.person.name).keys.append(key)
    return People(
        has_provider=ctx.sign_in is not None,
        roles=dict(holders),
        items=sorted(found.values(), key=lambda each: each.address),
        other_keys=[key for key in working if not key.person],
    )
