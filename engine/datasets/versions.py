"""A dataset is a name with numbered *versions*. A version's digest names it anywhere.

A version never changes, except that an item of it can be erased. It keeps its digest even then.
"""

from dataclasses import dataclass
from datetime import datetime

from engine.access import Name
from engine.evaluators.versions import Exact
from engine.validation import Strict


class DatasetRef(Strict):
    dataset_id: Name
    version: Exact


@dataclass(frozen=True, slots=True)
class DatasetVersion:
    """One numbered version of a dataset. Its digest names it on any server."""

    key: int
    dataset_id: str
    version: int
    digest: str
    item_count: int
    created_at: datetime
    metadata_digest: str | None = None
    conversation_digest: str | None = None
    scratch: bool = False
    """It only holds cases while they are verified."""

    def __str__(self) -> str:
        return f"{self.dataset_id}@{self.version}"
