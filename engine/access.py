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


@dataclass(frozen=True)
class Caller:
    project: Project
    key_id: str
    key_name: str
    scopes: frozenset[Scope]

    @property
    def project_id(self) -> str:
        return self.project.project_id
