"""Stale saves of the settings, making and revoking keys, and the audit log's page."""

from tests.support.calibration import refusal
from tests.support.console import hidden_fields, signed_in, text_of
from tests.support.spans import support_run


async def test_a_save_from_an_older_page_undoes_nothing_until_its_author_has_seen_the_change(judging):
    visitor, own = await signed_in(judging), f"/budget/projects/{judging.project.name}"
    await judging.put(f"/evaluation{own}", {"daily_paid_evaluation_cap": 9})
    older = await visitor.get("/settings")
    await judging.set_policy(model_transcript={"read": "deny"})
    await judging.set_budget(7)
    await judging.put(f"/evaluation{own}", {"daily_paid_evaluation_cap": 3})

    async def stored():
        budget, policy = await judging.budget(), await judging.get("/content-policy")
        caps = [each["daily_paid_evaluation_cap"] for each in (budget, budget["project"])]
        return policy["model_transcript"]["read"], *caps

    mistyped = await visitor.post(
        "/settings/budget", **hidden_fields(older, "/settings/budget"), evaluations="x"
    )
    again = {}
    for path, page, typed, kept, told in (
        ("/settings/policy", older, {"allow": "model_transcript.read"}, 'people" checked', "now denied"),
        ("/settings/budget", mistyped, {"evaluations": "50"}, 'value="50"', "now 7 evaluations"),
        (f"/settings{own}", older, {"count": "20"}, 'value="20"', "now 3 evaluations"),
    ):
        refused = await visitor.post(path, **hidden_fields(page, path), **typed)
        assert refused.status_code == 412 and kept in refused.text and told in text_of(refused)
        again[path] = hidden_fields(refused, path) | typed
    assert await stored() == ("deny", 7, 3)
    for path, fields in again.items():
        await visitor.post(path, **fields)
    assert await stored() == ("allow", 50, 20)


async def test_the_api_refuses_a_stale_save_of_either_budget(judging):
    for path in ("/evaluation/budget", f"/evaluation/budget/projects/{judging.project.name}"):
        seen = {"If-Match": (await judging.request("GET", path)).headers["etag"]}
        saved = await judging.request("PUT", path, seen, json={"daily_paid_evaluation_cap": 5})
        stale = await judging.request("PUT", path, seen, json={"daily_paid_evaluation_cap": 6})
        current = await judging.request("GET", path)
        assert refusal(stale) == (412, "changed_meanwhile")
        assert (current.json()["daily_paid_evaluation_cap"], current.headers["etag"]) == (
            5,
            saved.headers["etag"],
        )
    assert (await judging.request("DELETE", path, seen)).status_code == 412


async def test_a_form_makes_one_key_and_revoking_an_admin_key_asks_first(shared_server):
    jurat = await shared_server.project()
    visitor = await signed_in(jurat)
    form = hidden_fields(await visitor.get("/settings"), "/settings/keys") | {
        "name": "spare",
        "scope": "admin",
    }
    made, repeated = [await visitor.post("/settings/keys", **form) for _ in range(2)]
    assert 'class="secret"' in made.text and 'class="secret"' not in repeated.text
    assert "has already made the key" in repeated.text
    [spare] = [key["key_id"] for key in await jurat.items("/keys") if key["name"] == "spare"]

    path = f"/settings/keys/{(await jurat.get('/whoami'))['key_id']}/revoke"
    asked = await visitor.post(path)
    assert "You are signed in with it" in asked.text and "No working admin key" not in asked.text
    await jurat.request("DELETE", f"/keys/{spare}")
    warned = await visitor.post(path, **hidden_fields(asked, path))
    assert "No working admin key will be left" in warned.text and await jurat.get("/whoami")
    await visitor.post(path, **hidden_fields(warned, path))
    assert (await jurat.request("GET", "/whoami")).status_code == 401


async def test_the_audit_log_shows_old_and_new_values_and_keeps_a_bad_filter(judging):
    await judging.set_policy(model_transcript={"read": "deny"})
    visitor, run_id = await signed_in(judging), await judging.ingest(support_run())
    await judging.get(f"/runs/{run_id}/content")
    page = await visitor.read("/audit?action=policy.set&since=+1h+&target=content+policy+")
    assert "model_transcript.read: was allow → deny" in page and "cap" not in page
    assert f"content.exported{run_id[:8]}" in await visitor.read(f"/audit?target={run_id[:8]}")
    assert "No entry matches" in await visitor.read("/audit?until=1d")
    bad = await visitor.get("/audit?since=yesterday&actor=test")
    assert "is not a time" in bad.text and 'value="yesterday"' in bad.text and 'value="test"' in bad.text
