"""Items made from runs, and the scratch datasets in which they are verified."""

from datetime import timedelta

import sqlalchemy as sa

from store.database import now
from store.tables.datasets import dataset_items, dataset_versions
from tests.support.client import REFUND_WITHIN_TOTAL, SESSION, STEP, Jurat
from tests.support.experiments import EXACT, Experiment, dataset, item, right
from tests.support.spans import ANSWER, agent, chat, refund_run, tool, trace, turn_run
from tests.support.waiting import until

LOOKUP = tool("lookup_order", arguments={"id": "A-1"}, result='{"total": 40}')
RUNS = "/datasets/cases/runs"


def changes(answer):
    return {run["run_id"]: run["change"] for run in answer["runs"]}


async def test_a_run_brings_its_sessions_earlier_turns_and_its_calls_stay_under_the_policy(jurat, tmp_path):
    await jurat.set_policy()
    last = await jurat.ingest(turn_run(2, "Thanks", "Bye."))
    run_id = await jurat.ingest(turn_run(1, "Please refund it", "Refunded."))
    first = await jurat.ingest(turn_run(0, "Where is A-1?", "Delivered.", tools=[LOOKUP]))
    await dataset(jurat, [{"id": run_id, "input": "Please refund it", "tags": ["old"]}, item(0)])
    assert changes(await jurat.post(RUNS, {"run_ids": [run_id]})) == {run_id: "repaired"}
    path = "/datasets/cases/versions/2/items"
    made, _ = await jurat.items(path)
    assert [each["content"] for each in made["history"]] == ["Where is A-1?", "Delivered."]
    assert (made["recorded_tool_calls"][0]["result"], made["source_run_id"]) == ({"total": 40}, run_id)
    assert made["tags"] == ["old"]

    await jurat.set_policy(tool_arguments={"read": "deny"})
    hidden, plain = await jurat.items(path)
    assert ("recorded_tool_calls" in hidden, "withheld" in plain) == (False, False)
    assert "tool_arguments" in hidden["withheld"]["recorded_tool_calls"]
    preview = await jurat.request("POST", f"{RUNS}/preview", json={"run_ids": [run_id, last]})
    assert "total" not in preview.text
    assert "tool_arguments" in preview.json()["tool_calls_withheld"]
    refused = await jurat.cli("datasets", "export", "cases@2", tmp_path / "cases.csv")
    assert (refused.code, "--without-tool-calls" in refused.err, list(tmp_path.iterdir())) == (1, True, [])
    shown = await jurat.cli("datasets", "show", "cases@2")
    assert ("tool calls withheld" in shown.out, shown.out.count(run_id)) == (True, 2)

    await jurat.request("DELETE", f"/runs/{first}/content")
    response = await jurat.request("POST", RUNS, json={"run_ids": [last]})
    assert (response.status_code, f"{first} was erased" in response.json()["detail"]) == (400, True)
    await jurat.post(RUNS, {"run_ids": [last], "partial_history": True})
    await jurat.set_policy()
    assert (await jurat.items("/datasets/cases/versions/3/items"))[0] == made


async def test_a_filter_takes_each_failure_once_and_names_what_it_leaves(jurat):
    await jurat.set_policy()
    refunds = await jurat.evaluator(REFUND_WITHIN_TOTAL, "refunds")
    wanted = {"failed": {"evaluator_id": "refunds"}, "since": "1h"}
    assert (await jurat.request("POST", RUNS, json={"filter": wanted})).json()["code"] == "nothing_to_add"
    built = [refund_run(900), refund_run(900, total=7), refund_run(800), refund_run(700), refund_run(1)]
    first, twin, erased, other, _ = run_ids = [await jurat.ingest(each) for each in built]
    for run_id in run_ids:
        await jurat.result(refunds, run_id)
    await jurat.request("DELETE", f"/runs/{erased}/content")
    experiment = await Experiment.begin(jurat, await dataset(jurat, 1, "other"), refunds)
    ids = await experiment.trace_ids()
    await jurat.ingest(trace(agent(chat(question="Hi", answer=ANSWER)), **ids))

    cut = await jurat.post(f"{RUNS}/preview", {"filter": wanted | {"limit": 1}})
    assert (changes(cut), cut["limited"], cut["version"]) == ({other: "added"}, True, None)
    assert list(changes(await jurat.post(f"{RUNS}/preview", {"filter": {}})).keys() - run_ids) == []
    answer = await jurat.post(RUNS, {"filter": wanted})
    assert changes(answer) == {first: "added", twin: "duplicate", erased: "skipped", other: "added"}
    assert (answer["version"]["item_count"], answer["limited"], answer["failed_by"]) == (2, False, refunds)
    assert not (await jurat.post(RUNS, {"filter": wanted}))["created"]

    await jurat.post("/evaluation/evaluators/refunds/versions", {"config": {"expression": "run.has_root"}})
    await jurat.result(refunds | {"version": 2}, other)
    assert other not in changes(await jurat.post(RUNS, {"filter": wanted}))
    assert other in changes(await jurat.post(RUNS, {"filter": {"failed": refunds}}))
    assert changes(await jurat.post(RUNS, {"filter": wanted | {"where": ["service=none"]}})) == {}
    unknown = await jurat.request("POST", RUNS, json={"filter": {"failed": {"evaluator_id": "refund"}}})
    assert unknown.json()["code"] == "evaluator_not_found"


