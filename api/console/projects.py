"""Chooses the project in which a request acts.

A person's page names its project in its address and in its forms, so each tab stays in its own.
"""

import re
from urllib.parse import parse_qsl, urlsplit

from fastapi import Request

from api.console import cookies
from engine.access import Caller
from engine.people import Membership
from services.problems import Problem
from services.tenancy import sign_ins
from services.tenancy.sign_ins import Memberships

PARAMETER = "project"

_PAGE_WITH_UNIQUE_ID = re.compile(r"/console/(approvals|evaluations)/([0-9a-f]+)")


async def likeliest(request: Request, memberships: Memberships) -> str:
    """The project for an address that names none.

    That is the one that holds what it shows, or else that of the page that linked to it, or the last used.
    """
    holder = None
    if page := _PAGE_WITH_UNIQUE_ID.fullmatch(request.scope["path"]):
        holder = await sign_ins.project_holding(request.app.state.context, memberships, page[1], page[2])
    linking = dict(parse_qsl(urlsplit(request.headers.get("referer", "")).query)).get(PARAMETER)
    names = [each.project.name for each in memberships]
    candidates = (holder, linking, request.cookies.get(cookies.PROJECT))
    return next((name for name in candidates if name and name in names), names[0])


def enter(request: Request, memberships: Memberships, name: str | None) -> None:
    """Makes the person the request's caller in that project, or refuses if they have no role there."""
    found = next((each for each in memberships if each.project.name == name), None)
    # A refusal is shown in a frame, too.
    membership: Membership = found or memberships[0]
    request.state.memberships, request.state.membership = memberships, membership
    request.state.caller = membership.caller(reviewing=request.scope["path"].startswith("/console/review"))
    if found is None:
        detail = (
            "This page belongs to a project in which you have no role. Jurat's operator can give you one."
        )
        raise Problem(404, "project_not_found", detail)


def require_own(caller: Caller, name: str | None) -> None:
    """Refuses a link or a form of another project than the key's."""
    if name not in (None, caller.project.name):
        detail = f"This page belongs to another project. Your key is for {caller.project.name}."
        raise Problem(404, "project_not_found", detail)
