"""Jurat for Python: the client, `experiment`, and the `check` decorator with its types.

All but the checks load when first used. A check's worker imports this file with only the standard library,
and pytest imports it in every run.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from jurat.checks.decorator import CANNOT_TELL, check
from jurat.checks.run import Document, Item, Message, NotRecorded, Run, Session, Step, ToolCall

if TYPE_CHECKING:
    from jurat.async_client import AsyncClient
    from jurat.errors import JuratError, NoRecordedCall, NoResult, RecordedToolError, Refused, Unreachable
    from jurat.experiments.in_process import (
        experiment,
        experiment_async,
        resume_experiment,
        resume_experiment_async,
    )
    from jurat.experiments.recorded import RecordedTools
    from jurat.experiments.results import Crash, ExperimentResult
    from jurat.sync_client import Client
    from jurat.throwaway import embedded
    from jurat.values import (
        AddedRuns,
        Dataset,
        DatasetItem,
        DatasetVersion,
        Evaluation,
        EvaluatorVersion,
        Experiment,
        FailingItem,
        Feedback,
        Result,
        Summary,
    )

__all__ = [
    "CANNOT_TELL",
    "AddedRuns",
    "AsyncClient",
    "Client",
    "Crash",
    "Dataset",
    "DatasetItem",
    "DatasetVersion",
    "Document",
    "Evaluation",
    "EvaluatorVersion",
    "Experiment",
    "ExperimentResult",
    "FailingItem",
    "Feedback",
    "Item",
    "JuratError",
    "Message",
    "NoRecordedCall",
    "NoResult",
    "NotRecorded",
    "RecordedToolError",
    "RecordedTools",
    "Refused",
    "Result",
    "Run",
    "Session",
    "Step",
    "Summary",
    "ToolCall",
    "Unreachable",
    "check",
    "embedded",
    "experiment",
    "experiment_async",
    "resume_experiment",
    "resume_experiment_async",
]

_MODULES = (
    "errors",
    "values",
    "experiments.recorded",
    "experiments.results",
    "sync_client",
    "async_client",
    "throwaway",
    "experiments.in_process",
)
"""Where the names are, with the lightest first."""

if not TYPE_CHECKING:  # A type checker would take this for leave to use any name.

    def __getattr__(name):
        for module in _MODULES if name in __all__ else ():
            if found := getattr(import_module(f"jurat.{module}"), name, None):
                return found
        raise AttributeError(f"module 'jurat' has no attribute {name!r}")

    def __dir__():
        return __all__
