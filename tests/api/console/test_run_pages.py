"""The pages of runs, evaluations and search: what they say, and what their boxes take."""

import re
from html import unescape

from tests.support.client import COMPLETED, GROUNDED, INTENT, WHOLE_RUN
from tests.support.console import signed_in, text_of, waiting_call
from tests.support.sampling import BACKFILLS, explained_as, set_rule, start_backfill
from tests.support.scripted_model import replies
from tests.support.spans import agent, chat, support_run, trace
from tests.support.waiting import until


def links(response):
    return [unescape(link) for link in re.findall(r'href="/console([^"]*)"', response.text)]


def rows(response):
    return re.findall(r'id="row-(\w+)"', response.text)


async def test_a_verdict_made_with_no_content_is_marked_and_never_green(judging, model):
    model.enqueue(replies.verdict({"grounded": 1}, "Nothing amiss."))
    judge, run_id = await judging.evaluator(GROUNDED, "grounded"), await judging.ingest(support_run())
    result = await (await judging.with_scopes("evaluate")).result(judge, run_id)
    visitor, own = await signed_in(judging), f"/evaluations/{result['evaluation_id']}"
    for path in ("/runs", f"/runs/{run_id}", "/evaluations", own, "/search?q=amiss"):
        page = await visitor.get(path)
        assert "saw no content</span>" in page.text and "monitors leave this verdict out" in page.text, path
        assert not re.search(r'badge good">(1 )?pass', page.text), path


async def test_an_approved_evaluation_says_everywhere_that_it_waits_for_budget(judging, model):
    approval = await waiting_call(judging, model)
    await judging.set_budget(nanos=(await judging.budget())["cost_today_nanos"] + 1)
    await judging.decide(approval)

    async def waits():
        return (await judging.items("/evaluation/evaluations"))[0]["waits_for_budget"]

    await until(waits)
    admin, reader = await signed_in(judging), await signed_in(await judging.with_scopes("read"))
    assert "1 waiting for budget" in await admin.read("/runs")
    run = f"/runs/{approval['subject_ref']}"
    for path in (run, "/evaluations", f"/evaluations/{approval['evaluation_id']}"):
        page = await admin.read(path)
        assert "It waits for room in the budget" in page and "being scored" not in page, path
        assert "can raise it in Settings." in page and "jurat budget" not in page, path
    assert "can raise it in Settings." in await reader.read(run)
    [evaluation] = await judging.items("/evaluation/evaluations")
    await set_rule(judging, evaluation["evaluator"])
    assert "waits for room in the budget" in (await judging.get(f"{run}/explain"))["rules"][0]["reason"]


async def test_a_run_says_what_its_rule_and_its_backfills_will_do_next(judging):
    await judging.set_budget(0)
    judge = await judging.evaluator(GROUNDED, "grounded")
    covered, other = await judging.ingest(support_run()), await judging.ingest(trace(agent(name="other")))
    backfill = await start_backfill(judging, judge, where={"agent_name": "support"})
    visitor = await signed_in(judging)
    assert "A backfill will score it when it can go on." in await visitor.read(f"/runs/{covered}")
    assert backfill["backfill_id"] in (await judging.cli("explain", covered)).out
    assert (await judging.get(f"/runs/{other}/explain"))["backfills"] == []
    await judging.post(f"{BACKFILLS}/{backfill['backfill_id']}/cancel")
    assert "cancelled before it scored this run. Resume it under" in await visitor.read(f"/runs/{covered}")

    await judging.set_budget()
    await judging.set_policy(model_transcript={"judge_transfer": "deny"})
    await judging.evaluate(judge, covered)
    await explained_as(judging, covered, await set_rule(judging, judge), "withheld")
    page = await visitor.read(f"/runs/{covered}")
    assert "Allow it in Settings. The rule has no retry planned. To try again," in page
    assert "has a backlog of 0" in page


