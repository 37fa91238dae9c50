import asyncio
import base64
import json

import pytest

from tests.support.client import COMPLETED
from tests.support.console import signed_in
from tests.support.problems import refused
from tests.support.spans import agent, support_run, trace
from tests.support.waiting import until

RUN_ID = "ab" * 16


async def summary_of(jurat, name, **more):
    return (await jurat.get("/evaluation/summaries", score=name, **more))["outside"]


async def as_langfuse(jurat, path, body):
    headers = {"Authorization": f"Basic {base64.b64encode(f'pk:{jurat.key}'.encode()).decode()}"}
    return await jurat.server.http.post(f"{jurat.server.url}/api/public/{path}", json=body, headers=headers)


async def test_a_score_may_come_before_its_trace_and_then_shows_on_the_run(judging):
    sender, run = await judging.with_scopes("feedback"), support_run(session__id="s-1")
    await sender.score(run.run_id.upper(), "thumbs", False, comment="Wrong <b>day</b>.")
    await sender.post("/scores", {"session_key": "s-1", "name": "stars", "value": 4})
    await judging.ingest(run)
    shown = (await judging.get(f"/runs/{run.run_id}"))["scores"]
    assert [(s["name"], s["value"], s["comment"]) for s in shown] == [
        ("thumbs", False, "Wrong <b>day</b>."),
        ("stars", 4, None),
    ]
    assert await judging.run_ids("score:thumbs=false", "score:stars>=4") == {run.run_id}
    assert await judging.run_ids("score:stars<4") == await judging.run_ids("score:thumbs=true") == set()
    refused(await sender.request("GET", "/scores"), 403, "missing_scope")
    visitor = await signed_in(judging)
    assert "Wrong <b>day</b>." in await visitor.read(f"/runs/{run.run_id}")
    assert "1 false" in await visitor.read("")
    other = await judging.server.project()
    await other.ingest(run)
    assert await other.items("/scores") == [] and await other.run_ids("score:thumbs=false") == set()


async def test_an_id_makes_one_score_and_only_a_subjects_newest_counts(jurat):
    first = await asyncio.gather(*(jurat.score(RUN_ID, "thumbs", True, id="click-1") for _ in range(5)))
    assert all(each == first[0] for each in first)
    taken = await jurat.request(
        "POST", "/scores", json={"run_id": "cd" * 16, "name": "thumbs", "value": False, "id": "click-1"}
    )
    refused(taken, 409, "score_id_taken")
    second = await jurat.score(RUN_ID, "thumbs", False)
    assert [(s["value"], s["replaced"]) for s in await jurat.items("/scores", run_id=RUN_ID)] == [
        (False, False),
        (True, True),
    ]
    assert [(s["scored"], s["passed"]) for s in await summary_of(jurat, "thumbs")] == [(1, 0)]
    await jurat.request("DELETE", f"/scores/{second['id']}")
    assert [(s["scored"], s["passed"]) for s in await summary_of(jurat, "thumbs")] == [(1, 1)]
    assert (await jurat.score(RUN_ID, "thumbs", False, id="click-1"))["value"] is False
    assert len(await jurat.items("/scores")) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"value": "a sentence " * 10},
        {"value": None},
        {"value": 1e300},
        {"run_id": "x"},
        {"session_key": "s"},
        {"name": "a=b"},
    ],
)
async def test_a_faulty_score_is_refused(jurat, change):
    body = {"run_id": RUN_ID, "name": "thumbs", "value": True} | change
    refused(await jurat.request("POST", "/scores", json=body), 400, "invalid_request", *change)


async def test_numbers_words_and_slices_are_summed_apart(jurat):
    for value, word, release in ((-1, "reopened", "1"), (-1, "closed", "1"), (1, "closed", "2")):
        run_id = await jurat.ingest(support_run(app__release=release))
        await jurat.score(run_id, "vote", value)
        await jurat.score(run_id, "ticket", word)
    [votes] = await summary_of(jurat, "vote", group_by="score:ticket", where="release=1")
    assert {g["value"]: g["mean"]["estimate"] for g in votes["groups"]} == {"reopened": -1, "closed": -1}
    [ticket] = await summary_of(jurat, "ticket")
    assert ticket["mean"] is None and [(c["name"], c["count"]) for c in ticket["choices"]] == [
        ("closed", 2),
        ("reopened", 1),
    ]
    groups = await jurat.items("/run-groups", group_by="score:vote")
    assert [(g["value"], g["runs"]) for g in groups] == [("-1", 2), ("1", 1)]
    assert "66.7%" in (await jurat.cli("scores", "summary")).out
    assert "reopened" in await (await signed_in(jurat)).read("")


