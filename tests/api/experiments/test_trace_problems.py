"""A report says why the target's traces are missing, or were taken for production."""

import json

from tests.support.client import COMPLETED, Jurat
from tests.support.experiments import EXACT, Experiment, dataset, item, right
from tests.support.sampling import set_rule
from tests.support.spans import START_NS, agent, chat, message, span, support_run, tool, trace
from tests.support.waiting import until


async def begin(jurat, items, config=COMPLETED):
    evaluator = await jurat.evaluator(config)
    return await Experiment.begin(jurat, await dataset(jurat, items), evaluator, trace_wait_seconds=0)


async def notes_of(experiment, reader=None):
    report = await (reader or experiment.jurat).get(f"{experiment.path}/report")
    return " ".join(report.get("notes", ()))


async def with_its_key(experiment):
    return Jurat(
        experiment.jurat.server, (await experiment.jurat.post(f"{experiment.path}/target-key"))["key"]
    )


def at(second, *tops, **more):
    return trace(*tops, start_ns=START_NS + second * 10**9, **more)


async def continued(experiment, sender, second):
    return await sender.ingest(at(second, agent(chat()), **await experiment.trace_ids()))


def talk(number, *run_ids):
    said = zip((f"question-{number}", "bye"), run_ids, strict=True)
    turns = [{"input": text, "output": f"answer-{number}", "run_id": run_id} for text, run_id in said]
    return right(number, run_id=run_ids[-1], turns=turns)


async def states_of(experiment):
    found = sorted(await experiment.evaluations(), key=lambda each: each["subject_ref"])
    return [each["state"] for each in found]


async def sample_everything(jurat):
    await set_rule(jurat, await jurat.evaluator(COMPLETED))


async def test_each_cause_of_a_missing_trace_has_its_count_and_remedy(jurat):
    experiment = await begin(jurat, 6)
    good, late, absent, empty, rootless = [await experiment.trace_ids() for _ in range(5)]
    await jurat.ingest(trace(agent(chat()), **good))
    await jurat.ingest(trace(span("POST /ask"), **empty))
    await jurat.ingest(partial := trace(agent(chat()), **rootless), partial.spans[1:])
    named = [good, late, absent, empty, rootless]
    await experiment.finish(*(right(n, run_id=ids["run_id"]) for n, ids in enumerate(named)), right(5))
    assert "No span has arrived for 2 answers, though others' did" in await notes_of(experiment)

    await jurat.ingest(trace(agent(chat()), **late))
    notes = await notes_of(experiment)
    for said in (
        "1 answer named no run",
        "The traces of 1 answer came too late",
        "raise --trace-wait",
        "No span has arrived for 1 answer",
        "The traces of 1 answer arrived, but hold no model call",
        "The traces of 1 answer lack their outermost span",
    ):
        assert said in notes
    assert "production" not in notes


async def test_a_command_that_begins_its_own_traces_is_known_by_its_key(jurat):
    await sample_everything(jurat)
    experiment = await begin(jurat, 2, EXACT)
    target = await with_its_key(experiment)
    linked, ignored = await experiment.trace_ids(), await experiment.trace_ids()
    await target.ingest(trace(agent(chat()), **linked))
    stray, _ = await target.ingest(support_run()), await jurat.ingest(support_run())
    await until(lambda: jurat.items("/evaluation/results", subject_ref=stray))
    await experiment.finish(right(0, run_id=linked["run_id"]), right(1, run_id=ignored["run_id"]))
    notes = await notes_of(experiment)
    assert f"began 1 trace of its own, such as {stray}, so 1 answer had no run" in notes
    assert "sampling rules scored 1 of them" in notes
    assert "TRACEPARENT" in notes


async def test_an_endpoints_own_traces_are_known_by_their_question_to_one_who_may_read_it(judging):
    experiment, other = await begin(judging, 1), await begin(judging, 1)
    ignored = await experiment.trace_ids()
    await judging.ingest(support_run())
    await (await with_its_key(other)).ingest(support_run(question="question-0"))
    longer = [message("user", "Hi."), message("assistant", "Hello."), message("user", "question-0")]
    await judging.ingest(trace(agent(chat(answer="Yes.", gen_ai__input__messages=json.dumps(longer)))))
    stray = await judging.ingest(support_run(question="question-0"))
    await experiment.finish(right(0, run_id=ignored["run_id"]))
    notes = await notes_of(experiment)
    assert f"may have begun 1 trace of its own, such as {stray}" in notes
    for said in (
        "No span has arrived for 1 answer",
        "traceparent header",
        "tracer_provider=",
        "--trace-wait",
    ):
        assert said in notes
    assert "OTEL_EXPORTER" not in notes
    blind = await notes_of(experiment, await judging.with_scopes("read"))
    assert stray not in blind
    assert "It may also have begun traces of its own" in blind


