"""Projects, scopes and callers. An organisation holds projects; a key has one project and some scopes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from pydantic import StringConstraints

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
"""A name that is safe in a URL path, a file name and a Temporal history."""


class Scope(StrEnum):
    INGEST = "ingest"
    READ = "read"
    CONTENT_READ = "content:read"
    EVALUATE = "evaluate"
    CONFIGURE = "configure"
    APPROVE = "approve"
    ADMIN = "admin"
    FEEDBACK = "feedback"


@dataclass(frozen=True)
class Project:
    project_id: str
    name: str
    organisation_id: str
    is_first: bool
    """The organisation's first project, whose admins set its budget."""


class ActorKind(StrEnum):
    KEY = "key"
    PERSON = "person"
    """Someone who signed in through the identity provider."""
    RULE = "rule"
    """An approval rule in the config file."""
    OPERATOR = "operator"
    """Whoever ran a command against the database, with no key."""
    SYSTEM = "system"
    """Jurat itself, as when an approval expires."""


@dataclass(frozen=True)
class Actor:
    """Who did something."""

    kind: ActorKind
    name: str
    actor_id: str | None = None
    """A key's or a person's id. Unlike a name, it is unique."""


OPERATOR = Actor(ActorKind.OPERATOR, "operator")
SYSTEM = Actor(ActorKind.SYSTEM, "jurat")


@dataclass(frozen=True)
class Caller:
    project: Project
    key_id: str
    key_name: str
    scopes: frozenset[Scope]

    @property
    def project_id(self) -> str:
        return self.project.project_id

    @property
    def actor(self) -> Actor:
        return Actor(ActorKind.KEY, self.key_name, self.key_id)
