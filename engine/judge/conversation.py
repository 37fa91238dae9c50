"""A judge's conversation so far, and the messages that continue it.

A *turn* is one call to the model. A *round* is a turn that asked to go on, with its tools' results. If the
evidence is read in parts, the first usable replies are the notes on those. Any other turn is a failed attempt
or the verdict, and is never sent back to the model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from pydantic import JsonValue

from engine.evaluations.outcomes import ContentReference
from engine.evaluators.judge import ResolvedJudge
from engine.judge.entries import EvidenceEntry, escaped_json, fit
from engine.judge.messages import (
    ModelFault,
    ModelReply,
    ToolCall,
    ToolResponse,
    UserMessage,
)
from engine.judge.notes import PartNotes, all_notes, fitted_notes
from engine.judge.prompt import JudgePrompt
from engine.judge.prompt_templates.catalog import parts_template_of, template_of
from engine.judge.replies import (
    MAX_CALLS_PER_ROUND,
    NextAction,
    PartRead,
    RetryableFailure,
    ToolRound,
    interpret,
    interpret_part,
)
from engine.judge.tools import ToolError, ToolOutput
from engine.policy import ContentKind
from engine.text import storable
from engine.usage import Usage

MAX_TOOL_OUTPUT_CHARS = 16_000


@dataclass(frozen=True)
class Turn:
    number: int
    answer: ModelReply | ModelFault | None
    """None while the call is in flight. It stays None if the answer was lost."""
    cost_nanos: int
    """Includes the worst-case cost of each call that was sent and has no answer."""
    calls: int = 1
    """More than one if a worker died during the call."""

    @property
    def was_throttled(self) -> bool:
        return isinstance(self.answer, ModelFault) and self.answer.is_throttling


@dataclass(frozen=True)
class ToolResult:
    """A tool's output as the judge gets it: escaped JSON, with the kinds of content that it holds."""

    body: str
    error: ToolError | None = None
    kinds: tuple[ContentKind, ...] = ()
    shown: tuple[ContentReference, ...] = ()


def result_of(output: ToolOutput) -> ToolResult:
    fields: dict[str, JsonValue] = {"error": output.error} if output.error else {}
    [entry] = fit(
        [EvidenceEntry("", fields, storable(output.text) or None, vital=True)], MAX_TOOL_OUTPUT_CHARS
    )
    kinds = (ContentKind.TOOL_ARGUMENTS,) if output.text else ()
    return ToolResult(escaped_json(entry.as_json), output.error, kinds)


def error_result(error: ToolError, message: str) -> ToolResult:
    """Makes a result from an error message of Jurat's own."""
    return ToolResult(escaped_json({"error": error, "text": message}), error)


_NOT_RUN = error_result(ToolError.NOT_ALLOWED, f"Only {MAX_CALLS_PER_ROUND} calls a round are run.")


