"""The agent as a command, for `--verify`: an item on stdin, and the answer on stdout."""

import json
import os
import sys

from opentelemetry import context, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from shop import reply

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
context.attach(extract({"traceparent": os.environ["TRACEPARENT"]}))

item = json.load(sys.stdin)
print(reply(item["input"], item.get("history", [])))
