"""What holds for every route of the console, including one that is added later."""

import re
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from api import console
from api.routes.console import router
from engine.access import Scope
from tests.support.console import Visitor, signed_in

E = "/evaluation"
TWINS = {
    "GET /monitors": f"GET {E}/monitors",
    "GET /monitors/x": f"GET {E}/monitors/x",
    "GET /new-monitor": f"PUT {E}/monitors",
    "POST /new-monitor": f"PUT {E}/monitors",
    "GET /monitors/x/edit": f"PUT {E}/monitors",
    "POST /monitors/x/edit": f"PUT {E}/monitors",
    "POST /monitors/x/switch": f"PUT {E}/monitors",
    "POST /monitors/x/delete": f"DELETE {E}/monitors/x",
    "GET /rules": f"GET {E}/sampling-rules",
    "GET /rules/x": f"GET {E}/sampling-rules/x",
    "GET /rules/new": f"PUT {E}/sampling-rules",
    "POST /rules/new": f"PUT {E}/sampling-rules",
    "GET /rules/x/edit": f"PUT {E}/sampling-rules",
    "POST /rules/x/edit": f"PUT {E}/sampling-rules",
    "POST /rules/x/switch": f"PUT {E}/sampling-rules",
    "POST /rules/x/delete": f"DELETE {E}/sampling-rules/x",
    "POST /rules/pause-judging": f"POST {E}/pause",
    "POST /rules/resume-judging": f"POST {E}/resume",
    "GET /backlog": f"GET {E}/backlog",
    "GET /backfills": f"GET {E}/backfills",
    "GET /backfills/x": f"GET {E}/backfills/x",
    "GET /backfills/new": f"POST {E}/backfills",
    "POST /backfills/new": f"POST {E}/backfills",
    "POST /backfills/x/cancel": f"POST {E}/backfills/x/cancel",
    "POST /backfills/x/resume": f"POST {E}/backfills/x/resume",
    "GET /scores": "GET /scores",
    "GET /why": f"GET {E}/why",
    "GET /why/runs": f"GET {E}/why/runs",
    "GET /approvals": f"GET {E}/approvals",
    "GET /approvals/x": f"GET {E}/approvals/x",
    "POST /approvals/x/decision": f"POST {E}/approvals/x/decision",
    "GET /runs": "GET /runs",
    "GET /runs/x": "GET /runs/x",
    "POST /runs/x/evaluate": f"POST {E}/evaluate",
    "GET /sessions": "GET /sessions",
    "GET /session": "GET /sessions/x",
    "GET /search": "GET /search",
    "GET /evaluations": f"GET {E}/evaluations",
    "GET /evaluations/x": f"GET {E}/evaluations/x",
    "POST /evaluations/x/cancel": f"POST {E}/evaluations/x/cancel",
    "GET /evaluators": f"GET {E}/evaluators",
    "GET /evaluators/x": f"GET {E}/evaluators/x",
    "GET /evaluators/x/draft": f"POST {E}/evaluators/x/versions",
    "POST /evaluators/x/draft/try": f"POST {E}/trials",
    "POST /evaluators/x/draft/save": f"POST {E}/evaluators/x/versions",
    "POST /evaluators/x/draft": f"POST {E}/evaluators/x/versions",
    "GET /new-evaluator": f"POST {E}/evaluators",
    "POST /new-evaluator": f"POST {E}/evaluators",
    "POST /new-evaluator/try": f"POST {E}/trials",
    "POST /new-evaluator/save": f"POST {E}/evaluators",
    "GET /evaluators/x/failures": f"GET {E}/failure-kinds",
    "POST /evaluators/x/failures": f"POST {E}/failure-kinds",
    "GET /evaluators/x/failures/x": f"GET {E}/failure-kinds/x",
    "POST /evaluators/x/failures/x/cancel": f"POST {E}/failure-kinds/x/cancel",
    "POST /evaluators/x/failures/x/classifier": f"POST {E}/failure-kinds/x/classifier",
    "POST /evaluators/x/failures/x/dataset": f"POST {E}/failure-kinds/x/dataset",
    "GET /evaluators/x/improve": f"GET {E}/improvements",
    "POST /evaluators/x/improve": f"POST {E}/improvements",
    "GET /evaluators/x/improve/x": f"GET {E}/improvements/x",
    "POST /evaluators/x/improve/x/cancel": f"POST {E}/improvements/x/cancel",
    "GET /experiments": "GET /experiments",
    "GET /experiments/x": "GET /experiments/x/report",
    "GET /experiments/x/item": f"GET {E}/evaluations",
    "GET /experiments/x/items": "GET /experiments/x/items",
    "POST /experiments/x/resume": "POST /experiments/x/resume",
    "POST /settings/outputs": "PUT /experiment-settings",
    "GET /datasets": "GET /datasets",
    "GET /datasets/x": "GET /datasets/x",
    "GET /datasets/x/versions": "GET /datasets/x/versions",
    "GET /datasets/x/item": "GET /datasets/x/versions/1/items",
    "GET /datasets/x/delete": "DELETE /datasets/x",
    "POST /datasets/x/delete": "DELETE /datasets/x",
    "GET /upload-dataset": "POST /datasets/x/versions",
    "POST /upload-dataset": "POST /datasets/x/versions",
    "GET /add-to-dataset": "POST /datasets/x/runs/preview",
    "POST /add-to-dataset": "POST /datasets/x/runs",
    "GET /comparison": "GET /experiments/x/report",
    "POST /experiments/x/cancel": "POST /experiments/x/cancel",
    "POST /experiments/x/promote": "POST /experiments/x/promote",
    "GET /review": f"GET {E}/labels",
    "POST /review/next": f"POST {E}/evaluators/x/versions/1/review",
    "GET /review/draws/x": f"POST {E}/evaluators/x/versions/1/review",
    "POST /review/draws/x/label": f"POST {E}/draws/x/label",
    "POST /review/draws/x/skip": f"POST {E}/draws/x/skip",
    "POST /review/draws/x/second-label": f"POST {E}/labels",
    "POST /review/draws/x/undo": f"DELETE {E}/labels/x",
    "GET /review/answered/x": f"GET {E}/evaluators/x/versions/1/draws",
    "GET /review/runs/x": f"POST {E}/labels",
    "POST /review/runs/x/label": f"POST {E}/labels",
    "POST /review/runs/x/undo": f"DELETE {E}/labels/x",
    "GET /memory/x": f"GET {E}/evaluators/x/memory",
    "POST /memory/x/examples": f"POST {E}/evaluators/x/memory",
    "POST /memory/x/examples/x/remove": f"DELETE {E}/evaluators/x/memory/x",
    "POST /memory/x/pin": f"POST {E}/evaluators/x/versions",
    "GET /review/agreement/x": f"GET {E}/evaluators/x/versions/1/agreement",
    "GET /review/outcomes/x": f"GET {E}/evaluators/x/versions/1/outcomes",
    "GET /audit": "GET /audit",
    "GET /settings": "GET /content-policy",
    "POST /settings/policy": "PUT /content-policy",
    "POST /settings/budget": f"PUT {E}/budget",
    "POST /settings/budget/projects/x": f"PUT {E}/budget/projects/x",
    "GET /settings/people": "GET /people",
    "POST /settings/people/x/revoke": "DELETE /keys/x",
    "POST /settings/keys": "POST /keys",
    "POST /settings/keys/x/revoke": "DELETE /keys/x",
}
"""Each route of the console, and the API's route that does the same."""
FOR_ANY_KEY = {"GET ", "GET /x", "POST /sign-out"}
OPEN = {
    "GET /",
    "GET /sign-in",
    "POST /sign-in",
    "POST /unsent",
    "GET /sign-in/start",
    "GET /sign-in/callback",
    "GET /static/x",
}

