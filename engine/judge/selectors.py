"""What each of a rubric's `evidence` selectors reads from a subject, before any policy is applied."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from pydantic import JsonValue

from engine.evaluations.subjects import Case, SessionTurn, Subject
from engine.evaluators.judge import Selector
from engine.experiments.turns import as_text
from engine.judge.entries import EvidenceEntry
from engine.policy import ContentKind
from engine.traces.content import Passage, Role, RunContent
from engine.traces.runs import Step

AGENT_TOOLS = "agent_tools"
"""The section that holds the definitions of the tools that the agent was offered."""
OUTPUT, BASELINE_OUTPUT = "output", "baseline_output"
"""The roles of the entries that hold an item's answer, and the baseline's answer to it."""


def select(
    subject: Subject, selectors: Sequence[Selector], detailed: bool = False
) -> dict[Selector, list[EvidenceEntry]]:
    """With `detailed`, documents have their ids, and a run's first question is vital as well as its last."""
    content = subject.content
    # An item has no content as a whole if only some of its turns' tool calls were recorded.
    turns = () if subject.case and not content.transcript else subject.turns
    readers: dict[Selector, Callable[[], Iterable[EvidenceEntry]]] = {
        Selector.RUN_SUMMARY: lambda: _summary(subject),
        Selector.STEP_SEQUENCE: lambda: map(step_entry, subject.steps),
        Selector.MODEL_TRANSCRIPT: lambda: _transcript(content, detailed),
        Selector.TOOL_CALLS: lambda: (
            _passage_entry(Selector.TOOL_CALLS, passage, detailed) for passage in content.tool_passages
        ),
        Selector.SESSION_TRANSCRIPT: lambda: _session_transcript(turns, detailed),
    }
    return {selector: list(readers[selector]()) for selector in selectors}


def lacking_in(turns: Sequence[SessionTurn], selectors: Sequence[Selector]) -> tuple[Selector, ...]:
    """The selectors that find too little in one of an item's turns. A turn need not call a tool."""
    lacking: set[Selector] = set()
    for turn in turns:
        if turn.used_tools and not turn.content.tool_passages:
            lacking.add(Selector.TOOL_CALLS)
        if not (
            _has_messages(turn.content) or (Selector.TOOL_CALLS in selectors and turn.content.tool_passages)
        ):
            lacking |= {Selector.MODEL_TRANSCRIPT, Selector.SESSION_TRANSCRIPT}
    return tuple(selector for selector in selectors if selector in lacking)


def tool_entries(subject: Subject) -> list[EvidenceEntry]:
    contents = (subject.content, *(turn.content for turn in subject.turns))
    definitions = dict.fromkeys(tool for content in contents for tool in content.tools)
    return [EvidenceEntry(AGENT_TOOLS, {}, text, (ContentKind.MODEL_TRANSCRIPT,)) for text in definitions]


def without_repeats(selected: dict[Selector, list[EvidenceEntry]]) -> list[EvidenceEntry]:
    """Joins the selectors' entries, but leaves out the tool calls if a transcript already holds them."""
    repeated = Selector.TOOL_CALLS if selected.get(Selector.MODEL_TRANSCRIPT) else None
    return [entry for selector, entries in selected.items() if selector is not repeated for entry in entries]


def step_entry(step: Step) -> EvidenceEntry:
    fields: dict[str, JsonValue] = {
        "span_id": step.span_id,
        "operation": step.canonical_operation.name,
        "outcome": step.outcome.name,
    }
    if step.tool_name:
        fields["tool_name"] = step.tool_name
    return EvidenceEntry(Selector.STEP_SEQUENCE, fields)


def _summary(subject: Subject) -> Iterator[EvidenceEntry]:
    if step := subject.step:
        yield EvidenceEntry(
            Selector.RUN_SUMMARY, {**step_entry(step).fields, "duration_ms": step.duration_ms}
        )
    elif (run := subject.run) and run.steps:
        names = ("status", "step_count", "model_calls", "tool_calls", "error_steps", "duration_ms")
        yield EvidenceEntry(Selector.RUN_SUMMARY, {name: getattr(run, name) for name in names})


