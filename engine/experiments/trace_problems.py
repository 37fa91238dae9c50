"""Says why an experiment's traces are missing or were taken for production, and what to do about it."""

from collections.abc import Iterator

from engine.experiments.trace_facts import TraceFacts
from engine.plurals import counted

_PASS_CONTEXT = (
    "Pass the trace context on to the threads, processes and tasks that the agent starts: in Python, with "
    "contextvars.copy_context().run or opentelemetry-instrumentation-threading. A command should continue "
    "the trace before any start-up work, such as building an index."
)
_MAY_BE_LATE = "If the spans are only late, `jurat experiments show` will say so: then raise --trace-wait."


def describe_traces(facts: TraceFacts, trace_wait_seconds: float, reads_runs: bool) -> Iterator[str]:
    """Yields a note for each cause. If no evaluator reads runs, only those that touch production matter."""
    if facts.strays:
        yield _about_strays(facts)
    if facts.sampled:
        yield (
            f"Sampling rules scored the runs of {counted(facts.sampled, 'answer')} as production, because "
            "they were recorded outside this experiment. Let the experiment call the target, or record them "
            "under another deployment.environment and limit your rules with --where environment=production."
        )
    if not reads_runs:
        return
    if facts.incomplete:
        yield (
            f"{counted(facts.incomplete, 'answer')} counted as having no trace, because the agent took steps "
            f"that the trace may lack. {_PASS_CONTEXT} End every span before the agent answers."
        )
    if facts.grown:
        yield (
            f"More spans arrived for {counted(facts.grown, 'answer')} after scoring, so a score may have "
            "missed a fault. Have the agent wait for the work that it starts, and have every process and "
            "service flush its spans (force_flush) before the answer, or raise the server's "
            "JURAT_SETTLE_SECONDS. Then run the experiment again."
        )
    if facts.unnamed:
        yield (
            f"{counted(facts.unnamed, 'answer')} named no run, so evaluators had no trace to read. "
            "Give each record of the outputs file its trace's id, as run_id."
        )
    if facts.late:
        yield (
            f"The traces of {counted(facts.late, 'answer')} came too late to be scored: up to "
            f"{facts.seconds_late:,.0f} s after the answer, and Jurat waited {trace_wait_seconds:g} s. Have "
            "the target flush its spans when it answers (force_flush), or raise --trace-wait."
        )
    # Only a key proves that a stray is the target's, and so explains an answer that has no run.
    if (unexplained := facts.absent - (facts.strays if facts.had_key else 0)) > 0:
        yield _about_absent(facts, unexplained)
    if facts.absent_turn:
        yield (
            f"In {counted(facts.absent_turn, 'conversation')}, a turn sent no span, so none of the turns' "
            "traces was read. Each turn is handed a trace of its own. Have the target continue it and flush "
            f"its spans (force_flush) in every turn. {_MAY_BE_LATE}"
        )
    if facts.without_steps:
        yield (
            f"The traces of {counted(facts.without_steps, 'answer')} arrived, but hold no model call, tool "
            "call or agent step. Instrument the agent's framework or model client, and see that it runs "
            "inside the trace. `jurat runs list --experiments` and `jurat runs show` say what was understood."
        )
    if facts.without_root:
        yield (
            f"The traces of {counted(facts.without_root, 'answer')} lack their outermost span. End that span "
            "before the target flushes or exits, and export it to Jurat like the others."
        )


def _about_strays(facts: TraceFacts) -> str:
    verb = "began" if facts.had_key else "may have begun"
    began = f"The target {verb} {counted(facts.strays, 'trace')} of its own, such as {facts.stray_example}"
    effect = "They count as production" + (
        f", and sampling rules scored {facts.strays_sampled:,} of them." if facts.strays_sampled else "."
    )
    if not facts.lacking:
        return (
            f"{began}, beside those that it continued, and no evaluator saw the steps in them. {effect}"
            + ("" if facts.incomplete else f" {_PASS_CONTEXT}")
        )
    if facts.had_key:
        return f"{began}, so {counted(facts.lacking, 'answer')} had no run. {effect} {_continue(facts)}"
    return f"{began}. Each looks like an item's run and came meanwhile, but may be a user's. {effect}"


def _about_absent(facts: TraceFacts, count: int) -> str:
    lacking = f"No span has arrived for {counted(count, 'answer')}"
    flush = "flushes its spans before it exits or answers (force_flush)"
    if facts.arrived or (facts.had_key and facts.strays):
        advice = f"{lacking}, though others' did. Check that the target {flush}, and samples every trace."
    elif facts.had_key:
        advice = (
            f"{lacking}. Check that the command is instrumented, and {flush}. It is given the "
            "OTEL_EXPORTER_OTLP_* variables, which an endpoint or key in its own code overrides."
        )
    else:
        advice = (
            f"{lacking}. Check that the target is instrumented, and that its sampler keeps every trace. An "
            "endpoint must export OTLP to this Jurat with a key of this project. A Python function needs the "
            "OpenTelemetry SDK installed, and tracer_provider= if its provider is not the global one."
        )
    return f"{advice} It may also have begun traces of its own. {_continue(facts)} {_MAY_BE_LATE}"


def _continue(facts: TraceFacts) -> str:
    how = (
        "a command must read TRACEPARENT, since OpenTelemetry's SDKs do not"
        if facts.had_key
        else "an endpoint needs its web framework instrumented, or must read the traceparent header"
    )
    return f"Have it continue the trace that it is handed, in its threads too: {how}."
