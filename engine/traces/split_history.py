"""Cuts repeated history out of prompts that record each message apart: as numbered attributes, or an event.

It keeps the same messages as `repeated_history`, and cuts only those that an earlier turn recorded in exactly
the same way.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Set
from dataclasses import replace

from engine.traces.content import REPLY_ROLES, Role
from engine.traces.conventions import catalog
from engine.traces.conventions.genai import EVENT_ROLES
from engine.traces.spans import Span, SpanEvent
from engine.traces.values import Attributes, numbered

Message = tuple[Attributes, list[SpanEvent]]
"""The attributes or the event that record one message."""


def for_each_form(kept: int) -> "list[SplitHistory]":
    return [_Numbered(kept, "llm.input_messages"), _Numbered(kept, "gen_ai.prompt"), _Events(kept)]


def count_to_cut(count: int, roles_at: Callable[[int], Set[Role]], kept: int) -> int:
    """How many of a prompt's oldest messages may go, so that at least the last `kept` stay.

    The last question stays, since the next run may go on answering it. So does the reply before it, without
    which the prompt's first message would look like part of that question.
    """
    if count <= kept:
        return 0
    question = next((place for place in reversed(range(count)) if Role.USER in roles_at(place)), 0)
    reply = next((place for place in reversed(range(question)) if roles_at(place) & REPLY_ROLES), 0)
    return min(count - kept, reply)


class SplitHistory(ABC):
    """One session's messages in one form."""

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._forget()

    def _forget(self) -> None:
        self._said: set[tuple[Role, str]] = set()

    def cut(self, spans: Sequence[Span]) -> bool:
        """Shortens the next turn's spans, and returns whether it did."""
        holders = [span for span in spans if self._is_in(span)]
        # A span that lost attributes is read from whichever of its forms has more messages.
        if not holders or any(span.dropped_attributes for span in holders):
            return False
        longest = max(holders, key=lambda span: len(span.attributes) + len(span.events))
        rests = {span.span_id: rest for span in holders if (rest := self._without_repeats(span))}
        if longest.span_id not in rests:
            self._forget()
            self._extend(longest)
            return False
        # If another prompt holds some of them, those would look new beside a prompt that was cut.
        is_cut = all(self._said.isdisjoint(_said(span)) for span in spans if span.span_id not in rests)
        self._extend(rests[longest.span_id])
        for span in holders if is_cut else ():
            rest = rests.get(span.span_id, span)
            span.attributes, span.events = rest.attributes, rest.events
        return is_cut

    def _extend(self, rest: Span) -> None:
        later = self._messages(rest)[1:]

        def roles_at(place: int) -> set[Role]:
            return {role for role, _ in _said(_with_only(rest, [later[place]]))}

        if count := count_to_cut(len(later), roles_at, self._kept):
            self._remember(_with_only(rest, later[:count]))

    def _remember(self, repeated: Span) -> None:
        """Adds the span's messages to those that the next turn may lose."""
        self._said |= _said(repeated)

    @abstractmethod
    def _is_in(self, span: Span) -> bool: ...

    @abstractmethod
    def _messages(self, span: Span) -> list[Message]: ...

    @abstractmethod
    def _without_repeats(self, span: Span) -> Span | None:
        """Returns None unless the span has each of the repeated messages, unchanged."""


class _Numbered(SplitHistory):
    def __init__(self, kept: int, prefix: str) -> None:
        super().__init__(kept)
        self._prefix = prefix

    def _forget(self) -> None:
        super()._forget()
        self._attributes: Attributes = {}
        self._numbers: set[int] = set()

    def _remember(self, repeated: Span) -> None:
        super()._remember(repeated)
        self._attributes |= repeated.attributes
        self._numbers.update(numbered(repeated.attributes, self._prefix))

    def _is_in(self, span: Span) -> bool:
        return f"{self._prefix}." in "".join(span.attributes)

    def _messages(self, span: Span) -> list[Message]:
        found = numbered(span.attributes, self._prefix)
        return [
            ({f"{self._prefix}.{n}.{name}": value for name, value in found[n].items()}, [])
            for n in sorted(found)
        ]

    def _without_repeats(self, span: Span) -> Span | None:
        repeats = self._attributes
        if not (repeats and repeats.items() <= span.attributes.items()):
            return None
        rest = {name: value for name, value in span.attributes.items() if name not in repeats}
        # A field that is left of a message that was cut would be read as a message of its own.
        return (
            replace(span, attributes=rest) if self._numbers.isdisjoint(numbered(rest, self._prefix)) else None
        )


class _Events(SplitHistory):
    """The older GenAI conventions, whose events may have come as log records."""

    def _forget(self) -> None:
        super()._forget()
        self._events: list[SpanEvent] = []

    def _remember(self, repeated: Span) -> None:
        super()._remember(repeated)
        self._events += repeated.events

    def _is_in(self, span: Span) -> bool:
        return any(map(_is_conversation, span.events))

    def _messages(self, span: Span) -> list[Message]:
        return [({}, [event]) for event in span.events[_first_said(span) :] if event.name in EVENT_ROLES]

    def _without_repeats(self, span: Span) -> Span | None:
        start = 1 + _first_said(span)
        end = start + len(self._events)
        if not (self._events and span.events[start:end] == self._events):
            return None
        return replace(span, events=span.events[:start] + span.events[end:])


def _is_conversation(event: SpanEvent) -> bool:
    return EVENT_ROLES.get(event.name, Role.SYSTEM) is not Role.SYSTEM


def _first_said(span: Span) -> int:
    """The place of the first message after the instructions, which Strands leaves out of some prompts."""
    return next(place for place, event in enumerate(span.events) if _is_conversation(event))


def _with_only(span: Span, messages: Sequence[Message]) -> Span:
    attributes = {name: value for fields, _ in messages for name, value in fields.items()}
    return replace(span, attributes=attributes, events=[event for _, events in messages for event in events])


def _said(span: Span) -> set[tuple[Role, str]]:
    return {(part.role, part.text.strip()) for part in catalog.prompt_of([span])}
