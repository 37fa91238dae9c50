"""Splits a metric's labelled subjects into a *working part*, which a draft is written from, and a *held-out
part*, which it is tested on.

A *group* is a session, or a run that has none. A hash of the group picks the part, so neither a verdict nor
a label has any say. A subject's part is stored at its first try, because a late span can change its group.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from engine.evaluations.subjects import SubjectName
from engine.text import canonical_json, digest

MAX_TESTED = 500


@dataclass(frozen=True, slots=True)
class Placement:
    """The stored part of a subject. It outlives the subject's labels and content."""

    subject: SubjectName
    group: str
    held_out: bool
    round: int | None = None
    """The round of tries that it was a test for, if any."""


@dataclass(frozen=True, slots=True)
class LabelledSubject:
    subject: SubjectName
    group: str
    label_id: str
    passed: bool
    """Its current label."""
    test_label: bool | None
    """The label to test against. None if it may have been chosen because of a judge's verdict."""
    is_imported: bool = False
    """Whether `test_label` is."""
    readable: bool = True
    """False if its content is erased, or it is gone."""


class Unused(StrEnum):
    """Why a labelled subject is neither drafted from nor tested on."""

    ERASED = "erased"
    NOT_RANDOM = "not_random"
    SEEN = "seen"
    REPEATS_A_CASE = "repeats_a_case"
    WORN_OUT = "worn_out"
    SAME_SESSION = "same_session"
    OVER_LIMIT = "over_limit"


@dataclass(frozen=True, slots=True)
class Parts:
    working: tuple[LabelledSubject, ...]
    test: tuple[LabelledSubject, ...]
    """The held-out subjects that make a fair test. No two share a group."""
    unused: dict[Unused, int]
    new_placements: tuple[Placement, ...]


def group_of(subject: SubjectName, session_key: str | None) -> str:
    """A digest, because users choose session keys, and this is kept after the run is deleted."""
    if subject.run_id and not session_key:
        return digest(f"run {subject.run_id}")
    return digest(f"session {session_key or subject.ref}")


def is_held_out(metric_name: str, group: str) -> bool:
    """The part of a group that has no stored one. Changing this would move subjects between the parts."""
    return int(digest(canonical_json([metric_name, group]))[0], 16) >= 8


def split(
    metric_name: str,
    labelled: Sequence[LabelledSubject],
    placed: Sequence[Placement],
    seen_groups: frozenset[str],
    round: int,
) -> Parts:
    """`labelled` is oldest first. `seen_groups` are those of the version's examples."""
    stored = {each.subject: each for each in placed}
    # A subject whose group has changed stands for its part in both groups.
    placed = [*placed, *(replace(stored[e.subject], group=e.group) for e in labelled if e.subject in stored)]
    working_groups = {each.group for each in placed if not each.held_out}
    held_out_groups = {each.group for each in placed if each.held_out} - working_groups
    worn_groups = {each.group for each in placed if each.round not in (None, round)}
    working: list[LabelledSubject] = []
    test: dict[str, LabelledSubject] = {}
    unused: Counter[Unused] = Counter()
    new = []
    for each in labelled:
        group = each.group
        if each.subject in stored:
            held_out = stored[each.subject].held_out
        else:
            held_out = group in held_out_groups or (
                group not in working_groups and is_held_out(metric_name, group)
            )
            new.append(Placement(each.subject, group, held_out))
        if not each.readable:
            unused[Unused.ERASED] += 1
        elif not held_out:
            working.append(each)
        elif each.test_label is None:
            unused[Unused.NOT_RANDOM] += 1
        elif group in seen_groups or group in working_groups:
            unused[Unused.SEEN] += 1
        elif group in worn_groups:
            unused[Unused.WORN_OUT] += 1
        elif test.setdefault(group, each) is not each:
            # A judge errs alike within a session, so a second subject of one would overstate the evidence.
            unused[Unused.SAME_SESSION] += 1
    if len(test) > MAX_TESTED:
        unused[Unused.OVER_LIMIT] = len(test) - MAX_TESTED
    # By hash, since a file of labels may be sorted by its verdicts.
    tested = tuple(test[group] for group in sorted(test)[:MAX_TESTED])
    return Parts(tuple(working), tested, dict(unused), tuple(new))