async def test_a_failed_step_gives_its_run_and_a_failed_session_a_script(jurat):
    await jurat.set_policy()
    first = await jurat.ingest(turn_run(0, "Where is A-1?", "Delivered.", tools=[LOOKUP]))
    last = await jurat.ingest(turn_run(1, "Please refund it", "Refunded."))
    for name, subject, kind, rule in [
        ("step", f"{first}/{3:016x}", STEP, "step.tool_name != 'lookup_order'"),
        ("session", "s-1", SESSION, "session.run_count < 2"),
    ]:
        await jurat.result(await jurat.evaluator({"expression": rule}, name), subject, kind)
        await jurat.post(RUNS, {"filter": {"failed": {"evaluator_id": name}}})
    items = await jurat.items("/datasets/cases/versions/2/items")
    assert [(each["source_run_id"], each["input"], each.get("follow_ups")) for each in items] == [
        (first, "Where is A-1?", None),
        (last, "Where is A-1?", ["Please refund it"]),
    ]


async def test_an_abandoned_scratch_dataset_loses_its_text_and_that_of_its_own_runs(jurat):
    await jurat.set_policy()
    name = (await jurat.post("/datasets/scratch", {"items": [item(0), item(1), item(2)]}))["dataset_id"]
    cases = {"dataset_id": name, "version": 1}
    older = refund_run(2)
    await jurat.ingest(older, older.spans[:-1])
    experiment = await Experiment.begin(jurat, cases, await jurat.evaluator(EXACT))
    target = Jurat(jurat.server, (await jurat.post(f"{experiment.path}/target-key"))["key"])
    stray = await target.ingest(refund_run(3, question="question-2"))
    await target.ingest(older)
    ids = await experiment.trace_ids()
    own = await jurat.ingest(trace(agent(chat(question="question-0", answer=ANSWER)), **ids))
    named = await jurat.ingest(refund_run(1))
    await experiment.answer(right(0, run_id=own), right(1, run_id=named))
    assert set(changes(await jurat.post(f"{RUNS}/preview", {"filter": {}}))) == {named, older.run_id}
    assert await jurat.items("/datasets") == []
    assert (
        await jurat.request("POST", f"/datasets/{name}/items", json={"items": [item(3)]})
    ).status_code == 400
    await dataset(jurat, 1)
    assert (await jurat.request("POST", "/datasets/cases/discard")).status_code == 409

    is_it = dataset_versions.c.dataset_id == name
    async with jurat.server.db.write() as conn:
        assert await conn.scalar(sa.select(dataset_versions.c.discard_at).where(is_it)) < now() + timedelta(1)
        await conn.execute(dataset_versions.update().where(is_it).values(discard_at=now()))

    async def is_gone():
        return (await jurat.request("GET", f"/datasets/{name}/versions/1")).status_code == 404

    await until(is_gone)
    async with jurat.server.db.read() as conn:
        stored = await conn.scalars(sa.select(dataset_items.c.item).join(dataset_versions).where(is_it))
        assert {(each.input, each.expected_output) for each in stored} == {("[discarded]", None)}
    assert (await jurat.get(experiment.path))["state"] == "cancelled"
    erased = [
        (await jurat.get(f"/runs/{each}"))["content_erased"] for each in (own, stray, named, older.run_id)
    ]
    assert erased == [True, True, False, False]
