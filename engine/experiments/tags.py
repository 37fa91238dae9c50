"""Finds the items that a requirement is about, when it is held for tags."""

from collections import defaultdict

from engine.experiments.gate import Requirement
from engine.experiments.groups import MAX_GROUPS
from engine.experiments.item_digests import short_digest
from engine.experiments.scorecard import Scorecard
from engine.files.problems import shown
from engine.validation import Invalid

NO_TAG = "(no tag)"


def tagged_items(card: Scorecard, requirement: Requirement, place: str) -> dict[str, set[str]]:
    """The ids of the items with each of the requirement's tags. Raises Invalid if a tag has none.

    With `each_tag`, the items that have no tag are a group too, so that none escapes the requirement.
    A tag whose name the scorecard lacks is called by its digest.
    """
    place += ".each_tag" if requirement.each_tag else ".tags"
    if not card.items:
        raise Invalid(place, "The experiment's file is from a release that kept no tags. Export it again.")
    by_digest = defaultdict[str, set[str]](set)
    for item_id, digests in card.items.items():
        for digest in digests.tags:
            by_digest[digest].add(item_id)
    if not requirement.each_tag:
        for tag in requirement.tags:
            if short_digest(tag) not in by_digest:
                raise Invalid(place, f"No item has the tag {shown(tag)}. Check its spelling and its case.")
        return {tag: by_digest[short_digest(tag)] for tag in requirement.tags}
    if not by_digest:
        raise Invalid(place, "No item has a tag. Tag the items, or leave this out.")
    if len(by_digest) > MAX_GROUPS:
        raise Invalid(place, f"The items have over {MAX_GROUPS} tags. Name those that matter, with `tags`.")
    names = {short_digest(name): name for name in card.tag_names if name != NO_TAG}
    found = dict(sorted((names.get(digest, f"sha256:{digest}"), ids) for digest, ids in by_digest.items()))
    if untagged := {item_id for item_id, digests in card.items.items() if not digests.tags}:
        found[NO_TAG] = untagged
    return found
