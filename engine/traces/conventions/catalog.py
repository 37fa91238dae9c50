"""The list of trace conventions, and functions that ask all of them about a span."""

from collections.abc import Iterable
from dataclasses import fields

from engine.traces.conventions.adk import ADK
from engine.traces.conventions.claude_code import CLAUDE_CODE
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.conventions.genai import GENAI
from engine.traces.conventions.haystack import HAYSTACK
from engine.traces.conventions.jurat import JURAT
from engine.traces.conventions.langfuse import LANGFUSE
from engine.traces.conventions.langsmith import LANGSMITH
from engine.traces.conventions.litellm import LITELLM
from engine.traces.conventions.llamaindex import LLAMAINDEX
from engine.traces.conventions.mastra import MASTRA
from engine.traces.conventions.mlflow import MLFLOW
from engine.traces.conventions.openinference import OPENINFERENCE
from engine.traces.conventions.openllmetry import OPENLLMETRY
from engine.traces.conventions.spring_ai import SPRING_AI
from engine.traces.conventions.vercel import VERCEL
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes

CONVENTIONS = (
    JURAT,
    ADK,
    CLAUDE_CODE,
    LANGSMITH,
    LLAMAINDEX,
    SPRING_AI,
    GENAI,
    OPENINFERENCE,
    VERCEL,
    LANGFUSE,
    OPENLLMETRY,
    MLFLOW,
    HAYSTACK,
    LITELLM,
    MASTRA,
)
"""Register a new convention here. Where two disagree about a span, the earlier wins."""

NAMES = Vocabulary(
    **{
        field.name: tuple(
            name for convention in CONVENTIONS for name in getattr(convention.names, field.name)
        )
        for field in fields(Vocabulary)
    }
)


def _applying(span: Span) -> tuple[Convention, ...]:
    if span.conventions is None:
        span.conventions = tuple([c for c in CONVENTIONS if c.applies is None or c.applies(span)])
    return span.conventions


def kind_of(span: Span) -> SpanKind:
    """Returns the span's kind. A specific kind from a later convention beats CHAIN or OTHER."""
    fallback = None
    for convention in _applying(span):
        if (kind := convention.kind(span)) is None:
            continue
        if kind not in (SpanKind.OTHER, SpanKind.CHAIN) or convention.overrules:
            return kind
        fallback = fallback if fallback is SpanKind.CHAIN else kind
    return fallback or next(
        filter(None, (c.implied_kind(span) for c in _applying(span) if c.implied_kind)), SpanKind.OTHER
    )


def declares_kind(span: Span) -> bool:
    return any(convention.kind(span) for convention in _applying(span))


def resembles(span: Span) -> SpanKind | None:
    return next(filter(None, (c.resembles(span) for c in _applying(span) if c.resembles)), None)


def holds_reply(span: Span) -> bool:
    return any(c.holds_reply(span) for c in _applying(span) if c.holds_reply)


def is_root(span: Span) -> bool:
    return any(c.is_root(span) for c in _applying(span) if c.is_root)


def facts_of(span: Span) -> Attributes:
    """The span's attributes, with those that were packed inside others."""
    attributes = span.attributes
    for convention in _applying(span):
        if convention.unpack and (unpacked := convention.unpack(span)):
            attributes = attributes | {name: value for name, value in unpacked.items() if value is not None}
    return attributes


def reports_error(span: Span) -> bool:
    return span.status_error or any(c.failed(span) for c in _applying(span) if c.failed)


def content_of(span: Span) -> Attributes:
    attributes = span.attributes
    for convention in _applying(span):
        if convention.unpack_content and (unpacked := convention.unpack_content(span)):
            attributes = attributes | unpacked
    return attributes


def prompt_of(spans: Iterable[Span]) -> list[MessagePart]:
    """The fullest prompt among spans that show one call."""
    return _fullest(c.prompt(span) for span in spans for c in _applying(span) if c.prompt)


def reply_of(spans: Iterable[Span]) -> list[MessagePart]:
    return _fullest(c.reply(span) for span in spans for c in _applying(span) if c.reply)


def _fullest(found: Iterable[list[MessagePart]]) -> list[MessagePart]:
    return max(filter(None, found), key=_fullness, default=[])


def _fullness(parts: list[MessagePart]) -> tuple[int, int]:
    return sum(1 for part in parts if part.text and not part.opaque), len(parts)
