"""Every route of the app, asked for real things by a key that should not get them.

The scopes expected are those that docs/reference/routes.md states.
"""

import pytest

from engine.access import Scope
from tests.support.client import Jurat
from tests.support.erasing import finished
from tests.support.manual import documented_routes
from tests.support.problems import refused
from tests.support.sample_project import NAMED, calls, furnish

pytestmark = pytest.mark.slow

SAFE_FOR_A_STRANGER = {
    "POST /datasets/{dataset_id}/versions": "It makes a dataset of the stranger's own with that name.",
    "POST /datasets/{dataset_id}/items": "So does this.",
    "POST /evaluation/approvals/decisions": "It answers 200, with a refusal for each id.",
    "POST /evaluation/evaluations/cancel": "Its body is a filter, which matches nothing.",
    "POST /scores": "The score is the stranger's own, for a trace of that id that it may yet send.",
    "DELETE /users/{user_id}/content": "It erases the stranger's own user of that id.",
    "POST /score-links": "So is any score that the link posts.",
}


async def every_call(jurat, model):
    ids = await furnish(jurat, model)
    return calls(await jurat.get("/openapi.json"), ids), ids


async def test_a_route_refuses_a_key_without_its_scopes_and_serves_one_with_them(jurat, model):
    found, _ = await every_call(jurat, model)
    needs, holders = documented_routes(), {}

    async def holding(scopes):
        if (name := frozenset(scopes)) not in holders:
            holders[name] = await jurat.with_scopes(*scopes)
        return holders[name]

    for call in found:
        refused(await call.send(Jurat(jurat.server, "jurat_unknown")), 401, "unauthenticated")
        bare = await jurat.server.http.request(call.method, f"{jurat.server.url}/api/v1{call.path}")
        refused(bare, 401, "unauthenticated")
        first, *others = needs[call.route]
        for scope in first:
            lacking = await holding(set(Scope).difference([scope], *others))
            refused(await call.send(lacking), 403, "missing_scope")
        for scopes in needs[call.route]:
            response = await call.send(await holding(scopes or {Scope.INGEST}))
            # A conflict is with the thing's state, such as having ended, so the key was let in.
            assert response.is_success or response.status_code == 409, (
                f"{call.route} with {scopes}: {response.text}"
            )


async def test_another_project_can_neither_see_nor_change_anything(jurat, model):
    found, ids = await every_call(jurat, model)
    stranger = await jurat.server.project(jurat.project.name)
    await stranger.set_policy()
    theirs = {NAMED, *(each for each in ids.values() if isinstance(each, str))}
    # The stranger's own writes would give it things of the same names.
    for call in sorted(found, key=lambda call: (call.method != "GET", call.route in SAFE_FOR_A_STRANGER)):
        response = await call.send(stranger)
        names_one = call.ids or {"subject_ref", "evaluator_id"} & set(call.options.get("params", ()))
        if call.template.startswith("/evaluation/budget/projects"):
            refused(response, 403, "not_first_project")
            if call.ids:
                refused(await call.send(await jurat.server.project()), 404, "project_not_found")
        elif call.method == "GET" and not names_one:
            assert response.is_success, call.route
            assert [each for each in theirs if each in response.text] == [], call.route
        elif call.route not in SAFE_FOR_A_STRANGER and any(each in repr(call) for each in theirs):
            # A file that names something unknown is a bad file.
            expected = 400 if "content" in call.options else 404
            assert response.status_code == expected, f"{call.route}: {response.text}"
    [erasure] = await stranger.items("/erasures")
    assert not any((await finished(stranger, erasure))["removed"].values())
    assert not (await jurat.get(f"/runs/{ids['run_id']}"))["content_erased"]
    assert not any((await jurat.get("/retention"))["in_force"].values())
    assert (await jurat.get(f"/evaluation/approvals/{ids['approval_id']}"))["state"] == "pending"
    assert [score["name"] for score in await jurat.items("/scores")] == [NAMED]
    assert len(await jurat.items(f"/datasets/{ids['dataset_id']}/versions")) == 1
    assert (await jurat.get(f"/experiments/{ids['experiment_id']}"))["state"] == "running"
