"""Converts conversations in OpenAI's or Anthropic's message format.

A conversation is one run: an agent step, with a model call for each reply, and a step for each tool call.
"""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.text import digest
from engine.traces import limits, messages
from engine.traces.content import Role
from engine.traces.control_flow import Ending
from engine.traces.conventions import jurat
from engine.traces.imports.converted import Converted
from engine.traces.imports.rows import BadRow, Row, RowKind, is_message, messages_in, request_in, snake_case
from engine.traces.imports.spans import NewSpan, scalars
from engine.traces.imports.usage import usage_attributes
from engine.traces.messages import MessagePart
from engine.traces.tool_calls import is_tool_result
from engine.traces.values import Attributes, Value, first, items, label, mapping

_ENDED = 1
"""The end time of every span. With no start time it says only that the span ended, and not when."""
_SESSION_KEYS = ("session_id", "thread_id", "conversation_id")
_ASSISTANT = ("assistant", "ai", "model", "agent")
_SCORE_WORDS = {"reward", "score", "rating", "grade", "success", "passed", "resolved", "correct", "accuracy"}
_NOT_SCORE_WORDS = {"answer", "option", "choice", "max", "min", "threshold"}
_SCORE_GROUPS = ("scores", "rewards")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_ROLES = (*_ASSISTANT, "system", "developer", "user", "human", "tool", "function")
_ODD_ROLE = "Conversations in which a message with an unknown role was not counted as a model or tool call"
_MAX_REPEATS = 1000


def convert(rows: Sequence[Row], out: Converted) -> None:
    for row in _whole(rows):
        with out.reading(row):
            run_id = digest(json.dumps(row.fields, sort_keys=True))[:32]
            for span in _spans(row.fields, run_id):
                out.add_span(run_id, span)
            roles = (mapping(each).get("role", "user") for each in messages_in(request_in(row.fields)))
            if any(str(role).lower() not in _ROLES for role in roles):
                out.notes[_ODD_ROLE] += 1
            for name, value in _scores(row.fields):
                out.add_score(row, {"run_id": run_id, "name": name, "value": value})


def _whole(rows: Sequence[Row]) -> Iterator[Row]:
    """Yields the conversations, and then those that lone messages make up."""
    lone: defaultdict[tuple[str, str, str | None], list[Row]] = defaultdict(list)
    for row in rows:
        if row.kind is RowKind.MESSAGE:
            lone[row.file, row.within, label(first(row.fields, _SESSION_KEYS))].append(row)
        else:
            yield row
    for (*_, session), group in lone.items():
        yield group[0]._replace(fields={"messages": [row.fields for row in group], "session_id": session})


def _scores(fields: Attributes) -> Iterator[tuple[str, Value]]:
    """The numbers and booleans that are named like scores. A task's or a trial's number is not one."""
    named = {
        name: value
        for name, value in (mapping(fields.get("reward_info")) | fields).items()
        if (words := set(snake_case(name).split("_"))) & _SCORE_WORDS and not words & _NOT_SCORE_WORDS
    }
    for group in _SCORE_GROUPS:
        named |= mapping(fields.get(group))
    for name, given in named.items():
        is_stated = isinstance(given, dict) and "value" in given
        value = mapping(given)["value"] if is_stated else given
        if isinstance(value, str) and _NUMBER.fullmatch(value):
            yield name, float(value)
        elif is_stated or isinstance(value, int | float):
            yield name, value


