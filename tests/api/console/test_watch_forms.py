"""The forms of rules, monitors and backfills."""

import re
from datetime import timedelta
from html import unescape
from urllib.parse import urlencode

import pytest
from playwright.async_api import expect

from store.database import now
from tests.api.console.test_browser import sign_in
from tests.support.accessibility import page_faults
from tests.support.client import COMPLETED, GROUNDED
from tests.support.console import signed_in, text_of
from tests.support.problems import refused
from tests.support.sampling import BACKFILLS, RULES, backfill_when, ingest_many, set_rule, ticks_pass
from tests.support.scores import FAIL, PASS, scorer
from tests.support.waiting import until

MONITORS = "/evaluation/monitors"
QUALITY = {"monitor_id": "quality", "evaluator": {"evaluator_id": "completed", "version": 1}, "floor": 0.9}


def fields_of(page, form=0):
    """What a browser would send from one of the page's forms."""
    html = re.findall(r'<form class="card".*?</form>', page.text, re.DOTALL)[form]
    found = re.findall(r'<input(?: type="hidden")? name="(\w+)"[^>]*? value="([^"]*)"', html)
    found += re.findall(r'<textarea[^>]* name="(\w+)"[^>]*>([^<]*)', html)
    found += [(name, "on") for name in re.findall(r'name="(\w+)" checked', html)]
    for name, options in re.findall(r'<select name="(\w+)"(.*?)</select>', html, re.DOTALL):
        chosen = re.search(r'value="([^"]*)" selected', options) or re.search(r'value="([^"]*)"', options)
        found.append((name, chosen[1]))
    return {name: unescape(value) for name, value in found}


async def revision(jurat, path):
    return (await jurat.request("GET", path)).headers["etag"]


async def test_saving_an_untouched_form_changes_nothing(jurat):
    completed, visitor = await jurat.evaluator(COMPLETED, "completed"), await signed_in(jurat)
    cost = await jurat.evaluator({"measurement": "run.cost_nanos"}, "cost")
    where = {"release": "1.5", "score:stars": "<3"}
    filters = {"service": "a b", "status": "failed", "tool_name": "refund", "canonical_operation": "chat"}
    terms = {"filters": filters, "where": where, "delay": "3d", "enabled": False, "per_tick_limit": 7}
    rules = [
        await set_rule(jurat, completed, 0.07, include_provider_span_only=True, **terms),
        await set_rule(
            jurat,
            GROUNDED | {"evidence": ["session_transcript"]},
            1 / 3,
            subject_kind="session",
            idle_seconds=90.5,
        ),
    ]
    paths = [(f"{RULES}/{rule['rule_id']}", f"/rules/{rule['rule_id']}/edit") for rule in rules]
    for monitor in (
        QUALITY | {"floor": 0.57, "where": where, "enabled": False, "window": "7d", "min_count": 5},
        {"monitor_id": "new", "evaluator": cost, "statistic": "p99.9", "ceiling": "$0.25"},
        {"monitor_id": "mood", "score": "mood", "choice": "sad", "ceiling": 0.0, "subject_kind": "session"},
    ):
        await jurat.put(MONITORS, monitor)
        paths.append((f"{MONITORS}/{monitor['monitor_id']}", f"/monitors/{monitor['monitor_id']}/edit"))
    for stored, form in paths:
        before = await revision(jurat, stored)
        saved = await visitor.follow(await visitor.post(form, **fields_of(await visitor.get(form))))
        assert "is saved" in text_of(saved), text_of(saved)
        assert await revision(jurat, stored) == before
    assert "p99.9 at most $0.25" in await visitor.read("/monitors/new")
    assert (
        'value="cost@1"' in (await visitor.follow(await visitor.get("/monitors/new?evaluator=cost@1"))).text
    )


@pytest.mark.parametrize(
    ("new", "api", "typed", "mistakes", "change"),
    [
        (
            "/rules/new",
            RULES,
            {"sampling_rate": "25%", "where": " status = failed \r\n"},
            {"sampling_rate": "250", "where": "status=faild", "per_tick_limit": "nan", "delay": "soon"},
            {"sampling_rate": "50"},
        ),
        (
            "/new-monitor",
            MONITORS,
            {"monitor_id": " quality ", "limit": "25%"},
            {
                "limit": "90",
                "window": "1y",
                "evaluator": "nothing@1",
                "criterion": "tone",
                "monitor_id": "a b",
            },
            {"limit": "0.5"},
        ),
    ],
)
async def test_a_form_keeps_a_mistake_refuses_a_stale_save_and_pauses_and_deletes(
    jurat, new, api, typed, mistakes, change
):
    await jurat.evaluator(COMPLETED, "completed")
    visitor = await signed_in(jurat)
    form = fields_of(await visitor.get(f"{new}?evaluator=+completed")) | typed
    for name, text in mistakes.items():
        page = await visitor.post(new, **form | {name: text})
        assert (page.status_code, fields_of(page)[name]) == (400, text)
        assert f'name="{name}" aria-invalid' in page.text and "Input should" not in page.text
    made, again = [await visitor.post(new, **form) for _ in range(2)]
    assert made.headers["location"] == again.headers["location"]
    assert (await visitor.post(new, **form | change)).status_code == 409
    path = made.headers["location"].removeprefix("/console").partition("?")[0]
    stored = f"{api}/{path.rpartition('/')[2]}"

    async def state():
        found = await jurat.get(stored)
        return found.get("sampling_rate") or found["floor"], found.get("enabled", True)

    older, etag = fields_of(await visitor.get(f"{path}/edit")), await revision(jurat, stored)
    await visitor.post(f"{path}/switch", to="off")
    conflict = await visitor.post(f"{path}/edit", **older | change)
    assert conflict.status_code == 412 and "What is stored now" in conflict.text
    assert change.items() <= fields_of(conflict).items()
    body = QUALITY if api == MONITORS else {"evaluator": QUALITY["evaluator"], "sampling_rate": 1}
    refused(await jurat.request("PUT", api, {"If-Match": etag}, json=body), 412, "changed_meanwhile")
    refused(await jurat.request("DELETE", stored, {"If-Match": etag}), 412, "changed_meanwhile")
    assert await state() == (0.25, False)
    assert "paused" in await visitor.read(path)

    await visitor.post(f"{path}/edit", **fields_of(conflict))
    assert await state() == (0.5, True)
    saved = await jurat.request("PUT", api, {"If-Match": await revision(jurat, stored)}, json=body)
    assert (saved.status_code, saved.headers["etag"]) == (200, await revision(jurat, stored))
    assert "is deleted" in text_of(await visitor.follow(await visitor.post(f"{path}/delete")))
    assert await jurat.items(api) == []


