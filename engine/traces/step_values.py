"""What a run's steps used, as names that select runs: `step:model`, `step:tool` and `step:tool_error`."""

from engine.traces.runs import Operation, Run, StepOutcome

PREFIX = "step:"
MODEL, TOOL, TOOL_ERROR = NAMES = ("step:model", "step:tool", "step:tool_error")

StepValues = tuple[tuple[str, str], ...]


def step_values(run: Run) -> StepValues:
    """Each model that the run called, each tool, and each tool of which a call failed."""
    found = set()
    for step in run.steps:
        if step.canonical_operation is Operation.CHAT and step.model:
            found.add((MODEL, step.model))
        if step.canonical_operation is Operation.EXECUTE_TOOL and step.tool_name:
            found.add((TOOL, step.tool_name))
            if step.outcome is StepOutcome.ERROR:
                found.add((TOOL_ERROR, step.tool_name))
    return tuple(sorted(found))
