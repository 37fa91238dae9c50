"""A *person* signs in through the identity provider. A *role* is a set of scopes, given for one project."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field

from engine.access import Actor, ActorKind, Caller, Project, Scope
from engine.text import canonical_json, digest, storable
from engine.validation import Strict

_MAX_ADDRESS_CHARS = 200


class Role(StrEnum):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    APPROVER = "approver"
    EDITOR = "editor"
    ADMIN = "admin"


_SCOPES = {
    Role.VIEWER: {Scope.READ},
    Role.REVIEWER: {Scope.READ, Scope.CONTENT_READ},
    Role.APPROVER: {Scope.READ, Scope.CONTENT_READ, Scope.APPROVE},
    Role.EDITOR: {Scope.READ, Scope.CONTENT_READ, Scope.EVALUATE, Scope.CONFIGURE},
    Role.ADMIN: set(Scope),
}


class NotIdentified(Exception):
    """The provider's claims do not say who the person is. The message is for that person."""


@dataclass(frozen=True)
class Person:
    issuer: str
    subject: str
    address: str
    """A verified email address. It is the name under which the person is recorded."""
    groups: tuple[str, ...]

    @property
    def person_id(self) -> str:
        """Stays the same when the address changes."""
        return f"person-{digest(canonical_json([self.issuer, self.subject]))[:24]}"

    @property
    def actor(self) -> Actor:
        return Actor(ActorKind.PERSON, self.address, self.person_id)


@dataclass(frozen=True)
class Membership:
    """A person's roles in one project."""

    person: Person
    project: Project
    roles: tuple[Role, ...]

    def caller(self, reviewing: bool = False) -> Caller:
        """Labelling takes `evaluate`, which also spends money, so a reviewer holds it only in a review."""
        scopes = {scope for role in self.roles for scope in _SCOPES[role]}
        if reviewing and Role.REVIEWER in self.roles:
            scopes.add(Scope.EVALUATE)
        person = self.person
        return Caller(self.project, person.person_id, person.address, frozenset(scopes), person.actor)


def _is_address(text: str) -> bool:
    name, _, domain = text.rpartition("@")
    return (
        bool(name and domain) and text.isprintable() and " " not in text and len(text) <= _MAX_ADDRESS_CHARS
    )


def _lower_ascii(address: str) -> str:
    """`str.lower` would turn the Kelvin sign into k, and so one person's address into another's."""
    return address.encode().lower().decode()


def _checked_address(text: str) -> str:
    if not _is_address(text) or "*" in text:
        raise ValueError("Write one whole address, such as approver@example.com. For many, use a group.")
    return _lower_ascii(text)


class Holders(Strict):
    """Who holds a role."""

    groups: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    addresses: tuple[Annotated[str, AfterValidator(_checked_address)], ...] = ()


def roles_of(person: Person, holders: Mapping[Role, Holders]) -> tuple[Role, ...]:
    return tuple(
        role
        for role, each in holders.items()
        if person.address in each.addresses or not set(each.groups).isdisjoint(person.groups)
    )


def identify(claims: Mapping[str, object], groups_claim: str, assume_verified: bool) -> Person:
    """Reads a person from claims whose signature has been checked. Raises NotIdentified."""
    address, verified, subject = claims.get("email"), claims.get("email_verified"), claims.get("sub")
    if not (isinstance(subject, str) and subject and storable(subject) == subject):
        raise NotIdentified("The identity provider gave no id for your account.")
    if not (isinstance(address, str) and _is_address(address)):
        raise NotIdentified(
            "The identity provider gave no email address for you, and Jurat records people by theirs. "
            "An operator must have it send the `email` claim."
        )
    if verified is None and not assume_verified:
        raise NotIdentified(
            f"The identity provider does not say that {address} is verified. If it never says so, and "
            "people cannot choose their addresses there, an operator can set `assume_verified`."
        )
    if verified not in (None, True, "true"):  # Some providers send the word.
        raise NotIdentified(f"The address {address} is not verified. Verify it at the identity provider.")
    return Person(str(claims["iss"]), subject, _lower_ascii(address), _groups(claims.get(groups_claim)))


def _groups(claim: object) -> tuple[str, ...]:
    """Some providers send a single group without a list around it."""
    names: Iterable[object] = claim if isinstance(claim, list) else [claim]
    return tuple(storable(name) for name in names if isinstance(name, str))
