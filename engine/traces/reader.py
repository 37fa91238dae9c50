"""Turns a trace's stored records into its facts and its content, whatever the records' order."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from engine.marker import MARKER, is_own_trace_id
from engine.pricing import Prices
from engine.traces import duplicates, erasure, grouping, losses, outcomes, totals, tree, unread, users
from engine.traces.content import RunContent
from engine.traces.conventions import jurat
from engine.traces.conventions.catalog import NAMES, facts_of
from engine.traces.conventions.convention import SpanKind
from engine.traces.records import Record
from engine.traces.repeated_history import RepeatedHistory
from engine.traces.runs import Operation, Run, RunStatus, Step
from engine.traces.spans import Span, read_spans
from engine.traces.step_draft import CALLS, StepDraft
from engine.traces.tool_spans import calls_from_spans
from engine.traces.transcript import transcribe
from engine.traces.tree import Node
from engine.traces.values import Attributes, first, label

_RELEASE = "release"
_MAX_UNREAD_NAMES = 5
_NO_USER = ("None", "null", "undefined")
_OPERATIONS = {
    SpanKind.AGENT: Operation.INVOKE_AGENT,
    SpanKind.MODEL: Operation.CHAT,
    SpanKind.TOOL: Operation.EXECUTE_TOOL,
    SpanKind.RETRIEVAL: Operation.RETRIEVAL,
    SpanKind.EMBEDDINGS: Operation.EMBEDDINGS,
    SpanKind.SAFETY_CHECK: Operation.SAFETY_CHECK,
}


@dataclass(frozen=True, slots=True)
class _Trace:
    nodes: list[Node]
    steps: list[StepDraft]
    roots: list[Node]
    status: RunStatus | None


class RunReader:
    def __init__(
        self,
        prices: Prices,
        session_attributes: Sequence[str] = (),
        metadata_attributes: Mapping[str, str] | None = None,
    ) -> None:
        self._prices = prices
        self._session_attributes = (jurat.SESSION_KEY, *session_attributes)
        self.metadata_attributes = dict(metadata_attributes or {})
        """Each metadata name that the operator declared, with the attribute that holds its value."""
        self.metadata_names = tuple(dict.fromkeys((*self.metadata_attributes, _RELEASE, users.USER_ID)))

    def read(self, run_id: str, records: Iterable[Record], announced_parent: str | None = None) -> Run:
        """Returns the run's facts. A span whose parent is `announced_parent` counts as a root."""
        records = list(records)
        trace = _analyse(records, announced_parent)
        lost, trimmed = losses.outstanding(records)
        missing = tree.missing_parents(trace.nodes, announced_parent) - lost
        # Every run lacks its root until it ends, so that is counted apart and leaves the running totals be.
        lacks_root = bool(trace.nodes and not trace.roots)
        lost_spans = len(lost) + max(0, len(missing) - lacks_root)
        run = self._facts(run_id, trace)
        if lost_spans or lacks_root or trimmed:
            lost_root = int(lacks_root and not _is_one_whole_agent(trace))
            run = replace(run, lost_spans=lost_spans, lost_root=lost_root, trimmed_spans=len(trimmed))
        if lost_spans:
            run = replace(run, status=RunStatus.FAILED if any(root.failed for root in trace.roots) else None)
        if not_read := unread.find(trace.nodes, trace.steps):
            names = dict.fromkeys(label(node.span.name) or node.span.span_id for node, _ in not_read)
            run = replace(run, unread_spans=len(not_read), unread_names=tuple(names)[:_MAX_UNREAD_NAMES])
        if lost_spans or any(kind is SpanKind.MODEL for _, kind in not_read):
            return replace(run, input_tokens=None, output_tokens=None, cost_nanos=None)
        return run

    @staticmethod
    def read_content(records: Iterable[Record]) -> RunContent:
        trace = _analyse(records, None)
        return replace(transcribe(trace.nodes, trace.steps), user_id=_user_id(trace.nodes))

    @staticmethod
    def read_turn(records: Iterable[Record], history: RepeatedHistory) -> RunContent:
        """Like `read_content`, for a session's next turn. It may leave out messages of earlier turns."""
        trace = _analyse(records, None)
        content = transcribe(trace.nodes, trace.steps, history.cut(trace.nodes))
        history.remember(content)
        return replace(content, user_id=_user_id(trace.nodes))

    @staticmethod
    def read_tool_calls(records: Iterable[Record]) -> RunContent:
        """Like `read_content`, but it may leave out all except the tool calls."""
        trace = _analyse(records, None)
        return calls_from_spans(trace.steps) or transcribe(trace.nodes, trace.steps)

    def user_ids(self, records: Sequence[Record]) -> set[str]:
        """Every user that any span, event or resource names. A run's facts have only the outermost."""
        names = {*NAMES.user_id, self.metadata_attributes.get(users.USER_ID)}
        with suppress(Exception):
            found = (
                label(attributes[name])
                for span in read_spans(records)
                for attributes in (facts_of(span), span.resource, *(each.attributes for each in span.events))
                for name in attributes.keys() & names
            )
            return {each for each in found if each and each not in _NO_USER}
        # A span that cannot be read must not hide the users of the others.
        return {each for record in records for each in self.user_ids([record])} if records[1:] else set()

    def without_content(self, records: Iterable[Record]) -> list[Record]:
        declared = {*self._session_attributes, *self.metadata_attributes.values()}
        return erasure.without_content(records, declared)

    def _facts(self, run_id: str, trace: _Trace) -> Run:
        nodes, drafts = trace.nodes, trace.steps
        steps = tuple(self._step(draft) for draft in drafts)
        model_calls = sum(draft.kind is SpanKind.MODEL for draft in drafts)
        has_unlisted_calls = bool(drafts) and not model_calls and _reports_usage(trace)
        is_countable = model_calls or (trace.roots and drafts and not has_unlisted_calls)
        used = totals.add_up(steps) if is_countable else totals.Totals()
        # Steps come first, so that a gateway in front of the agent does not lend the run its name.
        spans = [draft.head.span for draft in drafts] + [node.span for node in nodes]
        resources = list({id(span.resource): span.resource for span in spans}.values())
        attribute_sets = [node.facts for node in nodes] + resources
        agent = next((draft for draft in drafts if draft.kind is SpanKind.AGENT), None)
        timed = (node.span for node in nodes if node.span.start_ns)
        times = [time for span in timed for time in (span.start_ns, span.end_ns) if time]
        return Run(
            run_id=run_id,
            steps=steps,
            has_root=bool(trace.roots),
            status=trace.status,
            start_ns=min(times, default=0),
            end_ns=max(times, default=0),
            duration_ms=_duration_ms([root.span for root in trace.roots]),
            model_calls=model_calls,
            unlisted_model_calls=int(has_unlisted_calls),
            tool_calls=sum(draft.kind is SpanKind.TOOL for draft in drafts),
            error_steps=sum(draft.began_failure for draft in drafts),
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            cost_nanos=used.cost_nanos,
            session_key=_find(attribute_sets, self._session_attributes)
            or _find(attribute_sets, NAMES.session_key),
            turn_id=_find(attribute_sets, (jurat.TURN_ID,)) or _find(attribute_sets, NAMES.turn_id),
            service=_find(resources, ("service.name",)),
            environment=_find(resources + attribute_sets, NAMES.environment),
            agent_name=label(agent.title.removeprefix("invoke_agent ")) if agent else None,
            metadata=self._metadata(nodes, attribute_sets),
            evaluation_call=is_own_trace_id(run_id) or any(map(_is_marked, attribute_sets)),
            provider_span_only=_is_provider_span_only(trace),
            dropped_attributes=sum(node.span.dropped_attributes for step in drafts for node in step.nodes),
        )

    def _metadata(self, nodes: Sequence[Node], attribute_sets: Sequence[Attributes]) -> dict[str, str]:
        """The operator's own `release` or `user_id` replaces the default."""
        user_id = _user_id(nodes)
        found = {
            _RELEASE: _find(attribute_sets, NAMES.release),
            users.USER_ID: user_id and users.pseudonym(user_id),
        }
        found |= {name: _find(attribute_sets, (each,)) for name, each in self.metadata_attributes.items()}
        return {name: value for name, value in found.items() if value is not None}

    def _step(self, draft: StepDraft) -> Step:
        span = draft.head.span
        return Step(
            span_id=span.span_id,
            canonical_operation=_OPERATIONS[draft.kind],
            outcome=draft.outcome,
            name=label(draft.title) or "",
            tool_name=draft.name if draft.kind is SpanKind.TOOL else None,
            parent_step_id=draft.parent.head.span.span_id if draft.parent else None,
            start_ns=span.start_ns,
            duration_ms=_duration_ms([span]),
            model=draft.model or draft.request_model,
            input_tokens=draft.input_tokens,
            output_tokens=draft.output_tokens,
            cost_nanos=totals.cost_of(draft, self._prices) if draft.kind in CALLS else None,
            cache_read_tokens=draft.cache_read_tokens,
            cache_write_tokens=draft.cache_write_tokens,
        )


