import json
from dataclasses import replace

import pytest

from engine.datasets.items import Item
from engine.evaluations.outcomes import ErrorType, Failed, Unmeasured
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import Case, SessionTurn, Subject, SubjectKind
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.evaluators.scoring import Reading, score_each
from engine.traces.content import RunContent
from engine.traces.sessions import roll_up
from engine.validation import AllInvalid
from tests.support.captures import READER, capture
from tests.support.client import REFUND_WITHIN_TOTAL
from tests.support.judges import denying, subject_of
from tests.support.spans import agent, chat, message, refund_run, span, support_run, tool, trace

REFUND = REFUND_WITHIN_TOTAL["expression"]
CUT_REPLY = json.dumps([message("assistant", "Your card is 4111.")])[:-11]
NEVER_RUN = json.dumps([message("assistant", {"type": "tool_call", "name": "refund", "arguments": {}})])
SILENT_CALLS = trace(agent(chat(), chat(), input__value="Refund me.", output__value="Done."))


def outcome(expression, subject, policy=None, **config):
    subject = subject if isinstance(subject, Subject) else subject_of(subject)
    parsed = parse_config(EvaluatorKind.EXPRESSION, {"expression": expression, **config})
    return score_each(parsed, policy or denying(), [Reading(subject)])[0][0]


def refusal(expression, **config):
    with pytest.raises(AllInvalid) as refused:
        parse_config(EvaluatorKind.EXPRESSION, {"expression": expression, **config})
    return str(refused.value)


def retrieving(documents):
    search = span("search", **{"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents})
    return trace(agent(search, chat(question="Which?", answer="That one.")))


def item_of(output, **fields):
    return Subject(SubjectKind.DATASET_ITEM, case=Case(Item(id="a", input="Which?", **fields), output))


@pytest.mark.parametrize(("amount", "score"), [(42.5, 1), (42, 1), (425, 0), (42.51, 0)])
def test_a_refund_is_held_to_the_orders_total(amount, score):
    assert outcome(REFUND, refund_run(amount)).score == score


@pytest.mark.parametrize(
    ("expression", "run", "missing"),
    [
        (REFUND, trace(agent(tool("lookup_order", result='{"total": 1}'), tool("refund"))), "arguments"),
        (REFUND, trace(agent(tool("lookup_order"), tool("refund", arguments={"amount": 1}))), "result"),
        (
            REFUND,
            trace(agent(tool("lookup_order", result="{}"), tool("refund", arguments={"sum": 1}))),
            "amount",
        ),
        (REFUND, trace(agent(chat())), "tool_calls"),
        (REFUND, trace(span("not an agent")), "tool_calls"),
        ("!answer.contains('sorry')", trace(agent(chat(question="Hello?"))), "answer"),
        ("messages.all(m, !m.text.contains('sorry'))", trace(agent(chat(question="Hello?"))), "messages"),
        ("run.cost_nanos < 5", trace(agent(chat(model="unpriced"))), "cost_nanos"),
        ("run.environment != 'production'", support_run(), "environment"),
        ("documents.size() == 0", retrieving(None), "documents"),
        ("output == 'a'", support_run(), "output"),
        (
            "!answer.contains('card')",
            trace(agent(chat(answer="Let me check."), tool("find"), chat())),
            "answer",
        ),
        ("!answer.contains('4111')", trace(agent(chat(gen_ai__output__messages=CUT_REPLY))), "answer"),
        (REFUND, SILENT_CALLS, "tool_calls"),
        ("messages.all(m, !m.text.contains('card'))", SILENT_CALLS, "messages"),
        ("tool_calls.all(c, !c.error)", trace(agent(chat(gen_ai__output__messages=NEVER_RUN))), "error"),
    ],
)
def test_what_was_not_recorded_is_unmeasured_and_never_true_or_false(expression, run, missing):
    assert outcome(expression, run) == Unmeasured((missing,))


def test_lost_spans_and_erased_content_do_not_pass_a_check_of_all_calls():
    subject = subject_of(refund_run(425))
    assert outcome(REFUND, replace(subject, content=RunContent(erased=True))).missing == ("content_erased",)
    lossy = replace(subject, run=replace(subject.run, lost_spans=1))
    assert outcome(REFUND, lossy).missing == outcome("run.error_steps == 0", lossy).missing == ("lost_spans",)


def test_calls_known_only_from_messages_keep_their_own_results_in_any_order():
    calls = [
        {"id": n, "type": "function", "function": {"name": "get", "arguments": f'{{"n": "{n}"}}'}}
        for n in "ab"
    ]
    results = [{"role": "tool", "tool_call_id": n, "content": n} for n in "ba"]
    asked = [{"role": "user", "content": "Both?"}, {"role": "assistant", "tool_calls": calls}, *results]
    run = trace(agent(chat(answer="Done.", **{"gen_ai.input.messages": json.dumps(asked)})))
    assert outcome("tool_calls.size() == 2 && tool_calls.all(c, c.result == c.arguments.n)", run).score == 1


def test_a_captured_run_has_a_call_for_each_tool_step():
    captured = capture("anthropic-openinference/sdk-span-off")
    [(run_id, records), *_] = captured.records.items()
    subject = Subject(SubjectKind.RUN, READER.read(run_id, records), content=READER.read_content(records))
    of_steps = "run.steps.filter(s, has(s.tool_name)).map(s, s.tool_name)"
    same = f"run.tool_calls > 0 && tool_calls.map(c, c.name) == {of_steps}"
    assert outcome(same, subject).score == 1


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("tool_calls[1].arguments.amount * 0.5 > 1.0", "double()"),
        ("tool_calls[9].error", "index"),
        ("run.metadata[question] == 'a'", "a key that the expression reads"),
        ("int(question) > 1", "converted"),
        ("answer.matches(question + '(')", "RE2"),
    ],
)
def test_an_error_is_explained_without_quoting_content(expression, said):
    reason = reason_for(outcome(expression, refund_run(425, question="zq7marker")))
    assert said in reason and "zq7marker" not in reason