def _spans(fields: Attributes, run_id: str) -> list[NewSpan]:
    request = request_in(fields)
    listed = messages_in(request)
    if (bad := next((index for index, each in enumerate(listed) if not is_message(each)), None)) is not None:
        raise BadRow(f"message {bad + 1} has no `role`")
    if len(listed) >= limits.RUN_RECORDS:
        raise BadRow(f"a conversation must have fewer than {limits.RUN_RECORDS:,} messages")
    conversation = [mapping(each) for each in listed]
    if system := first(request, ("system", "instructions", "system_prompt")):
        conversation.insert(0, {"role": "system", "content": system})
    steps = _Steps(label(request.get("model")))
    response = {} if _is_reply(conversation[-1]) else _response(fields)
    if not response:
        steps.add_all(conversation, fields)
    elif isinstance(fields.get("output"), str):
        steps.add_all(conversation + _replies_in(response), fields)
    else:
        steps.add_log(conversation, response)
    steps.add_unanswered()
    metadata = mapping(fields.get("metadata"))
    known = metadata | fields
    root = scalars(known, "metadata.") | {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.tool.definitions": first(request, ("tools", "functions")),
        "session.id": label(first(known, _SESSION_KEYS)),
        "user.id": label(first(known, ("user_id", "userId"))),
        "deployment.environment.name": label(known.get("environment")),
    }
    # Spans with the same times are ordered by their ids.
    ids = [f"{number:06x}{run_id[:10]}" for number in range(1, len(steps.steps) + 2)]
    resource = {"service.version": known.get("release")}
    error = "" if _failed(fields) or _failed(response) else None
    return [NewSpan(ids[0], None, "conversation", 0, _ENDED, root, error, resource)] + [
        NewSpan(span_id, ids[0], name, 0, _ENDED, attributes, "" if failed else None, resource)
        for span_id, (name, attributes, failed) in zip(ids[1:], steps.steps, strict=True)
    ]


def _failed(record: Attributes) -> bool:
    return bool(record.get("error")) or str(record.get("status")).lower() in ("failed", "error")


def _response(fields: Attributes) -> Attributes:
    """The provider's response that was logged beside a request, if there is one."""
    given = first(fields, ("response", "completion", "output"))
    response = mapping(mapping(given).get("body")) or mapping(given)
    if not _replies_in(response):
        response = fields if "choices" in fields else fields | {"output": given}
    return response if _replies_in(response) else {}


def _replies_in(response: Attributes) -> list[Attributes]:
    if is_message(response):
        return [response]
    if isinstance(text := response.get("output"), str):
        return [{"role": "assistant", "content": text}]
    chosen = [mapping(choice).get("message") for choice in items(response.get("choices"))[:1]]
    return [mapping(each) for each in chosen or items(response.get("output")) if is_message(each)]


def _is_reply(message: Attributes) -> bool:
    if "role" in message:
        return str(message["role"]).lower() in _ASSISTANT
    return not str(message.get("type")).endswith("_output")


def _turns(conversation: list[Attributes]) -> Iterator[list[Attributes]]:
    """Yields each message alone, except that the Responses API gives one reply as several items."""
    turn: list[Attributes] = []
    for message in conversation:
        joins = turn and _is_reply(turn[-1]) and _is_reply(message)
        if turn and not (joins and not ("role" in turn[-1] and "role" in message)):
            yield turn
            turn = []
        turn.append(message)
    yield turn


def _parts(message: Attributes) -> list[MessagePart]:
    return messages.known_parts(message, Role.ASSISTANT if _is_reply(message) else Role.USER) or []


def _calls_in(reply: list[Attributes]) -> list[MessagePart]:
    return [part for message in reply for part in _parts(message) if part.role is Role.TOOL_CALL]


