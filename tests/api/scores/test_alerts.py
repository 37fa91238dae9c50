import asyncio
import json
import random
from datetime import timedelta
from types import SimpleNamespace

import pytest

from engine.monitoring.monitors import MonitorConfig
from services.monitoring import monitors as monitoring
from services.why import answers
from store.database import now
from store.evaluators.evaluators import Versions
from store.monitoring import monitors as monitor_rows
from store.tables.alerts import deliveries, monitors
from tests.support.client import COMPLETED, GATED, GROUNDED, SESSION
from tests.support.console import signed_in
from tests.support.scores import FAIL, PASS, scorer
from tests.support.scripted_model import replies
from tests.support.spans import ANSWER, QUESTION, support_run
from tests.support.waiting import until

pytestmark = pytest.mark.slow

MONITORS = "/evaluation/monitors"
NEVER = {"assertions": [{"field": "run.status", "op": "equals", "value": "AGENT_RUN_STATUS_FAILED"}]}
COMPLETED_1 = {"evaluator_id": "completed", "version": 1}
QUALITY = {"monitor_id": "quality", "evaluator": COMPLETED_1, "floor": 0.8}


def kinds(messages):
    return [message["type"] for message in messages]


async def reaches(jurat, state, name="quality"):
    async def reached():
        return (await jurat.get(f"{MONITORS}/{name}"))["state"] == state

    await until(reached)


async def test_an_approval_is_told_of_with_a_link_and_without_its_arguments(hooked, model, told, posts):
    model.enqueue(replies.tool_use(("test__gated", {"query": "A-1042"})))
    await hooked.evaluate(GATED, await hooked.ingest(support_run()))
    [approval] = await hooked.pending_approvals()
    [message] = await told()
    assert (message["type"], message["data"]["tool_name"]) == ("approval.requested", "test__gated")
    assert message["data"]["url"] == f"https://jurat.example/console/approvals/{approval['approval_id']}"
    assert not any(text.encode() in posts()[0].body for text in ("A-1042", QUESTION, ANSWER))
    await hooked.post(f"/evaluation/evaluations/{approval['evaluation_id']}/cancel")


async def test_a_failing_label_is_told_of_and_a_pass_is_not(hooked, told):
    run_id = await hooked.ingest(support_run())
    await hooked.result(COMPLETED, run_id)
    failing = await hooked.result(NEVER, run_id)
    [message] = await told()
    assert message["type"] == "result.failed"
    assert [message["data"][name] for name in ("evaluation_id", "run_id")] == [
        failing["evaluation_id"],
        run_id,
    ]


async def test_a_session_key_is_sent_only_as_a_digest(hooked, told, posts):
    await hooked.ingest(support_run(**{"session.id": "ada@example.com"}))
    many = {"assertions": [{"field": "session.run_count", "op": "gte", "number": 5}]}
    await hooked.result(many, "ada@example.com", kind=SESSION)
    assert kinds(await told()) == ["result.failed"]
    assert b"ada@" not in posts()[0].body


async def test_a_spent_budget_is_told_of_at_the_last_charge_and_not_again_that_day(hooked, told):
    await hooked.set_budget(2)
    judge, heard = await hooked.evaluator(GROUNDED), []
    for _ in range(4):
        response = await hooked.evaluate(judge, await hooked.ingest(support_run()))
        heard.append((response.status_code, kinds(await told())))
    assert heard == [(200, []), (200, ["budget.spent"]), (429, ["budget.spent"]), (429, ["budget.spent"])]


async def test_a_projects_spent_budget_is_told_of_apart_from_the_organisations(hooked, told):
    await hooked.set_budget(1)
    await hooked.put(f"/evaluation/budget/projects/{hooked.project.name}", {"daily_paid_evaluation_cap": 1})
    await hooked.result(GROUNDED, await hooked.ingest(support_run()))
    assert sorted(message["data"]["budget_of"] for message in await told()) == ["organisation", "project"]


async def test_a_refused_message_survives_a_kill_and_keeps_its_id(hooked, receiver, told, posts):
    receiver.status = 503
    await hooked.result(NEVER, await hooked.ingest(support_run()))
    await until(lambda: len(posts()) >= 2)
    [waiting] = await hooked.items("/webhook-deliveries")
    assert (waiting["state"], waiting["last_fault"]) == ("pending", "refused (503)")
    await hooked.server.processes[-1].kill()
    receiver.status = 200
    await hooked.server.start()
    assert kinds(await told()) == ["result.failed"]
    assert len({(post.headers["webhook-id"], post.body) for post in posts()}) == 1
    assert [row["state"] for row in (await hooked.cli("webhooks", "list", "--json")).json["items"]] == [
        "delivered"
    ]


async def test_a_message_is_abandoned_after_three_days_and_forgotten_after_seven(hooked, receiver, told):
    async def age(days):
        async with hooked.server.db.write() as conn:
            own = deliveries.update().filter_by(project_id=hooked.project.project_id)
            await conn.execute(own.values(created_at=now() - timedelta(days=days)))

    async def forgotten():
        return not await hooked.items("/webhook-deliveries")

    receiver.status = 500
    await hooked.result(NEVER, await hooked.ingest(support_run()))
    await age(3)
    await told()
    assert [row["state"] for row in await hooked.items("/webhook-deliveries")] == ["abandoned"]
    await age(7)
    await until(forgotten)