def _passage_entry(section: Selector, passage: Passage, detailed: bool, vital: bool = False) -> EvidenceEntry:
    fields: dict[str, JsonValue] = {"span_id": passage.span_id, "role": passage.role}
    if passage.tool_name:
        fields["tool_name"] = passage.tool_name
    if detailed and passage.document_id:
        fields["document_id"] = passage.document_id
    fields |= {name: True for name in ("earlier_turn", "aside") if getattr(passage, name)}
    return EvidenceEntry(section, fields, passage.text, passage.kinds, vital)


def _has_messages(content: RunContent) -> bool:
    return any(ContentKind.MODEL_TRANSCRIPT in passage.kinds for passage in content.transcript)


def _transcript(content: RunContent, detailed: bool) -> Iterator[EvidenceEntry]:
    if _has_messages(content):
        vital = (content.question, content.answer, content.task if detailed else None)
        for passage in content.transcript:
            is_vital = any(passage is each for each in vital)
            yield _passage_entry(Selector.MODEL_TRANSCRIPT, passage, detailed, is_vital)


def _session_transcript(turns: Sequence[SessionTurn], detailed: bool) -> Iterator[EvidenceEntry]:
    """Reads each turn once, without the history that its prompt repeats or a repeated system message."""
    with_messages = [turn.content for turn in turns if _has_messages(turn.content)]
    if not with_messages:
        return
    first_question, last_answer = with_messages[0].question, with_messages[-1].answer
    instructions: set[str] = set()
    for number, turn in enumerate(turns, 1):
        if not turn.content.transcript:
            yield EvidenceEntry(Selector.SESSION_TRANSCRIPT, {"turn": number, "not_recorded": True})
        for passage in turn.content.transcript:
            if passage.earlier_turn or (passage.role is Role.SYSTEM and passage.text in instructions):
                continue
            if passage.role is Role.SYSTEM:
                instructions.add(passage.text)
            entry = _passage_entry(
                Selector.SESSION_TRANSCRIPT,
                passage,
                detailed,
                passage is first_question or passage is last_answer,
            )
            yield replace(entry, fields={**entry.fields, "turn": number}, run_id=turn.run_id)


def case_entries(case: Case) -> Iterator[EvidenceEntry]:
    item = case.item
    for message in item.history:
        kind = ContentKind.TOOL_ARGUMENTS if message.role == "tool" else ContentKind.MODEL_TRANSCRIPT
        yield EvidenceEntry("case", {"role": "history", "speaker": message.role}, message.content, (kind,))
    if item.simulated_user:
        yield _item_entry("case", "user_goal", item.simulated_user.goal, vital=True)
    yield _item_entry("case", "input", item.input, vital=True)
    if item.expected_output is not None:
        yield _item_entry("case", "expected_output", item.expected_output, vital=True)
    if item.expected_tools is not None:
        yield _item_entry("case", "expected_tools", list(item.expected_tools))
    for passage in item.reference_context:
        yield _item_entry("case", "reference_context", passage)
    for number, turn in enumerate(case.turns, 1):
        if number > 1:
            yield _item_entry("case", "user", turn.input, turn=number)
        if number < len(case.turns):
            yield _item_entry("case", "assistant", turn.output, turn=number)
    if case.output is not None:
        yield _item_entry("case", OUTPUT, case.output, vital=True)
    if case.baseline_output is not None:
        yield _item_entry("case", BASELINE_OUTPUT, case.baseline_output, vital=True)


def simulator_entries(case: Case) -> Iterator[EvidenceEntry]:
    """Only what a real user would know: not what the item expects, nor the agent's instructions or tools."""
    user = case.item.simulated_user
    assert user is not None
    yield _item_entry("part", "goal", user.goal)
    if user.persona:
        yield _item_entry("part", "persona", user.persona)
    for message in case.item.history:
        if message.role in ("user", "assistant"):
            yield _item_entry("dialogue", message.role, message.content)
    for turn in case.turns:
        yield _item_entry("dialogue", "user", turn.input)
        yield _item_entry("dialogue", "assistant", turn.output)


def _item_entry(section: str, role: str, value: JsonValue, vital: bool = False, **more: int) -> EvidenceEntry:
    fields: dict[str, JsonValue] = {"role": role, **more}
    return EvidenceEntry(section, fields, as_text(value), (ContentKind.MODEL_TRANSCRIPT,), vital)
