"""What a scorecard keeps of an item: enough to find it in another version of its dataset, and no content."""

import hashlib
from typing import Annotated, Self

from engine.datasets.items import Item
from engine.text import Text, canonical_json
from engine.validation import OMIT_IF_EMPTY, Strict

_ERASED = "erased"


class ItemDigests(Strict):
    """Digests of what an item asks and expects, of each of its tags, and of its metadata."""

    content: Text
    tags: Annotated[tuple[Text, ...], OMIT_IF_EMPTY] = ()
    metadata: Annotated[Text | None, OMIT_IF_EMPTY] = None

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(
            content=_ERASED if item.erased else item.content_digest.removeprefix("sha256:")[:32],
            tags=tuple(sorted(set(map(short_digest, item.tags)))),
            metadata=short_digest(canonical_json(item.metadata)) if item.metadata else None,
        )

    @property
    def is_erased(self) -> bool:
        return self.content == _ERASED


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
