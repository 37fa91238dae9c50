"""One draw of the review queue, with the rubric to judge it by. Looking at it draws nothing."""

from dataclasses import dataclass

from api.context import Context
from api.services import review
from api.services.review import Queue, Revealed
from engine.access import Caller
from engine.calibration.labels import Draw
from engine.evaluators.versions import VersionRef


@dataclass(frozen=True)
class Drawn:
    draw: Draw
    queue: Queue
    """Its rubric and progress, with no items."""
    revealed: Revealed | None
    """None until the draw has its label."""

    @property
    def evaluator(self) -> VersionRef:
        return VersionRef(evaluator_id=self.draw.evaluator_id, version=self.draw.version)


async def get(ctx: Context, caller: Caller, draw_id: str) -> Drawn:
    draw = await review.find(ctx, caller, draw_id)
    ref = VersionRef(evaluator_id=draw.evaluator_id, version=draw.version)
    revealed = await review.reveal(ctx, caller, draw, draw.label_id) if draw.label_id else None
    return Drawn(draw, await review.queue(ctx, caller, ref, count=0), revealed)
