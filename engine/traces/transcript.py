"""Builds one transcript from a run's steps, without the history that each prompt repeats.

A prompt may hold the whole conversation, a window of it, or only what is new. So a message is new when a
prompt holds it more often than the transcript does, which needs no two prompts to line up.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.policy import ContentKind
from engine.text import storable
from engine.traces import readable, step_content
from engine.traces.completeness import Completeness
from engine.traces.content import REPLY_ROLES, Lack, Passage, Role, RunContent, ToolUse
from engine.traces.conventions import catalog
from engine.traces.conventions.convention import SpanKind
from engine.traces.messages import MessagePart
from engine.traces.offered_tools import offered_tools
from engine.traces.quotes import Quotes
from engine.traces.runs import StepOutcome
from engine.traces.step_draft import StepDraft
from engine.traces.tool_calls import RecordedToolCall, ToolCallLog, better_arguments, is_tool_result
from engine.traces.tree import Node

_TRANSCRIPT = (ContentKind.MODEL_TRANSCRIPT,)
_TOOL = (ContentKind.TOOL_ARGUMENTS,)
_BOTH = _TRANSCRIPT + _TOOL


@dataclass(frozen=True, slots=True)
class _ResultSlot:
    """Where a call's result goes. The text may only turn up later, in a prompt."""

    call: RecordedToolCall


def transcribe(nodes: Sequence[Node], steps: Sequence[StepDraft], quotes: Quotes | None = None) -> RunContent:
    """`quotes` has tool content of earlier turns that this run's prompts no longer show."""
    if not steps:
        return RunContent()
    outer = _outer_spans(nodes, steps)
    tasks = [part for part in map(step_content.task, outer) if part]
    task = min(tasks, key=lambda part: part.opaque, default=None)
    builder = _TranscriptBuilder(task, quotes or Quotes())
    for step in steps:
        builder.add(step)
    answers = [part for part in map(step_content.answer, sorted(outer, key=lambda n: -n.end_ns)) if part]
    answer = builder.finish(steps[0], min(answers, key=lambda part: part.opaque, default=None))
    failures = (step for step in steps if step.began_failure and step.kind is SpanKind.AGENT)
    for agent in failures:
        builder.error(agent, step_content.error_text(agent.nodes))
    lacks = builder.completeness.lacks(task, answer) | (
        {Lack.DOCUMENTS} if builder.lacks_documents else set()
    )
    return RunContent(builder.passages(), offered_tools(steps), builder.calls(), lacks)


def _outer_spans(nodes: Sequence[Node], steps: Sequence[StepDraft]) -> list[Node]:
    """The spans whose input and output are the run's: its outermost agents, and a workflow around it all."""
    outermost, covered = [], -1
    for node in nodes:
        if node.kind is not SpanKind.OTHER and node.first > covered:
            covered = node.last
            outermost.append(node)
    # One stage of several may return anything, a tool's result included.
    outer = outermost if [node.kind for node in outermost] == [SpanKind.CHAIN] else []
    agents = [step for step in steps if step.parent is None and step.kind is SpanKind.AGENT]
    return sorted(outer + [node for agent in agents for node in agent.nodes], key=lambda node: node.order)


