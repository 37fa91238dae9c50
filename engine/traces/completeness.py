"""Follows a run's model calls, to tell whether its transcript has all that was said.

A check must not pass on the part of a conversation that happens to have been recorded.
"""

from collections.abc import Sequence

from engine.traces.content import Lack
from engine.traces.messages import MessagePart


class Completeness:
    def __init__(self) -> None:
        self._lacks: set[Lack] = set()
        self._owes_reply = False
        """The latest reply was not recorded, and nothing since has shown what it was."""
        self._last_reply_is_whole = True

    def prompt(self, parts: Sequence[MessagePart], shows_new_reply: bool) -> None:
        if self._owes_reply and not shows_new_reply:
            self._lacks.add(Lack.MESSAGES)
        if any(part.cut for part in parts):
            self._lacks |= {Lack.MESSAGES, Lack.QUESTION}
        self._owes_reply = False

    def reply(self, parts: Sequence[MessagePart]) -> None:
        self._owes_reply = not parts
        self._last_reply_is_whole = bool(parts) and not any(part.cut for part in parts)
        if parts and not self._last_reply_is_whole:
            self._lacks.add(Lack.MESSAGES)

    def tool_ran(self) -> None:
        self._owes_reply = False

    def lacks(self, task: MessagePart | None, answer: MessagePart | None) -> frozenset[Lack]:
        """`task` and `answer` are the input and output that the agent's own span recorded."""
        found = self._lacks - ({Lack.QUESTION} if task and not task.cut else set())
        if answer.cut if answer else not self._last_reply_is_whole:
            found |= {Lack.ANSWER, Lack.MESSAGES}
        return frozenset(found)
