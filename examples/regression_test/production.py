"""Plays production: three customers each talk to the agent for two turns, and the traces go to Jurat."""

import os
from uuid import uuid4

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from shop import reply

COMPLAINTS = [
    "The lamp in order A-1042 arrived broken.",
    "The kettle in order A-1043 leaks.",
    "The mug in order A-1044 is chipped.",
]

exporter = OTLPSpanExporter(
    f"{os.environ['JURAT_URL']}/v1/traces", headers={"Authorization": f"Bearer {os.environ['JURAT_API_KEY']}"}
)
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(exporter))
trace.set_tracer_provider(provider)

for complaint in COMPLAINTS:
    history, session_id = [], uuid4().hex
    for message in (complaint, "Please refund it."):
        answer = reply(message, history, session_id)
        history += [{"role": "user", "content": message}, {"role": "assistant", "content": answer}]
        print(f"Customer: {message}\nAgent:    {answer}")