async def test_recorded_runs_that_a_rule_scored_are_named_and_linked_ones_raise_no_note(jurat):
    await sample_everything(jurat)
    recorded, linked = await begin(jurat, 1), await begin(jurat, 1)
    run_id, ids = await jurat.ingest(support_run()), await linked.trace_ids()
    await jurat.ingest(trace(agent(chat()), **ids))
    await until(lambda: jurat.items("/evaluation/results", subject_ref=run_id))
    await recorded.finish(right(0, run_id=run_id))
    await linked.finish(right(0, run_id=ids["run_id"]))
    assert "Sampling rules scored the runs of 1 answer as production" in await notes_of(recorded)
    assert await notes_of(linked) == ""


async def test_an_answer_beside_which_a_command_began_a_trace_is_not_measured(jurat):
    experiment = await begin(jurat, [item(0), item(1), item(2, follow_ups=["bye"])])
    target = await with_its_key(experiment)
    run_ids = [await continued(experiment, target, second) for second in (3, 9, 0, 1)]
    stray = await target.ingest(at(4, tool("refund")))  # After the first item's run, and before its answer.
    await target.ingest(at(0, agent(tool("refund"))))
    await target.ingest(at(9, chat(scope="com.anthropic.sdk.python")))
    await jurat.ingest(at(9, tool("refund")))
    await experiment.finish(right(0, run_id=run_ids[0]), right(1, run_id=run_ids[1]), talk(2, *run_ids[2:]))
    assert await states_of(experiment) == ["unmeasured", "scored", "unmeasured"]
    notes = await notes_of(experiment)
    assert f"began 2 traces of its own, such as {stray}, beside" in notes
    assert "2 answers counted as having no trace" in notes
    assert "copy_context" in notes
    assert "too late" not in notes


async def test_a_fragment_beside_an_endpoints_run_leaves_it_unmeasured_and_production_does_not(jurat):
    experiment = await begin(jurat, 3)
    run_ids = [await continued(experiment, jurat, second) for second in range(2)]
    recorded = await jurat.ingest(at(0, agent(chat())))
    stray = await jurat.ingest(at(0, tool("refund")))
    await jurat.ingest(at(1, agent(tool("refund"))))
    await jurat.ingest(at(1, span("POST /ask", chat(), tool("refund"))))
    await jurat.ingest(unfinished := at(1, agent(tool("refund"))), unfinished.spans[1:])
    await jurat.ingest(at(1, tool("refund"), resource={"service.name": "billing"}))
    await jurat.ingest(at(1, tool("refund"), resource={"deployment.environment": "production"}))
    await experiment.finish(*(right(n, run_id=run_id) for n, run_id in enumerate([*run_ids, recorded])))
    assert await states_of(experiment) == ["unmeasured", "scored", "scored"]
    notes = await notes_of(experiment)
    assert f"may have begun 1 trace of its own, such as {stray}, beside" in notes
    assert "1 answer counted as having no trace" in notes


async def test_spans_that_come_after_scoring_are_reported_whichever_turn_they_join(jurat):
    experiment = await begin(jurat, [item(0), item(1), item(2, follow_ups=["bye"])])
    traces = [trace(agent(chat(), tool("refund")), **await experiment.trace_ids()) for _ in range(4)]
    run_ids = [await jurat.ingest(each, each.spans[:2]) for each in traces]
    await experiment.finish(right(0, run_id=run_ids[0]), right(1, run_id=run_ids[1]), talk(2, *run_ids[2:]))
    await jurat.ingest(traces[0], traces[0].spans[:2])
    assert await notes_of(experiment) == ""
    for each in traces[1:3]:
        await jurat.ingest(each)
    assert "More spans arrived for 2 answers after scoring" in await notes_of(experiment)


async def test_customers_who_ask_an_items_question_are_not_taken_for_a_command_that_never_flushed(judging):
    experiment = await begin(judging, 1)
    await with_its_key(experiment)
    customer = await judging.ingest(support_run(question="question-0"))
    await experiment.finish(right(0, run_id=(await experiment.trace_ids())["run_id"]))
    notes = await notes_of(experiment)
    for said in ("No span has arrived for 1 answer", "force_flush", "TRACEPARENT", "threads", "--trace-wait"):
        assert said in notes
    assert customer not in notes
    assert "tracer_provider" not in notes


async def test_a_silent_turn_an_incomplete_trace_and_a_conversation_cut_short_are_not_misreported(jurat):
    experiment = await begin(jurat, [item(0, follow_ups=["bye"]), item(1), item(2, follow_ups=["bye"])])
    silent = (await experiment.trace_ids())["run_id"]
    last, partial = [await continued(experiment, jurat, second) for second in range(2)]
    await experiment.finish(talk(0, silent, last), right(1, run_id=partial, trace_incomplete=True), right(2))
    assert await states_of(experiment) == ["unmeasured"] * 3
    notes = await notes_of(experiment)
    assert "In 1 conversation, a turn sent no span" in notes
    assert "1 answer counted as having no trace" in notes
    assert "too late" not in notes
    assert "named no run" not in notes
