import asyncio
import json
import secrets
import sys
from datetime import timedelta

import pytest

from engine.marker import own_trace_id
from jurat import Client, experiment_async
from services.erasure.users import WATCH
from store.database import now
from store.tables.erasures import erasures, run_users
from store.tables.traces import runs
from tests.support.client import GROUNDED, succeeded
from tests.support.console import signed_in
from tests.support.erasing import audited, erase_user, finished, start_erasing
from tests.support.experiments import EXACT, Experiment, dataset, item, right
from tests.support.problems import refused
from tests.support.scripted_model import replies
from tests.support.spans import START_NS, agent, chat, trace
from tests.support.tables import tables_holding
from tests.support.waiting import until

pytestmark = pytest.mark.slow

USER = "team/a b+c@example.com"
ON_OUTPUT = GROUNDED | {"template_version": 2}
LOGGING_TARGET = "import sys; open('asked', 'a').write(sys.stdin.read()); print('answer-0')"


def turn(text, number=0, inner=None, ids=None, **attributes):
    said = chat(question=text, answer=f"You said {text}", **(inner or {}))
    return trace(agent(said, **attributes), start_ns=START_NS + number * 10**10, **(ids or {}))


def counts(receipt):
    removed = {name: count for name, count in receipt["removed"].items() if count}
    return removed, {each["kind"]: each["run_ids"] or each["count"] for each in receipt["may_remain"]}


async def erased_runs(jurat):
    return {run["run_id"] for run in await jurat.items("/runs") if run["content_erased"]}


async def add_runs(jurat, *run_ids, name="cases"):
    body = {"run_ids": run_ids, "expect_recorded": True, "partial_history": True}
    return (await jurat.post(f"/datasets/{name}/runs", body))["version"]


async def age(jurat, run_id, days):
    async with jurat.server.db.write() as conn:
        await conn.execute(runs.update().filter_by(run_id=run_id).values(received_at=now() - timedelta(days)))


async def links(jurat):
    async with jurat.server.db.read() as conn:
        return (await conn.execute(run_users.select().filter_by(project_id=jurat.project.project_id))).all()


async def test_a_users_runs_are_found_however_they_name_the_user_and_no_others(judging):
    word, neighbour = secrets.token_hex(8), await judging.server.project()
    theirs = [
        turn(word, user__id=USER, session__id="own"),
        turn(word, 1, session__id="own"),
        turn(word, inner={"langfuse__user__id": USER}, user__id="operator"),
        turn(word, enduser__id=USER, session__id="shared"),
        turn(word, user__id=USER, session__id=USER),
    ]
    shared = [
        turn("kept", 1, user__id="another", session__id="shared"),
        turn("kept", 2, session__id="shared"),
    ]
    late = turn(word, user__id=USER)
    for each in (*theirs, *shared, turn("kept", user__id=USER.upper())):
        await judging.ingest(each)
    await judging.ingest(late, late.spans[1:])
    await neighbour.ingest(turn("kept", ids={"run_id": theirs[0].run_id}, user__id=USER))
    await judging.post("/evaluation/pause")

    assert (await judging.cli("users", "erase", USER)).code == 2
    receipt = (await judging.cli("users", "erase", USER, "--yes", "--json")).json

    assert counts(receipt) == (
        {"runs": 4, "session_runs": 1},
        {
            "shared_sessions": sorted(each.run_id for each in shared),
            "id_in_facts": [theirs[-1].run_id],
            "unfinished_runs": 1,
            "runs_without_user": 2,
            **dict.fromkeys(("facts", "mentions", "backups")),
        },
    )
    assert await erased_runs(judging) == {each.run_id for each in theirs}
    await judging.ingest(turn("a new visit", 9, user__id=USER))
    await judging.ingest(late, late.spans[:1])
    await finished(judging, receipt, runs=5)
    assert await erased_runs(judging) == {each.run_id for each in (*theirs, late)}
    assert (await erased_runs(neighbour), await tables_holding(judging, word)) == (set(), set())

    name = receipt["erasure_id"]
    assert await audited(judging, "user") == [("user.erasure_requested", name), ("user.erased", name)]
    assert name in (await judging.cli("erasures", "list")).out
    assert "Backups" in (await judging.cli("erasures", "show", name)).out
    refused(await judging.request("DELETE", "/users/%20/content"), 400, "invalid_request", "blank")

    async def forgets_the_user():
        async with judging.server.db.write() as conn:
            over = erasures.update().filter_by(erasure_id=name).values(finished_at=now() - WATCH)
            return (await conn.execute(over.returning(*erasures.c["user_keys", "due_at"]))).one() == (
                (),
                None,
            )

    await until(forgets_the_user)


