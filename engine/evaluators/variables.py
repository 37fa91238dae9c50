"""A subject as plain JSON values, for expressions and users' functions.

Whatever is unknown or was not recorded is left out, and is never null, zero or an empty list. A check that
reads it then has no value, instead of a wrong one.
"""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime

from pydantic import JsonValue

from engine.evaluations.outcomes import CONTENT_ERASED
from engine.evaluations.subjects import Case, Subject, missing_steps
from engine.experiments.turns import ItemTurn, as_text
from engine.policy import ContentKind
from engine.text import canonical_json, require_storable
from engine.traces.content import Lack, Passage, Role, RunContent, ToolUse
from engine.traces.runs import COUNTS_OF_MODEL_CALLS, Run, Step, StepOutcome

Fields = dict[str, JsonValue]

RUN_FIELDS = (
    *("run_id", "has_root", "status", "session_key", "turn_id", "service", "environment", "agent_name"),
    *("metadata", "duration_ms", "step_count", "model_calls", "tool_calls", "error_steps", "input_tokens"),
    *("output_tokens", "cost_nanos", "evaluation_call", "provider_span_only", "lost_spans", "trimmed_spans"),
)
STEP_FIELDS = tuple(Step.__dataclass_fields__)
SESSION_FIELDS = ("session_key", "run_count", "turn_count", "duration_ms", "cost_nanos")

CONTENT_KINDS = {
    **dict.fromkeys(("question", "answer", "messages", "item", "output"), ContentKind.MODEL_TRANSCRIPT),
    **dict.fromkeys(("tool_calls", "call", "documents"), ContentKind.TOOL_ARGUMENTS),
}
"""The kind of each variable that holds content."""
FROM_THE_ITEM = frozenset({"item", "output", "question", "answer"})
"""The variables that an experiment has without a trace."""

_SPOKEN = (Role.SYSTEM, Role.USER, Role.ASSISTANT)
_DECODER = json.JSONDecoder(parse_int=lambda digits: int(digits) if abs(int(digits)) < 2**63 else digits)


def variables_of(subject: Subject, names: Collection[str]) -> Fields:
    """Returns those of the named variables that the subject has."""
    return _known({name: _READERS[name](subject) for name in names})


def kinds_of(names: Iterable[str]) -> frozenset[ContentKind]:
    return frozenset(CONTENT_KINDS[name] for name in names if name in CONTENT_KINDS)


def kinds_in(subject: Subject, names: Collection[str]) -> frozenset[ContentKind]:
    """The kinds of content in these variables of this subject."""
    passages = (passage for name in names if name in _PASSAGES for passage in _PASSAGES[name](subject))
    kinds = kinds_of(names).union(*(passage.kinds for passage in passages))
    if "item" in names and (case := subject.case) and case.shows_tool_content and _has_tool_content(case):
        return kinds | {ContentKind.TOOL_ARGUMENTS}
    return kinds


def losses(subject: Subject, names: Collection[str]) -> tuple[str, ...]:
    """Names what was lost or erased of these variables. A check of all tool calls must not pass on some."""
    names = set(names) - FROM_THE_ITEM if subject.case else names
    if kinds_of(names):
        erased = any(content.erased for content in _contents(subject))
        return (CONTENT_ERASED,) if erased else subject.losses(reads_content=True)
    whole = (subject.session or subject.run) if "run" in names or "session" in names else None
    return missing_steps(whole)


def json_or_text(text: str) -> JsonValue:
    """Parses JSON. An integer too large for 64 bits stays text, since CEL has no such number."""
    try:
        value: JsonValue = _DECODER.decode(text)
        require_storable(value, "")
    except (ValueError, RecursionError):
        return text
    return value


def _known(fields: Mapping[str, JsonValue]) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}


def _facts(source: object, names: Iterable[str]) -> Fields:
    values = ((name, getattr(source, name)) for name in names)
    known = ((name, value) for name, value in values if value is not StepOutcome.UNKNOWN)
    return _known({name: str(value) if isinstance(value, str) else value for name, value in known})


def _run(run: Run | None) -> Fields | None:
    if run is None:
        return None
    started_at = datetime.fromtimestamp(run.start_ns / 1e9, UTC).isoformat() if run.start_ns else None
    steps: JsonValue = [_facts(step, STEP_FIELDS) for step in run.steps]
    unknown = COUNTS_OF_MODEL_CALLS if run.unlisted_model_calls else ()
    # An evaluation waits for its run to settle.
    return _facts(run, (name for name in RUN_FIELDS if name not in unknown)) | _known(
        {"settled": True, "started_at": started_at, "steps": steps}
    )


def _contents(subject: Subject) -> list[RunContent]:
    if subject.session or subject.turns:
        return [turn.content for turn in subject.turns if turn.has_steps]
    return [subject.content]


def _question(subject: Subject) -> list[Passage]:
    """A session's is that of its first turn. A dataset item has its own."""
    return (
        []
        if subject.case
        else [
            each.question
            for each in _contents(subject)[:1]
            if each.question and Lack.QUESTION not in each.lacks
        ]
    )


