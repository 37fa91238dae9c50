"""A run's recorded text, in one shape whichever library recorded it.

A *passage* is one piece of text, with the step that recorded it and the kinds that the policy classes it
as. It may cross a boundary only if all its kinds may. Redacted or empty content has no passage.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

from engine.policy import ContentKind
from engine.validation import NOT_IN_JSON, OMIT_IF_EMPTY


class Role(StrEnum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    TOOL_ERROR = "tool_error"
    RETRIEVED = "retrieved"
    ERROR = "error"


REPLY_ROLES = frozenset((Role.ASSISTANT, Role.TOOL_CALL, Role.TOOL_RESULT, Role.TOOL_ERROR))
"""What the agent does in answer to a user."""


class Lack(StrEnum):
    """A part of a run's content that was recorded only in part, or not at all."""

    QUESTION = "question"
    ANSWER = "answer"
    MESSAGES = "messages"
    DOCUMENTS = "documents"


@dataclass(frozen=True, slots=True)
class Passage:
    span_id: str
    role: Role
    kinds: tuple[ContentKind, ...]
    text: str
    tool_name: str | None = None
    earlier_turn: bool = False
    """Whether the prompt repeats it from a turn of the session before this run."""
    aside: bool = False
    """Whether it belongs to a conversation inside a tool, a safety check or a sub-agent."""
    document_id: Annotated[str | None, OMIT_IF_EMPTY] = None
    """The id of a retrieved document. It is content, of the same kinds as the text."""


@dataclass(frozen=True, slots=True)
class ToolUse:
    """One call of a tool, with its own result. A text that was not recorded is empty."""

    name: str | None
    span_id: str | None
    """None if the call is known only from the model's messages."""
    arguments: str
    result: str
    failed: bool


@dataclass(frozen=True, slots=True)
class RunContent:
    transcript: tuple[Passage, ...] = ()
    """Every passage in order, each once, tool calls and retrieved text among them."""
    tools: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()
    """The definition of each tool that the agent was offered, as JSON. Its kind is `model_transcript`."""
    # Only checks read the fields below, and they read a run afresh, so a judge's stored copy omits them.
    calls: Annotated[tuple[ToolUse, ...], NOT_IN_JSON] = field(default=(), compare=False)
    """This run's own tool calls, in order, including those with no recorded text."""
    lacks: Annotated[frozenset[Lack], NOT_IN_JSON] = field(default=frozenset(), compare=False)
    user_id: Annotated[str | None, NOT_IN_JSON] = field(default=None, compare=False)
    """Shown to people who may read `model_transcript`, and to no evaluator."""
    erased: Annotated[bool, NOT_IN_JSON] = field(default=False, compare=False)

    @property
    def tool_passages(self) -> tuple[Passage, ...]:
        """This run's own tool arguments, results and errors, and what it retrieved."""
        roles = (Role.TOOL_CALL, Role.TOOL_RESULT, Role.TOOL_ERROR, Role.RETRIEVED)
        return tuple(p for p in self.transcript if p.role in roles and not p.earlier_turn)

    @property
    def task(self) -> Passage | None:
        """The run's first user message. It is also its `question`, unless the user spoke again in the run."""
        asked = [p for p in self.transcript if p.role is Role.USER and not p.earlier_turn]
        return min(asked, key=lambda passage: passage.aside, default=None)

    @property
    def question(self) -> Passage | None:
        """The last user message that a model read. An imported conversation may end with another."""
        answer = self.answer
        place = next(
            (n for n, passage in enumerate(self.transcript) if passage is answer), len(self.transcript)
        )
        later = (p for p in self.transcript[place:] if not answer or p.span_id != answer.span_id)
        return RunContent((*self.transcript[:place], *later))._last(Role.USER)

    @property
    def answer(self) -> Passage | None:
        return self._last(Role.ASSISTANT)

    def _last(self, role: Role) -> Passage | None:
        passages = [p for p in reversed(self.transcript) if p.role is role and not p.earlier_turn]
        return min(passages, key=lambda passage: passage.aside, default=None)
