import secrets
import threading

from tests.support.client import COMPLETED, GATED, GROUNDED, SESSION, STEP, succeeded
from tests.support.scripted_model import replies
from tests.support.spans import agent, chat, support_run, trace
from tests.support.tables import tables_holding
from tests.support.waiting import until

OF_SESSIONS = GROUNDED | {"evidence": ["session_transcript"]}


def private_run(**more):
    """A run, and a word that is in all of its content and nowhere else."""
    word = f"private-{secrets.token_hex(6)}"
    return support_run(f"Is {word} here?", f"It is {word}.", f"Found {word}.", **more), word


def quoting(word):
    return replies.verdict({"grounded": 0.9}, f"It says {word}.")


async def erase(jurat, run_id):
    return succeeded(await jurat.request("DELETE", f"/runs/{run_id}/content"))


async def test_erasing_leaves_the_content_in_no_table_and_keeps_the_scores(judging, model):
    sent, word = private_run(session__id="s-1")
    run_id = await judging.ingest(sent)
    model.enqueue(*[quoting(word)] * 2, replies.tool_use(("test__gated", {"query": word})), quoting(word))
    await judging.result(GROUNDED, f"{run_id}/{sent.spans[-1].span_id.hex()}", STEP)
    await judging.result(OF_SESSIONS, "s-1", SESSION)
    evaluation_id = await judging.start(GATED, run_id)
    await judging.decide((await judging.pending_approvals())[0], reason=f"{word} is ours.")
    await judging.ended(evaluation_id)
    free = await judging.result(COMPLETED, run_id)
    neighbour = await judging.result(GROUNDED, await judging.ingest(support_run(session__id="s-1")))
    before = await judging.items("/evaluation/results")
    assert await tables_holding(judging, word) >= {"run_records", "evaluations", "approvals"}

    erased = await erase(judging, run_id.upper())

    counts = {"explanations": 3, "approvals": 1, "evaluations_stopped": 0, "notes": 0, "examples": 0}
    assert erased == {"run_id": run_id, "comments": 0, "jobs": 0, **counts}
    assert await tables_holding(judging, word) == set()
    after = await judging.items("/evaluation/results")
    assert [(r["score"], r["stale"]) for r in after] == [(r["score"], r["stale"]) for r in before]
    assert [result for result in after if result["explanation"]] == [neighbour, free]
    assert "erased" in after[-1]["explanation_withheld"]
    assert (await erase(judging, run_id))["explanations"] == 0


async def test_a_verdict_that_is_on_its_way_is_not_stored_and_its_call_is_paid_for(judging, model):
    (sent, word), release = private_run(), threading.Event()
    model.enqueue(quoting(word).when(release))
    evaluation_id = await judging.start(GROUNDED, await judging.ingest(sent))
    await until(lambda: model.requests)

    assert (await erase(judging, sent.run_id))["evaluations_stopped"] == 1
    assert await tables_holding(judging, word) == set()
    release.set()

    ended, budget = await judging.ended(evaluation_id), await judging.budget()
    assert (ended["state"], ended["missing"]) == ("unmeasured", ["content_erased"])
    assert budget["reserved_nanos"] == 0
    assert budget["cost_today_nanos"] == ended["provenance"]["cost_nanos"] > 0
    assert await tables_holding(judging, word) == set()


async def test_a_judge_that_awaits_approval_ends_and_its_call_never_runs(judging, model):
    sent, word = private_run()
    model.enqueue(replies.tool_use(("test__gated", {"query": word})))
    evaluation_id = await judging.start(GATED, await judging.ingest(sent))
    [approval] = await judging.pending_approvals()

    await erase(judging, sent.run_id)

    assert await tables_holding(judging, word) == set()
    assert (await judging.decide(approval)).status_code == 409
    assert (await judging.ended(evaluation_id))["missing"] == ["content_erased"]
    assert (judging.server.tool_calls(), len(model.requests)) == ([], 1)


async def test_erasing_reaches_the_session_that_a_late_root_took_the_run_out_of(judging, model):
    word = f"private-{secrets.token_hex(6)}"
    sent = trace(agent(agent(chat(question=word, answer=word), session__id="first"), session__id="second"))
    await judging.ingest(sent, sent.spans[1:])
    await judging.ingest(support_run(session__id="first"))
    asking = replies.tool_use(("test__gated", {"query": word}))
    model.enqueue(quoting(word), asking)
    judge = await judging.evaluator(OF_SESSIONS, name="grounded")
    await judging.result(judge, "first", SESSION)
    waiting = await judging.start(OF_SESSIONS | {"allowed_tools": ["test__gated"]}, "first", SESSION)
    await judging.pending_approvals()
    label = {"subject_ref": "first", "metric_name": "grounded", "label": "fail", "note": word}
    label["subject_kind"] = SESSION
    await judging.post("/evaluation/labels", label)
    await judging.post("/evaluation/evaluators/grounded/memory", {"version": 1, "subject_refs": ["first"]})
    await judging.ingest(sent)
    assert (await judging.get(f"/runs/{sent.run_id}"))["session_key"] == "second"

    erased = await erase(judging, sent.run_id)

    counts = {"explanations": 1, "approvals": 1, "evaluations_stopped": 1, "notes": 1, "examples": 1}
    assert erased == {"run_id": sent.run_id, "comments": 0, "jobs": 0, **counts}
    assert (await judging.ended(waiting))["missing"] == ["content_erased"]
    assert (await judging.request("POST", "/evaluation/labels", json=label)).status_code == 409
    assert await tables_holding(judging, word) == set()


async def test_a_session_whose_only_run_has_moved_can_still_be_erased_by_its_key(judging, model):
    word = f"private-{secrets.token_hex(6)}"
    sent = trace(agent(agent(chat(question=word, answer=word), session__id="first"), session__id="second"))
    await judging.ingest(sent, sent.spans[1:])
    model.enqueue(quoting(word))
    await judging.result(await judging.evaluator(OF_SESSIONS), "first", SESSION)
    await judging.ingest(sent)
    assert (await judging.get(f"/runs/{sent.run_id}"))["session_key"] == "second"
    assert (await (await judging.server.project()).get("/moved-runs", from_session="first"))["items"] == []

    assert sent.run_id in (await judging.cli("runs", "erase", "--session", "first", "--yes", "--json")).out
    assert await tables_holding(judging, word) == set()


async def test_only_an_admin_of_the_project_may_erase(jurat):
    sent, word = private_run()
    path = f"/runs/{await jurat.ingest(sent)}/content"
    lesser = await jurat.with_scopes("read", "content:read", "configure", "ingest")
    assert (await lesser.request("DELETE", path)).status_code == 403
    assert (await (await jurat.server.project()).request("DELETE", path)).status_code == 404
    assert "run_records" in await tables_holding(jurat, word)


async def test_the_command_erases_a_whole_session_but_not_unasked(jurat):
    run_ids = {await jurat.ingest(support_run(session__id="a/b")) for _ in range(2)}
    refused = await jurat.cli("runs", "erase", "--session", "a/b")
    assert (refused.code, "--yes" in refused.err) == (2, True)
    assert not any(run["content_erased"] for run in await jurat.items("/runs"))
    ran = await jurat.cli("runs", "erase", "--session", "a/b", "--yes", "--json")
    assert {each["run_id"] for each in ran.json["items"]} == run_ids
    assert all(run["content_erased"] for run in await jurat.items("/runs"))
