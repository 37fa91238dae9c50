"""The overview, monitors and `why` tell the truth, and each number opens exactly what it counts."""

import re
import subprocess
from datetime import timedelta
from html import unescape
from urllib.parse import unquote

import pytest

from engine.evaluations.outcomes import ErrorType, Failed
from store.database import now
from tests.support.client import COMPLETED, GROUNDED
from tests.support.console import signed_in, text_of
from tests.support.problems import refused
from tests.support.sampling import backfill_when, ingest_many, rule_when, set_rule, start_backfill
from tests.support.scores import FAIL, PASS, scorer
from tests.support.scripted_model import replies
from tests.support.spans import support_run

MONITORS = "/evaluation/monitors"
NUMBER = re.compile(r'href="/console(/(?:evaluations|backlog|scores|why/runs)\b[^"]*)">(\d+)([^<]*)<')


async def rows(visitor, link):
    page = await visitor.get(unescape(link))
    assert page.status_code == 200, text_of(page)
    return page.text.partition("<tbody>")[2].count("<tr")


async def numbers(visitor, path):
    """Follows each number on a page, checks the length of its list, and returns the links' texts."""
    page = await visitor.get(path)
    assert page.status_code == 200, text_of(page)
    found = NUMBER.findall(page.text)
    listed = [(await rows(visitor, link), words) for link, _, words in found]
    assert listed == [(int(count), words) for _, count, words in found]
    return [count + words for _, count, words in found]


async def test_numbers_leave_out_old_runs_and_superseded_results_as_their_lists_do(jurat):
    scores = await scorer(jurat.server.db, jurat.project)
    await scores.stream([FAIL] * 4 + [PASS] * 3, now() - timedelta(hours=30), release="1")
    await scores.stream([FAIL] * 2 + [PASS], release="1")
    mended, *_ = await scores.stream([FAIL] * 4 + [Failed(ErrorType.TIMEOUT)], release="2")
    await scores.execute(mended, PASS)
    watch = {"evaluator": {"evaluator_id": "completed", "version": 1}, "where": {"release": "2"}}
    await jurat.put(MONITORS, watch | {"monitor_id": "rate", "floor": 0.9})
    await jurat.put(MONITORS, watch | {"monitor_id": "mean", "statistic": "mean", "ceiling": 0.5})
    visitor = await signed_in(jurat)

    assert await numbers(visitor, "") == ["0", "0", "0", "7", "8 runs", "1 failed", "5 did not pass"]
    assert await rows(visitor, "/evaluations?label=fail&since=24h") == 10
    overview = (await visitor.get("")).text
    assert (
        await rows(visitor, re.search(r'href="/console([^"]+)">.{0,60}1 evaluation failed', overview)[1]) == 1
    )
    assert await numbers(visitor, "/monitors") == ["4 scored"] * 2
    assert await numbers(visitor, "/monitors/rate") == ["4 scored", "1 failed", "3 runs that did not pass"]
    assert await numbers(visitor, "/monitors/mean") == ["4 scored", "1 failed", "1 run above 0.50"]
    assert await numbers(visitor, "/why?evaluator_id=+completed@1+") == ["7 scored", "7 scored"]
    assert await numbers(visitor, "/why?monitor_id=rate") == ["4 scored", "0 scored"]
    to_add = re.search(r'/add-to-dataset\?([^"]+)">Add 3 runs', (await visitor.get("/monitors/rate")).text)[1]
    behind = await jurat.items("/evaluation/results", counted=True, label="fail", where="release=2")
    assert set(re.findall(r"run=(\w+)", to_add)) == {each["run_id"] for each in behind}


