"""A judge's tools, the policy that decides which of them it may have, and the outcomes of its calls."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from pydantic import JsonValue

SERVER_SEPARATOR = "__"


class ToolPolicy(StrEnum):
    READ_ONLY = "read_only"
    EVALUATION_SAFE = "evaluation_safe"


@dataclass(frozen=True)
class Tool:
    name: str
    """`<server>__<tool>` for a tool of an MCP server."""
    description: str
    input_schema: dict[str, JsonValue]
    read_only_hint: bool = False
    """The server's own claim."""
    metadata: dict[str, JsonValue] = field(default_factory=dict)
    """The operator's claims, from the config file."""
    requires_approval: bool = False

    def meets(self, policy: ToolPolicy) -> bool:
        """Whether the policy allows it. The operator's `read_only` overrules the server's hint."""
        if self.metadata.get("read_only", self.read_only_hint) is True:
            return True
        return policy is ToolPolicy.EVALUATION_SAFE and self.metadata.get("evaluation_safe") is True


@dataclass(frozen=True)
class OfferedCheck:
    """A user's function that a code evaluator can call. No judge is given one."""

    name: str
    """`<server>__<function>`."""
    description: str
    declared: dict[str, JsonValue]
    """The config that its server declares for it."""

    @property
    def code_digest(self) -> JsonValue:
        return self.declared.get("code_digest")


class ToolListing(list[Tool]):
    """The tools of one server that a judge can be given."""

    def __init__(
        self, tools: Iterable[Tool], not_offered: Mapping[str, str], checks: Iterable[OfferedCheck] = ()
    ) -> None:
        super().__init__(tools)
        self.checks = {check.name: check for check in checks}
        self.not_offered = dict(not_offered)
        """The reason for each of its other tools, by name. A reason quotes nothing that the server sent."""


class ToolError(StrEnum):
    NOT_ALLOWED = "tool_not_allowed"
    BAD_ARGUMENTS = "tool_arguments_invalid"
    UNAVAILABLE = "tool_unavailable"
    UNAUTHORIZED = "tool_unauthorized"
    TIMEOUT = "tool_timeout"
    FAILED = "tool_failed"
    REJECTED = "tool_call_rejected"


@dataclass(frozen=True)
class ToolOutput:
    text: str = ""
    error: ToolError | None = None


def server_of(tool_name: str) -> str | None:
    """Returns the MCP server that a tool belongs to, or None for a built-in tool."""
    server, separator, _ = tool_name.partition(SERVER_SEPARATOR)
    return server if separator else None


CallOutcome = Literal["ran", "failed", "refused", "rejected"]


@dataclass(frozen=True, slots=True)
class ToolCounts:
    ran: int = 0
    """The tool gave a result."""
    failed: int = 0
    """The tool gave an error, or its server did not answer."""
    refused: int = 0
    """Jurat did not allow the call."""
    rejected: int = 0
    """A person did not approve the call."""


def outcome_of(error: ToolError | None) -> CallOutcome:
    match error:
        case None:
            return "ran"
        case ToolError.NOT_ALLOWED:
            return "refused"
        case ToolError.REJECTED:
            return "rejected"
    return "failed"


def count_outcomes(outcomes: Iterable[CallOutcome]) -> ToolCounts:
    return ToolCounts(**Counter[str](outcomes))
