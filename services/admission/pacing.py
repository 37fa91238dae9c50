"""Keeping a profile's calls to its pace, and learning the pace from the provider's answers."""

from dataclasses import dataclass
from datetime import datetime

from engine.admission.pace import BOOKING_SECONDS
from engine.judge.messages import ModelFault, ModelReply
from services.evaluations.running import RunningEvaluation
from store.admission import paces, tickets
from store.database import Connection, now


@dataclass(frozen=True)
class Booking:
    """A turn to call the model."""

    made_at: datetime
    seconds_away: float = 0
    is_paced: bool = False


async def book(conn: Connection, running: RunningEvaluation, earlier: Booking | None) -> Booking | None:
    """Books a turn, or confirms the one that was waited for. Returns None if the next is too far off."""
    profile, least = running.version.judge.model_profile, _least_seconds(running)
    if (pace := await paces.get(conn, profile)) is None and not least:
        return Booking(now())
    if earlier and (pace is None or pace.honours(earlier.made_at, now())):
        return Booking(earlier.made_at, is_paced=True)
    pace, at = await paces.lock(conn, profile), now()
    if (seconds := pace.seconds_to_turn(at)) > BOOKING_SECONDS:
        return None
    await paces.put(conn, profile, pace.booked(at, least))
    return Booking(at, seconds, is_paced=True)


async def learn(
    conn: Connection, running: RunningEvaluation, booking: Booking, answer: ModelReply | ModelFault
) -> None:
    profile, unit = running.version.judge.model_profile, running.ctx.options.retry_seconds
    if isinstance(answer, ModelFault) and answer.is_throttling:
        if running.evaluation.origin.is_bulk:  # A subject that is always refused must not block its queue.
            await tickets.update(conn, running.workflow_id, since=now())
        pace, asked = await paces.lock(conn, profile), answer.retry_after_seconds or 0
        await paces.put(
            conn, profile, pace.throttled(booking.made_at, now(), asked, _least_seconds(running), unit)
        )
    elif isinstance(answer, ModelReply) and booking.is_paced:
        await paces.put(conn, profile, (await paces.lock(conn, profile)).answered(now(), unit))


async def start_slowly(conn: Connection, profile: str, retry_seconds: float) -> None:
    await paces.put(conn, profile, (await paces.lock(conn, profile)).after_outage(now(), retry_seconds))


def _least_seconds(running: RunningEvaluation) -> float:
    profile = running.ctx.judge_defaults.profiles.get(running.version.judge.model_profile)
    return profile.least_interval_seconds if profile else 0
