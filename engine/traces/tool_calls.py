"""Matches up a tool call's copies: in the model's request, in its own span and in every later prompt."""

from collections import defaultdict, deque
from dataclasses import dataclass

from engine.text import storable
from engine.traces.content import Role, ToolUse
from engine.traces.messages import MessagePart
from engine.traces.values import mapping, parsed

_RECENT = 32
"""How many of the latest calls a copy with no id is compared with. It keeps a long run linear."""


@dataclass(slots=True, eq=False)
class RecordedToolCall:
    span_id: str
    """The tool's step if it has one, or else the model call that mentioned it."""
    name: str | None
    call_id: str | None
    arguments: str
    result: str = ""
    failed: bool = False
    executed: bool = False
    earlier_turn: bool = False
    aside: bool = False

    def as_use(self) -> ToolUse:
        name, span_id = self.name and storable(self.name), self.span_id if self.executed else None
        return ToolUse(name, span_id, storable(self.arguments), storable(self.result), self.failed)


class ToolCallLog:
    def __init__(self) -> None:
        # An id may be reused: where the provider gives none, libraries number the calls of each message.
        self._by_id: defaultdict[str, list[RecordedToolCall]] = defaultdict(list)
        self._by_name: defaultdict[str | None, list[RecordedToolCall]] = defaultdict(list)
        self._recent: deque[RecordedToolCall] = deque(maxlen=_RECENT)

    def add(self, call: RecordedToolCall) -> RecordedToolCall:
        if call.call_id is not None:
            self._by_id[call.call_id].append(call)
        self._by_name[_plain(call.name)].append(call)
        self._recent.append(call)
        return call

    def request_for(self, name: str | None, call_id: str | None, arguments: str) -> RecordedToolCall | None:
        """The request that a tool span carried out. Some libraries give the span an id of their own."""
        known = self._latest(call_id)
        if known is not None and not known.executed and not known.earlier_turn:
            return known
        waiting = [
            call
            for call in self._by_name[_plain(name)][-_RECENT:]
            if not (call.executed or call.earlier_turn or call.result)
        ]
        return min(waiting, key=lambda call: not _same_arguments(call.arguments, arguments), default=None)

    def repeated_call(self, part: MessagePart, claimed: set[RecordedToolCall]) -> RecordedToolCall | None:
        """The call that a prompt repeats. `claimed` holds those that it has repeated already."""
        same_id = [call for call in self._by_id.get(part.call_id or "", ()) if call not in claimed]
        if same_id:
            return next((call for call in same_id if _same_arguments(call.arguments, part.text)), same_id[0])
        if part.tool_name is None:
            return next((call for call in self._recent if call.call_id and call.call_id in part.text), None)
        unclaimed = (call for call in self._by_name[_plain(part.tool_name)] if call not in claimed)
        known = next(
            (
                call
                for call in unclaimed
                if not (call.arguments and part.text) or _same_arguments(call.arguments, part.text)
                # A call with another id is the same call only if that id was a tool span's own.
                if part.call_id is None or call.call_id in (None, part.call_id) or call.executed
            ),
            None,
        )
        if known is not None and part.call_id is not None:
            self._by_id[part.call_id].append(known)
        return known

    def answered_call(self, part: MessagePart, unanswered: list[RecordedToolCall]) -> RecordedToolCall | None:
        """The call whose result a prompt repeats. `unanswered` holds the prompt's calls that await one."""
        for call in unanswered:
            if part.call_id is not None and call.call_id == part.call_id:
                return call
        if (known := self._latest(part.call_id)) is not None:
            return known
        named = (call for call in unanswered if part.tool_name in (None, call.name))
        quoted = (call for call in reversed(self._recent) if call.result and call.result in part.text)
        return next(named, None) or next(quoted, None)

    def _latest(self, call_id: str | None) -> RecordedToolCall | None:
        return next(reversed(self._by_id.get(call_id or "", ())), None)


def is_tool_result(part: MessagePart) -> bool:
    return part.role in (Role.TOOL_RESULT, Role.TOOL_ERROR)


def better_arguments(recorded: str, requested: str) -> str:
    """What the tool received, unless its span lost the arguments' names and the model's request has them."""
    return recorded if mapping(recorded) or not requested else requested


def _plain(name: str | None) -> str | None:
    """A tool named `Ask a friend` is offered to the model as `ask_a_friend`."""
    return name and name.lower().replace(" ", "_")


def _same_arguments(one: str, other: str) -> bool:
    return one == other or parsed(one) == parsed(other)
