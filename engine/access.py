"""Projects, scopes and callers. An organisation holds projects; a key has one project and some scopes."""

from dataclasses import dataclass
from datetime import datetime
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
    """A key, or a person in one of their projects. For a person, the key's id and name are their own."""

    project: Project
    key_id: str
    key_name: str
    scopes: frozenset[Scope]
    person: Actor | None = None
    """The person who is calling, or who made the key, directly or through other keys."""
    expires_at: datetime | None = None
    """When the key expires."""

    @property
    def project_id(self) -> str:
        return self.project.project_id

    @property
    def is_person(self) -> bool:
        return self.person is not None and self.person.actor_id == self.key_id

    @property
    def actor(self) -> Actor:
        return Actor(ActorKind.PERSON if self.is_person else ActorKind.KEY, self.key_name, self.key_id)

    @property
    def accountable_id(self) -> str:
        """The id of the person behind the caller, or else the key's. A person's keys all count as them."""
        return (self.person and self.person.actor_id) or self.key_id

    @property
    def called(self) -> str:
        """How a message begins that says which scope is lacking."""
        return "Your role" if self.is_person else "This key"
