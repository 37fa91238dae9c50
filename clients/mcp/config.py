"""The operator's `[tool_servers.*]` tables."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    JsonValue,
    SecretStr,
    StrictInt,
    field_validator,
    model_validator,
)

from clients.urls import Url
from engine.approval_conditions import require_valid
from engine.approvals import ApprovalRule
from engine.judge.tools import SERVER_SEPARATOR
from engine.validation import Invalid, Strict

_RULE_FIELDS = tuple(ApprovalRule.__dataclass_fields__)


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9-]+(_[a-zA-Z0-9-]+)*", name) or len(name) > 32:
        raise ValueError(
            f"{name!r} cannot name a tool server. Use up to 32 letters, digits, hyphens and single inner "
            f"underscores, since its tools are named <server>{SERVER_SEPARATOR}<tool>."
        )
    return name


ServerName = Annotated[str, AfterValidator(_checked_name)]


def judge_name(server: str, own_name: str) -> str:
    """The name under which a judge knows a tool. MCP allows characters in it that a model's API does not."""
    return server + SERVER_SEPARATOR + re.sub(r"[^a-zA-Z0-9_-]", "_", own_name)


class ToolSettings(Strict):
    requires_approval: bool = False
    approvers: StrictInt = Field(1, ge=1, le=5)
    """How many different approvers a call needs."""
    people_only: bool = False
    """Only someone who signed in through the identity provider may approve, and no key."""
    approve_if: str | None = Field(None, max_length=10_000)
    """A CEL expression over `arguments`. A call that meets it is approved with no wait."""
    metadata: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _approval_is_not_in_metadata(self) -> Self:
        for name in ("requires_approval", *_RULE_FIELDS):
            if name in self.metadata:
                raise Invalid("metadata", f"{name} would gate nothing here. Put it beside metadata.")
        return self

    @model_validator(mode="after")
    def _has_a_usable_rule(self) -> Self:
        for name in _RULE_FIELDS:
            if getattr(self, name) != getattr(ApprovalRule, name) and not self.requires_approval:
                raise Invalid(name, "It has no effect without requires_approval = true. Add that.")
        if self.approve_if is not None:
            require_valid(self.approve_if)
        return self

    @property
    def approval_rule(self) -> ApprovalRule | None:
        rule = ApprovalRule(self.approvers, self.people_only, self.approve_if)
        return rule if self.requires_approval else None


class ToolServerConfig(Strict):
    model_config = ConfigDict(hide_input_in_errors=True)

    command: tuple[str, ...] | None = Field(None, min_length=1)
    cwd: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    env: dict[str, SecretStr] = Field(default_factory=dict)
    url: Url | None = None
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    projects: tuple[str, ...] | None = None
    """The projects that may use the server. None means all of them."""
    timeout_seconds: float = Field(30, gt=0)
    """The limit for one listing or call, including the time to start the server."""
    max_concurrent_checks: int = Field(4, ge=1, le=200)
    """How many of its checks one worker calls at a time. The rest wait, and the wait is not timed."""
    tools: dict[str, ToolSettings] = Field(default_factory=dict)

    @field_validator("command", mode="before")
    @classmethod
    def _command_is_a_list(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError(
                'Write the program and each argument as a list, such as ["python", "server.py"].'
            )
        return command

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("Give either a command or a url.")
        transport, inapplicable = ("url", ("cwd", "env")) if self.url else ("command", ("headers",))
        for name in inapplicable:
            if getattr(self, name):
                raise Invalid(name, f"It does not apply to a server with a {transport}. Remove it.")
        return self

    def serves(self, project: str) -> bool:
        return self.projects is None or project in self.projects