class _TranscriptBuilder:
    def __init__(self, task: MessagePart | None, quotes: Quotes) -> None:
        self._task = task
        self._slots: list[Passage | RecordedToolCall | _ResultSlot] = []
        self._written: Counter[tuple[Role, str]] = Counter()
        self._calls = ToolCallLog()
        self._quotes = quotes
        self._running: list[tuple[Node, RecordedToolCall]] = []
        self._asides: set[StepDraft] = set()
        self._agents_with_calls: set[StepDraft | None] = set()
        self._question: tuple[Role, str] | None = None
        self._tool_failed = False
        self.lacks_documents = False
        self.completeness = Completeness()

    def add(self, step: StepDraft) -> None:
        parent = step.parent
        # An agent under one that only delegates takes over the conversation; under any other it is an aside.
        is_sub_agent = (
            step.kind is SpanKind.AGENT and parent is not None and parent in self._agents_with_calls
        )
        if parent and (parent in self._asides or parent.kind is not SpanKind.AGENT or is_sub_agent):
            self._asides.add(step)
        self._end_tools_outside(step.head)
        if step.kind is SpanKind.MODEL:
            self._model_call(step)
        elif step.kind is SpanKind.TOOL:
            self._tool_call(step)
        elif step.kind is SpanKind.RETRIEVAL:
            self._retrieval(step)
        elif step.kind is SpanKind.AGENT and parent and not step.children:
            for part in filter(None, (step_content.task(step.head), step_content.answer(step.head))):
                self._write(step, part)
        if step.began_failure and step.kind not in (SpanKind.TOOL, SpanKind.AGENT):
            self.error(step, step_content.error_text(step.nodes))

    def _retrieval(self, step: StepDraft) -> None:
        documents = step_content.documents(step)
        for document_id, text in documents:
            self._write(step, MessagePart(Role.RETRIEVED, text), document_id=document_id)
        if not (documents or step.outcome is StepOutcome.ERROR or step_content.found_nothing(step)):
            self.lacks_documents = True

    def _model_call(self, step: StepDraft) -> None:
        spans = [node.span for node in step.nodes + step.wrappers]
        self._agents_with_calls.add(step.parent)
        prompt, reply, known = catalog.prompt_of(spans), catalog.reply_of(spans), len(self._slots)
        self._prompt(step, prompt)
        if step not in self._asides:
            added = (
                slot
                for slot in self._slots[known:]
                if not isinstance(slot, Passage) or slot.role is Role.ASSISTANT
            )
            self.completeness.prompt(prompt, shows_new_reply=any(added))
            if step.outcome is not StepOutcome.ERROR:
                self.completeness.reply(reply)
        requested: list[RecordedToolCall] = []
        for part in reply:
            if part.role is Role.TOOL_CALL:
                requested.append(self._begin_call(step, part))
            elif is_tool_result(part):
                self._result(step, part, requested, earlier_turn=False)
            else:
                self._write(step, part)

    def _prompt(self, step: StepDraft, prompt: list[MessagePart]) -> None:
        prompt, history = self._with_history_length(step, prompt)
        seen: Counter[tuple[Role, str]] = Counter()
        claimed: set[RecordedToolCall] = set()
        unanswered: list[RecordedToolCall] = []
        for index, part in enumerate(prompt):
            earlier_turn = index < history and part.role is not Role.SYSTEM
            key = _key(part)
            seen[key] += 1
            is_new = seen[key] > self._written[key]
            if part.role is Role.TOOL_CALL:
                call = self._calls.repeated_call(part, claimed)
                if call is None and (is_new or part.tool_name):
                    call = self._begin_call(step, part, earlier_turn=earlier_turn)
                if call is not None:
                    call.arguments = better_arguments(call.arguments, part.text if part.tool_name else "")
                    claimed.add(call)
                    unanswered.append(call)
                self._written[key] = max(self._written[key], seen[key])
            elif is_tool_result(part):
                self._result(step, part, unanswered, earlier_turn=earlier_turn, is_new=is_new)
                self._written[key] = max(self._written[key], seen[key])
            elif is_new:
                self._write(step, part, earlier_turn=earlier_turn)

    def _with_history_length(
        self, step: StepDraft, prompt: list[MessagePart]
    ) -> tuple[list[MessagePart], int]:
        """Returns the prompt in the order to read it in, and how many of its parts are earlier turns."""
        if not (asked := [index for index, part in enumerate(prompt) if part.role is Role.USER]):
            return prompt, 0
        last = asked[-1]
        if self._question is None:
            self._question = None if step in self._asides else _key(prompt[last])
            return prompt, _history_length(prompt, last)
        # A guardrail or a router may be given only the question, and a later call what was said before it.
        if _key(prompt[last]) == self._question and not self._written[_key(prompt[asked[0]])]:
            return [prompt[last], *prompt[:last], *prompt[last + 1 :]], 1 + _history_length(prompt, last)
        return prompt, 0

    def _begin_call(
        self, step: StepDraft, part: MessagePart, *, earlier_turn: bool = False
    ) -> RecordedToolCall:
        call = RecordedToolCall(step.head.span.span_id, part.tool_name, part.call_id, part.text)
        call.earlier_turn, call.aside = earlier_turn, step in self._asides
        self._slots.append(self._calls.add(call))
        return call

    def _result(
        self,
        step: StepDraft,
        part: MessagePart,
        unanswered: list[RecordedToolCall],
        *,
        earlier_turn: bool,
        is_new: bool = True,
    ) -> None:
        call = self._calls.answered_call(part, unanswered)
        if call is None:
            if not is_new:
                return
            call = self._begin_call(step, replace(part, text=""), earlier_turn=earlier_turn)
        if call in unanswered:
            unanswered.remove(call)
        if part.text and not call.result:
            call.result, call.failed = part.text, call.failed or part.role is Role.TOOL_ERROR
            self._remember(part.text)
            if not call.executed:
                self._slots.append(_ResultSlot(call))

    def _tool_call(self, step: StepDraft) -> None:
        self.completeness.tool_ran()
        arguments = step_content.tool_arguments(step)
        call = self._calls.request_for(step.name, step.call_id, arguments)
        call = call or self._begin_call(step, MessagePart(Role.TOOL_CALL, "", step.name, step.call_id))
        call.span_id, call.name, call.executed = step.head.span.span_id, step.name, True
        call.arguments = better_arguments(arguments, call.arguments)
        call.failed = step.outcome is StepOutcome.ERROR
        call.result = step_content.tool_answer(step)
        self._tool_failed |= call.failed
        self._running.append((step.head, call))

    def _end_tools_outside(self, node: Node | None) -> None:
        """Adds the results of the tools that do not contain `node`, and so have ended."""
        while self._running and not (node and self._running[-1][0].contains(node)):
            _, call = self._running.pop()
            self._slots.append(_ResultSlot(call))
            self._remember(call.result)

    def _remember(self, tool_content: str) -> None:
        # A tool that echoes the question does not make the question tool content.
        if self._task is None or tool_content.strip() not in self._task.text:
            self._quotes.remember(tool_content)

    def _write(
        self,
        step: StepDraft,
        part: MessagePart,
        *,
        earlier_turn: bool = False,
        document_id: str | None = None,
    ) -> None:
        self._written[_key(part)] += 1
        text, kinds = part.text, _BOTH if part.opaque else _TRANSCRIPT
        if part.role is Role.RETRIEVED:
            kinds = _TOOL
            self._remember(text)
        elif part.role is not Role.ASSISTANT:
            text = self._quotes.remove(text)
            kinds = _BOTH if self._quotes.has_piece(text) else kinds
        span_id, aside = step.head.span.span_id, step in self._asides
        self._slots.append(Passage(span_id, part.role, kinds, text, None, earlier_turn, aside, document_id))

    def error(self, step: StepDraft, text: str) -> None:
        if not text:
            return
        if step.kind is SpanKind.RETRIEVAL:
            self._slots.append(Passage(step.head.span.span_id, Role.TOOL_ERROR, _TOOL, text))
        else:
            # A framework's error often restates a failed tool's arguments or error in words of its own.
            self._write(
                step, MessagePart(Role.ERROR, text, opaque=step.kind is SpanKind.AGENT and self._tool_failed)
            )

    def finish(self, first_step: StepDraft, answer: MessagePart | None) -> MessagePart | None:
        """Adds the run's own input and output, where the model calls have not shown them.

        Returns the output, unless it is in an unknown shape and the model's own words stand in for it.
        """
        self._end_tools_outside(None)
        span_id = first_step.head.span.span_id
        written = RunContent(
            tuple(slot for slot in self._slots if isinstance(slot, Passage) and not slot.aside)
        )
        task = self._task
        if task and not (task.opaque and written.question):
            questions = (passage for passage in written.transcript if passage.role is Role.USER)
            if not any(task.text.strip() in passage.text for passage in questions):
                self._slots.insert(
                    0, Passage(span_id, Role.USER, _BOTH if task.opaque else _TRANSCRIPT, task.text)
                )
        if answer and not (written.answer and (answer.opaque or written.answer.text.strip() in answer.text)):
            self._write(first_step, answer)
        return None if answer and answer.opaque and written.answer else answer

    def passages(self) -> tuple[Passage, ...]:
        found = (_passage(slot) for slot in self._slots)
        return tuple(replace(passage, text=storable(_readable(passage))) for passage in found if passage.text)

    def calls(self) -> tuple[ToolUse, ...]:
        own = (slot for slot in self._slots if isinstance(slot, RecordedToolCall) and not slot.earlier_turn)
        return tuple(call.as_use() for call in own)


def _passage(slot: Passage | RecordedToolCall | _ResultSlot) -> Passage:
    match slot:
        case RecordedToolCall() as call:
            role, text = Role.TOOL_CALL, call.arguments
        case _ResultSlot(call):
            role, text = Role.TOOL_ERROR if call.failed else Role.TOOL_RESULT, call.result
        case _:
            return slot
    return Passage(call.span_id, role, _TOOL, text, call.name, call.earlier_turn, call.aside)


def _readable(passage: Passage) -> str:
    """Comes last, since pasted copies of a tool's result are found by the text as it was recorded."""
    if passage.role is Role.ASSISTANT and passage.kinds == _TRANSCRIPT:
        return passage.text
    is_from_tool = ContentKind.TOOL_ARGUMENTS in passage.kinds
    return readable.without_files(readable.without_escapes(passage.text) if is_from_tool else passage.text)


def _key(part: MessagePart) -> tuple[Role, str]:
    return part.role, part.text.strip()


def _history_length(prompt: list[MessagePart], question: int) -> int:
    """How much of a prompt is earlier turns: all up to the last reply before the question's place."""
    return max((index + 1 for index in range(question) if prompt[index].role in REPLY_ROLES), default=0)
