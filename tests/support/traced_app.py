"""An app that runs experiments before and after it sets up OpenTelemetry. It prints their verdicts."""

import json
import os
import threading

from opentelemetry import context, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import jurat

tracer = trace.get_tracer("shop")
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "lookup"}
ITEMS = [{"input": question, "expected_tools": ["lookup"]} for question in "ab"]


def agent(question):
    tracer.start_span("lookup", attributes=TOOL).end()
    return question


def busy_agent(question):
    tracer.start_span("outside", context.Context(), attributes={"http.request.method": "GET"}).end()
    return agent(question)


async def async_agent(question):
    return agent(question)


def verdict(target, **options):
    return jurat.experiment(
        ITEMS, target, "examples/release_gate/evaluators/right_tools.yaml", **options
    ).verdict


if __name__ == "__main__":
    seen = {"no provider": verdict(busy_agent)}

    provider, elsewhere = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(elsewhere))
    trace.set_tracer_provider(provider)
    seen["exports elsewhere"] = verdict(busy_agent)
    seen["the app's own spans"] = sorted(span.name for span in elsewhere.get_finished_spans())

    headers = {"Authorization": f"Bearer {os.environ['JURAT_API_KEY']}"}
    exporter = OTLPSpanExporter(f"{os.environ['JURAT_URL']}/v1/traces", headers=headers)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    seen["exports to Jurat"] = verdict(async_agent)

    seen["hangs"] = verdict(lambda question: threading.Event().wait(), timeout=0.05)
    print(json.dumps(seen))
