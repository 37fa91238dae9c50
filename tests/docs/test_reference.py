"""The pages in docs/reference/ name every route and setting, and none that does not exist."""

from pathlib import Path

import pytest
from pydantic import TypeAdapter

from engine.audit import Action
from server.settings import Settings
from tests.reference_pages import COMMAND, api_routes, pages
from tests.support.manual import SETTINGS_PAGE, code_in, documented_routes, rows
from tests.support.server import ROOT

SETTINGS = {
    (field.validation_alias or f"jurat_{name}").upper(): field
    for name, field in Settings.model_fields.items()
}
DEFAULTS = {name.strip("`"): default for name, default, *_ in rows(SETTINGS_PAGE.read_text())}


async def test_the_committed_pages_are_what_the_code_generates():
    for path, text in (await pages()).items():
        assert path.read_text() == text, f"docs/reference/{path.name} is stale. Run `{COMMAND}`."


def test_every_route_is_listed():
    served = {
        f"{method} {route.path_format.removeprefix('/api/v1')}"
        for route in api_routes()
        for method in route.methods
    }
    assert set(documented_routes()) == served


def test_every_setting_is_listed():
    assert set(DEFAULTS) == set(SETTINGS)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_has_its_stated_default(name, monkeypatch):
    monkeypatch.delenv("XDG_DATA_HOME")
    field = SETTINGS[name]
    actual = field.get_default(call_default_factory=True)
    if DEFAULTS[name] == "none":
        assert actual in (None, {}, ())
    else:
        stated = TypeAdapter(field.annotation).validate_strings(DEFAULTS[name].strip("`"))
        assert actual == (stated.expanduser() if isinstance(stated, Path) else stated)


def test_the_audit_logs_page_lists_every_action():
    table = (ROOT / "docs/audit-log.md").read_text().partition("## What is recorded")[2]
    assert {action for actions, _ in rows(table) for action in code_in(actions)} == set(Action)