@dataclass(frozen=True)
class Conversation:
    judge: ResolvedJudge
    prompt: JudgePrompt
    turns: tuple[Turn, ...]
    results: Mapping[tuple[int, int], ToolResult]
    """Keyed by the turn's number and the call's index in that turn."""

    def before(self, number: int) -> "Conversation":
        return replace(self, turns=tuple(turn for turn in self.turns if turn.number < number))

    @property
    def replies(self) -> list[ModelReply]:
        return [turn.answer for turn in self.turns if isinstance(turn.answer, ModelReply)]

    @property
    def usage(self) -> Usage:
        return sum((reply.usage for reply in self.replies), Usage())

    @property
    def cost_nanos(self) -> int:
        return sum(turn.cost_nanos for turn in self.turns)

    @property
    def kinds(self) -> frozenset[ContentKind]:
        """Every kind of content that the next request would carry."""
        from_tools = (kind for result in self.results.values() for kind in result.kinds)
        return frozenset([*self.prompt.decision.transferred, *from_tools])

    @property
    def shown(self) -> list[ContentReference]:
        return [*self.prompt.shown, *(ref for result in self.results.values() for ref in result.shown)]

    @cached_property
    def actions(self) -> list[tuple[Turn, NextAction]]:
        """Each answered turn of the current prompt, with what follows from its answer."""
        found: list[tuple[Turn, NextAction]] = []
        parts_left = len(self.prompt.parts)
        for turn in self.turns:
            if turn.answer and turn.number >= self.prompt.first_turn:
                action = (interpret_part if parts_left else interpret)(turn.answer, self.judge)
                parts_left -= isinstance(action, PartRead)
                found.append((turn, action))
        return found

    @property
    def notes(self) -> list[PartNotes]:
        """The notes on each part that has been read."""
        return [action.notes for _, action in self.actions if isinstance(action, PartRead)]

    @property
    def is_reading_parts(self) -> bool:
        return len(self.notes) < len(self.prompt.parts)

    @property
    def notes_cut(self) -> int:
        """How many characters of the notes do not fit in the call that gives the verdict."""
        return all_notes(self.notes, self.judge, self.prompt.all_notes_chars)[1] if self.notes else 0

    @property
    def replies_to_message(self) -> list[ModelReply]:
        """The replies since the part, or the request for the verdict, that is now being answered."""
        replies: list[ModelReply] = []
        for turn, action in self.actions:
            if isinstance(turn.answer, ModelReply):
                replies = [] if isinstance(action, PartRead) else [*replies, turn.answer]
        return replies

    def rounds(self) -> Iterator[tuple[int, ModelReply, ToolRound]]:
        for turn, action in self.actions:
            if isinstance(turn.answer, ModelReply) and isinstance(action, ToolRound):
                yield turn.number, turn.answer, action

    def all_results(self) -> Iterator[ToolResult]:
        """Yields the stored results, and a refusal for each call beyond its round's limit."""
        yield from self.results.values()
        answered = {number for number, _ in self.results}
        for number, _, tool_round in self.rounds():
            if number in answered:
                yield from [_NOT_RUN] * len(tool_round.calls[MAX_CALLS_PER_ROUND:])

    def call(self, number: int, place: int) -> ToolCall:
        return next(tool_round.calls[place] for turn, _, tool_round in self.rounds() if turn == number)

    def said_in(self, number: int) -> str:
        """The text that came with a round's tool calls. It may be empty."""
        return storable(next(reply.text for turn, reply, _ in self.rounds() if turn == number)).strip()

    @property
    def failures_in_a_row(self) -> int:
        """It leaves out the calls that were throttled."""
        count = 0
        for turn, action in self.actions:
            count = count + (not turn.was_throttled) if isinstance(action, RetryableFailure) else 0
        return count

    @property
    def throttles_in_a_row(self) -> int:
        return len(list(takewhile(lambda turn: turn.was_throttled, reversed(self.turns))))

    def messages(self) -> Iterator[UserMessage | ModelReply]:
        """Yields the messages so far. Earlier ones never change, since a provider may have signed them."""
        template = template_of(self.judge)
        yield UserMessage(self._first_message())
        for count, (number, reply, tool_round) in enumerate(self.rounds(), 1):
            yield reply
            if responses := tuple(
                _tool_response(call, self.results.get((number, place), _NOT_RUN))
                for place, call in enumerate(tool_round.calls)
            ):
                yield UserMessage(template.note_after_round(self.judge.max_tool_rounds - count), responses)

    def _first_message(self) -> str:
        prompt, notes = self.prompt, self.notes
        if not prompt.parts:
            return prompt.message
        with_notes = parts_template_of(self.judge).with_notes
        if self.is_reading_parts:
            return with_notes(prompt.parts[len(notes)], fitted_notes(notes, prompt.earlier_notes_chars))
        return with_notes(prompt.message, all_notes(notes, self.judge, prompt.all_notes_chars)[0])


def _tool_response(call: ToolCall, result: ToolResult) -> ToolResponse:
    text = f"<untrusted_tool_result>\n{result.body}\n</untrusted_tool_result>"
    return ToolResponse(call, text, bool(result.error))
