"""The route by which an experiment's runner gets a simulated user's messages."""

from fastapi import APIRouter

from api.auth import Evaluating
from api.dependencies import AppContext
from services.experiments import simulation
from services.experiments.simulation import Dialogue, NextMessage

router = APIRouter(prefix="/api/v1/experiments", tags=["experiments"], max_body_size=32 << 20)


@router.post("/{experiment_id}/simulated-turns")
async def simulate_turn(
    ctx: AppContext, caller: Evaluating, experiment_id: str, body: Dialogue
) -> NextMessage:
    """Gives the simulated user's next message. The same dialogue gets the same one, and is paid for once."""
    return await simulation.next_message(ctx, caller, experiment_id, body)
