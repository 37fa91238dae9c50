"""Keeps what was typed into a form whose sign-in has ended, or has been replaced in another tab.

The form's fields travel from page to page as hidden inputs, and the server stores none. The person signs in,
and then sends them again. That is offered only for a form that the console itself served, or another site
could have someone send fields of its own choosing with one click.
"""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

from fastapi import Request
from fastapi.responses import RedirectResponse

from api.console import cookies

PATH = "/console/unsent"
KEY_FIELD = "sign_in_key"
CONSOLE_PAGE = re.compile(r"/console(/(?!\.\.?(/|$))[\w@.~-]+)*(\?[!-~]*)?", re.ASCII)


@dataclass(frozen=True)
class UnsentForm:
    action: str
    page: str
    """The page that held the form."""
    fields: list[tuple[str, str]]

    @property
    def address(self) -> str:
        return _address(self.action, self.page)

    @property
    def texts(self) -> list[str]:
        """The longer values, which are shown so that they can also be copied."""
        return [value for _, value in self.fields if len(value.split()) > 2]


def can_keep(request: Request) -> bool:
    """Whether a page of the console sent this form, and it holds no file."""
    is_plain = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    return is_plain and urlsplit(request.headers.get("origin", "")).netloc == request.url.netloc


def keep(request: Request, page: str) -> RedirectResponse:
    """Has the browser post the same fields to the page that keeps them."""
    query = request.scope["query_string"].decode()
    return RedirectResponse(
        _address(quote(request.scope["path"], "/@") + f"?{query}" * bool(query), page), 307
    )


async def read(request: Request, action: str, page: str) -> UnsentForm:
    if not (can_keep(request) and CONSOLE_PAGE.fullmatch(action)):
        raise cookies.foreign_form()
    given = (await request.form()).multi_items()
    fields = [(name, str(value)) for name, value in given if name not in ("csrf", KEY_FIELD)]
    return UnsentForm(action, page if CONSOLE_PAGE.fullmatch(page) else "/console", fields)


def _address(action: str, page: str) -> str:
    return f"{PATH}?{urlencode({'to': action, 'next': page})}"
