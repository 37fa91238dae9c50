"""A dataset's items and versions, with their limits and their digest.

An *item* is one case to put to an agent. A *dataset* is a set of items with distinct ids. Its *digest* names
its content, whatever the items' order or the format of the file that they came from. The items' *metadata*
has a digest of its own, so that editing a column of notes does not part a dataset from its baselines. So have
the fields of a *conversation*: the first release passed over such columns, and a file keeps its digest.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from engine.datasets.conversations import MAX_TURNS, Message, RecordedToolCall, SimulatedUser
from engine.text import canonical_json, require_storable
from engine.validation import OMIT_IF_EMPTY

MAX_ITEMS = 100_000
MAX_ITEM_BYTES = 1024 * 1024
MAX_ID_CHARS = 200
CONVERSATION_FIELDS = ("history", "recorded_tool_calls", "follow_ups", "simulated_user")
NOTE_FIELDS = ("source_run_id", "metadata")
ERASED_INPUT = "[erased]"
_RUN_ID = re.compile("[0-9a-f]{32}")


class Item(BaseModel):
    """One test case.

    `expected_tools` of None expects nothing; an empty one expects that no tool is called.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str
    input: JsonValue
    expected_output: JsonValue | None = None
    expected_tools: tuple[str, ...] | None = None
    reference_context: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    history: Annotated[tuple[Message, ...], OMIT_IF_EMPTY] = ()
    """The messages before `input`."""
    recorded_tool_calls: Annotated[tuple[RecordedToolCall, ...], OMIT_IF_EMPTY] = ()
    follow_ups: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = Field((), max_length=MAX_TURNS - 1)
    """What the user says after `input`, one message for each of the agent's answers."""
    simulated_user: Annotated[SimulatedUser | None, OMIT_IF_EMPTY] = None
    source_run_id: Annotated[str | None, OMIT_IF_EMPTY] = Field(None, pattern=r"^[0-9a-f]{32}$")
    """The run that it was made from."""
    metadata: Annotated[dict[str, JsonValue], OMIT_IF_EMPTY] = {}
    erased: Annotated[bool, OMIT_IF_EMPTY] = False
    """It has lost its content, and is put to no agent. Only its id, tags and source are left."""

    @field_validator("id")
    @classmethod
    def _id_is_one_short_line(cls, value: str) -> str:
        if not 0 < len(value) <= MAX_ID_CHARS or value != value.strip() or not value.isprintable():
            raise ValueError(
                f"{value[:40]!r} cannot be an id. "
                f"Use 1 to {MAX_ID_CHARS} printable characters, with no space at either end."
            )
        return value

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        if self.input is None:
            raise ValueError("input is null. Give the item the input to put to the agent.")
        if self.erased and self.as_json() != self.without_content().as_json():
            raise ValueError(f"an erased item has the input {ERASED_INPUT}, and no other content.")
        for name, value in self.as_json().items():
            require_storable(value, name)
        if (size := len(self._canonical(without=NOTE_FIELDS))) > MAX_ITEM_BYTES:
            raise ValueError(
                f"the item takes {size:,} bytes, over the limit of {MAX_ITEM_BYTES:,}. "
                "Shorten it, or have the agent fetch the large part itself."
            )
        return self

    def as_json(self) -> dict[str, JsonValue]:
        """The fields that differ from their defaults, so that a new optional field changes no digest."""
        fields: dict[str, JsonValue] = {"id": self.id, "input": self.input}
        if self.expected_output is not None:
            fields["expected_output"] = self.expected_output
        if self.expected_tools is not None:
            fields["expected_tools"] = list(self.expected_tools)
        if self.reference_context:
            fields["reference_context"] = list(self.reference_context)
        if self.tags:
            fields["tags"] = list(self.tags)
        for name in (*CONVERSATION_FIELDS, "source_run_id"):
            if getattr(self, name):
                fields |= self.model_dump(mode="json", include={name})
        if self.metadata:
            fields["metadata"] = self.metadata
        if self.erased:
            fields["erased"] = True
        return fields

    @property
    def made_from(self) -> str | None:
        """Its run. The first release named no source, and gave an item its run's id."""
        return self.source_run_id or (self.id if _RUN_ID.fullmatch(self.id) else None)

    def without_content(self) -> "Item":
        return Item.model_construct(
            id=self.id, input=ERASED_INPUT, tags=self.tags, source_run_id=self.source_run_id, erased=True
        )

    @property
    def is_conversation(self) -> bool:
        """Whether the user speaks again after the agent's first answer."""
        return bool(self.follow_ups or self.simulated_user)

    @property
    def content_digest(self) -> str:
        """Names what is asked and expected, whatever the item's id, tags and notes."""
        return _digest([self._canonical(without=("id", "tags", *NOTE_FIELDS))])

    def canonical(self) -> bytes:
        """What the dataset's digest covers."""
        return self._canonical(without=(*CONVERSATION_FIELDS, *NOTE_FIELDS))

    def _canonical(self, without: Sequence[str]) -> bytes:
        return canonical_json({k: v for k, v in self.as_json().items() if k not in without}).encode()


class Digests(NamedTuple):
    items: str
    metadata: str | None
    conversations: str | None


def digests_of(items: Sequence[Item]) -> Digests:
    return Digests(
        dataset_digest(items), _digest_of(items, NOTE_FIELDS), _digest_of(items, CONVERSATION_FIELDS)
    )


def dataset_digest(items: Iterable[Item]) -> str:
    """`sha256:` and the hash of the items' canonical JSON, a line each, in the order of their ids."""
    return _digest(item.canonical() for item in sorted(items, key=lambda item: item.id))


def _digest_of(items: Iterable[Item], names: Sequence[str]) -> str | None:
    """The digest of these fields alone. None if no item has any of them."""
    lines = [
        canonical_json([item.id, *(item.as_json()[name] for name in names if getattr(item, name))]).encode()
        for item in sorted(items, key=lambda item: item.id)
        if any(getattr(item, name) for name in names)
    ]
    return _digest(lines) if lines else None


def _digest(lines: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line + b"\n")
    return f"sha256:{digest.hexdigest()}"
