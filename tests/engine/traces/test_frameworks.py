"""Spans that name things their own way. Each test also checks that erasure keeps the facts."""

import json
from dataclasses import replace

import pytest

from engine.evaluations.outcomes import Unmeasured
from engine.evaluations.subjects import Subject, SubjectKind
from engine.evaluators.deterministic import DeterministicConfig
from engine.traces import gaps
from engine.traces.runs import Operation, RunStatus, StepOutcome
from engine.traces.sessions import roll_up
from tests.support.captures import READER
from tests.support.spans import agent, chat, span, tool, trace

ABSENT_PARENT = "ab" * 8


def facts(*tops, **more):
    sent = trace(*tops, **more)
    assert READER.read(sent.run_id, READER.without_content(sent.records())) == sent.run()
    return sent.run()


def said(*tops):
    return [(passage.role.value, passage.text) for passage in trace(*tops).content().transcript]


@pytest.mark.parametrize(
    "operation", ["acompletion", "chat.streaming_completions", "aresponses", "ask", "chat_with_image"]
)
def test_a_model_call_is_known_by_what_it_holds(operation):
    run = facts(agent(chat(gen_ai__operation__name=operation, llm__request__type=operation)))
    assert (run.model_calls, run.input_tokens, run.unread_spans) == (1, 100, 0)


def test_a_made_up_operation_with_no_usage_leaves_tokens_unknown():
    run = facts(agent(chat(gen_ai__operation__name="chat.completions", tokens=None)))
    assert (run.model_calls, run.input_tokens) == (1, None)


@pytest.mark.parametrize("operation", ["aembedding", "rerank", "create_agent", "run_workflow"])
def test_other_operations_with_a_model_are_no_model_calls(operation):
    assert facts(agent(chat(gen_ai__operation__name=operation))).model_calls == 0


@pytest.mark.parametrize(
    ("strange", "tokens"),
    [
        (span("ask", acme__usage__promptTokens=7), None),
        (span("POST", url__full="http://localhost/v1/chat/completions"), None),
        (span("refund", acme__tool_name="refund"), 100),
        (span("tool_call refund"), 100),
        (span("tool_call refund", langfuse__observation__type="span"), 100),
        (chat(gen_ai__operation__name="call_mcp_tool"), 100),
        (chat(gen_ai__operation__name="agent_llm_call", tokens=(500, 50)), None),
    ],
)
def test_a_call_that_is_not_understood_is_a_gap_and_earns_no_pass(strange, tokens):
    run = facts(agent(chat(), strange))
    assert (run.unread_names, run.input_tokens, run.status) == ((strange.name,), tokens, RunStatus.COMPLETED)
    assert strange.name in next(gap.detail for gap in gaps.find(run, None) if gap.code == "unread_spans")
    config = DeterministicConfig(
        assertions=[{"field": "steps.tool_names", "op": "not_contains", "value": "refund"}]
    )
    subject = Subject(SubjectKind.RUN, run)
    assert isinstance(config.score(subject), Unmeasured)
    assert subject.losses(reads_content=True) == ("unread_spans",)


def test_a_span_around_or_inside_a_known_call_or_marked_as_none_is_no_gap():
    request = span("POST", url__full="http://localhost/v1/messages")
    run = facts(
        agent(
            span("turn", chat(request), input_tokens=100),
            tool("refund", span("tools/call refund")),
            span("count", input_tokens=3, jurat__operation="none"),
            span("SELECT", model="Order", db__query__parameter__input_tokens=7),
            span("POST", url__full="https://sms.example/v1/messages"),
            span("bill", app__input_tokens=100),
            span("authorize", policy__tool_name="refund"),
        )
    )
    assert (run.unread_spans, run.input_tokens) == (0, 100)


@pytest.mark.parametrize(
    ("model", "usage", "expected"),
    [
        ("gpt-4o", {"total_tokens": 120, "cache_read_input_tokens": 40, "reasoning_tokens": 5}, (100, 20)),
        ("gpt-4o", {"total_tokens": 160, "cache_read_input_tokens": 40}, (140, 20)),
        ("gpt-4o", {"total_tokens": 620, "cache_read_input_tokens": 500}, (600, 20)),
        ("gemini-2.5-flash", {"total_tokens": 920, "cache_read_input_tokens": 40}, (100, 820)),
        (
            "gemini-2.5-flash",
            {"total_tokens": 160, "cache_read_input_tokens": 40, "reasoning_tokens": 40},
            (100, 60),
        ),
        ("gemini-2.5-flash", {"reasoning_tokens": 800}, (100, 820)),
        ("grok-4", {"total_tokens": 170, "cache_read_input_tokens": 40, "reasoning_tokens": 10}, (140, 30)),
        ("gemini-2.5-pro", {"total_tokens": 1320, "reasoning_tokens": 200}, (1100, 220)),
        ("claude-haiku-4-5", {"total_tokens": 2120}, (2100, 20)),
        ("gpt-4o", {"total_tokens": 20}, (100, 20)),
    ],
)
def test_each_call_is_corrected_by_its_own_total(model, usage, expected):
    call = chat(model=model, **{f"gen_ai.usage.{name}": value for name, value in usage.items()})
    steps = facts(agent(call, chat(gen_ai__usage__total_tokens=120))).steps
    assert [(step.input_tokens, step.output_tokens) for step in steps[1:]] == [expected, (100, 20)]


