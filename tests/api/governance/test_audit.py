import asyncio
import json
import re
from itertools import pairwise

import pytest

from engine.access import Caller
from engine.policy import Grid
from services.tenancy import policy
from store.tenancy import audit, policies, projects
from tests.support.client import COMPLETED, GROUNDED
from tests.support.console import signed_in, waiting_call
from tests.support.experiments import EXACT, Experiment, dataset, right
from tests.support.problems import refused
from tests.support.sampling import set_rule
from tests.support.spans import support_run

E = "/evaluation"


async def changes(jurat, action):
    """Oldest first."""
    found = await jurat.items("/audit", action=action)
    return [(each["action"], each["target"], each["before"], each["after"]) for each in reversed(found)]


async def test_a_policy_change_says_who_and_what_and_a_repeat_adds_nothing(jurat):
    admin = await jurat.with_scopes("admin", name="platform")
    await jurat.set_policy()
    await admin.set_policy(model_transcript={"read": "deny"})
    await admin.set_policy(model_transcript={"read": "deny"})

    second, first = await jurat.items("/audit", action="policy.set")
    assert (first["before"], first["after"]) == (None, second["before"])
    assert second["after"] == await jurat.get("/content-policy") != second["before"]
    key_id = (await admin.get("/whoami"))["key_id"]
    assert (second["actor"], second["actor_kind"], second["actor_id"]) == ("platform", "key", key_id)
    for wanted in ({"actor": "platform"}, {"actor": "Platform"}, {"actor": key_id}, {"since": second["at"]}):
        assert await jurat.items("/audit", **wanted) == [second]
    assert await jurat.items("/audit", action="policy", until=second["at"]) == [first]
    page = await jurat.get("/audit", action="policy", limit=1)
    assert await jurat.items("/audit", action="policy", cursor=page["next_cursor"]) == [first]
    refused(await jurat.request("GET", "/audit?action=polcy"), 400, "invalid_request")

    printed = (await jurat.cli("audit", "--actor", "platform")).out
    assert f"platform (key {key_id})" in printed and "model_transcript.read: allow -> deny" in printed
    shown = await (await signed_in(jurat)).read("/audit?action=policy")
    assert "platform" in shown and "model_transcript.read: was allow → deny" in shown
    assert f"{second['at'][11:19]} UTC" in shown


async def test_an_auditor_reads_a_budget_in_dollars_and_a_keys_name_cannot_pass_for_an_entry(jurat):
    for nanos in (50 * 10**9, 35 * 10**9):
        await jurat.set_budget(10, nanos)
    odd = await jurat.with_scopes("admin", name="x\nforged \x1b[2K<b>")
    await odd.set_policy()

    printed = (await jurat.cli("audit")).out
    assert "daily_cost_cap: $50.00 -> $35.00" in printed
    assert "\x1b" not in printed and not re.search(r"^\s*forged", printed, re.MULTILINE)


async def test_racing_changes_each_record_what_they_replaced(jurat):
    cells = [
        {"read": read, "judge_transfer": sent} for read in ("allow", "deny") for sent in ("allow", "deny")
    ]
    await asyncio.gather(
        *(jurat.set_policy(model_transcript=a, tool_arguments=b) for a in cells for b in cells)
    )

    found = await changes(jurat, "policy")
    assert len(found) == 16
    assert all(earlier[3] == later[2] for earlier, later in pairwise(found))


async def test_a_change_whose_entry_cannot_be_written_is_not_made(db, monkeypatch):
    async def refuse(*_):
        raise OSError

    async with db.write() as conn:
        project = await projects.ensure_first(conn)
    monkeypatch.setattr(audit, "record", refuse)
    with pytest.raises(OSError):
        async with db.write() as conn:
            await policy.save(conn, Caller(project, "id", "name", frozenset()), Grid())

    async with db.read() as conn:
        assert (await policies.get(conn, project.project_id)).grid is None