def _answer(subject: Subject) -> list[Passage]:
    return (
        []
        if subject.case
        else [
            each.answer for each in _contents(subject)[-1:] if each.answer and Lack.ANSWER not in each.lacks
        ]
    )


def _spoken(subject: Subject) -> list[Passage]:
    passages = (passage for content in _contents(subject) for passage in content.transcript)
    return [passage for passage in passages if passage.role in _SPOKEN and not passage.earlier_turn]


def _text(passages: list[Passage], of_item: JsonValue) -> str | None:
    if of_item is not None:
        return as_text(of_item)
    return passages[0].text if passages else None


def _has_every_reply(content: RunContent) -> bool:
    return content.answer is not None and Lack.MESSAGES not in content.lacks


def _messages(subject: Subject) -> JsonValue:
    """Unknown unless both sides were recorded. A check on the agent's words would pass if it saw none."""
    contents, traced = _contents(subject), None
    if contents and all(content.question and _has_every_reply(content) for content in contents):
        traced = [_message(p.role, p.text, span_id=p.span_id, aside=p.aside) for p in _spoken(subject)]
    if (case := subject.case) is None or not (case.item.history or case.item.is_conversation):
        return traced
    if (own := traced or _recorded_messages(case)) is None:
        return None
    before = [_message(m.role, m.content, earlier_turn=True) for m in case.item.history if m.role in _SPOKEN]
    return [*before, *own]


def _recorded_messages(case: Case) -> list[JsonValue] | None:
    """What the runner sent and received, for an answer whose traces do not hold it all."""
    if case.output is None or (case.item.is_conversation and not case.turns):
        return None
    turns = case.turns or [ItemTurn(input=case.item.input, output=case.output)]
    said = (pair for turn in turns for pair in ((Role.USER, turn.input), (Role.ASSISTANT, turn.output)))
    return [_message(role, as_text(value)) for role, value in said]


def _message(role: str, text: str, **more: JsonValue) -> JsonValue:
    return {"role": str(role), "text": text, "aside": False, "earlier_turn": False, **more}


def _tool_call(call: ToolUse) -> Fields:
    texts = {"arguments": call.arguments, "result": call.result}
    parsed = {name: json_or_text(text) for name, text in texts.items() if text}
    error = call.failed if call.span_id or call.result else None
    return _known({"name": call.name, "span_id": call.span_id, "error": error}) | parsed


def _has_every_call(content: RunContent) -> bool:
    """With no tool span, only the messages can show which tools were called."""
    if any(call.span_id for call in content.calls):
        return True
    return bool(content.calls or content.answer) and Lack.MESSAGES not in content.lacks


def _tool_calls(subject: Subject) -> JsonValue:
    contents = _contents(subject)
    if not contents or not all(map(_has_every_call, contents)):
        return None
    return [_tool_call(call) for content in contents for call in content.calls]


def _own_call(subject: Subject) -> Fields | None:
    own = (call for call in subject.content.calls if subject.step and call.span_id == subject.step.span_id)
    return next(map(_tool_call, own), None)


def _documents(subject: Subject) -> JsonValue:
    contents = _contents(subject)
    if not contents or any(Lack.DOCUMENTS in content.lacks or not content.transcript for content in contents):
        return None
    retrieved = (p for content in contents for p in content.tool_passages if p.role is Role.RETRIEVED)
    return [_known({"id": p.document_id, "text": p.text, "span_id": p.span_id}) for p in retrieved]


def _has_tool_content(case: Case) -> bool:
    return bool(case.item.recorded_tool_calls) or any(message.role == "tool" for message in case.item.history)


def _item(subject: Subject) -> JsonValue:
    if subject.case is None:
        return None
    item = subject.case.item
    fields: Fields = {"tags": [], "metadata": {}, "history": [], "follow_ups": [], **item.as_json()}
    if not subject.case.shows_tool_content:
        fields.pop("recorded_tool_calls", None)
        fields["history"] = [{"role": m.role} if m.role == "tool" else m.model_dump() for m in item.history]
    return json_or_text(canonical_json(fields))


def _output(subject: Subject) -> JsonValue:
    return json_or_text(canonical_json(subject.case.output)) if subject.case else None


_PASSAGES = {"question": _question, "answer": _answer, "messages": _spoken}
_READERS: dict[str, Callable[[Subject], JsonValue]] = {
    "run": lambda subject: _run(subject.run),
    "step": lambda subject: _facts(subject.step, STEP_FIELDS) if subject.step else None,
    "session": lambda subject: _facts(subject.session, SESSION_FIELDS) if subject.session else None,
    "question": lambda subject: _text(_question(subject), subject.case.item.input if subject.case else None),
    "answer": lambda subject: _text(_answer(subject), subject.case.output if subject.case else None),
    "messages": _messages,
    "tool_calls": _tool_calls,
    "call": _own_call,
    "documents": _documents,
    "item": _item,
    "output": _output,
}
NAMES = tuple(_READERS)
