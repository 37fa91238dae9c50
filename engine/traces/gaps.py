"""Finds *gaps*: what a run lacks for evaluation, each with its remedy."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine.traces import totals
from engine.traces.content import Role, RunContent
from engine.traces.runs import Operation, Run, StepOutcome


@dataclass(frozen=True, slots=True)
class Gap:
    code: str
    detail: str
    remedy: str


_CAPTURE = "Turn content capture on in the instrumentation; docs/sending-traces.md has each library's switch."
_NO_ROOT = Gap(
    "no_root",
    "No root span has arrived, so status and duration are unknown, and steps may be missing.",
    "Wait for the run to end, flush the exporter before exit, and export the root's service too.",
)
_NO_STEPS = Gap(
    "no_steps",
    "No span is an agent, model, tool, retrieval, embedding or safety step, so this is not an agent run.",
    "Instrument the agent's library, or set `jurat.operation` on your own spans.",
)
_PROVIDER_ONLY = Gap(
    "provider_span_only",
    "The trace holds only a provider SDK's own span, which often repeats a call of another run.",
    "Make the call inside an agent span, or turn the SDK's spans off (ANTHROPIC_OPEN_TELEMETRY=false).",
)
_ERASED = Gap("content_erased", "The run's content was erased.", "Use evaluators that read no content.")
_NO_TRANSCRIPT = Gap("no_transcript", "No message text was recorded, so a judge has none to read.", _CAPTURE)
_NO_TOOL_CONTENT = Gap("no_tool_content", "No tool arguments or results were recorded.", _CAPTURE)
_NO_USAGE = Gap(
    "no_usage",
    "A model call reports no token counts, so the run's tokens and cost are unknown.",
    "Have the instrumentation record usage. A streamed OpenAI call needs `stream_options.include_usage`.",
)
_NO_VERDICT = Gap(
    "no_safety_outcome",
    "A safety check states no verdict, so its outcome is unknown.",
    "Set `jurat.safety_outcome` to `pass` or `fail` on its span.",
)


def find(run: Run, content: RunContent | None) -> list[Gap]:
    """Returns the run's gaps. `content` is None if it was erased."""
    gaps = [*_loss_gaps(run), *([] if run.has_root else [_NO_ROOT])]
    if not run.steps:
        return [*gaps, _NO_STEPS]
    return [*gaps, *_content_gaps(run, content), *_usage_gaps(run), *_step_gaps(run)]


def _loss_gaps(run: Run) -> Iterator[Gap]:
    if run.lost_spans:
        yield Gap(
            "lost_spans",
            f"At least {run.lost_spans:,} of the run's spans went missing or were refused, so its status, "
            "totals and sequence of steps are unmeasured.",
            "Send them again. The exporter's log says why any was refused; docs/runs.md has the limits.",
        )
    if run.unread_spans:
        yield Gap(
            "unread_spans",
            f"Jurat does not understand {run.unread_spans:,} of the run's spans that look like model or tool "
            f"calls ({', '.join(run.unread_names)}), so its totals and sequence of steps are unmeasured.",
            "Set `jurat.operation` on them to `chat` or `execute_tool`, or to `none` if they are neither.",
        )
    if run.trimmed_spans:
        yield Gap(
            "trimmed_spans",
            f"Oversized values or log records were dropped from {run.trimmed_spans:,} of the run's spans, so "
            "no judge can read its content. Its facts are kept.",
            "Shorten attributes with OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, and send the spans again.",
        )


def _content_gaps(run: Run, content: RunContent | None) -> Iterator[Gap]:
    if content is None:
        yield _ERASED
        return
    if not any(passage.role in (Role.USER, Role.ASSISTANT) for passage in content.transcript):
        yield _NO_TRANSCRIPT
    if run.tool_calls and not content.tool_passages:
        yield _NO_TOOL_CONTENT


def _usage_gaps(run: Run) -> Iterator[Gap]:
    unpriced = [call for call in totals.billed_calls(run.steps) if call.cost_nanos is None]
    counted = [call for call in unpriced if call.input_tokens is not None and call.output_tokens is not None]
    if len(counted) < len(unpriced):
        yield _NO_USAGE
    if models := sorted({call.model or "an unnamed model" for call in counted}):
        yield Gap(
            "model_unpriced",
            f"No price is known for {', '.join(models[:5])}, so the run's cost is unknown.",
            'Add a [prices."<model>"] table to the config file, restart, and run `jurat traces reprocess`.',
        )


def _step_gaps(run: Run) -> Iterator[Gap]:
    if run.provider_span_only:
        yield _PROVIDER_ONLY
    checks = (step for step in run.steps if step.canonical_operation is Operation.SAFETY_CHECK)
    if any(check.outcome is StepOutcome.UNKNOWN for check in checks):
        yield _NO_VERDICT
    if run.dropped_attributes:
        yield Gap(
            "attributes_dropped",
            f"The sender dropped {run.dropped_attributes:,} attributes, so messages or usage may be missing.",
            "Set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000 in the agent's environment.",
        )
