"""A *delay* puts an evaluation off, so that its check can see what happened later."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from engine.evaluations.evaluation import Evaluation
from engine.times import parse_duration


def _checked(text: str) -> str:
    if not timedelta(0) < parse_duration(text) <= timedelta(days=365):
        raise ValueError(f"A delay is above zero and at most 365d, and {text} is not.")
    return text.strip()


Delay = Annotated[str, AfterValidator(_checked), Field(examples=["3d"])]


def not_ended_before(generations: Sequence[Evaluation], due_at: datetime | None) -> list[Evaluation]:
    """Leaves out what ended before a delay was over. It could not know what the delay waits for."""
    return [each for each in generations if not (due_at and each.finished_at and each.finished_at < due_at)]