ROUTES = {
    f"{method} {re.sub('{.*?}', 'x', route.path).removeprefix('/console')}"
    for route in iter_route_contexts(router.routes)
    for method in route.methods
}
GUARDED = [route.split(" ") for route in sorted(ROUTES - OPEN)]


def test_every_route_is_accounted_for():
    assert set(TWINS) | FOR_ANY_KEY | OPEN == ROUTES


@pytest.mark.parametrize("scope", [Scope.READ, Scope.EVALUATE, Scope.CONFIGURE, Scope.APPROVE, Scope.ADMIN])
async def test_a_page_admits_the_keys_that_its_api_route_admits(jurat, scope):
    narrow = await jurat.with_scopes(scope, Scope.INGEST, Scope.CONTENT_READ)
    visitor, by_console, by_api = await signed_in(narrow), {}, {}
    for route, twin in TWINS.items():
        method, path = route.split(" ")
        page = await visitor.request(method, path, data={"csrf": visitor.csrf} if method == "POST" else None)
        assert page.status_code < 500, route
        by_console[route] = page.status_code == 403 and "This key lacks" in page.text
        by_api[route] = (await narrow.request(*twin.split(" "))).status_code == 403
    assert by_console == by_api
    assert set(by_api.values()) == {True, False}
    assert (await visitor.get("")).status_code == (200 if scope is Scope.READ else 303)


async def test_no_route_answers_before_signing_in(jurat):
    visitor = Visitor(jurat.server)
    for method, path in GUARDED:
        response = await visitor.request(method, path, {"Authorization": f"Bearer {jurat.key}"})
        assert response.headers["location"].startswith("/console/sign-in"), path


async def test_no_change_is_made_without_this_browsers_csrf_token(jurat):
    visitor, other = await signed_in(jurat), await signed_in(jurat)
    for path in (path for method, path in GUARDED if method == "POST"):
        for fields in ({}, {"csrf": other.csrf}, {"csrf": "é"}):
            response = await visitor.request("POST", path, data=fields)
            assert (response.status_code, "out of date" in response.text) == (403, True), path


async def test_pages_errors_and_redirects_forbid_inline_code_framing_and_caching(jurat):
    visitor = await signed_in(jurat)
    responses = [await visitor.get(path) for path in ("", "/sign-in", "/", "/nothing", "/runs?status=odd")]
    assert [response.status_code for response in responses] == [200, 200, 303, 404, 400]
    for response in responses:
        policy = dict(part.split(" ", 1) for part in response.headers["content-security-policy"].split("; "))
        assert set(policy.values()) == {"'none'", "'self'"}
        assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
        assert response.headers["cache-control"] == "no-store"


def test_no_template_turns_escaping_off_or_holds_inline_code():
    templates = list((Path(console.__file__).parent / "templates").rglob("*.html"))
    forbidden = re.compile(
        r"\|\s*safe\b|autoescape|<style|\s(style|on[a-z]+)=\"[^\"]|<script(?! src)|https?://"
    )
    assert templates
    assert [path.name for path in templates if forbidden.search(path.read_text())] == []
