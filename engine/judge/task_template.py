"""The prompt template of a model task, and its reply. To the judge loop, a usable reply is a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ValidationError

from engine.evaluations.outcomes import ContentReference, Scored
from engine.evaluators.choices import classified
from engine.evaluators.judge import JudgeConfig, ResolvedJudge
from engine.judge.entries import as_text
from engine.judge.evidence import Evidence
from engine.judge.messages import JsonSchema
from engine.judge.verdict import Verdict, unfenced


class TaskReply(Verdict):
    status: Literal["scored", "cannot_judge"] = "scored"
    document: str
    """The reply as JSON, once the task's `reply` type has accepted it."""

    def scored(self, judge: JudgeConfig, evidence: Sequence[ContentReference]) -> Scored:
        """The reply is content, and is no part of the outcome."""
        return classified((), "The model replied.")


@dataclass(frozen=True)
class TaskTemplate:
    name: str
    """A running job pins the wording by this name, so new wording takes a new name."""
    system: str
    """It must say that the JSON inside the <input> tags is untrusted data."""
    request: str
    """The sentence that comes before the input."""
    schema: JsonSchema
    reply: type[BaseModel]
    """A reply that it refuses is unusable, and is asked for again."""

    def system_message(self, judge: ResolvedJudge, has_tools: bool) -> str:
        return self.system

    def user_message(self, evidence: Evidence) -> str:
        return f"{self.request}\n<input>\n{as_text(evidence.entries)}\n</input>"

    def note_after_round(self, rounds_left: int) -> str:
        return "There are no tools. Reply with the JSON object."

    def reply_schema(self, judge: ResolvedJudge) -> JsonSchema:
        return self.schema

    def read_verdict(self, text: str, judge: ResolvedJudge) -> TaskReply | None:
        try:
            return TaskReply(document=self.reply.model_validate_json(unfenced(text)).model_dump_json())
        except ValidationError:
            return None
