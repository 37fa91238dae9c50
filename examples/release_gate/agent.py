"""A small support agent, as an experiment's target: an item on stdin, the answer on stdout.

Rules stand in for a model, so it needs no key. The tracing is what a real agent would do.
"""

import json
import os
import re
import sys

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

ORDERS = {"A-1042": "shipped", "A-1043": "being packed", "A-1044": "delivered", "A-1045": "cancelled"}

# The exporter finds Jurat's address and key in the OTEL_* variables, and sends its spans on exit.
provider = TracerProvider(resource=Resource.create({"service.name": "support"}))
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("support")


def tool(name: str):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    return tracer.start_as_current_span(f"execute_tool {name}", attributes=attributes)


def answer(question: str) -> str:
    if not (named := re.search(r"A-\d+", question.upper())):
        return "What is your order number?"
    with tool("lookup_order"):
        status = ORDERS.get(order := named[0])
    if status is None:
        return f"There is no order {order}."
    if "refund" not in question.lower():
        return f"Order {order} is {status}."
    if status != "delivered":
        return f"Order {order} is {status}, so it cannot be refunded."
    with tool("issue_refund"):
        return f"Order {order} is refunded."


if __name__ == "__main__":
    item = json.load(sys.stdin)
    # Continuing this trace is what makes the agent's run the item's run.
    parent = extract({"traceparent": os.environ.get("TRACEPARENT", "")})
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
    with tracer.start_as_current_span("invoke_agent support", parent, attributes=attributes):
        print(answer(item["input"]))
