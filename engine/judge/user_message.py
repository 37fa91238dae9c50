"""Reads a simulated user's next message from its model's reply. To the judge loop, that is a verdict."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator

from engine.evaluations.outcomes import ContentReference, Scored
from engine.evaluations.simulator_faults import CANNOT_PLAY
from engine.evaluators.choices import classified
from engine.evaluators.judge import JudgeConfig
from engine.experiments.turns import MAX_MESSAGE_CHARS
from engine.judge.verdict import Verdict
from engine.text import storable

Action = Literal["speak", "goal_met", "goal_unreachable", "cannot_play"]
ACTIONS: tuple[str, ...] = get_args(Action)


class UserMessage(Verdict):
    status: Literal["scored", "cannot_judge"] = "scored"
    action: Action
    message: Annotated[str, BeforeValidator(lambda said: "" if said is None else said)] = ""

    @classmethod
    def parse(cls, text: str, judge: JudgeConfig) -> Self | None:
        if (read := super().parse(text, judge)) is None:
            return None
        if read.action == CANNOT_PLAY:
            return read.model_copy(update={"status": "cannot_judge"})
        # Only an empty message ends the conversation. A last word may be the "yes" that the agent waits for.
        return read.model_copy(update={"message": read.said})

    @property
    def said(self) -> str:
        return storable(self.message).strip()

    def fits(self, judge: JudgeConfig) -> bool:
        return len(self.said) <= MAX_MESSAGE_CHARS and (bool(self.said) or self.action != "speak")

    def scored(self, judge: JudgeConfig, evidence: Sequence[ContentReference]) -> Scored:
        """The message is content, and is no part of the outcome."""
        return classified((self.action,), "The simulated user took its turn.", ())