async def test_criteria_choices_and_feedback_open_what_they_count(judging, model):
    two = [{"name": name, "description": "It holds."} for name in ("grounded", "tone")]
    judge = await judging.evaluator(GROUNDED | {"criteria": two}, "judge")
    ended = "run.status == 'AGENT_RUN_STATUS_FAILED' ? 'broke' : 'held'"
    kinds = await judging.evaluator({"expression": ended, "choices": ["broke", "held"]}, "kinds")
    for number, run in enumerate((support_run(error="It broke."), support_run(), support_run())):
        run_id = await judging.ingest(run)
        model.enqueue(replies.verdict({"grounded": 0.0, "tone": float(number > 0)}))
        for evaluator in (judge, kinds):
            await judging.result(evaluator, run_id)
        for name, value in (
            ("thumbs", False),
            ("thumbs", number > 0),
            ("stars", number),
            ("mood", "ab"[number % 2]),
        ):
            await judging.score(run_id, name, value)
    visitor = await signed_in(judging)
    for watch, behind in (
        ({"evaluator": judge, "criterion": "tone", "floor": 0.9}, "1 run that did not pass"),
        ({"evaluator": kinds, "choice": "broke", "ceiling": 0.1}, "1 run with broke"),
        ({"evaluator": kinds, "choice": "broke", "floor": 0.9}, "2 runs without broke"),
        ({"score": "thumbs", "statistic": "pass_rate", "floor": 0.9}, "1 run marked false"),
        ({"score": "stars", "statistic": "p50", "floor": 2.0}, "2 runs below 2.00"),
        ({"score": "mood", "choice": "a", "ceiling": 0.1}, "2 runs with a"),
    ):
        await judging.put(MONITORS, {"monitor_id": "m", **watch})
        assert await numbers(visitor, "/monitors/m") == ["3 scored", behind]
    await judging.put(MONITORS, {"monitor_id": "m", "evaluator": judge, "floor": 0.9})
    for path in ("/monitors/m", "/why?monitor_id=m"):
        onward = re.findall(r'"/console/evaluators/judge/(\w+)\?version=1"', (await visitor.get(path)).text)
        assert onward == ["failures", "improve"]
    assert {"3 did not pass", "1 false"} <= set(await numbers(visitor, ""))
    overview = (await visitor.get("")).text
    choices = re.findall(r'href="/console([^"]+choice=\w+)">(\w+)<', overview)
    assert {name: await rows(visitor, link) for link, name in choices} == {
        "held": 2,
        "broke": 1,
        "a": 2,
        "b": 1,
    }
    for link in re.findall(r'href="/console(/why[^"]+)"', overview):
        assert "What changed in" in await visitor.read(unescape(link))


@pytest.mark.slow
async def test_what_waits_for_budget_is_in_the_backlog_and_a_waiting_backfill_shows(judging, model):
    model.script = lambda call: replies.verdict({"grounded": 0.9})
    await judging.set_budget(3)
    rule = await set_rule(judging, await judging.evaluator(GROUNDED, "grounded"))
    await ingest_many(judging, 10)
    await rule_when(judging, rule, over_budget=7, backlog=0, running=0)
    backfill = await start_backfill(judging, await judging.evaluator(GROUNDED, "second"))
    await backfill_when(judging, backfill, waiting_for="over_budget")
    visitor = await signed_in(judging)

    assert (await numbers(visitor, ""))[:4] == ["3", "0", "7", "7 waiting for budget"]
    waiting = (await judging.items("/evaluation/backlog"))[0]["subject_ref"]
    assert "a backlog of 7" in await visitor.read(f"/runs/{waiting}")
    sibling = await judging.server.project(judging.project.name)
    assert (await numbers(await signed_in(sibling), ""))[0] == "0 in this project"
    assert await numbers(visitor, "/rules") == ["7 waiting", "7 for budget"]
    assert await numbers(visitor, f"/rules/{rule['rule_id']}") == ["7"]
    assert "A backfill of second@1 is waiting, with 0 of 10 runs done" in await visitor.read("")
    for path in ("", "/rules", "/backfills", f"/backfills/{backfill['backfill_id']}"):
        page = await visitor.read(path)
        assert "budget of paid evaluations is spent" in page and "in Settings" in page
        assert "jurat budget" not in page
    free = await backfill_when(judging, await start_backfill(judging, COMPLETED), state="completed")
    assert await numbers(visitor, f"/backfills/{free['backfill_id']}") == ["10 scored"]
    first = await judging.get("/evaluation/backlog", limit=4)
    rest = await judging.items("/evaluation/backlog", cursor=first["next_cursor"])
    assert len({each["subject_ref"] for each in first["items"] + rest}) == len(first["items"] + rest) == 7