class _Steps:
    def __init__(self, model: str | None) -> None:
        self.steps: list[tuple[str, Attributes, bool]] = []
        """Each step's name, its attributes and whether it failed."""
        self._model = model
        self._said: Counter[tuple[Role, str]] = Counter()
        self._awaited: defaultdict[str | None, deque[MessagePart]] = defaultdict(deque)

    def add_all(self, conversation: list[Attributes], fields: Attributes) -> None:
        """Gives each model call only the messages that are new, or the spans would grow quadratically."""
        turns = list(_turns(conversation))
        replies = sum(_is_reply(turn[0]) for turn in turns)
        if not replies:
            raise BadRow("this conversation has no message from the assistant, so there is nothing to score")
        new: list[Attributes] = []
        last_reply: list[Attributes] = []
        for turn in turns:
            if _is_reply(turn[0]):
                # A conversation's own usage is a total, which says nothing of one call among several.
                response = (fields if replies == 1 else {}) | turn[0]
                last_reply = turn
                self.add_call(self._repeats(new) + new, last_reply, response)
                new = []
            elif not self._add_results(turn[0]):
                new += turn
        # No call read what follows the last reply, so it is recorded after that reply.
        last_reply += new

    def add_log(self, conversation: list[Attributes], response: Attributes) -> None:
        """Adds the log of one call. Its request's replies were logged before, but this turn's tools count."""
        asked = [
            n
            for n, message in enumerate(conversation)
            if any(part.role is Role.USER for part in _parts(message))
        ]
        for message in conversation[asked[-1] + 1 if asked else 0 :]:
            self._await_calls(_calls_in([message]))
            self._add_results(message)
        self.add_call(conversation, _replies_in(response), response)

    def add_unanswered(self) -> None:
        """Adds each call that has no result. It may have run, so it is a step whose outcome is unknown."""
        for call in (call for calls in self._awaited.values() for call in calls):
            self._add_tool(call, {jurat.CONTROL_FLOW: Ending.PAUSED.value}, failed=False)
        self._awaited.clear()

    def add_call(self, prompt: list[Attributes], reply: list[Attributes], response: Attributes) -> None:
        attributes: Attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": self._model,
            "gen_ai.response.model": label(response.get("model")),
            "gen_ai.input.messages": prompt,  # type: ignore[dict-item]
            "gen_ai.output.messages": reply,  # type: ignore[dict-item]
            **usage_attributes(response.get("usage")),
        }
        if calls := _calls_in(reply):
            self.add_unanswered()
        self.steps.append(("chat", attributes, False))
        self._await_calls(calls)
        for message in reply:  # A tool that the provider runs has its result in the same reply.
            self._add_results(message)

    def _await_calls(self, calls: list[MessagePart]) -> None:
        for call in calls:
            self._awaited[call.call_id or call.tool_name].append(call)

    def _add_tool(self, call: MessagePart, ending: Attributes, failed: bool) -> None:
        attributes: Attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.tool_name,
            "gen_ai.tool.call.id": call.call_id,
            "gen_ai.tool.call.arguments": call.text or None,
        }
        self.steps.append(("execute_tool", attributes | ending, failed))

    def _repeats(self, new: list[Attributes]) -> list[Attributes]:
        """The earlier copies of a message such as "Yes". Without them, the reader takes it for history."""
        said = Counter((part.role, part.text.strip()) for message in new for part in _parts(message))
        if any(self._said[key] > _MAX_REPEATS for key in said):
            raise BadRow(f"a conversation may repeat one message {_MAX_REPEATS:,} times at most")
        earlier: list[Attributes] = [
            {"role": role.value, "content": text}
            for role, text in said
            if role in (Role.USER, Role.SYSTEM)
            for _ in range(self._said[role, text])
        ]
        self._said.update(said)
        return earlier

    def _add_results(self, message: Attributes) -> bool:
        """Adds a tool call for each result in the message. Returns whether it held nothing else."""
        parts = _parts(message)
        for result in filter(is_tool_result, parts):
            call = self._request_for(result) or replace(result, text="")
            self._add_tool(call, {"gen_ai.tool.call.result": result.text}, result.role is Role.TOOL_ERROR)
        return all(map(is_tool_result, parts))

    def _request_for(self, result: MessagePart) -> MessagePart | None:
        """Finds the call by its id or its tool. A result with no id answers the oldest one that fits."""
        key = result.call_id if result.call_id in self._awaited else result.tool_name
        if key not in self._awaited and result.call_id is None:
            fitting = (each for each, calls in self._awaited.items() if key in (None, calls[0].tool_name))
            key = next(fitting, None)
        if key not in self._awaited:
            return None
        call = self._awaited[key].popleft()
        if not self._awaited[key]:
            del self._awaited[key]
        return call
