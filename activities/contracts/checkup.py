from dataclasses import dataclass

from temporalio import activity

from engine.checks import Check


@dataclass(frozen=True)
class Examination:
    project_id: str | None
    """Whose tool servers to ask. None is every project's."""
    call_model: bool = False


@activity.defn
async def examine_worker(asked: Examination) -> list[Check]:
    """What only a worker can tell: it may be the one process that holds the models' keys."""
    raise NotImplementedError