async def test_the_boxes_take_what_the_console_prints_and_show_a_bad_filter_in_place(judging):
    first, twin = "abcdef12" + "0" * 24, "abcdef13" + "f" * 24
    check = await judging.evaluator(COMPLETED, "works")
    for run_id in (first, twin):
        await judging.result(check, await judging.ingest(trace(agent(), run_id=run_id)))
    await judging.post("/evaluation/evaluators/works/versions", {"config": COMPLETED})
    await judging.result({**check, "version": 2}, first)
    visitor = await signed_in(judging)
    for path in ("/runs?id=+ABCDEF12+", "/runs?id=step+abcdef12/0badcafe", "/runs/abcdef12"):
        assert f"{first} Label this run" in await visitor.read(path)
    several = await visitor.get("/runs?id=abcdef1")
    assert rows(several) == [twin, first] and "several runs" in several.text
    assert "No run's id begins like that" in await visitor.read("/runs?id=abcdef14")
    assert "Open the run" in await visitor.read("/search?q=abcdef12+")
    stranger = await signed_in(await judging.server.project())
    assert "No run's id begins like that" in await stranger.read("/runs?id=abcdef12")
    for path, count in {
        "/evaluations?evaluator_id=works%401+": 2,
        "/evaluations?evaluator_id=+works&run_id=abcdef12": 2,
        "/evaluations?evaluator_id=works%402&version=1": 1,
        "/runs?agent_name=support+&where=service+%3D+support": 2,
    }.items():
        assert len(rows(await visitor.get(path))) == count, path

    for path, typed, said in (
        ("/runs?id=", "nonsense", "Trace id: A run's id has 32 characters"),
        ("/runs?where=", "colour", "Attribute or score: 'colour' has no value"),
        ("/runs?score=result:works&value=", "good", "Its value: works gives pass or fail"),
        ("/runs?order=", "lowest", "Choose the score"),
        ("/runs?since=", "soon", "Arrived: 'soon' is not a time"),
        ("/evaluations?run_id=", "abcdef1", "Run: The ids of several runs begin with abcdef1."),
        ("/evaluations?version=", "latest", "Version: Name a version exactly"),
        ("/search?q=order&evaluator_id=", "gone", "no evaluator gone"),
        ("/evaluations?charged_on=", "soon", "Charged on: This must be a day"),
        ("/sessions?since=", "soon", "Last run: 'soon' is not a time"),
    ):
        page = await visitor.get(path + typed)
        assert page.status_code in (400, 404) and 'role="search"' in page.text, path
        assert said in text_of(page) and f'value="{typed}"' in page.text, path
    linked = await visitor.get("/evaluations?since=2020-01-01T00:00Z&until=1h")
    assert 'value="2020-01-01T00:00Z" selected' in linked.text and 'name="until" value="1h"' in linked.text


