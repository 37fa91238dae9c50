"""Reads the content that a step's own spans recorded, other than a model call's messages."""

from collections.abc import Iterable, Sequence

from engine.traces import messages, payloads
from engine.traces.content import Role
from engine.traces.conventions import catalog
from engine.traces.conventions.catalog import NAMES
from engine.traces.messages import MessagePart
from engine.traces.runs import StepOutcome
from engine.traces.step_draft import StepDraft
from engine.traces.tree import Node
from engine.traces.values import Value, as_text, first, parsed

_QUESTION_FIELDS = ("question", "query", "input", "task", "prompt", "user_input", "message", "new_message")
_ANSWER_FIELDS = ("answer", "final_output", "output", "response", "result", "text")


def tool_arguments(tool: StepDraft) -> str:
    values = _values(tool.nodes, NAMES.tool_arguments + NAMES.input)
    return next(filter(None, (as_text(payloads.arguments(value)) for value in values)), "")


def tool_answer(tool: StepDraft) -> str:
    """The tool's result, or the text of its failure."""
    results = map(payloads.result_text, _values(tool.nodes, NAMES.tool_result + NAMES.output))
    result = next(filter(None, results), "")
    if tool.outcome is StepOutcome.ERROR:
        return exception_text(tool.nodes) or result or error_text(tool.nodes)
    return result


def documents(retrieval: StepDraft) -> list[tuple[str | None, str]]:
    values = _values(retrieval.nodes + retrieval.wrappers, NAMES.documents + NAMES.output)
    return next(filter(None, map(payloads.documents, values)), [])


def found_nothing(retrieval: StepDraft) -> bool:
    """Whether the step recorded an empty list of documents, which differs from recording none."""
    recorded = (
        catalog.content_of(node.span) | node.span.attributes for node in retrieval.nodes + retrieval.wrappers
    )
    values = (parsed(each.get(name)) for each in recorded for name in NAMES.documents + NAMES.output)
    return any(value in ([], {"documents": []}) for value in values)


def exception_text(nodes: Iterable[Node]) -> str:
    for node in nodes:
        for event in reversed(node.span.events):
            if event.name == "exception" and (text := as_text(event.attributes.get("exception.message"))):
                return text
    return ""


def error_text(nodes: Sequence[Node]) -> str:
    """Returns a failure's text.

    It prefers the exception's message, as a status may be a whole stack trace.
    """
    failed = [node for node in nodes if node.failed]
    stated = (
        as_text(node.span.status_message or first(node.facts, NAMES.error_text))
        for node in failed
        # A message that only repeats the error's type would hide the real one in a later prompt.
        if node.span.status_message != node.facts.get("error.type")
    )
    return exception_text(failed) or next(filter(None, stated), "")


def task(node: Node) -> MessagePart | None:
    """What an agent or workflow was asked."""
    prompt = catalog.prompt_of([node.span])
    value = payloads.arguments(first(node.facts, NAMES.input))
    return _clearest(_last(prompt, Role.USER), _from_value(value, Role.USER, _QUESTION_FIELDS))


def answer(node: Node) -> MessagePart | None:
    """What an agent or workflow returned."""
    if text := as_text(first(node.facts, NAMES.answer)):
        return MessagePart(Role.ASSISTANT, text)
    reply = catalog.reply_of([node.span])
    value = parsed(first(node.facts, NAMES.output))
    return _clearest(_of_last_turn(reply, Role.ASSISTANT), _from_value(value, Role.ASSISTANT, _ANSWER_FIELDS))


def _clearest(*parts: MessagePart | None) -> MessagePart | None:
    return min(filter(None, parts), key=lambda part: part.opaque, default=None)


def _of_last_turn(parts: list[MessagePart], role: Role) -> MessagePart | None:
    """A graph returns its whole history, where an answer before the last question is an old one."""
    questions = [index for index, part in enumerate(parts) if part.role is Role.USER]
    return _last(parts[questions[-1] :] if questions else parts, role)


def _from_value(value: Value, role: Role, fields: tuple[str, ...]) -> MessagePart | None:
    if isinstance(value, dict) and isinstance(value.get("inputs", value.get("outputs")), dict | str):
        value = value.get("inputs", value.get("outputs"))
    if (parts := messages.known_parts(value, role)) is not None:
        return _of_last_turn(parts, role)
    if isinstance(value, dict):
        value = next((value[name] for name in fields if isinstance(value.get(name), str)), value)
    if value in ("null", "None"):
        return None
    return _last(messages.read(value, role), role)


def _last(parts: list[MessagePart], role: Role) -> MessagePart | None:
    return next((part for part in reversed(parts) if part.role is role), None)


def _values(nodes: Iterable[Node], names: tuple[str, ...]) -> Iterable[Value]:
    for node in nodes:
        content = catalog.content_of(node.span)
        yield from (content[name] for name in names if content.get(name) is not None)