async def test_evaluators_rules_and_monitors_are_recorded_without_prompts_or_customers(jurat):
    judge = await jurat.evaluator(GROUNDED, "judge")
    newer = {"config": GROUNDED | {"instructions": "PLANTED"}, "display_name": "Judge"}
    digest = (await jurat.post(f"{E}/evaluators/judge/versions", newer))["version"]["digest"]
    customer = {"user_id": "PLANTED", "session_key": "PLANTED", "release": "7"}
    for rate in (0.5, 0.5, 0.25):
        rule = await set_rule(jurat, judge, rate, where=customer)
    monitor = {"monitor_id": "m", "evaluator": judge, "window": "1h", "where": customer}
    for floor in (0.5, 0.5, 0.6):
        await jurat.put(f"{E}/monitors", monitor | {"floor": floor})
    for path in ("pause", "pause", "resume", "resume"):
        await jurat.post(f"{E}/{path}", {})
    for path in (f"sampling-rules/{rule['rule_id']}", "monitors/m"):
        await jurat.request("DELETE", f"{E}/{path}")

    first, second, renamed = await changes(jurat, "evaluator")
    assert (first[2], second[2], second[3]) == (None, first[3], {"version": 2, "digest": digest})
    assert renamed == ("evaluator.renamed", "judge", "judge", "Judge")
    for group, field, low, high in (("rule", "sampling_rate", 0.5, 0.25), ("monitor", "floor", 0.5, 0.6)):
        values = [tuple(state and state[field] for state in each[2:]) for each in await changes(jurat, group)]
        assert values == [(None, low), (low, high), (high, None)]
    assert [each[0] for each in await changes(jurat, "judging")] == ["judging.paused", "judging.resumed"]
    everything = json.dumps(await jurat.items("/audit"))
    assert '"release": "7"' in everything and "PLANTED" not in everything and jurat.key not in everything


async def test_applying_a_folder_is_recorded_unless_it_is_a_dry_run_or_fails(jurat):
    free = {"evaluator_id": "free", "kind": "deterministic", "config": COMPLETED}
    await set_rule(jurat, await jurat.evaluator(COMPLETED, "old"))
    files = {"free.json": free, "policy.json": {"model_transcript": {"read": "allow"}}}
    before = await jurat.items("/audit")
    await jurat.post("/configuration/apply", {"files": files, "prune": True, "dry_run": True})
    stray = {"rule.json": {"evaluator": {"evaluator_id": "none", "version": "sha256:" + "0" * 64}}}
    assert (await jurat.request("POST", "/configuration/apply", json={"files": files | stray})).is_error
    assert await jurat.items("/audit") == before

    await jurat.post("/configuration/apply", {"files": files, "prune": True})

    added = [each["action"] for each in await jurat.items("/audit") if each not in before]
    assert added == ["rule.deleted", "policy.set", "evaluator.version_created"]


async def test_baselines_are_recorded(jurat):
    cases, exact = await dataset(jurat, 1), await jurat.evaluator(EXACT)
    for name in ("one", "two"):
        await (await Experiment.begin(jurat, cases, exact, experiment_id=name)).finish(right(0))
        for _ in range(2):
            await jurat.post(f"/experiments/{name}/promote")

    assert [each[1:] for each in await changes(jurat, "baseline")] == [
        ("cases", None, {"experiment_id": "one", "forced": False}),
        ("cases", {"experiment_id": "one"}, {"experiment_id": "two", "forced": False}),
    ]


async def test_an_approval_that_ends_with_its_evaluation_says_who_cancelled_which_tool(judging, model):
    approval, canceller = await waiting_call(judging, model), await judging.with_scopes("evaluate", name="ci")
    await canceller.post(f"{E}/evaluations/{approval['evaluation_id']}/cancel")
    await judging.ended(approval["evaluation_id"])

    [entry] = await judging.items("/audit", target=approval["approval_id"])
    assert (entry["action"], entry["actor"]) == ("approval.cancelled", "ci")
    shown = await (await signed_in(judging)).read("/audit?action=approval")
    assert "state: was pending → cancelled" in shown and "tool_name: test__gated" in shown


async def test_each_callers_export_is_recorded_once_and_a_refused_one_is_not(jurat):
    run_id = await jurat.ingest(support_run())
    await dataset(jurat, 3)
    await jurat.set_policy(model_transcript={"read": "deny"}, tool_arguments={"read": "deny"})
    assert (await jurat.request("GET", f"/runs/{run_id}/content")).status_code == 403
    assert await changes(jurat, "content") == []

    await jurat.allow_judging()
    await jurat.result(GROUNDED, run_id)
    other = await jurat.with_scopes("content:read", name="other")
    for reader in (jurat, jurat, other):
        await reader.get(f"/runs/{run_id}/content")
    page = await jurat.get("/datasets/cases/versions/1/items", limit=2)
    await jurat.get("/datasets/cases/versions/1/items", cursor=page["next_cursor"])
    await jurat.get(f"{E}/results/export")
    await jurat.get("/search", q="PLANTED")
    await jurat.get(f"{E}/results/export", explanations=True)

    assert [each[1] for each in await changes(jurat, "content")] == [
        *(run_id, run_id),
        *("cases@1", "search", "explanations"),
    ]
    assert len(await jurat.items("/audit", actor="other", target=run_id)) == 1