async def test_items_lose_their_content_everywhere_and_count_as_missing(judging, model, tmp_path):
    word, exact = secrets.token_hex(8), await judging.evaluator(EXACT)
    run_id = await judging.ingest(turn(word, user__id=USER))
    await dataset(judging, 1)
    version = await add_runs(judging, run_id)
    await judging.post("/datasets/cases/items", {"items": [item(1)]})
    assert (await judging.cli("datasets", "export", "cases@2", tmp_path / "before.jsonl")).code == 0
    cases = {"dataset_id": "cases", "version": 2}
    judge = await judging.evaluator(ON_OUTPUT)
    model.enqueue(replies.verdict({"grounded": 1}, word))

    async def traced_answer(experiment):
        sent = turn(word, ids=await experiment.trace_ids())
        return {"item_id": run_id, "output": f"You said {word}", "run_id": await judging.ingest(sent)}

    past = await Experiment.begin(judging, cases, exact, judge, keep_outputs=True, trace_wait_seconds=1)
    await past.answer(await traced_answer(past))
    await past.reaches(ended=1)
    await past.finish(right(0))
    await judging.post(f"{past.path}/promote?force=true")
    scores_before = await judging.get(f"{past.path}/scorecard")
    running = await Experiment.begin(judging, cases, exact, keep_outputs=True, baseline_scores=scores_before)
    assert {"dataset_items", "answers", "evaluations"} <= await tables_holding(judging, word)

    removed, remaining = counts(await erase_user(judging, USER))

    assert removed == {"runs": 1, "items": 1, "answers": 1, "experiment_runs": 1, "explanations": 1}
    assert remaining["imported_items"] == 2
    assert await running.answer(await traced_answer(running), right(0)) == 1
    await running.reaches("finished")
    assert await judging.get("/datasets/cases/versions/2") == version
    for number in (2, 3):
        shown = (await judging.items(f"/datasets/cases/versions/{number}/items"))[1]
        assert (shown["input"], shown["expected_output"], shown["erased"]) == ("[erased]", None, True)
    assert "[erased]" in (await judging.cli("datasets", "show", "cases@2")).out
    page = await (await signed_in(judging)).read(f"{past.path}/item?id={run_id}")
    assert "This item has been erased" in page
    for experiment in (past, running):
        report = await judging.get(f"{experiment.path}/report")
        coverage = report["summaries"][0]["coverage"]
        assert (coverage["measured"], coverage["gaps"]) == (1, {"erased": 1})
    assert "items" not in report["comparison"]

    # Neither an old file nor a new export puts the item to the target, or brings it back.
    (tmp_path / "gate.json").write_text(
        json.dumps({"requirements": [{"evaluator": exact["evaluator_id"], "max_new_failures": 0}]})
    )
    (tmp_path / "agent.py").write_text(LOGGING_TARGET)
    run = ("experiments", "run", "--evaluator", f"{exact['evaluator_id']}@1", "--gate", "gate.json")
    run += ("--command", f"{sys.executable} agent.py", "--dataset")
    await judging.cli("datasets", "export", "cases@2", tmp_path / "after.csv")
    await judging.cli("datasets", "export", "cases@2", tmp_path / "rest.jsonl", "--without-erased")
    ran = [await judging.cli(*run, each, cwd=tmp_path) for each in ("cases@2", "before.jsonl", "after.csv")]
    assert [(each.code, "1 erased" in each.out) for each in ran] == [(3, True)] * 3, ran
    assert (await judging.cli(*run, "rest.jsonl", cwd=tmp_path)).code == 0
    asked = (tmp_path / "asked").read_text()
    assert (asked.count("question-0"), word in asked, "erased" in asked) == (4, False, False)
    assert (await tables_holding(judging, word), await links(judging)) == (set(), [])


