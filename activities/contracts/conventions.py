"""What workflows and workers agree on for every activity."""

from datetime import timedelta

HEARTBEAT_SECONDS = 1
HEARTBEAT_TIMEOUT = timedelta(seconds=8)
"""How soon a dead worker's step starts elsewhere. Shorter, and a busy worker would pay for calls twice."""


def model_queue(task_queue: str) -> str:
    """Model calls have a queue of their own, so that their limit holds up no other step."""
    return f"{task_queue}-model"
