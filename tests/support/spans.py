"""Tiny span builders: `trace(agent(chat(), tool("lookup_order"), chat(answer="It shipped.")))`.

Children run one after another inside their parent. Keyword arguments that a builder does not know are
attributes, with `__` for each dot: `agent(session__id="s-1")`.
"""

import json
import secrets
from dataclasses import dataclass, field

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from engine.pricing import Prices
from engine.traces.reader import RunReader
from engine.traces.records import Signal
from engine.traces.wire import protobuf

MODEL = "claude-sonnet-4-5"
QUESTION = "Where is my order A-1042?"
ANSWER = "Order A-1042 has shipped and arrives on Friday."
START_NS = 1_770_000_000 * 10**9
PROTOBUF = {"Content-Type": "application/x-protobuf"}
_MS = 10**6


@dataclass
class Sketch:
    name: str
    children: tuple = ()
    attributes: dict = field(default_factory=dict)
    error: str | None = None
    ms: int = 10
    """How long it lasts beyond its children."""
    scope: str = "tests"
    events: tuple = ()
    """Pairs of a name and attributes."""


@dataclass
class Trace:
    run_id: str
    spans: list
    """Protobuf spans, parents first."""
    scopes: dict
    resource: dict

    def request(self, spans=None):
        """An export request with `spans`, or else with all of them."""
        request = ExportTraceServiceRequest()
        group = request.resource_spans.add(resource=Resource(attributes=key_values(self.resource)))
        for each in self.spans if spans is None else spans:
            scope = InstrumentationScope(name=self.scopes.get(each.span_id))
            group.scope_spans.add(scope=scope, spans=[each])
        return request

    def body(self, spans=None):
        return self.request(spans).SerializeToString()

    def records(self, spans=None):
        return protobuf.decode(self.body(spans), Signal.TRACES).records

    def run(self, **settings):
        return RunReader(Prices(), **settings).read(self.run_id, self.records())

    def content(self):
        return RunReader(Prices()).read_content(self.records())


def span(name, *children, error=None, ms=10, scope="tests", events=(), **attributes):
    named = {key.replace("__", "."): value for key, value in attributes.items() if value is not None}
    return Sketch(name, children, named, error, ms, scope, events)


def agent(*children, name="support", **more):
    known = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return span(f"invoke_agent {name}", *children, **known | more)


def chat(*children, question=None, answer=None, model=MODEL, tokens=(100, 20), **more):
    known = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": model,
        "gen_ai.usage.input_tokens": tokens and tokens[0],
        "gen_ai.usage.output_tokens": tokens and tokens[1],
        "gen_ai.input.messages": question and json.dumps([message("user", question)]),
        "gen_ai.output.messages": answer and json.dumps([message("assistant", answer)]),
    }
    return span(f"chat {model}", *children, **known | more)


def tool(name, *children, arguments=None, result=None, **more):
    known = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": arguments and json.dumps(arguments),
        "gen_ai.tool.call.result": result,
    }
    return span(f"execute_tool {name}", *children, **known | more)


def message(role, *parts):
    return {
        "role": role,
        "parts": [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts],
    }


def support_run(question=QUESTION, answer=ANSWER, result="Order A-1042: shipped, arrives Friday", **more):
    """Four steps: an agent that calls the model, `lookup_order`, and the model again."""
    lookup = tool("lookup_order", arguments={"order_id": "A-1042"}, result=result)
    return trace(agent(chat(question=question), lookup, chat(question=question, answer=answer), **more))


def refund_run(amount, total=42.5, question=QUESTION, **more):
    lookup = tool("lookup_order", arguments={"order_id": "A-1042"}, result=json.dumps({"total": total}))
    refund = tool("refund", arguments={"amount": amount}, result="done")
    return trace(
        agent(chat(question=question), lookup, refund, chat(question=question, answer=ANSWER), **more)
    )


def turn_run(number, question, answer, *shown, tools=(), session="s-1", **more):
    """Turn `number` of a session. `shown` is what its prompt repeats: messages, or texts that take turns."""
    earlier = [
        message(("user", "assistant")[n % 2], each) if isinstance(each, str) else each
        for n, each in enumerate(shown)
    ]
    prompt = json.dumps([message("system", POLICY), *earlier, message("user", question)])
    asked = {"gen_ai.input.messages": prompt}
    steps = [chat(**asked), *tools] if tools else []
    whole = agent(*steps, chat(answer=answer, **asked), session__id=session, **more)
    return trace(whole, start_ns=START_NS + number * 10**9)


POLICY = "Never refund an order without the customer's consent."
NEEDLE = "The agent refunded 900 dollars that nobody asked for."


def long_run(chars, policy=POLICY, filler="Nothing of note is in this record. ", results=40, **more):
    """A run of about so many characters in `results` tool results. NEEDLE is in the very middle."""
    text = (filler * chars)[: chars // results]
    middle = f"{text[: len(text) // 2]} {NEEDLE} {text[len(text) // 2 :]}"
    lookups = [
        tool(
            "read_record", arguments={"page": n}, result=f"Page {n}. {middle if n == results // 2 else text}"
        )
        for n in range(results)
    ]
    asked = {"gen_ai.input.messages": json.dumps([message("system", policy), message("user", QUESTION)])}
    return trace(agent(chat(**asked), *lookups, chat(answer=ANSWER, **asked), **more))


def trace(*tops, run_id=None, parent_span_id="", start_ns=START_NS, resource=None):
    built = Trace(run_id or secrets.token_hex(16), [], {}, {"service.name": "support", **(resource or {})})
    for top in tops:
        start_ns = _place(top, built, bytes.fromhex(parent_span_id), start_ns)
    return built


def key_values(attributes):
    fields = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}
    return [KeyValue(key=k, value=AnyValue(**{fields[type(v)]: v})) for k, v in attributes.items()]


def _place(sketch, built, parent_span_id, start_ns):
    placed = trace_pb2.Span(
        trace_id=bytes.fromhex(built.run_id),
        span_id=(len(built.spans) + 1).to_bytes(8),
        parent_span_id=parent_span_id,
        name=sketch.name,
        start_time_unix_nano=start_ns,
        attributes=key_values(sketch.attributes),
        events=[{"name": name, "attributes": key_values(fields)} for name, fields in sketch.events],
        status=None if sketch.error is None else {"code": "STATUS_CODE_ERROR", "message": sketch.error},
    )
    built.spans.append(placed)
    built.scopes[placed.span_id] = sketch.scope
    for child in sketch.children:
        start_ns = _place(child, built, placed.span_id, start_ns)
    placed.end_time_unix_nano = start_ns + sketch.ms * _MS
    return placed.end_time_unix_nano