async def test_a_runner_at_work_skips_an_item_that_is_erased_meanwhile(judging):
    await dataset(judging, 2)
    version = await add_runs(judging, await judging.ingest(turn("private", user__id=USER)))
    asked, exact, loop = [], await judging.evaluator(EXACT), asyncio.get_running_loop()

    async def before_answering(text):
        if text == "question-0":
            await erase_user(judging, USER)
        elif text == "question-1":
            [view] = await judging.items("/experiments")
            await Experiment(judging, view).reaches(ended=2)

    def target(text):
        asked.append(text)
        asyncio.run_coroutine_threadsafe(before_answering(text), loop).result()
        return "answer-0"

    with Client(judging.server.url, judging.key) as client:
        result = await experiment_async(
            dataset=f"cases@{version['version']}",
            target=target,
            evaluators=[f"{exact['evaluator_id']}@1"],
            client=client,
            concurrency=1,
        )
        assert (asked, "1 erased" in result.report) == (["question-0", "question-1"], True)
        assert [each.erased for each in client.dataset_items("cases@2")] == [False, False, True]
        client.delete_experiment(result.name)
        client.delete_dataset("cases")
        assert client.datasets() == []


async def test_a_projects_retention_spares_datasets_whose_items_are_still_found_by_user(judging):
    word, neighbour = secrets.token_hex(8), await judging.server.project()
    named = await judging.ingest(turn(word, user__id=USER, session__id="s"))
    unnamed = await judging.ingest(turn(f"{word}?", 1, session__id="s"))
    alone = await judging.ingest(turn(f"{word}!", user__id=USER))
    uncopied = await judging.ingest(turn("other", user__id="another", session__id="t"))
    elsewhere = await neighbour.ingest(turn("kept"))
    await add_runs(judging, unnamed, alone)
    for run_id, days in ((elsewhere, 100), (named, 100), (unnamed, 100), (alone, 10), (uncopied, 10)):
        await age(judging, run_id, days)

    setting = ("retention", "set", "--content-days", 7, "--span-days", 30)
    assert (await judging.cli(*setting)).code == 2
    assert "after 7 days" in (await judging.cli(*setting, "--yes")).out

    async def expired():
        left = {run["run_id"]: run["content_erased"] for run in await judging.items("/runs")}
        return left == {alone: True, uncopied: True} and uncopied not in str(await links(judging))

    await until(expired)
    assert await tables_holding(judging, word) == {"dataset_items"}
    refused(await judging.request("GET", f"/runs/{named}/explain"), 404, "run_not_found", "retention")
    assert not (await neighbour.get(f"/runs/{elsewhere}"))["content_erased"]
    refused(await judging.evaluate(GROUNDED, alone, delay="8d"), 400, "invalid_request", "7 days")
    assert await audited(judging, "retention") == [("retention.set", judging.project.name)]

    assert counts(await erase_user(judging, USER))[0] == {"items": 2}
    assert (await tables_holding(judging, word), await links(judging)) == (set(), [])
    body = {"dataset": {"dataset_id": "cases", "version": 1}, "evaluators": [await judging.evaluator(EXACT)]}
    refused(await judging.request("POST", "/experiments", json=body), 409, "dataset_erased")


