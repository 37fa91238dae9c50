"""The console's sections, and which of them a key may open."""

from dataclasses import dataclass

from engine.access import Caller, Scope


@dataclass(frozen=True)
class Section:
    name: str
    path: str
    scopes: tuple[Scope, ...]
    """Any one of them opens it."""


APPROVALS = Section("Approvals", "/approvals", (Scope.READ, Scope.APPROVE))

_SECTIONS = (
    Section("Overview", "", (Scope.READ,)),
    APPROVALS,
    Section("Runs", "/runs", (Scope.READ,)),
    Section("Sessions", "/sessions", (Scope.READ,)),
    Section("Evaluations", "/evaluations", (Scope.READ,)),
    Section("Evaluators", "/evaluators", (Scope.READ, Scope.CONFIGURE)),
    Section("Sampling", "/rules", (Scope.READ, Scope.CONFIGURE)),
    Section("Monitors", "/monitors", (Scope.READ, Scope.CONFIGURE)),
    Section("Review", "/review", (Scope.READ, Scope.EVALUATE)),
    Section("Datasets", "/datasets", (Scope.READ, Scope.EVALUATE)),
    Section("Experiments", "/experiments", (Scope.READ, Scope.EVALUATE)),
    Section("Settings", "/settings", (Scope.READ, Scope.ADMIN)),
    Section("Audit log", "/audit", (Scope.ADMIN,)),
)


def open_to(caller: Caller) -> list[Section]:
    return [section for section in _SECTIONS if holds(caller, *section.scopes)]


def holds(caller: Caller, *any_of: str) -> bool:
    return not caller.scopes.isdisjoint(any_of)