@pytest.mark.slow
async def test_a_backfill_shows_its_cost_first_starts_once_and_is_cancelled(judging):
    await judging.set_budget(0)
    judge = await judging.evaluator(GROUNDED | {"max_cost_nanos": 10**9}, "grounded")
    await ingest_many(judging, 4)

    async def settled():
        return (await judging.post(BACKFILLS, {"evaluator": judge, "dry_run": True}))["to_score"] == 4

    await until(settled)
    visitor = await signed_in(judging)
    asked = f"/backfills/new?{urlencode(fields_of(await visitor.get('/backfills/new?evaluator=grounded')))}"
    page = await visitor.read(asked)
    assert "Cost at worst$4.00" in page and "has room for 0 of them" in page
    assert await judging.items(BACKFILLS) == []
    started = [await visitor.post("/backfills/new", **fields_of(await visitor.get(asked))) for _ in range(2)]
    [backfill] = await judging.items(BACKFILLS)
    path = f"/backfills/{backfill['backfill_id']}"
    assert ({each.headers["location"] for each in started}, backfill["total"]) == ({f"/console{path}"}, 4)
    await visitor.post(f"{path}/cancel")
    await backfill_when(judging, backfill, state="cancelled")


@pytest.mark.slow
async def test_a_paused_monitor_is_not_checked_until_it_is_resumed(jurat):
    scores = await scorer(jurat.server.db, jurat.project)
    await scores.stream([FAIL] * 40)
    await jurat.put(MONITORS, QUALITY | {"enabled": False})
    await jurat.put(MONITORS, QUALITY | {"monitor_id": "witness"})
    await fires(jurat, "witness")
    await ticks_pass(jurat, await set_rule(jurat, QUALITY["evaluator"]), 2)
    resumed_at = now()
    await (await signed_in(jurat)).post("/monitors/quality/switch", to="on")
    assert (await fires(jurat, "quality"))["changed_at"] > f"{resumed_at:%Y-%m-%dT%H:%M:%S.%f}"


async def fires(jurat, name):
    async def firing():
        found = await jurat.get(f"{MONITORS}/{name}")
        return found["state"] == "firing" and found

    return await until(firing)


@pytest.mark.slow
async def test_a_monitor_is_made_by_keyboard_fires_and_leads_to_its_cause(page, jurat):
    scores, faults = await scorer(jurat.server.db, jurat.project), []
    await scores.stream([PASS] * 40, now() - timedelta(minutes=90), release="1.0")
    await scores.stream([PASS] * 20, release="1.0")
    failing = await scores.stream([FAIL] * 20, release="1.1")
    await sign_in(page, jurat, "/console/monitors/new?evaluator=completed@1")
    await page.get_by_label("Name").fill("quality")
    for _ in range(7):
        await page.keyboard.press("Tab")
    await page.keyboard.type("90\n")
    await expect(page.locator("[name=limit]")).to_be_focused()
    faults += await page_faults(page)
    await page.keyboard.press("End")
    await page.keyboard.type("%\n")
    await expect(page.get_by_role("status").filter(has_text="saved")).to_be_visible()
    await fires(jurat, "quality")

    await page.goto("/console")
    for link in ("The monitor quality is firing", "What changed", "List them"):
        faults += await page_faults(page)
        await page.get_by_role("link", name=link).first.press("Enter")
        await page.wait_for_url(re.compile({"T": "monitors/", "W": r"why\?", "L": "why/runs"}[link[0]]))
    await expect(page.get_by_role("checkbox", checked=True)).to_have_count(20)
    faults += await page_faults(page)
    await page.get_by_role("button", name="Add the ticked runs").press("Enter")
    await page.wait_for_url(re.compile("add-to-dataset"))
    assert set(re.findall(r"run=(\w+)", page.url)) == set(failing)

    rule = await set_rule(jurat, QUALITY["evaluator"])
    planned = "/backfills/new?once=1&evaluator=completed&sampling_rate=100&max_awaiting_approval=1"
    for path in (f"/rules/{rule['rule_id']}", planned):
        await page.goto(f"/console{path}")
        faults += await page_faults(page)
    assert faults == []