async def test_an_erasure_waits_for_a_worker_and_retention_cannot_pass_the_operators(deploy):
    server = await deploy("serve", content_retention_days=30)
    jurat = await server.project()
    run_id = await jurat.ingest(turn("private", user__id=USER))
    async with server.db.write() as conn:  # As if a crash had left it underived.
        await conn.execute(runs.update().values(derived_revision=0, facts=None))
    receipt = await start_erasing(jurat, USER)
    await server.processes[0].kill()
    await server.start("dev")
    await finished(jurat, receipt, runs=1)
    assert await erased_runs(jurat) == {run_id}

    longer = await jurat.request("PUT", "/retention", json={"content_retention_days": 31})
    refused(longer, 400, "invalid_request", "JURAT_CONTENT_RETENTION_DAYS is 30")
    in_force = (await jurat.put("/retention", {"span_retention_days": 90}))["in_force"]
    assert in_force == {"content_retention_days": 30, "span_retention_days": 90}


async def test_erasing_a_run_names_its_copies_and_a_flag_removes_them(judging):
    word = secrets.token_hex(8)
    said = ("Hello", word, f"Again: {word}")
    first, second, third = [
        await judging.ingest(turn(text, n, session__id="a/b")) for n, text in enumerate(said)
    ]
    await add_runs(judging, first, third)

    left = (await judging.cli("runs", "erase", second, "--yes")).out
    assert (third in left, "cases@1" in left, "--copies" in left, first in left) == (True, True, True, False)
    erased = (await judging.cli("runs", "erase", second, "--yes", "--copies", "--json")).json["copies_erased"]
    copied = [{"dataset_id": "cases", "item_id": third, "versions": [1]}]
    assert erased == {"later_turns": [third], "experiment_runs": [], "items": copied}
    assert (await erased_runs(judging), await tables_holding(judging, word)) == ({second, third}, set())

    whole = (await judging.cli("runs", "erase", "--session", "a/b", "--yes", "--json")).json
    assert [each["item_id"] for each in whole["copies_left"]["items"]] == [first]
    entries = await audited(judging, "run", "items", "session")
    assert entries[:4] == [
        *(("run.erased", each) for each in (second, second, third)),
        ("items.erased", second),
    ]
    assert entries[-1] == ("session.erased", third)


async def test_datasets_and_experiments_are_deleted_unless_something_needs_them(judging, model):
    word = secrets.token_hex(8)
    cases, judge = await dataset(judging, [item(0, input=word)]), await judging.evaluator(ON_OUTPUT)
    model.enqueue(replies.verdict({"grounded": 1}, word))

    async def delete(path):
        return await judging.request("DELETE", path)

    first = await Experiment.begin(judging, cases, judge, keep_outputs=True)
    refused(await delete(first.path), 409, "experiment_running", "cancel")
    run_id = await judging.ingest(turn(word, ids=await first.trace_ids()))
    await first.finish(right(0, output=word, run_id=run_id))
    second = await Experiment.begin(judging, cases, judge, baseline=first.name)
    refused(await delete(first.path), 409, "experiment_is_baseline", second.name)
    refused(await delete("/datasets/cases?with_experiments=true"), 409, "experiment_running")
    await judging.post(f"{second.path}/cancel")
    assert (await judging.cli("experiments", "delete", second.name, "--yes")).code == 0
    await judging.post(f"{first.path}/promote")
    refused(await delete(first.path), 409, "experiment_is_baseline", "Promote another")
    refused(await delete("/datasets/cases"), 409, "dataset_in_use", first.name)
    assert await erased_runs(judging) == set()

    deleted = (await judging.cli("datasets", "delete", "cases", "--with-experiments", "--yes", "--json")).json
    assert deleted == {"dataset_id": "cases", "versions": 1, "experiments": [first.name], "runs_erased": 1}
    assert (await judging.items("/experiments"), await tables_holding(judging, word)) == ([], set())
    assert [target for _, target in await audited(judging, "experiment.del", "dataset.del")] == [
        second.name,
        first.name,
        "cases",
    ]
    body = {"dataset": await dataset(judging, 1), "evaluators": [judge], "experiment_id": first.name}
    refused(await judging.request("POST", "/experiments", json=body), 409, "experiment_exists", "deleted")
    assert succeeded(await delete("/datasets/cases"))["versions"] == 1


