"""What users import: the `check` decorator and its types. The HTTP client is in `jurat.client`."""

from jurat.checks.decorator import CANNOT_TELL, check
from jurat.checks.run import Document, Item, Message, NotRecorded, Run, Session, Step, ToolCall

__all__ = [
    "CANNOT_TELL",
    "Document",
    "Item",
    "Message",
    "NotRecorded",
    "Run",
    "Session",
    "Step",
    "ToolCall",
    "check",
]
