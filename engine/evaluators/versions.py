"""Evaluators and their versions.

An *evaluator* is a name with numbered *versions*. A version never changes, and is always named exactly.
Its *definition* is its kind and config. Its *digest* is a hash of the definition, the same on any server.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated

from pydantic import JsonValue, PlainValidator, WithJsonSchema

from engine.access import Actor, Name
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.judge import ResolvedJudge
from engine.evaluators.kinds import EvaluatorKind
from engine.judge.tools import Tool
from engine.text import canonical_json, digest
from engine.validation import Invalid, Strict

CLAUDE_PROVIDERS = ("anthropic", "bedrock", "vertex")
"""The providers of the Messages API. A version that pins no provider is from when there were no others."""
_DIGEST = r"sha256:[0-9a-f]{64}"


def _number_or_digest(version: object) -> int | str:
    if isinstance(version, str) and re.fullmatch(_DIGEST, version):
        return version
    if isinstance(version, int | str) and re.fullmatch(r"[1-9][0-9]{0,8}", str(version)):
        return int(version)
    raise ValueError('Name a version exactly, by its number or its sha256: digest. There is no "latest".')


Exact = Annotated[
    int | str,
    PlainValidator(_number_or_digest),
    WithJsonSchema(
        {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "string", "pattern": f"^{_DIGEST}$"}]}
    ),
]
"""A version's number or digest."""


class VersionRef(Strict):
    evaluator_id: Name
    version: Exact

    def __str__(self) -> str:
        return f"{self.evaluator_id}@{self.version}"


@dataclass(frozen=True)
class Definition:
    kind: EvaluatorKind
    fields: dict[str, JsonValue]
    """The config with every default written in."""
    from_server: tuple[str, ...] = ()
    """The fields that the server filled in and the digest leaves out, such as caps set by its prices."""
    tools: tuple[Tool, ...] = ()
    """The allowed tools as their servers described them at the time. The judge always sees these."""
    provider: str | None = None
    """The provider that a judge's profile named at the time. None if an earlier release wrote the version."""
    least_call_nanos: int = 0
    """The worst-case cost of a judge's call with no evidence, at that time's prices. It paces bulk work."""

    def runs_on(self, provider: str | None) -> bool:
        """Whether a profile with this provider may judge for it. A kind that calls no model has none."""
        return provider == self.provider or (self.provider is None and provider in CLAUDE_PROVIDERS)

    @cached_property
    def config(self) -> EvaluatorConfig:
        return self.kind.config_class.from_stored(self.fields)

    @property
    def portable(self) -> dict[str, JsonValue]:
        """The config without its defaults, so that a release which adds a field keeps the digest."""
        changed = self.config.model_dump(mode="json", exclude_defaults=True, exclude=set(self.from_server))
        return changed | {name: self.fields[name] for name in self.config.always_written}

    @property
    def digest(self) -> str:
        return f"sha256:{digest(canonical_json([self.kind, self.portable]))}"


@dataclass(frozen=True)
class Evaluator:
    evaluator_id: str
    display_name: str
    metric_name: str
    kind: EvaluatorKind
    created_at: datetime


@dataclass(frozen=True)
class Version:
    project_id: str
    evaluator_id: str
    version: int
    metric_name: str
    digest: str
    definition: Definition
    created_at: datetime
    created_by: Actor | None = None

    @property
    def config(self) -> EvaluatorConfig:
        return self.definition.config

    @property
    def judge(self) -> ResolvedJudge:
        """The config of a version whose kind `uses_model`."""
        assert isinstance(self.config, ResolvedJudge)
        return self.config

    def require_scoring(self, field: str) -> None:
        """Refuses a version that was named, in this field of a request, to score something, and cannot."""
        if self.config.plays_user:
            reason = f"{self} is a simulated user, which talks to an agent and scores nothing."
            raise Invalid(field, f"{reason} Give it to `jurat experiments run` as --simulator.")

    def __str__(self) -> str:
        return f"{self.evaluator_id}@{self.version}"