async def gateway_exports(jurat, word):
    """Sends a trace of each evaluation's call, as a gateway that records prompts would."""
    for each in await jurat.items("/evaluation/evaluations"):
        await jurat.ingest(turn(word, ids={"run_id": own_trace_id(each["workflow_id"])}))


async def test_traces_of_judges_calls_are_erased_or_counted(judging):
    word, judge = secrets.token_hex(8), await judging.evaluator(ON_OUTPUT)
    run_id = await judging.ingest(turn(word, user__id=USER))
    await judging.result(judge, run_id)
    await add_runs(judging, run_id)
    untraced = await Experiment.begin(
        judging, {"dataset_id": "cases", "version": 1}, judge, trace_wait_seconds=1
    )
    await untraced.finish({"item_id": run_id, "output": word})
    await gateway_exports(judging, word)
    await judging.ingest(turn("under a trace id of its own", jurat__evaluation_call=True))

    removed, remaining = counts(await erase_user(judging, USER))

    assert await tables_holding(judging, word) == set()
    assert (removed["judge_calls"], removed["experiment_runs"], remaining["judge_calls"]) == (1, 1, 1)


async def test_a_discarded_scratch_dataset_leaves_no_text_in_untraced_answers(judging, model):
    word, judge = secrets.token_hex(8), await judging.evaluator(ON_OUTPUT)
    name = (await judging.post("/datasets/scratch", {"items": [item(0, input=word)]}))["dataset_id"]
    model.enqueue(replies.verdict({"grounded": 1}, word))
    cases = {"dataset_id": name, "version": 1}
    tried = await Experiment.begin(judging, cases, judge, keep_outputs=True, trace_wait_seconds=1)
    report = await tried.finish(right(0, output=word))
    await gateway_exports(judging, word)
    assert {"answers", "run_records"} <= await tables_holding(judging, word)

    await judging.post(f"/datasets/{name}/discard")

    async def is_gone():
        return not await tables_holding(judging, word)

    await until(is_gone)
    assert (await judging.get(f"{tried.path}/report"))["summaries"] == report["summaries"]


async def test_a_receipt_has_the_runs_of_an_experiment_that_it_leaves(judging):
    word = secrets.token_hex(8)
    own, others = [await judging.ingest(turn("Hello", user__id=each)) for each in (USER, "another")]
    await add_runs(judging, own)
    cases, exact = {"dataset_id": "cases", "version": 1}, await judging.evaluator(EXACT)
    replayed = await Experiment.begin(judging, cases, exact, repetitions=2)
    by_target = await judging.ingest(turn("Hello", user__id="test-account"))
    await replayed.finish(
        {"item_id": own, "output": "Hi", "run_id": others},
        {"item_id": own, "output": "Hi", "run_id": by_target, "repetition": 2},
    )
    killed = await Experiment.begin(judging, cases, exact)
    await judging.ingest(turn(word, ids=await killed.trace_ids()))
    late = turn("Hello", ids=await killed.trace_ids())
    await judging.post(f"{killed.path}/cancel")

    remaining = counts(await erase_user(judging, USER))[1]

    assert await erased_runs(judging) == {own, by_target}
    assert (remaining["others_runs"], remaining["stray_runs"]) == ([others], 1)
    succeeded(await judging.request("DELETE", killed.path))
    assert await tables_holding(judging, word) == set()
    await judging.ingest(late)
    assert counts(await erase_user(judging, USER))[1]["runs_without_user"] == 1


@pytest.mark.parametrize("name", ["a@example.com\n", ".."])
async def test_an_id_that_is_awkward_in_a_url_can_be_erased(judging, name):
    sent = {await judging.ingest(turn("Hello", **{each: name})) for each in ("user__id", "session__id")}
    for command in (("users", "erase"), ("runs", "erase", "--session")):
        ran = await judging.cli(*command, name, "--yes")
        assert ran.code == 0, ran.err
    assert await erased_runs(judging) == sent