async def test_a_comment_is_content(jurat):
    await jurat.score(RUN_ID, "thumbs", False, comment="I am zq7marker.")
    assert "no content policy" in (await jurat.items("/scores"))[0]["comment_withheld"]
    await jurat.set_policy()
    assert (await (await jurat.with_scopes("read")).items("/scores"))[0]["comment"] is None
    assert (await jurat.request("DELETE", f"/runs/{RUN_ID}/content")).json()["comments"] == 1
    await jurat.score(RUN_ID, "stars", 1, comment="Still zq7marker.")
    kept = await jurat.items("/scores")
    assert [(s["value"], s["comment"], "erased" in s["comment_withheld"]) for s in kept] == [
        (1, None, True),
        (False, None, True),
    ]


async def test_a_link_posts_one_declared_score_until_it_expires_or_its_key_is_revoked(jurat):
    made = await jurat.post("/keys", {"name": "site", "scopes": ["feedback"]})
    sender, http = type(jurat)(jurat.server, made["key"]), jurat.server.http
    url = (await sender.post("/score-links", {"run_id": RUN_ID, "name": "thumbs"}))["url"]
    for value in (True, False):
        response = await http.post(
            url, content=json.dumps({"value": value}), headers={"Content-Type": "text/plain"}
        )
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (204, "*")
    assert [(s["run_id"], s["value"]) for s in await jurat.items("/scores")] == [(RUN_ID, False)]
    refused(await http.post(url, json={"value": 1}), 400, "invalid_request", "[true, false]")
    refused(await http.post(url, json={"value": True, "run_id": "cd" * 16}), 400, "invalid_request", "run_id")
    other = (await sender.post("/score-links", {"run_id": "cd" * 16, "name": "thumbs", "expires_in": "1s"}))[
        "url"
    ]
    for forged in (
        f"{other.rpartition('.')[0]}.{url.rpartition('.')[2]}",
        url[:-2],
        f"{jurat.server.url}/feedback/é",
    ):
        refused(await http.post(forged, json={"value": True}), 403, "invalid_link")

    async def expired():
        return (await http.post(other, json={"value": True})).status_code == 410

    await until(expired)
    await jurat.request("DELETE", f"/keys/{made['key_id']}")
    refused(await http.post(url, json={"value": True}), 403, "invalid_link")


async def test_langfuse_batches_keep_the_good_scores_and_name_the_bad(jurat):
    good = {
        "id": "a",
        "traceId": RUN_ID,
        "name": "user feedback",
        "value": 1.0,
        "dataType": "BOOLEAN",
        "metadata": {},
    }
    response = await as_langfuse(jurat, "scores", [good, good | {"id": "b", "traceId": "legacy"}])
    assert (response.status_code, response.json()["accepted"]) == (207, 1)
    assert response.json()["errors"][0]["message"].startswith("traceId")
    step = good | {
        "id": "c",
        "observationId": "0" * 15 + "1",
        "dataType": "CATEGORICAL",
        "value": "partly right",
    }
    events = [
        {"id": "e1", "type": "score-create", "body": step},
        {"id": "e2", "type": "trace-create", "body": {}},
    ]
    answer = (await as_langfuse(jurat, "ingestion", {"batch": events, "metadata": {}})).json()
    assert ([each["id"] for each in answer["successes"]], [each["id"] for each in answer["errors"]]) == (
        ["e1"],
        ["e2"],
    )
    assert [(s["value"], s["span_id"]) for s in await jurat.items("/scores")] == [
        ("partly right", "0" * 15 + "1"),
        (True, None),
    ]
    refused(
        await as_langfuse(await jurat.with_scopes("ingest"), "scores", [good]),
        403,
        "missing_scope",
        "feedback",
    )


async def test_verdicts_are_set_against_outcomes_on_the_same_runs(jurat):
    reliable, runs = await jurat.evaluator(COMPLETED, "reliable"), []
    for error, stars in ((None, 5), (None, 1), ("Down.", 2), (None, None)):
        runs.append(await jurat.ingest(trace(agent(error=error))))
        await jurat.result(reliable, runs[-1])
        if stars:
            await jurat.score(runs[-1], "stars", stars)
    path = "/evaluation/evaluators/reliable/versions/1/outcomes"
    report = await jurat.get(path, outcome="score:stars>=4")
    assert list(report["figures"]["confusion"].values()) == [1, 1, 0, 1]
    assert (report["verdicts"], report["without_outcome"], report["good_when_passed"]["estimate"]) == (
        4,
        1,
        0.5,
    )
    assert [each["run_id"] for each in report["disagreements"]] == [runs[1]]
    refused(
        await jurat.request("GET", path, params={"outcome": "result:reliable"}),
        400,
        "invalid_request",
        "own verdict",
    )
    refused(
        await jurat.request("GET", path, params={"outcome": "score:stars"}), 400, "invalid_request", ">=4"
    )
    watch = {"monitor_id": "m", "score": "stars", "statistic": "pass_rate", "floor": 0.5}
    refused(
        await jurat.request("PUT", "/evaluation/monitors", json=watch), 400, "invalid_request", "is a number"
    )
    assert runs[1] in (await jurat.cli("evaluators", "outcomes", "reliable@1", "score:stars>=4")).out
    assert "3 of its 4 verdicts" in await (await signed_in(jurat)).read(
        "/review/outcomes/reliable?outcome=score:stars>=4"
    )
