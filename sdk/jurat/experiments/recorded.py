"""Answering a target's tool calls from those that its item recorded."""

import copy
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

from jurat.client import Json
from jurat.errors import NoRecordedCall, RecordedToolError
from jurat.experiments.outputs import as_plain_json


class RecordedTools:
    """Stubs for one call of the target. Make it from the target's `recorded_tool_calls`."""

    def __init__(self, recorded_tool_calls: Iterable[Mapping[str, Json]]) -> None:
        self._calls = list(recorded_tool_calls)
        self._used: set[int] = set()

    def call(self, name: str, arguments: Json = None, /, **named: Json) -> Json:
        """Returns the recorded result of the call with this name and exactly these arguments.

        Equal calls get their results in the recorded order, and then the last again. It raises
        NoRecordedCall if none matches, and RecordedToolError if the call had failed.
        """
        wanted = _parsed(as_plain_json(arguments))
        if named:
            wanted = wanted | as_plain_json(named)
        same_tool = {n: _parsed(c.get("arguments")) for n, c in enumerate(self._calls) if c["name"] == name}
        if not (matches := [n for n, recorded in same_tool.items() if recorded == wanted]):
            raise NoRecordedCall(f"No call of {name} with {_shown(wanted)} was recorded. {self._has(name)}")
        self._used.add(index := next((n for n in matches if n not in self._used), matches[-1]))
        result = self._calls[index].get("result")
        if self._calls[index].get("error"):
            raise RecordedToolError(result if isinstance(result, str) else _shown(result))
        return copy.deepcopy(result)

    def _has(self, name: str) -> str:
        if same_tool := [_shown(each.get("arguments")) for each in self._calls if each["name"] == name]:
            return f"The item has it with {' and with '.join(dict.fromkeys(same_tool))}."
        if names := dict.fromkeys(each["name"] for each in self._calls):
            return f"The item has only calls of {', '.join(names)}."
        return "The item has no recorded_tool_calls."


def _parsed(arguments: Json) -> Json:
    """Models give arguments as JSON text, and a call with none may have null or {}."""
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments)
    return {} if arguments is None else arguments


def _shown(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
