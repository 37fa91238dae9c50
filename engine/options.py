"""The operator's settings that shape behaviour, as opposed to those that say where things are."""

import math
from datetime import timedelta
from typing import Self

from pydantic import BaseModel, Field, model_validator

from engine.masking.masker import NO_MASKING
from engine.masking.rules import MaskingRules
from engine.validation import Invalid, Strict


class Retention(Strict):
    """The ages at which a run's content is erased and the run is deleted. None is no limit."""

    content_retention_days: float | None = Field(None, gt=0, le=36_500, strict=True)
    span_retention_days: float | None = Field(None, gt=0, le=36_500, strict=True)

    @property
    def content_days(self) -> float | None:
        """How long content lasts, since deleting a run takes its content too."""
        return _shortest(self.content_retention_days, self.span_retention_days)

    def shortened_by(self, other: "Retention") -> "Retention":
        return Retention(**{name: _shortest(days, getattr(other, name)) for name, days in self})

    def within(self, days: float) -> timedelta:
        """How long to keep a copy of content: this many days, or a retention time if that is shorter."""
        return timedelta(days=min(days, self.content_days or days))


def _shortest(*days: float | None) -> float | None:
    return min(filter(None, days), default=None)


class Options(BaseModel):
    evaluation_timeout_seconds: float = Field(300, gt=0, le=86_400)
    """An evaluation's working time. Time spent waiting for approval does not count."""
    subject_timeout_seconds: float = Field(20, gt=0)
    """How much of an evaluation's working time may go to loading its subject."""
    check_seconds: float = Field(5, ge=0.01, le=30)
    """The processor time that a pattern, schema or expression may take to be validated, or for one check."""
    settle_seconds: float = Field(6, ge=0)
    """How long a run must go without a new span before it counts as settled."""
    rootless_settle_seconds: float = Field(600, ge=0)
    """How long a run without a root span must go without a new span before it counts as settled."""
    tick_seconds: float = Field(5, gt=0)
    """How often sampling rules, monitors and repairs run."""
    retry_seconds: float = Field(1, gt=0)
    """The first pause after a failed model call or webhook. Each further pause doubles."""
    max_concurrent_model_calls: int = Field(200, ge=1)
    """The most model calls that one worker makes at a time."""
    max_queue_depth: int = Field(1000, ge=1, le=20_000)
    """The most on-demand evaluations that one project may have queued or running. More are answered 429."""
    max_bulk_in_flight: int = Field(200, ge=1, le=5000)
    """The most evaluations that judge rules run at once, and free rules too. A backfill gets a quarter."""
    content_retention_days: float | None = Field(None, gt=0, le=36_500)
    """The age at which a run's content is erased. Unset, content is kept for good."""
    span_retention_days: float | None = Field(None, gt=0, le=36_500)
    """The age at which a run's spans are deleted. Unset, they are kept for good."""
    ledger_retention_days: float | None = Field(None, gt=0, le=36_500)
    """The age at which results leave exports and filtered summaries. No less than the spans' retention."""
    search: bool = True
    """Whether to keep a full-text index. If false, workers delete it and searches are refused."""
    session_attributes: tuple[str, ...] = ()
    """Further span attributes that hold a session key."""
    metadata_attributes: dict[str, str] = {}
    """Names to filter and group runs by, each with the span or resource attribute that holds its value."""
    redact: MaskingRules | None = None
    """What to mask before anything is stored: `builtin` kinds, and your own `patterns`."""
    public_url: str | None = None
    """The address at which people reach Jurat, for links and secure cookies."""
    temporal_ui_url: str | None = None
    """The address of Temporal's UI, for links to a workflow."""

    @model_validator(mode="after")
    def _ledger_outlasts_spans(self) -> Self:
        # A run that was scored again after its entry had gone would be counted twice.
        if (days := self.ledger_retention_days) and not (self.span_retention_days or math.inf) <= days:
            raise Invalid("ledger_retention_days", "Set span_retention_days too, to as many days or fewer.")
        return self

    @property
    def masking_rules(self) -> MaskingRules:
        return self.redact or NO_MASKING.rules

    @property
    def retention(self) -> Retention:
        """The server's. A project may have set a shorter one."""
        return Retention(**{name: getattr(self, name) for name in Retention.model_fields})


def takeover_time(tick_seconds: float) -> timedelta:
    """Returns how long the tick or a backfill may go without a heartbeat before another worker takes over.

    It is a minute by default, because they run all day and Temporal Cloud bills each heartbeat.
    """
    return timedelta(seconds=min(max(12 * tick_seconds, 10), 300))
