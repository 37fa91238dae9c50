"""A real agent: the Anthropic SDK's tool runner, traced by the stock OTLP exporter. It prints its run's id.

It is set up by the environment alone, as docs/sending-traces.md describes.
"""

from anthropic import Anthropic, beta_tool
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


@beta_tool
def lookup_order(order_id: str) -> str:
    """Find an order."""
    return f"Order {order_id}: left the Leeds depot"


if __name__ == "__main__":
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    with provider.get_tracer("shop").start_as_current_span("POST /ask") as request:
        Anthropic().beta.messages.tool_runner(
            model="claude-sonnet-4-5",
            max_tokens=100,
            thread=False,
            tools=[lookup_order],
            messages=[{"role": "user", "content": "Where is order A-1042?"}],
        ).until_done()
    provider.shutdown()
    print(trace.format_trace_id(request.get_span_context().trace_id))
