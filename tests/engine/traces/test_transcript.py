import json

import pytest

from engine.policy import ContentKind
from engine.traces.content import Role
from engine.traces.quotes import MARK
from tests.support.spans import agent, chat, message, span, tool, trace

SECRET = "Card 4242 belongs to the customer in Lyon, who owes 310 euros."


def prompted(*messages, **more):
    return chat(gen_ai__input__messages=json.dumps(messages), **more)


def said(sent):
    return [(passage.role, passage.text) for passage in sent.content().transcript]


def without_tool_content(sent):
    return " ".join(p.text for p in sent.content().transcript if ContentKind.TOOL_ARGUMENTS not in p.kinds)


@pytest.mark.parametrize(
    "result",
    [
        message("tool", {"type": "tool_call_response", "id": "c1", "response": SECRET}),
        {"role": "tool", "tool_call_id": "c1", "content": SECRET},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": SECRET}]},
        {"role": "user", "content": json.dumps([{"type": "tool_result", "content": SECRET}])},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": SECRET}]}}]},
        {"role": "user", "parts": [{"function_response": {"name": "bill", "response": {"result": SECRET}}}]},
        {"type": "function_call_output", "call_id": "c1", "output": SECRET},
        {"role": "observer", "content": SECRET},
    ],
)
def test_a_tool_result_inside_a_prompt_is_tool_content_in_any_providers_shape(result):
    sent = trace(agent(prompted(message("user", "Who owes?"), result)))
    assert SECRET in [text for _, text in said(sent)]
    assert without_tool_content(sent) == "Who owes?"


def test_a_tool_result_pasted_into_a_prompt_is_cut_out_of_it():
    sent = trace(agent(tool("bill", result=SECRET), chat(question=f"Given {SECRET} Who owes?")))
    assert without_tool_content(sent) == f"Given {MARK} Who owes?"


def test_a_prompt_with_part_of_a_tool_result_counts_as_both_kinds():
    sent = trace(agent(tool("bill", result=SECRET), chat(question=f"Given {SECRET[:40]}... Who owes?")))
    assert sent.content().question.kinds == tuple(ContentKind)


def test_messages_cut_short_by_a_length_limit_keep_their_kinds():
    whole = json.dumps([message("user", "Who owes?"), {"role": "tool", "content": SECRET}])
    sent = trace(agent(chat(gen_ai__input__messages=whole[:-20])))
    assert without_tool_content(sent) == "Who owes?"
    assert said(sent)[-1][1].startswith("Card 4242")


@pytest.mark.parametrize("mark", ["__REDACTED__", "<elided>", "[REDACTED]", " "])
def test_redacted_or_empty_content_is_absent(mark):
    assert said(trace(agent(chat(question=mark, answer=mark), tool("bill", result=mark)))) == []


def test_content_in_span_events_is_found():
    events = [("gen_ai.user.message", {"content": "Who owes?"}), ("gen_ai.choice", {"message": "Nobody."})]
    assert said(trace(agent(chat(events=events)))) == [(Role.USER, "Who owes?"), (Role.ASSISTANT, "Nobody.")]


def test_the_question_is_the_last_user_message_even_if_it_repeats_an_earlier_one():
    history = [message("user", "Again?"), message("assistant", "No."), message("user", "Again?")]
    content = trace(agent(prompted(*history, answer="Still no."))).content()
    assert [passage.earlier_turn for passage in content.transcript] == [True, True, False, False]
    assert (content.question.text, content.answer.text) == ("Again?", "Still no.")


def test_history_is_known_for_what_it_is_though_a_guardrail_was_shown_only_the_question():
    call = {"type": "tool_call", "id": "c1", "name": "refund", "arguments": {"order": 1}}
    result = {"type": "tool_call_response", "id": "c1", "response": "Refunded"}
    earlier = [message("user", "Refund it."), message("assistant", "Sure?"), message("user", "Yes")]
    earlier += [message("assistant", call), message("tool", result), message("assistant", "Done. More?")]
    asked = [*earlier, message("user", "Yes")]
    guardrail = prompted(asked[-1], answer="safe")

    content = trace(
        agent(guardrail, prompted(*asked, answer="Hm."), prompted(*asked, answer="What?"))
    ).content()

    assert [p.text for p in content.transcript if not p.earlier_turn] == ["Yes", "safe", "Hm.", "What?"]
    assert (sum(p.earlier_turn for p in content.transcript), content.calls) == (len(earlier), ())


def test_a_question_that_is_repeated_after_a_tool_call_does_not_make_that_call_history():
    call = {"type": "tool_call", "id": "c1", "name": "refund", "arguments": {"order": 1}}
    asked = message("user", "Refund it.")
    content = trace(agent(prompted(asked), prompted(asked, message("assistant", call), asked))).content()
    assert [each.name for each in content.calls] == ["refund"]


def test_calls_that_share_an_id_keep_their_own_results():
    def exchange(order):
        call = {"type": "tool_call", "id": "bill_0", "name": "bill", "arguments": {"order": order}}
        result = {"type": "tool_call_response", "id": "bill_0", "response": f"Paid {order}"}
        return [message("assistant", call), message("tool", result)]

    history = [message("user", "First?"), *exchange(1), message("user", "Second?")]
    asks = prompted(*history, gen_ai__output__messages=json.dumps(exchange(2)[:1]))
    content = trace(agent(asks, tool("bill"), prompted(*history, *exchange(2)))).content()
    assert [passage.text for passage in content.tool_passages] == ['{"order": 2}', "Paid 2"]


def test_a_tools_error_is_taken_from_the_prompt_if_its_span_gives_only_a_type():
    failed = tool("bill", error="TOOL_ERROR", error__type="TOOL_ERROR", gen_ai__tool__call__id="c1")
    told = prompted({"role": "tool", "tool_call_id": "c1", "content": "Billing is down."})
    assert said(trace(agent(failed, told))) == [(Role.TOOL_ERROR, "Billing is down.")]


def test_one_stages_output_is_not_taken_for_the_answer():
    stage = {"openinference.span.kind": "CHAIN", "output.value": SECRET}
    sent = trace(span("step 1", tool("bill"), **stage), span("step 2", chat(), **stage))
    assert without_tool_content(sent) == ""


def test_a_model_call_inside_a_tool_is_neither_the_question_nor_the_answer():
    inner = tool("summarise", chat(question="Shorten this.", answer="Short."))
    content = trace(agent(chat(question="Who owes?", answer="Nobody."), inner)).content()
    assert (content.question.text, content.answer.text) == ("Who owes?", "Nobody.")


def test_an_agents_own_input_and_output_stand_in_for_unrecorded_messages():
    recorded = {"openinference.span.kind": "AGENT", "input.value": "Who owes?", "output.value": "Nobody."}
    assert said(trace(span("ask", chat(), **recorded))) == [
        (Role.USER, "Who owes?"),
        (Role.ASSISTANT, "Nobody."),
    ]