def _analyse(records: Iterable[Record], announced_parent: str | None) -> _Trace:
    nodes = tree.build(read_spans(records))
    steps = grouping.group(nodes)
    roots = tree.roots(nodes, announced_parent)
    return _Trace(nodes, steps, roots, outcomes.decide(nodes, steps, roots))


def _find(attribute_sets: Iterable[Attributes], names: Sequence[str]) -> str | None:
    """Returns the outermost value, since a sub-agent may have a session or turn of its own."""
    for attributes in attribute_sets:
        if not attributes.keys().isdisjoint(names) and (value := label(first(attributes, names))) is not None:
            return value
    return None


def _user_id(nodes: Sequence[Node]) -> str | None:
    found = _find([node.facts for node in nodes] + [node.span.resource for node in nodes[:1]], NAMES.user_id)
    return None if found in _NO_USER else found


def _duration_ms(spans: Sequence[Span]) -> float | None:
    if not spans or not all(0 < span.start_ns <= span.end_ns for span in spans):
        return None
    return (max(span.end_ns for span in spans) - min(span.start_ns for span in spans)) / 1e6


def _reports_usage(trace: _Trace) -> bool:
    """Usage on any span shows that a model was called, even if no span records the call."""
    return any(
        first(node.facts, NAMES.input_tokens + NAMES.total_input_tokens + NAMES.total_tokens)
        for node in trace.nodes
        if node.kind is not SpanKind.EMBEDDINGS
    )


def _is_one_whole_agent(trace: _Trace) -> bool:
    """Whether one agent step holds all the others, as when an exporter drops the web server's span."""
    return [step.kind for step in trace.steps if step.parent is None] == [SpanKind.AGENT]


def _is_marked(attributes: Attributes) -> bool:
    return MARKER in attributes and str(attributes[MARKER]).lower() not in ("false", "0", "")


def _is_provider_span_only(trace: _Trace) -> bool:
    if len(trace.steps) != 1:
        return False
    step = trace.steps[0]
    return step.head.parent is None and all(map(duplicates.is_provider_span, step.nodes))
