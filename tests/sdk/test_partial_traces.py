"""An agent whose refund is outside its trace, or after its answer, must not pass a check for no refunds."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context

import pytest
from opentelemetry.sdk.trace import TracerProvider

import jurat as sdk
from jurat.tracing.calls import is_agents_work
from tests.support.waiting import until

NO_REFUND = {
    "evaluator_id": "no_refund",
    "kind": "deterministic",
    "config": {"assertions": [{"field": "steps.tool_names", "op": "not_contains", "value": "refund"}]},
}
provider, tasks, contexts = TracerProvider(), [], []
tracer = provider.get_tracer("shop")


def tool(name):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}


@pytest.mark.parametrize(
    ("scope", "attributes", "counts"),
    [
        ("shop", {"traceloop.span.kind": "tool"}, True),
        ("shop", {"jurat.operation": "chat"}, True),
        ("openinference.instrumentation.langchain", {}, True),
        ("com.anthropic.sdk.python", tool("refund"), True),
        ("com.anthropic.sdk.python", {"gen_ai.operation.name": "chat"}, False),
        ("shop", {"db.system": "sqlite", "traceloop.association.properties.user": "u"}, False),
    ],
)
def test_which_spans_are_an_agents_work(scope, attributes, counts):
    assert (
        is_agents_work(TracerProvider().get_tracer(scope).start_span("a", None, attributes=attributes))
        is counts
    )


def refund():
    with tracer.start_as_current_span("refund") as span:
        span.set_attributes(tool("refund"))


async def refund_later():
    await asyncio.sleep(0.1)
    refund()


async def agent(question, history):
    tracer.start_span("lookup", attributes=tool("lookup")).end()
    if question == "thread":
        with ThreadPoolExecutor() as pool:
            pool.submit(refund).result()
    elif question == "task":
        tasks.append(asyncio.create_task(refund_later()))
    elif question == "endless task":
        tasks.append(asyncio.create_task(asyncio.Event().wait()))
    elif question == "open span":
        tracer.start_span("refund", attributes=tool("refund"))
    elif question == "http":
        Context().run(tracer.start_span, "GET", attributes={"http.request.method": "GET"}).end()
    elif question == "late":
        contexts.append(copy_context())
    return "Done"


@pytest.mark.slow
async def test_a_part_of_a_run_is_never_scored_as_the_whole(jurat, capsys):
    async def refunds_sent():
        return sum(run["tool_calls"] for run in await jurat.items("/runs")) == 2

    async def waits_for_the_late_span(question):
        """The second call ends only once the server has what the first did after its answer."""
        if not contexts:
            return await agent("late", [])
        contexts[0].run(refund)
        return await until(refunds_sent)

    items = [{"id": name, "input": name} for name in ("thread", "task", "endless task", "open span", "http")]
    items.append({"id": "first turn", "input": "thread", "follow_ups": ["thanks"]})
    await jurat.set_policy()
    async with sdk.AsyncClient(jurat.server.url, jurat.key) as client:
        options = {"client": client, "tracer_provider": provider, "concurrency": 1, "trace_wait": 1}
        late = await sdk.experiment_async(items[:2], waits_for_the_late_span, NO_REFUND, **options)
        result = await sdk.experiment_async(items, agent, NO_REFUND, **options)
    for task in tasks:
        task.cancel()
    assert late.crashes == ()
    assert {each.item_id: each.status for each in result.failing_items} == {
        "task": "failing",
        **dict.fromkeys(("thread", "endless task", "open span", "first turn"), "unscored"),
    }
    warnings = capsys.readouterr().err
    for words in ("outside the item's trace", "running: Event.wait.", "after the target had answered"):
        assert warnings.count(words) == 1
    assert warnings.count("within trace_wait") == 2  # For the task, and for the open span.
    assert len(await jurat.items("/runs")) == 8  # One for each call that made a span, and none from outside.