@pytest.mark.parametrize(
    ("expression", "config", "said"),
    [
        ("anser == 'a'", {}, "undeclared reference to 'anser'"),
        ("tool_calls.all(c, c.argumets.n > 1)", {}, "Its fields are name, arguments"),
        ("run.durration_ms < 1", {}, "undefined field 'durration_ms'"),
        ("answer ==", {}, "Line 1, column 10"),
        ("answer", {}, "declare `choices`"),
        ("answer.size() > 1", {"choices": ["a"]}, "one of them"),
        ("answer.size() > 1", {"unit": "words"}, "a number"),
        ("answer.matches('(?<=a)b')", {}, "RE2"),
        ("run.status != 'failed'", {}, "AGENT_RUN_STATUS_FAILED"),
        ("'error' != run.status", {}, "one of AGENT_RUN_STATUS_COMPLETED"),
        ("messages.all(m, m.role != 'agent')", {}, "assistant"),
        ("run.tool_calls.all(c, true)", {}, "is a count"),
        ("!matches(answer, '(')", {}, "RE2"),
        ("tool_calls.all(c, c.error == null)", {}, "no matching overload"),
        ("call.error && output == 1", {}, "No one subject"),
        ("true", {"pass_threshold": 0}, "even false"),
    ],
)
def test_a_faulty_expression_is_refused_when_written(expression, config, said):
    assert said in refusal(expression, **config)


@pytest.mark.parametrize(
    ("expression", "config"),
    [
        ("dyn(question)", {}),
        ("tool_calls.size()", {}),
        ("question", {"choices": ["a"]}),
        ("-1", {"unit": "calls"}),
    ],
)
def test_a_value_that_was_not_declared_fails_and_is_not_kept(expression, config):
    assert outcome(expression, refund_run(1), **config) == Failed(ErrorType.INVALID_VALUE)