async def test_a_fall_from_90_to_60_percent_fires_once_and_group_by_shows_the_release(hooked, told):
    rng = random.Random(7)
    falling, steady = [
        await scorer(hooked.server.db, hooked.project, name) for name in ("completed", "steady")
    ]
    made = await hooked.cli("monitors", "set", "quality", "completed@1", "--floor", "0.8", "--window", "1h")
    assert made.code == 0, made.err
    await hooked.put(
        MONITORS, QUALITY | {"monitor_id": "steady", "evaluator": COMPLETED_1 | {"evaluator_id": "steady"}}
    )
    for release, rate, batches in (("1.0", 0.9, 4), ("1.1", 0.6, 12)):
        for _ in range(batches):
            for scores, chance in ((falling, rate), (steady, 0.9)):
                await scores.stream(
                    [PASS if rng.random() < chance else FAIL for _ in range(50)], release=release
                )
        await reaches(hooked, "ok" if release == "1.0" else "firing")
    await reaches(hooked, "ok", "steady")
    [message] = await told()
    assert (message["type"], message["data"]["monitor_id"]) == ("monitor.firing", "quality")
    assert message["data"]["value"]["high"] < 0.8
    ran = await hooked.cli(
        "results", "summary", "--evaluator", "completed@1", "--group-by", "release", "--json"
    )
    rates = {group["value"]: group["pass_rate"] for group in ran.json["items"][0]["groups"]}
    assert rates["1.1"]["high"] < 0.8 < rates["1.0"]["low"]


async def test_an_alert_carries_its_findings_against_the_last_window_that_met_the_limit(hooked, told, posts):
    scores = await scorer(hooked.server.db, hooked.project)
    await scores.stream([PASS] * 40, now() - timedelta(minutes=210), release="1.0", user_id="ada")
    for ago in (150, 90, 0):
        await scores.stream([PASS] * 20, now() - timedelta(minutes=ago), release="1.0", user_id="ada")
        await scores.stream([FAIL] * 20, now() - timedelta(minutes=ago), release="1.1", user_id="ada")
    await hooked.put(MONITORS, QUALITY | {"where": {"user_id": "ada"}})
    [message] = await until(told)
    why = message["data"]["why"]
    assert [(each["kind"], each["name"], each["value"]) for each in why["slices"]] == [
        ("new", "release", "1.1")
    ]
    assert "fell from 100.0% to 50.0%" in why["summary"]
    assert b"ada" not in posts()[0].body
    assert (await hooked.get(f"{MONITORS}/quality"))["why"] == why
    assert (await (await hooked.with_scopes("configure")).get(f"{MONITORS}/quality"))["why"] is None
    assert why["slices"][0]["sentence"] in await (await signed_in(hooked)).read("/monitors")
    assert (await hooked.get("/evaluation/why", monitor_id="quality"))["summary"] == why["summary"]
    await scores.stream([PASS] * 200, release="1.2", user_id="ada")
    await reaches(hooked, "ok")
    assert (await hooked.get(f"{MONITORS}/quality"))["why"] is None


@pytest.mark.parametrize("hangs", [True, False])
async def test_an_alert_goes_out_without_findings_if_they_hang_or_fail(db, monkeypatch, hangs):
    async def broken(*_):
        await asyncio.Event().wait() if hangs else 1 / 0

    scores = await scorer(db)
    await scores.stream([FAIL] * 30)
    async with db.write() as conn:
        await monitor_rows.put(conn, scores.project_id, MonitorConfig(**QUALITY, statistic="pass_rate"))
    monkeypatch.setattr(answers, "for_alert", broken)
    monkeypatch.setattr(monitoring, "FINDINGS_SECONDS", 0.01)
    webhooks = SimpleNamespace(any_for=lambda _: True, names_for=lambda *_: ["team"])
    options = SimpleNamespace(public_url=None)
    await monitoring.check_monitors(
        SimpleNamespace(
            db=db, versions=Versions(db), webhooks=webhooks, options=options, sign_in=None, older_parts={}
        )
    )
    async with db.read() as conn:
        [delivery] = await conn.execute(deliveries.select())
    message = json.loads(delivery.body)
    assert (message["type"], message["data"]["why"]) == ("monitor.firing", None)


async def test_a_monitor_tells_of_no_data_once_its_window_has_had_time_to_fill(hooked, told):
    scores = await scorer(hooked.server.db, hooked.project)
    await hooked.put(MONITORS, QUALITY | {"where": {"release": "2.0"}})
    await scores.stream([FAIL] * 40, release="1.0")
    await scores.stream([FAIL] * 40, now() - timedelta(hours=2), release="2.0")
    async with scores.db.write() as conn:
        own = monitors.update().filter_by(project_id=scores.project_id)
        await conn.execute(own.values(configured_at=now() - timedelta(hours=1)))
    await until(told)
    for outcomes, state in (([FAIL] * 30, "firing"), ([PASS] * 400, "ok")):
        await scores.stream(outcomes, release="2.0")
        await reaches(hooked, state)
        await told()
    assert kinds(await told()) == ["monitor.no_data", "monitor.firing", "monitor.resolved"]
    assert "at least 80% over 1h, release=2.0" in (await hooked.cli("monitors", "list")).out
    await hooked.cli("monitors", "delete", "quality")
    assert await hooked.items(MONITORS) == []


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"floor": 80}, "floor"),
        ({"ceiling": 0.9}, "floor"),
        ({"window": "5s"}, "window"),
        ({"where": {"colour": "red"}}, "where"),
        ({"where": {"status": "faild"}}, "where"),
        ({"subject_kind": SESSION}, "subject_kind"),
    ],
)
async def test_a_monitor_that_could_not_work_is_refused(jurat, change, field):
    await jurat.evaluator(COMPLETED, "completed")
    response = await jurat.request("PUT", MONITORS, json=QUALITY | change)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (400, field)
