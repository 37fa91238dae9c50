"""A *delay* puts an evaluation off, so that its check can see what happened later."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import State
from engine.times import parse_duration


def _checked(text: str) -> str:
    if not timedelta(0) < parse_duration(text) <= timedelta(days=365):
        raise ValueError(f"A delay is above zero and at most 365d, and {text} is not.")
    return text.strip()


Delay = Annotated[str, AfterValidator(_checked), Field(examples=["3d"])]


def not_ended_early(
    generations: Sequence[Evaluation], job_id: str, due_at: datetime | None
) -> list[Evaluation]:
    """The evaluations that answer for a job whose delay ends at `due_at`.

    Another's from before then could not know what the delay waits for. Nor does a request count that was
    cancelled during its own delay.
    """

    def is_early(each: Evaluation) -> bool:
        times = (
            each.due_at if each.state is State.CANCELLED else None,
            due_at if each.job_id != job_id else None,
        )
        return any(each.finished_at and time and each.finished_at < time for time in times)

    return [each for each in generations if not is_early(each)]


def has_delay(scheduled: Evaluation, delay: timedelta) -> bool:
    """Whether a waiting request was made with this delay, give or take the time that storing it took."""
    assert scheduled.due_at is not None
    return abs(scheduled.due_at - scheduled.started_at - delay) <= max(delay / 100, timedelta(seconds=2))
