import re

import pytest

from engine.access import Scope
from store.tables.tenancy import api_keys
from tests.support.client import COMPLETED, Jurat
from tests.support.problems import refused
from tests.support.spans import support_run

NEEDS = {
    "configure": [("POST", "/evaluation/evaluators"), ("POST", "/evaluation/evaluators/x/versions")],
    "evaluate": [("POST", "/evaluation/evaluate"), ("POST", "/evaluation/evaluations/x/cancel")],
    "read": [("GET", "/evaluation/results"), ("GET", "/evaluation/evaluations")],
    "admin": [
        ("PUT", "/content-policy"),
        ("PUT", "/evaluation/budget"),
        ("POST", "/keys"),
        ("GET", "/keys"),
        ("DELETE", "/keys/x"),
    ],
}


async def test_every_route_of_the_api_needs_a_key(jurat):
    paths, stranger = (await jurat.get("/openapi.json"))["paths"], Jurat(jurat.server, "jurat_unknown")
    routes = [(m, re.sub("{.*?}", "x", path)) for path in paths if "/api/v1/" in path for m in paths[path]]
    assert len(routes) > 20
    for method, path in routes:
        refused(await jurat.server.http.request(method, jurat.server.url + path), 401, "unauthenticated")
    refused(await stranger.request("GET", "/whoami"), 401, "unauthenticated")
    for path in ("/healthz", "/readyz"):
        assert (await jurat.server.http.get(jurat.server.url + path)).status_code == 200


@pytest.mark.parametrize("scope", NEEDS)
async def test_a_route_needs_its_scope_and_no_other(jurat, scope):
    lacking, holding = await jurat.with_scopes(*set(Scope) - {scope}), await jurat.with_scopes(scope)
    for method, path in NEEDS[scope]:
        refused(await lacking.request(method, path, json={}), 403, "missing_scope", scope)
        assert (await holding.request(method, path, json={})).status_code in (200, 400, 404)


async def test_a_key_for_sending_traces_reads_nothing(jurat):
    sender = await jurat.with_scopes("ingest")
    for path in (
        "/content-policy",
        "/evaluation/budget",
        "/evaluation/evaluators",
        "/evaluation/evaluations/x",
    ):
        refused(await sender.request("GET", path), 403, "missing_scope")


async def test_a_key_grants_only_known_scopes_that_it_holds(jurat):
    admin = await jurat.with_scopes("admin", "read")
    for scopes, status, code in [
        (["read", "content:read"], 403, "missing_scope"),
        (["root"], 400, "invalid_request"),
        ([], 400, "invalid_request"),
    ]:
        refused(await admin.request("POST", "/keys", json={"name": "more", "scopes": scopes}), status, code)
    assert (await (await admin.with_scopes("read")).get("/whoami"))["scopes"] == ["read"]


async def test_a_secret_is_shown_once_is_not_stored_and_stops_working_when_revoked(jurat):
    made = await jurat.post("/keys", {"name": "ci", "scopes": ["read"]})
    async with jurat.server.db.read() as conn:
        stored = str((await conn.execute(api_keys.select())).all()) + str(await jurat.items("/keys"))
    assert made["key_id"] in stored
    assert made["key"].removeprefix("jurat_") not in stored
    holder = Jurat(jurat.server, made["key"])
    await holder.get("/whoami")
    first, again = [await jurat.request("DELETE", f"/keys/{made['key_id']}") for _ in range(2)]
    assert first.json() == again.json()
    refused(await holder.request("GET", "/whoami"), 401, "unauthenticated")


async def test_another_projects_ids_answer_404_and_its_names_are_free(jurat):
    evaluator, run = await jurat.evaluator(COMPLETED, "gate"), support_run(session__id="s-1")
    theirs = await jurat.result(evaluator, await jurat.ingest(run))
    sibling = await jurat.server.project(jurat.project.name)
    for method, path in [
        ("GET", "/evaluation/evaluators/gate"),
        ("GET", "/evaluation/evaluators/gate/versions"),
        ("GET", "/evaluation/evaluators/gate/versions/1"),
        ("GET", f"/evaluation/evaluations/{theirs['evaluation_id']}"),
        ("POST", f"/evaluation/evaluations/{theirs['evaluation_id']}/cancel"),
        ("DELETE", f"/keys/{(await jurat.get('/whoami'))['key_id']}"),
    ]:
        assert (await sibling.request(method, path)).status_code == 404
    for path in ("/evaluation/evaluators", "/evaluation/evaluations", "/evaluation/results"):
        assert await sibling.items(path) == []
    refused(await sibling.evaluate(evaluator, run.run_id), 404, "evaluator_version_not_found")
    await sibling.evaluator({"measurement": "run.duration_ms"}, "gate")
    refused(await sibling.evaluate(evaluator, run.run_id), 404, "run_not_found")
    assert (await sibling.result(evaluator, await sibling.ingest(run)))["label"] == "measured"
    assert await jurat.items("/evaluation/results") == [theirs]
