"""Cuts repeated history out of prompts that have a numbered attribute for each field of each message.

It keeps the same messages as `repeated_history`, and cuts only attributes that an earlier turn recorded with
the same names and values.
"""

from collections.abc import Sequence
from dataclasses import replace

from engine.traces.content import Role
from engine.traces.conventions import catalog
from engine.traces.spans import Span
from engine.traces.values import Attributes, numbered

PREFIXES = ("llm.input_messages", "gen_ai.prompt")


class NumberedHistory:
    """One session's messages under one of `PREFIXES`."""

    def __init__(self, prefix: str, kept: int) -> None:
        self._prefix, self._kept = prefix, kept
        self._forget()

    def _forget(self) -> None:
        self._repeats: Attributes = {}
        """The attributes that the next turn may lose."""
        self._numbers: set[int] = set()
        self._said: set[tuple[Role, str]] = set()

    def cut(self, spans: Sequence[Span]) -> bool:
        """Shortens the attributes of the next turn's spans, and returns whether it did."""
        holders = [span for span in spans if f"{self._prefix}." in "".join(span.attributes)]
        # A span that lost attributes is read from whichever of its forms has more messages.
        if not holders or any(span.dropped_attributes for span in holders):
            return False
        longest = max(holders, key=lambda span: len(span.attributes))
        rests = {span.span_id: rest for span in holders if (rest := self._without_repeats(span)) is not None}
        if longest.span_id not in rests:
            self._forget()
            self._extend(longest, longest.attributes)
            return False
        # If another prompt holds some of them, those would look new beside a prompt that was cut.
        is_cut = all(self._said.isdisjoint(_said(span)) for span in spans if span.span_id not in rests)
        self._extend(longest, rests[longest.span_id])
        for span in holders if is_cut else ():
            span.attributes = rests.get(span.span_id, span.attributes)
        return is_cut

    def _without_repeats(self, span: Span) -> Attributes | None:
        """Returns None unless the span has each of the repeated messages, unchanged."""
        repeats = self._repeats
        if not (repeats and repeats.items() <= span.attributes.items()):
            return None
        rest = {name: value for name, value in span.attributes.items() if name not in repeats}
        return rest if self._numbers.isdisjoint(numbered(rest, self._prefix)) else None

    def _extend(self, span: Span, rest: Attributes) -> None:
        found = numbered(rest, self._prefix)
        later = sorted(found)[1:]

        def only(numbers: list[int]) -> Span:
            named = {f"{self._prefix}.{n}.{name}": value for n in numbers for name, value in found[n].items()}
            return replace(span, attributes=named, events=[])

        def is_users(place: int) -> bool:
            return any(role is Role.USER for role, _ in _said(only([later[place]])))

        if old := later[: -self._kept]:
            old = old[: next(filter(is_users, reversed(range(len(later)))), 0)]
            repeated = only(old)
            self._repeats |= repeated.attributes
            self._numbers.update(old)
            self._said |= _said(repeated)


def _said(span: Span) -> set[tuple[Role, str]]:
    return {(part.role, part.text.strip()) for part in catalog.prompt_of([span])}
