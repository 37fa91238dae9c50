import shlex
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from engine.evaluations.evaluation import ExecutionResult, Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import CriterionScore, Label, Scored, Unmeasured
from engine.evaluations.provenance import Provenance
from engine.evaluations.subjects import SubjectKind, SubjectName
from services.why import windows
from services.why.query import WhyQuery
from store.database import now
from store.evaluations import evaluations
from store.evaluators import evaluators
from store.tables.scores import outside_scores
from store.tables.traces import runs
from tests.support.client import GROUNDED, INTENT, succeeded
from tests.support.coding_agent import agent_of
from tests.support.console import signed_in
from tests.support.experiments import EXACT, Experiment, crashed, dataset, item, right, wrong
from tests.support.scores import FAIL, PASS, scorer
from tests.support.spans import agent, chat, tool, trace

pytestmark = pytest.mark.slow

WHY = "/evaluation/why"
EARLIER = timedelta(minutes=90)
ODD_TOOL = "<b>look\"up's é%"


def named(findings):
    return [(each["kind"], each["name"], each["value"]) for each in findings]


async def send(jurat, count, ago=timedelta(0), error=None):
    traces = [trace(agent(tool(ODD_TOOL, error=error), chat())) for _ in range(count)]
    batch, ids = ExportTraceServiceRequest(), [each.run_id for each in traces]
    for each in traces:
        batch.MergeFrom(each.request())
    succeeded(await jurat.request("POST", "/traces/import", content=batch.SerializeToString()))
    async with jurat.server.db.write() as conn:
        await conn.execute(runs.update().where(runs.c.run_id.in_(ids)).values(received_at=now() - ago))
    return ids


async def record(jurat, ref, outcomes, model=None):
    async with jurat.server.db.write() as conn:
        version = await evaluators.find_version(conn, jurat.project.project_id, *ref.values())
        found = [
            (
                Request(version, SubjectName(SubjectKind.RUN, run_id), Origin.BACKFILL),
                ExecutionResult(outcome, Provenance(version.digest, model=model)),
            )
            for run_id, outcome in outcomes.items()
        ]
        await evaluations.put_results(conn, found, "test")


async def test_a_new_tool_error_is_named_and_each_link_lists_exactly_its_runs(jurat):
    scoring = await scorer(jurat.server.db, jurat.project)
    fine = await send(jurat, 60, EARLIER) + await send(jurat, 30)
    broken = await send(jurat, 30, error="Card 4242 was declined.")
    async with jurat.server.db.write() as conn:
        await scoring.put(conn, dict.fromkeys(fine, PASS) | dict.fromkeys(broken[1:], FAIL))

    answer = await jurat.get(WHY, evaluator_id="completed", version=1, since="1h")
    assert named(answer["slices"]) == [("new", "tool_error", ODD_TOOL)]
    assert (answer["before"]["count"], answer["after"]["count"], answer["scoring"]) == (60, 59, [])
    [finding] = answer["slices"]
    path, _, query = finding["runs_url"].removeprefix("/api/v1").partition("?")
    listed = await jurat.get(path, **dict(parse_qsl(query)), limit=20)
    rest = await jurat.get(path, **dict(parse_qsl(query)), cursor=listed["next_cursor"])
    assert [row["run_id"] for row in listed["items"] + rest["items"]] == sorted(broken[1:])
    assert set(await jurat.run_ids(finding["slice"])) == set(broken)
    assert not await jurat.run_ids("step:tool_error=<b>look")

    printed = (await jurat.cli("why", "completed@1", "--since", "1h")).out
    assert answer["summary"] in printed and "4242" not in printed
    command = shlex.split(printed.partition("List them: jurat")[2].splitlines()[0])
    assert len((await jurat.cli(*command, "--json")).json["items"]) == finding["after"]["count"] == 29
    async with agent_of(jurat) as coder:
        [told] = (await coder.call("why", evaluator="completed@1", since="1h"))["slices"]
        pages = await coder.all_pages("list_runs_of_finding", runs_query=told["runs_query"])
    assert told["sentence"] == finding["sentence"]
    assert [row["run_id"] for page in pages for row in page["items"]] == sorted(broken[1:])
    visitor = await signed_in(jurat)
    page = (await visitor.get("/why?evaluator_id=completed&since=1h")).text
    assert "&lt;b&gt;look" in page and "<b>look" not in page
    assert broken[1] in (await visitor.get(f"/why/runs?{query}")).text

    async with jurat.server.db.read() as conn:
        arrived = await conn.scalar(
            runs.select().with_only_columns(runs.c.received_at).filter_by(run_id=broken[0])
        )
    bounds = {"since": arrived.isoformat(), "until": (arrived + timedelta(minutes=1)).isoformat()}
    short = await jurat.get(WHY, evaluator_id="completed", **bounds)
    assert [(short[side]["count"], short[side]["mean"]) for side in ("before", "after")] == [(30, 1), (29, 0)]

    empty = await jurat.get(WHY, evaluator_id="completed", since="3h")
    assert (empty["outcome"], empty["slices"]) == ("too_little_data", [])
    assert "no results in the earlier window" in empty["summary"]

    for run_id in fine[50:70] + broken[:10]:
        await jurat.score(run_id, "thumbs", run_id in fine)
    async with jurat.server.db.write() as conn:
        early = outside_scores.update().where(outside_scores.c.run_id.in_(fine[:60]))
        await conn.execute(early.values(minute=outside_scores.c.minute - 90))
    thumbs = await jurat.get(WHY, score="thumbs", since="1h")
    assert (thumbs["before"]["mean"], thumbs["after"]["mean"]) == (1, 0.5)
    assert thumbs["scoring"] == []
    await jurat.score(broken[0], "mood", "sad")
    assert "Check its spelling" in (await jurat.get(WHY, score="mood", choice="sda"))["notes"][0]


