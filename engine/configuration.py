"""A *configuration* is a folder whose files each hold one evaluator, rule, monitor, policy or budget.

Version numbers differ between servers, so a file names a version by its digest, or by the evaluator's name
alone, which means the version that the same folder defines.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from pydantic import JsonValue, ValidationError

from engine.evaluators.versions import Version
from engine.short_names import short_name
from engine.validation import AllInvalid, Invalid, field_errors

Document = dict[str, JsonValue]
Action = Literal["created", "updated", "deleted", "unchanged", "not_in_folder"]


class ConfigPart(StrEnum):
    EVALUATOR = "evaluator"
    MONITOR = "monitor"
    RULE = "rule"
    POLICY = "policy"
    BUDGET = "budget"


_IDENTIFYING_FIELDS = {
    ConfigPart.MONITOR: ("monitor_id", "floor", "ceiling"),
    ConfigPart.RULE: ("sampling_rate", "evaluator"),
    ConfigPart.EVALUATOR: ("evaluator_id", "config", "kind"),
    ConfigPart.POLICY: ("model_transcript", "tool_arguments"),
    ConfigPart.BUDGET: ("daily_paid_evaluation_cap", "daily_cost_cap_nanos"),
}


@dataclass(frozen=True)
class Change:
    action: Action
    part: ConfigPart
    name: str
    file: str | None = None
    digest: str | None = None
    detail: str | None = None


class FileErrors:
    """Collects errors under each file's name, so that a person can fix the whole folder at once."""

    def __init__(self) -> None:
        self._found: list[Invalid] = []
        self._claimed: dict[str, str] = {}

    @contextmanager
    def collect(self, file: str) -> Iterator[None]:
        errors: Sequence[Invalid] = ()
        try:
            yield
        except ValidationError as error:
            errors = field_errors(error.errors())
        except AllInvalid as error:
            errors = error.errors
        except Invalid as error:
            errors = [error]
        self._found += [Invalid(f"{file}: {e.field}" if e.field else file, e.reason) for e in errors]

    def claim(self, item: str, file: str) -> None:
        if (other := self._claimed.setdefault(item, file)) != file:
            raise Invalid("", f"{other} defines {item} too. Keep one.")

    def raise_any(self) -> None:
        if self._found:
            raise AllInvalid(self._found)


def part_of(document: Document) -> ConfigPart:
    for part, fields in _IDENTIFYING_FIELDS.items():
        if not document.keys().isdisjoint(fields):
            return part
    hints = ", ".join(f"`{fields[0]}` ({part})" for part, fields in _IDENTIFYING_FIELDS.items())
    raise Invalid("", f"It is no part of a configuration: it has none of {hints}. Move it elsewhere.")


def target_paths(exported: Mapping[str, Document], present: Mapping[str, Document]) -> dict[str, str]:
    """Maps each exported file's name to the existing file that defines the same item, if there is one."""
    free: defaultdict[object, list[str]] = defaultdict(list)
    for name in sorted(present.keys() - exported.keys()):
        with suppress(Invalid):
            free[_identity(present[name])].append(name)
    found = {}
    # Backwards, so that an evaluator's newest version chooses first.
    for name in sorted(exported, reverse=True):
        others = [] if name in present else free[_identity(exported[name])]
        found[name] = others.pop() if others else name
    return found


def _identity(document: Document) -> tuple[object, ...]:
    part, reference = part_of(document), document.get("evaluator")
    if part is ConfigPart.RULE:
        name = reference.get("evaluator_id") if isinstance(reference, dict) else reference
        return part, str(name).partition("@")[0], short_name(str(document.get("subject_kind", "run")))
    if part is ConfigPart.BUDGET:
        return part, repr(document.get("project"))
    return part, str(document.get("monitor_id", document.get("evaluator_id")))


def pin_evaluator(document: Document, defined: Mapping[str, Sequence[Version]]) -> Document:
    """Returns a rule or monitor with its `evaluator` resolved to a digest. `defined` is the folder's own."""
    match document.get("evaluator"):
        case None if "score" in document:  # A monitor of an outside score.
            return document
        case str(text):
            name, _, given = text.partition("@")
            reference: Document = {"evaluator_id": name, "version": given or None}
        case dict(written) if isinstance(written.get("evaluator_id"), str):
            name, reference = str(written["evaluator_id"]), written
        case _:
            raise Invalid("evaluator", "Name an evaluator of this folder, or write NAME@sha256:DIGEST.")
    version, local = reference.get("version"), defined.get(name, ())
    if version is None and not local:
        raise Invalid(
            "evaluator", f"No file of this folder defines {name}. Add one, or write {name}@sha256:DIGEST."
        )
    if version is None and len(local) > 1:
        choices = " or ".join(f"{name}@{each.digest}" for each in local)
        raise Invalid("evaluator", f"This folder defines {len(local)} versions of {name}. Write {choices}.")
    if str(version).isdecimal():
        reason = (
            f"Version {version} may be another rubric on another server. Write {name} alone for this folder's"
        )
        raise Invalid(
            "evaluator", f"{reason} version, or the digest that `jurat evaluators show {name}` gives."
        )
    return {
        **document,
        "evaluator": {**reference, "version": local[0].digest if version is None else version},
    }


def differences(before: Mapping[str, object], after: Mapping[str, object], prefix: str = "") -> list[str]:
    found = []
    for name in {**before, **after}:
        old, new = before.get(name), after.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            found += differences(old, new, f"{prefix}{name}.")
        elif old != new:
            found.append(
                f"{prefix}{name}: {'none' if old is None else old} -> {'none' if new is None else new}"
            )
    return found
