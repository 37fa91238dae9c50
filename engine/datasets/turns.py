"""Pieces a conversation together from the runs of its session.

A *turn* is one user message with the agent's replies and tool calls. A run shows its own turns, and its
prompt may repeat all, some or none of the earlier ones. A turn that cannot be read has a `gap`, which a
later prompt may fill.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from engine.datasets.conversations import Message, RecordedToolCall
from engine.evaluations.subjects import missing_steps
from engine.evaluators.variables import json_or_text
from engine.policy import ContentKind
from engine.traces.content import Lack, Passage, Role, RunContent, ToolUse
from engine.traces.runs import Operation, Run


@dataclass(frozen=True)
class RecordedRun:
    run: Run
    content: RunContent


@dataclass(frozen=True)
class Turn:
    question: str | None = None
    """None if the agent spoke first, or if a window of the conversation begins with a reply."""
    replies: tuple[str, ...] = ()
    calls: tuple[ToolUse, ...] = ()
    calls_are_traced: bool = False
    """Its own run recorded tool calls, and those say more than a later prompt's copies."""
    gap: str | None = None

    @property
    def messages(self) -> list[Message]:
        asked = [] if self.question is None else [Message(role="user", content=self.question)]
        return asked + [Message(role="assistant", content=reply) for reply in self.replies]


def is_turn(run: Run, beside: Run) -> bool:
    """Whether a run of the same session as `beside` is a part of its conversation."""
    answers = any(step.canonical_operation in (Operation.INVOKE_AGENT, Operation.CHAT) for step in run.steps)
    repeats_a_call = run.provider_span_only and not beside.provider_span_only
    return (answers or bool(missing_steps(run))) and not (run.evaluation_call or repeats_a_call)


def conversation(
    earlier: Iterable[RecordedRun | Turn], last: RecordedRun, readable: Collection[ContentKind]
) -> list[Turn]:
    """Returns every turn up to the one that `last`'s question begins. `last` must have a question."""
    known: list[Turn] = []
    for each in earlier:
        if isinstance(each, Turn):
            known.append(each)
        elif why := _why_incomplete(each, needs_answer=True):
            known.append(Turn(gap=f"the earlier run {each.run.run_id} {why}"))
        else:
            known = _extended(known, each, readable, until=None)
    turns = _extended(known, last, readable, until=last.content.question)
    if why := _why_incomplete(last, needs_answer=len(turns) > 1 and not known):
        turns.insert(0, Turn(gap=f"it {why}"))
    return turns


def recorded_calls(uses: Iterable[ToolUse]) -> tuple[RecordedToolCall, ...]:
    """Leaves out the calls of which nothing but the name was recorded."""
    return tuple(
        RecordedToolCall(
            name=use.name,
            arguments=json_or_text(use.arguments) if use.arguments else None,
            result=json_or_text(use.result) if use.result else None,
            error=use.failed,
        )
        for use in uses
        if use.name and (use.arguments or use.result)
    )


def _why_incomplete(recorded: RecordedRun, needs_answer: bool) -> str | None:
    run, content = recorded.run, recorded.content
    if content.erased:
        return "was erased"
    if missing_steps(run):
        return "has spans that were lost or not understood"
    if run.trimmed_spans or run.dropped_attributes:
        return "had values dropped from its spans"
    if content.question is None:
        return "has no recorded question"
    # An answer that is not whole counts as a lack of messages too.
    if Lack.QUESTION in content.lacks or (
        Lack.MESSAGES in content.lacks and (needs_answer or Lack.ANSWER not in content.lacks)
    ):
        return "has messages that were cut short or not recorded"
    return None


