"""Prometheus metrics. Every label value comes from Jurat's code, never from a request."""

from collections.abc import Iterable
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Failed, Outcome
from engine.judge.messages import ModelFault, ModelReply

_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 3600, 86400)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._requests = self._counter("http_requests", "Requests answered.", "method", "route", "status")
        self._request_seconds = self._histogram("http_request_seconds", "Time to answer.", "method", "route")
        self.records = self._counter("otlp_records", "Spans and log records sent by OTLP.", "result")
        self.activity_seconds = self._histogram(
            "activity_seconds", "Duration of activity attempts.", "activity", "result"
        )
        self.task_failures = self._counter("chore_failures", "Failed runs of a periodic task.", "chore")
        self.task_succeeded_at = Gauge(
            "jurat_chore_last_success_timestamp_seconds",
            "When this worker last completed the periodic task.",
            ["chore"],
            registry=self.registry,
        )
        self._evaluations = self._counter("evaluations", "Executions ended.", "origin", "state", "error_type")
        self._evaluation_seconds = self._histogram("evaluation_seconds", "From request to outcome.", "origin")
        self._model_seconds = self._histogram("model_call_seconds", "Calls to judge models.", "result")
        self._tokens = self._counter("model_tokens", "Tokens that judge models reported.", "direction")
        self._dollars = self._counter("model_cost_dollars", "What judge models cost.")

    def request_answered(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._request_seconds.labels(method, route).observe(seconds)

    def evaluation_ended(self, evaluation: Evaluation, outcome: Outcome) -> None:
        self.count_outcomes(evaluation.origin, [outcome])
        self._evaluation_seconds.labels(evaluation.origin).observe(_seconds_since(evaluation.started_at))

    def count_outcomes(self, origin: Origin, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            error_type = outcome.error_type if isinstance(outcome, Failed) else ""
            self._evaluations.labels(origin, outcome.state, error_type).inc()

    def model_called(
        self, started_at: datetime | None, answer: ModelReply | ModelFault, cost_nanos: int
    ) -> None:
        """With no `started_at`, only its cost and tokens are counted."""
        if started_at:
            result = "answered" if isinstance(answer, ModelReply) else answer.kind
            self._model_seconds.labels(result).observe(_seconds_since(started_at))
        self._dollars.inc(cost_nanos / 1e9)
        if isinstance(answer, ModelReply):
            self._tokens.labels("input").inc(answer.usage.input_tokens)
            self._tokens.labels("output").inc(answer.usage.output_tokens)

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"jurat_{name}", description, labels, registry=self.registry)

    def _histogram(self, name: str, description: str, *labels: str) -> Histogram:
        return Histogram(f"jurat_{name}", description, labels, registry=self.registry, buckets=_BUCKETS)


def _seconds_since(start: datetime) -> float:
    return max(0, (datetime.now(UTC) - start).total_seconds())
