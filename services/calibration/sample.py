"""Finds the random labels that count for a version, and accounts for those that do not."""

import asyncio
from dataclasses import dataclass

from pydantic import BaseModel

from engine.calibration.sample import MAX_GROUP_SIZE, Order, RandomSample, labels_needed, random_sample
from store.calibration import order
from store.calibration.order import Shuffle
from store.database import Connection, now


class LabelReuse(BaseModel):
    """What became of the random labels that the metric's review queues have gathered."""

    reused: int
    """Labels from other versions' queues that count for this version."""
    unscored: int
    """Left out because this version has not scored their subjects."""
    seen: int
    """Left out because this version was tuned on them."""
    uneven: int
    """Left out for now, because they would give some of this version's subjects too much weight."""
    gaps: int
    """Subjects in the sample that no reviewer has answered. They widen the interval, and are drawn next."""
    notes: list[str]
    """The same in sentences, with what to do."""


@dataclass(frozen=True)
class VersionSample:
    sample: RandomSample
    more_labels_needed: int
    reuse: LabelReuse


async def sample_of(conn: Connection, shuffle: Shuffle) -> VersionSample:
    places = await order.places(conn, shuffle)
    unscored, seen, scored = await order.count_labels(conn, shuffle)
    sample, needed = await asyncio.to_thread(lambda: (random_sample(places), labels_needed(places, now())))
    uneven = max(scored - sample.size, 0)
    reuse = LabelReuse(
        reused=sample.reused, unscored=unscored, seen=seen, uneven=uneven, gaps=sample.gaps, notes=[]
    )
    return VersionSample(sample, needed, reuse.model_copy(update={"notes": _notes(reuse, shuffle)}))


def _notes(reuse: LabelReuse, shuffle: Shuffle) -> list[str]:
    version, draft = shuffle.population.version, shuffle.population.drafted_from
    if not any(queue.order is not Order.SHARED for queue in shuffle.queues):
        why_uneven = f"{version} has scored other subjects too. Each counts once the queue has caught up."
    elif draft and draft.group_size > MAX_GROUP_SIZE:
        why_uneven = f"{version} was drafted from whole sessions or runs, and these come from too few others."
    elif reuse.seen and not draft:
        why_uneven = f"without the labels that {version} was tuned on, the rest would flatter it."
    else:
        why_uneven = (
            f"{version} has scored them, but not the other subjects that they were drawn from. "
            f"`jurat backfill {version}` scores those."
        )
    widening = "" if draft else " They can widen the interval."
    caution = (
        "Those that tested its draft favour it a little, so review newer runs for a figure to publish."
        if draft
        else f"If you wrote {version} to fit them, its figures look better than they are."
    )
    sentences = [
        (reuse.reused, f"Labels reused from other versions' queues: {{:,}}. {caution}"),
        (
            reuse.unscored,
            f"Random labels on subjects that {version} has not scored: {{:,}}. "
            f"`jurat labels score {version}` scores them. To stand for more than themselves, they need it to "
            f"score the subjects that they were drawn from too, as `jurat backfill {version}` does.",
        ),
        (reuse.seen, f"Left out because {version} was tuned on them: {{:,}}.{widening}"),
        (reuse.uneven, f"Left out for now: {{:,}}, because {why_uneven}"),
        (reuse.gaps, "Subjects in the sample with no label yet, which widen the interval: {:,}."),
    ]
    return [sentence.format(count) for count, sentence in sentences if count]