@pytest.mark.slow
async def test_the_overview_and_the_doctor_say_when_a_cap_leaves_no_room(jurat, model):
    visitor = await signed_in(jurat)
    assert "Needs a person" not in await visitor.read("")
    await jurat.set_policy()
    judge = await jurat.evaluator(GROUNDED, "grounded")
    own = f"/evaluation/budget/projects/{jurat.project.name}"

    async def both_say(text):
        [notice] = re.findall(r'<li><a href="/console/settings">.*', (await visitor.get("")).text)
        checks = (await jurat.post("/checkup", {}))["checks"]
        [check] = [each for each in checks if each["name"] == "budget"]
        assert (check["status"], text in check["detail"], text in unescape(notice)) == ("warning", True, True)

    await both_say("The organisation's budget allows no paid evaluation, since none is set.")
    await jurat.set_budget(0)
    await both_say("The organisation's budget allows no paid evaluation, since a cap is 0.")
    await jurat.set_budget(10, nanos=1000)
    await both_say("and the organisation's money cap of $0.000001 has")
    await jurat.set_budget()
    await jurat.put(own, {"daily_paid_evaluation_cap": 5, "daily_cost_cap_nanos": 1000})
    await both_say("The budget has no room for grounded@1")
    await jurat.put(own, {"daily_paid_evaluation_cap": 1})
    assert "Needs a person" not in await visitor.read("")
    model.enqueue(replies.verdict({"grounded": 0.9}))
    await jurat.result(judge, await jurat.ingest(support_run()))
    await both_say("The project has used up its daily cap of 1.")


@pytest.mark.slow
async def test_the_empty_overviews_snippet_gives_a_working_header_or_asks_for_the_key(jurat):
    page = (await (await signed_in(jurat)).get("")).text
    set_key, snippet = map(unescape, re.findall(r"<pre[^>]*>(.*?)</pre>", page, re.DOTALL))
    assert 'href="/console/settings#keys">make a key' in page

    def pasted(*lines):
        script = "\n".join((*lines, 'echo "$OTEL_EXPORTER_OTLP_HEADERS"'))
        return subprocess.run(["/bin/sh", "-c", script], env={}, capture_output=True, text=True)

    assert "JURAT_API_KEY: Set it to a key first" in pasted(snippet).stderr
    header = pasted(set_key.replace("your-key", jurat.key), snippet).stdout
    assert unquote(header.strip()) == f"Authorization=Bearer {jurat.key}"


async def test_why_refuses_a_mistyped_filter_and_the_page_keeps_it(jurat):
    await scorer(jurat.server.db, jurat.project)
    await jurat.ingest(support_run())
    [service] = [run["service"] for run in await jurat.items("/runs")]
    visitor = await signed_in(jurat)
    for typo, valid in (("status=faild", "Use completed or failed."), ("service=typo", f"are: {service}.")):
        asked = {"evaluator_id": "completed", "where": typo}
        refused(await jurat.request("GET", "/evaluation/why", params=asked), 400, "invalid_request", valid)
        page = await visitor.request("GET", "/why", params=asked)
        assert valid in text_of(page) and f">{typo}</textarea>" in page.text
    for query, said in (
        ("evaluator_id=completed@9", "no evaluator completed@9"),
        ("score=a&since=x", "not a time"),
    ):
        page = await visitor.get(f"/why?{query}")
        assert said in text_of(page) and 'aria-invalid="true"' in page.text