async def test_runs_that_retention_deleted_do_not_make_every_value_look_new(jurat):
    scoring = await scorer(jurat.server.db, jurat.project)
    old, new = await send(jurat, 100, EARLIER), await send(jurat, 100)
    async with jurat.server.db.write() as conn:
        await scoring.put(conn, dict.fromkeys(old[:50] + new[:25], PASS) | dict.fromkeys(new[25:50], FAIL))
        await conn.execute(runs.delete().where(runs.c.run_id.in_(old[6:94])))
    answer = await jurat.get(WHY, evaluator_id="completed", since="1h")
    assert (answer["outcome"], answer["slices"], answer["scoring"]) == ("unexplained", [], [])
    assert "no stored run" in answer["notes"][0] and answer["notes"][0].endswith(": 44.")


async def test_a_busy_user_and_lost_coverage_each_list_their_runs(jurat):
    scoring = await scorer(jurat.server.db, jurat.project)
    await scoring.stream([PASS] * 60, now() - EARLIER)
    await scoring.stream([PASS] * 60)
    busy = await scoring.stream([FAIL] * 30, user_id="ada")
    lost = await scoring.stream([Unmeasured(("run.status",))] * 40)
    answer = await jurat.get(WHY, evaluator_id="completed", since="1h")
    findings = answer["slices"] + answer["scoring"]
    assert named(findings) == [("new", "user", "one busy"), ("coverage", "coverage", "unmeasured")]
    visitor = await signed_in(jurat)
    for finding, counted, state in zip(findings, (busy, lost), ("scored", "unmeasured"), strict=True):
        query = finding["runs_url"].partition("?")[2]
        listed = await jurat.items(f"{WHY}/runs", **dict(parse_qsl(query)))
        assert {(row["run_id"], row["state"]) for row in listed} == {(run_id, state) for run_id in counted}
    assert "unmeasured" in (await visitor.read(f"/why/runs?{query}")).lower()
    printed = await jurat.cli("why", "completed", "--since", "1h", "--runs", finding["slice"])
    assert printed.out.count("unmeasured") == 40

    looping = await scoring.stream([FAIL] * 110)
    async with jurat.server.db.write() as conn:
        await conn.execute(runs.update().where(runs.c.run_id.in_(looping)).values(session_key="s-1"))
    answer = await jurat.get(WHY, evaluator_id="completed", since="1h")
    assert "session_key=s-1" in [each["slice"] for each in answer["slices"]]


