"""The typed run that a check is given.

Reading something that the trace did not record raises `NotRecorded`. Unless the check catches that, the
subject is unmeasured. Test for it with `hasattr(run, "answer")`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class NotRecorded(AttributeError):
    """The field exists, but this subject has no value for it."""


class Word(str):
    """One of a fixed set of words. Comparing it with any other raises, or a typo would pass every run."""

    prefix: str
    words: tuple[str, ...]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return NotImplemented
        if (word := other.removeprefix(self.prefix).lower()) not in self.words and not isinstance(
            other, Word
        ):
            raise ValueError(f"This is never {other!r}. It is one of {', '.join(self.words)}.")
        return str(self) == word

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


_WORDS = {
    "status": ("AGENT_RUN_STATUS_", ("completed", "failed")),
    "outcome": ("OUTCOME_", ("success", "error")),
    "role": ("", ("system", "user", "assistant")),
    "canonical_operation": (
        "CANONICAL_OPERATION_",
        ("invoke_agent", "chat", "execute_tool", "retrieval", "embeddings", "safety_check"),
    ),
}


def _word(name: str, value: str) -> Word:
    prefix, words = _WORDS[name]
    word = Word(value.removeprefix(prefix).lower())
    word.prefix, word.words = prefix, words
    return word


class _Fields:
    """Takes its annotated fields as keywords, so that a test can build one: `Run(answer="Yes.")`."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(
            fields, **{name: _word(name, fields[name]) for name in fields.keys() & _WORDS.keys()}
        )

    def __getattr__(self, name: str) -> Any:
        if name in type(self).__annotations__:
            raise NotRecorded(f"{type(self).__name__}.{name} was not recorded.", name=name)
        raise AttributeError(f"{type(self).__name__} has no field {name!r}.")

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
        )


class Message(_Fields):
    role: str
    """`system`, `user` or `assistant`."""
    text: str
    span_id: str
    aside: bool
    """Whether it is from a conversation inside a tool or a sub-agent."""
    earlier_turn: bool
    """Whether it is from a dataset item's `history`, so that the agent under test did not write it."""


class ToolCall(_Fields):
    name: str
    arguments: Any
    result: Any
    """Like `arguments`, parsed if it is JSON. For a failed call it is the error's text."""
    error: bool
    span_id: str


class Document(_Fields):
    id: str
    text: str
    span_id: str


class Step(_Fields):
    span_id: str
    canonical_operation: str
    outcome: str
    name: str
    tool_name: str
    parent_step_id: str
    start_ns: int
    duration_ms: float
    model: str
    input_tokens: int
    output_tokens: int
    cost_nanos: int
    cache_read_tokens: int
    cache_write_tokens: int


class Session(_Fields):
    session_key: str
    run_count: int
    turn_count: int
    duration_ms: float
    cost_nanos: int


class Item(_Fields):
    id: str
    input: Any
    expected_output: Any
    expected_tools: list[str]
    reference_context: list[str]
    tags: list[str]
    history: list[dict[str, str]]
    follow_ups: list[str]
    simulated_user: dict[str, Any]
    recorded_tool_calls: list[dict[str, Any]]
    """Set if the item has some, the check reads `tool_arguments`, and the policy allows that."""
    metadata: dict[str, Any]
    """The further columns of the dataset's file."""


class Run(_Fields):
    question: str
    answer: str
    messages: list[Message]
    tool_calls: list[ToolCall]
    documents: list[Document]

    run_id: str
    status: str
    """`completed` or `failed`."""
    started_at: str
    duration_ms: float
    session_key: str
    turn_id: str
    service: str
    environment: str
    agent_name: str
    metadata: dict[str, str]
    steps: list[Step]
    step_count: int
    model_calls: int
    error_steps: int
    input_tokens: int
    output_tokens: int
    cost_nanos: int
    has_root: bool
    lost_spans: int
    trimmed_spans: int

    item: Item
    output: Any
    """These two are set in an experiment. The run of a conversation holds all of its turns."""
    step: Step
    call: ToolCall
    """These two are set for a check of steps."""
    session: Session
    """Set for a check of sessions, whose messages and tool calls are those of all its runs."""


_TYPES: dict[str, type[_Fields]] = {
    **dict.fromkeys(("tool_calls", "call"), ToolCall),
    **dict.fromkeys(("steps", "step"), Step),
    "messages": Message,
    "documents": Document,
    "item": Item,
    "session": Session,
}


def run_from(variables: Mapping[str, Any]) -> Run:
    """Builds a run from a subject's variables, as Jurat sends them."""
    # Among the facts, `tool_calls` is a count.
    facts = {name: value for name, value in variables.get("run", {}).items() if name != "tool_calls"}
    fields = {name: value for name, value in {**facts, **variables}.items() if name in Run.__annotations__}
    for name in fields.keys() & _TYPES.keys():
        value, build = fields[name], _TYPES[name]
        fields[name] = [build(**each) for each in value] if isinstance(value, list) else build(**value)
    return Run(**fields)
