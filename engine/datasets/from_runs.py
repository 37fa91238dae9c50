"""Makes an item that replays a recorded run, or a whole session."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from engine.datasets.conversations import MAX_TURNS
from engine.datasets.items import Item
from engine.datasets.turns import RecordedRun, Turn, conversation, recorded_calls
from engine.files.problems import first_problem
from engine.policy import ContentKind
from engine.traces import quotes
from engine.traces.runs import Operation


class NotReplayable(ValueError):
    """A run cannot be an item. The message continues "The run ...", and holds no content."""


@dataclass(frozen=True)
class ItemOptions:
    readable: Collection[ContentKind] = tuple(ContentKind)
    expect_recorded: bool = False
    partial_history: bool = False
    """Make the item even if some earlier turns cannot be recovered."""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class MadeItem:
    item: Item
    notes: tuple[str, ...] = ()
    """How it differs from what happened."""


def item_of(
    last: RecordedRun,
    earlier: Sequence[RecordedRun | Turn],
    options: ItemOptions,
    whole_session: bool = False,
) -> MadeItem:
    """Makes the item that asks `last`'s question again. `earlier` is its session's runs before it, in order.

    With `whole_session`, the item begins at the first question and has the others as follow-ups.
    """
    question = last.content.question
    if last.content.erased:
        raise NotReplayable("was erased.")
    if question is None:
        raise NotReplayable("has no recorded question. Have the agent's instrumentation record its messages.")
    if not _may_read(question.kinds, options):
        raise NotReplayable("has a question that holds tool_arguments content, which this key may not read.")
    turns = conversation(earlier, last, options.readable)
    notes = []
    if gap := next((turn.gap for turn in turns if turn.gap), None):
        if not options.partial_history:
            raise NotReplayable(
                f"may have earlier turns that cannot be recovered: {gap}. "
                "With --partial-history, the item is made of what there is."
            )
        notes.append(f"Its history may be incomplete: {gap}.")
    asked = [n for n, turn in enumerate(turns) if turn.question is not None]
    first, *later = asked[-MAX_TURNS:] if whole_session else asked[-1:]
    if any(quotes.MARK in (turn.question or "") for turn in turns):
        notes.append("Tool or retrieved content was pasted into a user message, and a mark stands for it.")
    fields = {
        "id": f"session-{last.run.run_id}" if whole_session else last.run.run_id,
        "input": turns[first].question,
        "history": [message for turn in turns[:first] for message in turn.messages],
        "follow_ups": [turns[n].question for n in later],
        "tags": options.tags,
        "source_run_id": last.run.run_id,
        **(_expectations(last, options, with_tools=not later) if options.expect_recorded else {}),
    }
    try:
        item = Item.model_validate(fields)
    except ValidationError as error:
        raise NotReplayable(f"cannot be an item: {first_problem(error)}") from None
    if ContentKind.TOOL_ARGUMENTS in options.readable:
        calls = recorded_calls(call for turn in turns for call in turn.calls)
        try:
            item = Item.model_validate(fields | {"recorded_tool_calls": calls})
        except ValidationError:
            notes.append("Its recorded tool calls were left out, because they are too large for an item.")
    return MadeItem(item, tuple(notes))


def _expectations(last: RecordedRun, options: ItemOptions, with_tools: bool) -> dict[str, object]:
    answer = last.content.answer
    tools = [step.tool_name for step in last.run.steps if step.canonical_operation is Operation.EXECUTE_TOOL]
    return {
        "expected_output": answer.text if answer and _may_read(answer.kinds, options) else None,
        "expected_tools": tools if with_tools and all(tools) else None,
    }


def _may_read(kinds: Sequence[ContentKind], options: ItemOptions) -> bool:
    return all(kind in options.readable for kind in kinds)