async def test_runs_are_filtered_and_sorted_by_any_score(judging, model):
    criteria = [{"name": name, "description": "It is so."} for name in ("true", "kind")]
    judge = await judging.evaluator(WHOLE_RUN, "quality", criteria=criteria)
    intent = await judging.evaluator(INTENT, "intent")
    a, b, c, _unscored = [await judging.ingest(support_run()) for _ in range(4)]
    for run_id, true, kind, stars, choice in (
        (a, 0.9, 1, 2, "refund"),
        (b, 0.1, 0.5, 5, "delivery"),
        (c, 1, 0, 2, "other"),
    ):
        model.enqueue(replies.reasoned_verdict({"true": true, "kind": kind}), replies.classification(choice))
        await judging.result(judge, run_id)
        classified = await judging.result(intent, run_id)
        await judging.score(run_id, "stars", stars, comment="Slow to answer.")
    await judging.score(a, "thumbs", False)
    for sort, order in {
        "result:quality": [(b, 0.3), (c, 0.5), (a, 0.95)],
        "-result:quality@1/kind": [(a, 1), (b, 0.5), (c, 0)],
        "result:intent": [(b, "delivery"), (c, "other"), (a, "refund")],
        "score:stars": [(c, 2), (a, 2), (b, 5)],
        "-score:stars": [(b, 5), (c, 2), (a, 2)],
        "score:thumbs": [(a, False)],
    }.items():
        found, more = [], {}
        while more is not None:
            page = await judging.get("/runs", sort=sort, limit=1, **more)
            found += [(run["run_id"], run["sort_value"]) for run in page["items"]]
            more = page["next_cursor"] and {"cursor": page["next_cursor"]}
        assert found == order, sort
    assert (await judging.request("GET", "/runs?sort=result:quality/none")).status_code == 400

    visitor = await signed_in(judging)
    page = await visitor.get("/runs?score=result:quality&value=<0.9&order=highest")
    assert rows(page) == [c, b] and "intent: other" in text_of(page) and "stars: 2" in text_of(page)
    assert all(f'value="{name}"' in page.text for name in ("result:quality/kind", "score:thumbs"))
    assert rows(await visitor.get("/runs?score=score:stars&value=2&where=result:intent=refund")) == [a]
    run = await visitor.read(f"/runs/{b}")
    assert "true0.10A scripted reason." in run and "Slow to answer." in run
    [same] = [
        each
        for each in links(await visitor.get(f"/evaluations/{classified['evaluation_id']}"))
        if "where" in each
    ]
    assert rows(await visitor.get(same)) == [c]


async def test_the_list_shows_questions_only_where_the_policy_allows_and_audits_that(judging):
    kept, erased = [await judging.ingest(support_run(f"SECRET {word}")) for word in ("kept", "erased")]
    await judging.request("DELETE", f"/runs/{erased}/content")
    visitor = await signed_in(judging)
    page = await visitor.read("/runs")
    assert "SECRET kept" in page and "SECRET erased" not in page and "content erased" in page
    assert [entry["target"] for entry in await judging.items("/audit", action="content.exported")] == [
        "questions"
    ]
    assert (await judging.get("/run-questions", run_id=[kept, erased]))["questions"] == {kept: "SECRET kept"}
    talk = await judging.ingest(
        trace(agent(chat(question="Book it.", answer="Done."), chat(question="Bye.", answer="Bye.")))
    )
    assert (await judging.get("/run-questions", run_id=talk))["questions"] == {talk: "Book it."}
    assert "SECRET" not in await (await signed_in(await judging.with_scopes("read"))).read("/runs")
    for denied in (["model_transcript"], ["model_transcript", "tool_arguments"]):
        await judging.set_policy(**{kind: {"read": "deny"} for kind in denied})
        page = await visitor.read("/runs")
        assert "SECRET" not in page and "Questions are not shown. model_transcript content is" in page


async def test_labelling_and_adding_to_a_dataset_are_offered_by_scope(judging):
    run_id = await judging.ingest(support_run(error="It broke."))
    await judging.result(await judging.evaluator(COMPLETED, "works"), run_id)
    owner, reader = (
        await signed_in(judging),
        await signed_in(await judging.with_scopes("read", "content:read")),
    )
    offers = {f"/review/runs/{run_id}", f"/add-to-dataset?run={run_id}"}
    assert offers <= set(links(await owner.get(f"/runs/{run_id}")))
    assert offers.isdisjoint(links(await reader.get(f"/runs/{run_id}")))
    for path in ("/runs", "/evaluations", "/search?q=order"):
        assert f'name="run" value="{run_id}"' in (await owner.get(path)).text, path
        assert 'name="run"' not in (await reader.get(path)).text, path
    failures = "evaluator_id=works&version=1&label=fail"
    assert f"/add-to-dataset?{failures}&limit=1000" in links(await owner.get(f"/evaluations?{failures}"))
    assert "Add all" not in await owner.read(f"/evaluations?{failures}&origin=on_demand")