def test_a_duplicate_with_no_total_is_still_one_call():
    sent = trace(
        agent(
            chat(model="gemini-2.5-flash", gen_ai__usage__total_tokens=920),
            chat(model="gemini-2.5-flash", scope="other"),
        )
    )
    first, second = sent.spans[1:]
    second.start_time_unix_nano, second.end_time_unix_nano = (
        first.start_time_unix_nano,
        first.end_time_unix_nano,
    )
    assert (sent.run().model_calls, sent.run().output_tokens) == (1, 820)


def raised(kind, message=""):
    return {
        "error": message,
        "events": [("exception", {"exception.type": kind, "exception.message": message})],
    }


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        (raised("langgraph.errors.GraphInterrupt"), StepOutcome.UNKNOWN),
        (raised("Exception", "GraphInterrupt((Interrupt(value='May I?'),))"), StepOutcome.UNKNOWN),
        (raised("pydantic_ai.exceptions.ApprovalRequired"), StepOutcome.UNKNOWN),
        ({"error": "(Interrupt(value='May I?', id='7'),)"}, StepOutcome.UNKNOWN),
        ({"error": '[{"value": "May I?"}]\n\nGraphInterrupt: [{"value": "May I?"}]'}, StepOutcome.UNKNOWN),
        (raised("langgraph.errors.ParentCommand", "Command(goto='billing')"), StepOutcome.SUCCESS),
        (raised("shop.errors.ApprovalRequired"), StepOutcome.ERROR),
        (raised("Exception", "Command(goto='x') names no node"), StepOutcome.ERROR),
        (raised("langgraph.errors.GraphRecursionError"), StepOutcome.ERROR),
        (raised("ValueError", "GraphInterrupt cannot be pickled"), StepOutcome.ERROR),
    ],
)
def test_a_pause_or_a_jump_is_no_failure(ending, outcome):
    run = facts(agent(chat(), tool("refund", **ending), **ending))
    failed = outcome is StepOutcome.ERROR
    assert (run.steps[-1].outcome, run.status is RunStatus.FAILED, run.error_steps) == (
        outcome,
        failed,
        failed,
    )


@pytest.mark.parametrize(
    "mark",
    [{"langfuse.internal.is_app_root": True}, {"jurat.root": "true"}, {"langsmith.span.kind": "chain"}],
)
def test_a_declared_root_stands_in_for_one_that_was_filtered_out(mark):
    ids = {"parent_span_id": ABSENT_PARENT, "run_id": ABSENT_PARENT + "01" * 8}
    run = facts(agent(chat(), **mark), **ids)
    assert (run.status, run.duration_ms, run.lost_spans, run.lost_root) == (RunStatus.COMPLETED, 20, 0, 0)
    assert not facts(agent(chat()), **ids).has_root


def claude_code(name, *children, **more):
    return span(f"claude_code.{name}", *children, **more)


def test_claude_codes_tool_fails_with_its_execution_or_its_refusal():
    output = [("tool.output", {"output": "notes.txt"})]
    top = claude_code(
        "interaction",
        claude_code(
            "llm_request", model="claude-haiku-4-5", input_tokens=900, output_tokens=5, cache_read_tokens=100
        ),
        claude_code(
            "tool",
            claude_code("tool.execution", success=True),
            tool_name="Bash",
            full_command="ls",
            events=output,
        ),
        claude_code(
            "tool",
            claude_code("tool.execution", success=False, **{"error": "No such file"}),
            tool_name="Read",
        ),
        claude_code("tool", claude_code("tool.blocked_on_user", decision="reject"), tool_name="Edit"),
        user_prompt="List my notes.",
    )
    run = facts(top)
    assert (run.input_tokens, run.tool_calls, run.error_steps, run.status) == (
        1000,
        3,
        2,
        RunStatus.COMPLETED,
    )
    assert said(top) == [
        ("user", "List my notes."),
        ("tool_call", '{"command": "ls"}'),
        ("tool_result", "notes.txt"),
        ("tool_error", "No such file"),
    ]


