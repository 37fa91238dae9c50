"""The model tasks that jobs can ask for, by name."""

from engine.judge.prompt_templates import failure_kinds_v1, improve_v1
from engine.judge.task_template import TaskTemplate

_TEMPLATES = [
    failure_kinds_v1.TEMPLATE,
    improve_v1.TEMPLATE,
]
TASKS: dict[str, TaskTemplate] = {template.name: template for template in _TEMPLATES}