def _extended(
    known: list[Turn], recorded: RecordedRun, readable: Collection[ContentKind], until: Passage | None
) -> list[Turn]:
    content = recorded.content
    passages = list(content.transcript)
    if until:
        del passages[next(n for n, passage in enumerate(passages) if passage is until) + 1 :]
    passages = [p for p in passages if p is content.question or not (p.aside or _restates(p, recorded))]
    repeated = _turns([p for p in passages if p.earlier_turn], readable)
    own = _turns([p for p in passages if not p.earlier_turn], readable)
    own = [replace(t, calls=(), calls_are_traced=bool(content.calls)) for t in own if t.messages or t.gap]
    own[-1] = replace(own[-1], calls=content.calls)
    before = _overlaid(known, repeated)
    # The same question again, after a run that gave no reply, is a retry or the next call of one turn.
    if before and not before[-1].replies and before[-1].question == own[0].question is not None:
        before = before[:-1]
    return before + own


def _restates(passage: Passage, recorded: RecordedRun) -> bool:
    """Whether it is the agent's own input, which the question repeats in the words of the prompt."""
    steps = recorded.run.steps
    is_first = passage is recorded.content.transcript[0] and passage.role is Role.USER
    return is_first and any(
        step.span_id == passage.span_id and step.canonical_operation is not Operation.CHAT for step in steps
    )


def _turns(passages: Sequence[Passage], readable: Collection[ContentKind]) -> list[Turn]:
    groups: list[list[Passage]] = []
    for passage in passages:
        if passage.role is Role.USER or (not groups and passage.role not in (Role.SYSTEM, Role.RETRIEVED)):
            groups.append([])
        if groups:
            groups[-1].append(passage)
    return [_turn(group, readable) for group in groups]


def _turn(passages: Sequence[Passage], readable: Collection[ContentKind]) -> Turn:
    spoken = [p for p in passages if p.role in (Role.USER, Role.ASSISTANT)]
    shown = [p for p in spoken if all(kind in readable for kind in p.kinds)]
    return Turn(
        question=next((p.text for p in shown if p.role is Role.USER), None),
        replies=tuple(p.text for p in shown if p.role is Role.ASSISTANT),
        calls=_paired(passages),
        gap=None if shown == spoken else "a message holds tool_arguments content, which is withheld",
    )


def _paired(passages: Sequence[Passage]) -> tuple[ToolUse, ...]:
    """Gives each result to the first call of its tool that has none."""
    calls: list[ToolUse] = []
    for passage in passages:
        if passage.role is Role.TOOL_CALL:
            calls.append(ToolUse(passage.tool_name, None, passage.text, "", False))
        elif passage.role in (Role.TOOL_RESULT, Role.TOOL_ERROR):
            waiting = (n for n, c in enumerate(calls) if c.name == passage.tool_name and not c.result)
            if (place := next(waiting, len(calls))) == len(calls):
                calls.append(ToolUse(passage.tool_name, None, "", "", False))
            calls[place] = replace(calls[place], result=passage.text, failed=passage.role is Role.TOOL_ERROR)
    return tuple(calls)


def _overlaid(known: list[Turn], repeated: list[Turn]) -> list[Turn]:
    """Lays the turns that a prompt repeats over the known ones, where they fit best.

    From there on the prompt decides, so a turn that the user took back or edited is left out.
    """

    def fit(start: int) -> tuple[int, int, int]:
        pairs = list(zip(known[start:], repeated, strict=False))
        return sum(_is_same(*pair) for pair in pairs), sum(bool(old.gap) for old, _ in pairs), start

    start = max(range(len(known) + 1), key=fit)
    under = known[start:]
    return known[:start] + [
        _joined(under[n], new) if n < len(under) else new for n, new in enumerate(repeated)
    ]


def _is_same(old: Turn, new: Turn) -> bool:
    """A prompt may wrap its own question in a template, and keep only the last reply of an earlier turn."""
    if old.replies and new.replies and old.replies[-1].strip() == new.replies[-1].strip():
        return True
    return bool(old.question and new.question and old.question.strip() == new.question.strip())


def _joined(old: Turn, new: Turn) -> Turn:
    if new.question is None and (old.gap or _is_same(old, new)):
        return old
    if not _is_same(old, new):
        return new
    calls = old.calls if old.calls_are_traced else new.calls or old.calls
    return replace(new, calls=calls, calls_are_traced=old.calls_are_traced)