def test_spring_ais_framework_spans():
    def spring(kind, *children, **more):
        return span(kind, *children, gen_ai__operation__name="framework", spring__ai__kind=kind, **more)

    search, store = (spring("vector_store", db__operation__name=each) for each in ("query", "add"))
    refund = spring("tool_call", spring__ai__tool__definition__name="refund")
    advised = spring("advisor", search, store, chat(gen_ai__response__model="none"), refund)
    run = facts(spring("chat_client", advised, spring__ai__chat__client__conversation__id="c-1"))
    assert [step.tool_name or step.model or step.name for step in run.steps] == [
        "chat_client",
        "vector_store",
        "claude-sonnet-4-5",
        "refund",
    ]
    assert (run.session_key, run.unread_spans) == ("c-1", 0)


def test_langsmiths_retriever_prompt_template_and_thread():
    def run_of(kind, operation, *children, given=None, returned=None, **more):
        text = {
            "gen_ai.prompt": given and json.dumps(given),
            "gen_ai.completion": returned and json.dumps(returned),
        }
        return span(
            kind, *children, langsmith__span__kind=kind, gen_ai__operation__name=operation, **text | more
        )

    top = run_of(
        "chain",
        "chain",
        run_of("retriever", "embeddings", returned={"output": [{"page_content": "Two days."}]}),
        run_of("prompt", "chat"),
        run_of("tool", "execute_tool", given={"ticket": 7}, returned={"output": "ready"}),
        given={"question": "How long?"},
        returned={"output": "It is ready."},
        langsmith__metadata__thread_id="t-1",
    )
    run = facts(top)
    assert [step.canonical_operation for step in run.steps] == [Operation.RETRIEVAL, Operation.EXECUTE_TOOL]
    assert run.session_key == "t-1"
    assert [text for _, text in said(top)] == [
        "How long?",
        "Two days.",
        '{"ticket": 7}',
        "ready",
        "It is ready.",
    ]


def test_mlflows_values_are_json():
    def mlflow(name, *children, **values):
        return span(name, *children, **{key: json.dumps(value) for key, value in values.items()})

    call = mlflow(
        "Completions",
        mlflow__spanType="CHAT_MODEL",
        mlflow__spanInputs={"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello?"}]},
        mlflow__spanOutputs={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]},
        mlflow__chat__tokenUsage={"input_tokens": 9, "output_tokens": 2},
    )
    top = mlflow("desk", call, mlflow__spanType="AGENT", session__id="s-1")
    run = facts(top)
    assert (run.agent_name, run.session_key, run.steps[1].model, run.input_tokens) == (
        "desk",
        "s-1",
        "gpt-4o",
        9,
    )
    assert said(top) == [("user", "Hello?"), ("assistant", "Hello.")]


def test_the_release_and_a_pseudonym_of_the_user_are_read_unless_the_operator_says_otherwise():
    sent = trace(agent(chat(), user__id="customer-7", app__build="b9"), resource={"service.version": "1.4"})
    run = sent.run()
    assert run.metadata["release"] == "1.4" and "customer-7" not in repr(run)
    assert run.metadata["user_id"] == trace(agent(enduser__id="customer-7")).run().metadata["user_id"]
    assert READER.read(sent.run_id, READER.without_content(sent.records())) == replace(
        run, metadata={"release": "1.4"}
    )
    own = sent.run(metadata_attributes={"release": "app.build", "user_id": "user.id"})
    assert own.metadata == {"release": "b9", "user_id": "customer-7"}


def test_another_tools_call_inside_a_known_one_is_a_gap():
    assert facts(agent(tool("delegate", span("tool_call refund")))).unread_spans == 1


def test_usage_with_no_model_span_leaves_the_count_of_calls_unknown():
    run = facts(agent(tool("refund"), llm__token_count__prompt=5000))
    limits = ({"field": f"run.{name}", "op": "lte", "number": 1} for name in ("model_calls", "tool_calls"))
    calls, tools = (
        DeterministicConfig(assertions=[each]).score(Subject(SubjectKind.RUN, run)) for each in limits
    )
    assert isinstance(calls, Unmeasured) and tools.score == 1
    assert "no_model_spans" in {gap.code for gap in gaps.find(run, None)}


def test_a_run_with_no_times_has_no_start_and_leaves_its_sessions_duration_unknown():
    untimed = facts(agent(), start_ns=0)
    assert (untimed.start_ns, roll_up("s", [untimed, facts(agent())]).duration_ms) == (0, None)