async def test_a_choice_a_criterion_and_a_change_of_judge_are_told_apart(jurat):
    criteria = [{"name": name, "description": "It holds."} for name in ("facts", "tone")]
    judge = await jurat.evaluator(GROUNDED | {"criteria": criteria}, "judge")
    intent = await jurat.evaluator(INTENT, "intent", "classifier")
    first, second = "refund", "delivery"
    ids = await send(jurat, 60, EARLIER) + await send(jurat, 60)

    def verdict(tone):
        parts = (CriterionScore("facts", 1, 1), CriterionScore("tone", float(tone), 1))
        return replace(PASS if tone else FAIL, criteria=parts)

    await record(
        jurat,
        intent,
        {
            run: Scored(None, Label.CLASSIFIED, "", choices=((first, second)[n % 2],))
            for n, run in enumerate(ids)
        },
    )
    await record(jurat, judge, {run: verdict(n < 60 or n % 2) for n, run in enumerate(ids)}, "small")
    answer = await jurat.get(WHY, evaluator_id="judge", since="1h")
    assert named(answer["slices"]) == [
        ("changed", "result:intent", first),
        ("criterion", "criterion", "tone"),
    ]
    share = await jurat.get(WHY, **intent, choice=first, since="1h")
    assert (share["outcome"], share["after"]["mean"]) == ("no_change", 0.5)

    await jurat.post("/evaluation/evaluators/judge/versions", {"config": GROUNDED})
    await record(jurat, judge | {"version": 2}, dict.fromkeys(ids[60:], FAIL), "large")
    answer = await jurat.get(WHY, evaluator_id="judge", since="1h")
    assert sorted(named(answer["scoring"])) == [
        ("judge", "judge:model", "large"),
        ("judge", "judge:version", "2"),
    ]
    assert (answer["after"]["count"], answer["slices"]) == (60, [])
    assert "the judge changed" in answer["summary"]


async def test_two_experiments_are_paired_by_item_and_tags_need_the_policy(jurat):
    await jurat.allow_judging()
    cases = await dataset(jurat, [item(n, tags=["refunds" if n < 15 else "orders"]) for n in range(40)])
    exact = await jurat.evaluator(EXACT, "exact", "output_check")
    old, new = [await Experiment.begin(jurat, cases, exact) for _ in range(2)]
    await old.finish(*map(right, range(40)))
    await new.finish(crashed(0), *map(wrong, range(1, 14)), *map(right, range(14, 40)))

    both = {"experiment_id": new.name, "baseline_id": old.name}
    answer = await jurat.get(WHY, **both)
    assert named(answer["slices"]) == [("changed", "tag", "refunds")]
    assert answer["after"] == {"count": 40, "mean": 26 / 40, "share": 1}
    assert "Answers that crashed: 1, against 0 in the baseline." in answer["notes"]
    narrow = await (await jurat.with_scopes("read")).request("GET", WHY, params=both)
    assert narrow.json()["outcome"] == "unexplained" and "refunds" not in narrow.text
    assert "Tags were not tried" in narrow.json()["notes"][0]


async def test_a_measurement_is_explained_by_its_mean_or_by_a_monitors_limit(jurat):
    scoring = await scorer(jurat.server.db, jurat.project, "latency", {"measurement": "run.duration_ms"})

    def taking(ms):
        return [Scored(ms + n, Label.MEASURED, "", "milliseconds") for n in range(40)]

    for ago, release, ms in ((EARLIER, "a", 100), (EARLIER, "b", 100), (None, "a", 100), (None, "b", 900)):
        await scoring.stream(taking(ms), ago and now() - ago, release=release)
    monitor = {"monitor_id": "slow", "evaluator": {"evaluator_id": "latency", "version": 1}}
    await jurat.put("/evaluation/monitors", monitor | {"statistic": "p95", "ceiling": 500})
    by_mean = await jurat.get(WHY, evaluator_id="latency", since="1h")
    by_limit = await jurat.get(WHY, monitor_id="slow")
    assert named(by_mean["slices"]) == named(by_limit["slices"]) == [("changed", "release", "b")]
    assert by_mean["summary"].startswith("The mean rose from 119.5 milliseconds to 519.5 milliseconds")
    assert by_limit["summary"].startswith("The share of at most 500 milliseconds fell from 100.0% to 50.0%")

    ctx, query = SimpleNamespace(db=scoring.db), WhyQuery("latency", since=now() - timedelta(hours=1))
    sample = await windows.read(ctx, await windows.of_query(ctx, scoring.project_id, query), most=40)
    assert 50 < len(sample.rows) < 110 and "one in 2" in sample.notes[0]


async def test_a_question_that_cannot_be_answered_names_its_field(jurat):
    await jurat.evaluator(INTENT, "intent", "classifier")
    for params, status, word in (
        ({}, 400, "evaluator_id"),
        ({"evaluator_id": "intent"}, 400, "Name the choice"),
        ({"evaluator_id": "intent", "since": "1h", "until": "2h"}, 400, "until"),
        ({"evaluator_id": "intent", "where": "step:colour=red"}, 400, "step:tool_error"),
        ({"monitor_id": "m", "criterion": "tone"}, 400, "criterion"),
        ({"monitor_id": "m"}, 404, "monitor"),
        ({"evaluator_id": "intent", "version": 2}, 404, "intent@2"),
        ({"score": "thumbs"}, 404, "thumbs"),
    ):
        response = await jurat.request("GET", WHY, params=params)
        assert (response.status_code, word in response.text) == (status, True), response.text
