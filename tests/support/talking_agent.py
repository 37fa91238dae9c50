"""A command target that holds a conversation, and exports each turn with the stock OTLP exporter.

It refunds what "refund N" asks for, crashes on "crash", and sends no trace for "quietly". Its reply numbers
the turn by the history that it was given. It sets one session id for everybody, as a careless agent would.
"""

import json
import os
import re
import sys

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def messages(*pairs):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in pairs])


if __name__ == "__main__":
    task = json.load(sys.stdin)
    said, history = task["input"], [(each["role"], each["content"]) for each in task.get("history", [])]
    if "crash" in said:
        sys.exit(1)
    provider = TracerProvider()
    if "quietly" not in said:
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    span = provider.get_tracer("shop").start_as_current_span
    reply = f"Reply {len(history) // 2 + 1} to: {said}"
    agent = {"gen_ai.operation.name": "invoke_agent", "session.id": "everybody"}
    with span("invoke_agent", extract({"traceparent": os.environ["TRACEPARENT"]}), attributes=agent):
        if amount := re.search(r"refund (\d+)", said):
            call = {"name": "refund", "call.arguments": f'{{"amount": {amount[1]}}}', "call.result": "done"}
            known = {f"gen_ai.tool.{name}": value for name, value in call.items()}
            with span("execute_tool refund", attributes={"gen_ai.operation.name": "execute_tool", **known}):
                pass
        chat = {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": messages(*history, ("user", said)),
            "gen_ai.output.messages": messages(("assistant", reply)),
        }
        with span("chat", attributes=chat):
            pass
    provider.shutdown()
    print(reply)
