"""Splits a dataset's items by one name of their metadata, so that a report can sum up each group."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from engine.datasets.items import Item
from engine.experiments.scorecard import Scorecard
from engine.files.problems import shown
from engine.text import canonical_json
from engine.validation import Invalid

MAX_GROUPS = 100


@dataclass(frozen=True, slots=True)
class Grouping:
    """The ids of the items with each value of `name`. Those that lack it are last, under None."""

    name: str
    item_ids: dict[str | None, set[str]]


def group_items(items: Iterable[Item], name: str) -> Grouping:
    """An item whose value is a list is in the group of each member. Raises Invalid for a useless name."""
    groups: defaultdict[str | None, set[str]] = defaultdict(set)
    names: dict[str, None] = {}
    for item in items:
        known = {"tags": list(item.tags), **item.metadata} if item.tags else item.metadata
        names |= dict.fromkeys(known)
        value = known.get(name, known.get(name.removeprefix("metadata.")))
        for each in (value or [None]) if isinstance(value, list) else [value]:
            groups[each if each is None or isinstance(each, str) else canonical_json(each)].add(item.id)
    if set(groups) <= {None}:
        advice = f"Use one of {', '.join(map(shown, list(names)[:30]))}." if names else "They have none."
        raise Invalid("group_by", f"No item has the metadata {shown(name)}. {advice}")
    if len(groups) > MAX_GROUPS:
        raise Invalid("group_by", f"{shown(name)} has over {MAX_GROUPS} values. Use a name that has fewer.")
    return Grouping(name, dict(sorted(groups.items(), key=lambda pair: (pair[0] is None, pair[0]))))


def scores_of(card: Scorecard, item_ids: set[str]) -> Scorecard:
    """The scorecard of these items alone. Counts that are not kept by item are left out."""
    uncounted = {"untraced": 0, "evidence_cut": 0}
    evaluators = tuple(each.of_items(item_ids).model_copy(update=uncounted) for each in card.evaluators)
    return card.model_copy(update={"item_count": len(item_ids), "evaluators": evaluators})