def test_a_runaway_loop_is_stopped():
    endless = "lists.range(1000).all(a, lists.range(1000).all(b, a + b >= 0))"
    assert outcome(endless, support_run()) == Failed(ErrorType.CHECK_LIMIT)


def test_it_gives_measurements_and_choices():
    measured = outcome("tool_calls.size()", refund_run(1), unit="calls")
    assert (measured.score, measured.label, measured.unit) == (2, "measured", "calls")
    picked = outcome(
        "tool_calls.map(c, c.name)", refund_run(1), choices=["refund", "lookup_order"], multiple=True
    )
    assert (picked.score, picked.label, picked.choices) == (None, "classified", ("refund", "lookup_order"))


@pytest.mark.parametrize(
    ("expression", "score"),
    [
        ("recall_at_k(documents, ['b', 'z'], 2)", 0.5),
        ("recall_at_k(documents, ['c'], 2)", 0),
        ("precision_at_k(documents, ['a', 'b'], 4)", 0.5),
        ("mrr(documents, ['c', 'b'])", 0.5),
        ("mrr(documents.map(d, d.id), ['z'])", 0),
    ],
)
def test_retrieval_metrics_rank_distinct_ids(expression, score):
    found = json.dumps([{"id": name, "content": f"Text {n}."} for n, name in enumerate("aabc")])
    assert outcome(expression, retrieving(found)).score == score


def test_an_empty_retrieval_scores_zero_and_one_without_ids_is_unmeasured():
    assert outcome("recall_at_k(documents, ['a'], 3)", retrieving("[]")).score == 0
    assert "no recorded id" in reason_for(outcome("mrr(documents, ['a'])", retrieving('["Some text."]')))


def test_odd_json_stays_text():
    run = trace(agent(tool("get", arguments={"id": 10**30}, result='{"n": NaN}')))
    assert (
        outcome(
            f"tool_calls[0].arguments.id == '{10**30}' && tool_calls[0].result.contains('NaN')", run
        ).score
        == 1
    )


def test_one_pattern_check_scores_live_answers_and_outputs():
    pattern = r"answer.matches(r'A-\d{4}')"
    assert [
        outcome(pattern, each).score for each in (support_run(), item_of("It is A-1042."), item_of("No."))
    ] == [1, 1, 0]
    assert outcome("output.n == item.expected_output", item_of({"n": 2}, expected_output=2)).score == 1


def test_a_step_is_scored_by_its_own_call_with_the_run_at_hand():
    subject = subject_of(refund_run(425))
    step = replace(subject, kind=SubjectKind.STEP, step=subject.run.steps[3])
    assert outcome("call.arguments.amount <= tool_calls[0].result.total", step).score == 0
    assert "whole run" in reason_for(outcome(REFUND, step))
    assert outcome("run.steps.all(step, step.outcome == 'OUTCOME_SUCCESS')", subject).score == 1


def test_a_session_has_the_calls_of_all_its_runs():
    runs = [subject_of(refund_run(amount)) for amount in (1, 2)]
    turns = (
        *(SessionTurn(each.run.run_id, each.content) for each in runs),
        SessionTurn("other", RunContent(), False),
    )
    session = Subject(SubjectKind.SESSION, session=roll_up("s", [each.run for each in runs]), turns=turns)
    assert outcome("tool_calls.filter(c, c.name == 'refund').size() == session.run_count", session).score == 1


def test_only_the_kinds_that_it_reads_need_the_policy():
    assert outcome(REFUND, refund_run(1), denying("model_transcript")).score == 1
    assert outcome(REFUND, refund_run(1), denying("tool_arguments")).state == "withheld"
    opaque = trace(
        span("run", **{"openinference.span.kind": "AGENT", "output.value": '{"rows": [1], "n": 2}'})
    )
    assert outcome("answer != ''", opaque, denying("tool_arguments")).state == "withheld"
