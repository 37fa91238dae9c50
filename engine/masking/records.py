"""Masks every text and number of spans and log records. A record with nothing to mask keeps its bytes."""

from collections.abc import Iterable
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from engine.masking.masker import Masker
from engine.traces import losses
from engine.traces.records import Record, Signal


def mask_records(masker: Masker, records: Iterable[Record]) -> list[Record]:
    """A record keeps its id, so one that is sent again is still known as a repeat."""
    shared: dict[tuple[type, bytes], bytes] = {}

    def once(message_class: type, data: bytes) -> bytes:
        if (message_class, data) not in shared:
            shared[message_class, data] = _masked(masker, message_class, data)
        return shared[message_class, data]

    return [
        record
        if losses.is_placeholder(record)
        else record._replace(
            resource=once(Resource, record.resource),
            scope=once(InstrumentationScope, record.scope),
            payload=_masked(masker, Span if record.signal is Signal.TRACES else LogRecord, record.payload),
        )
        for record in records
    ]


def _masked(masker: Masker, message_class: Any, data: bytes) -> bytes:
    message, editor = message_class.FromString(data), _Editor(masker)
    editor.attributes(message.attributes)
    match message:
        case Span():
            editor.fields(message, "name", "trace_state")
            editor.fields(message.status, "message")
            for event in message.events:
                editor.fields(event, "name")
                editor.attributes(event.attributes)
            for link in message.links:
                editor.fields(link, "trace_state")
                editor.attributes(link.attributes)
        case LogRecord():
            editor.fields(message, "event_name", "severity_text")
            editor.value(message.body, "")
        case InstrumentationScope():
            editor.fields(message, "name", "version")
    return message.SerializeToString() if editor.changed else data


class _Editor:
    def __init__(self, masker: Masker) -> None:
        self._masker, self.changed = masker, False

    def fields(self, message: object, *names: str) -> None:
        for name in names:
            if (masked := self._masker.text(text := getattr(message, name))) != text:
                setattr(message, name, masked)
                self.changed = True

    def attributes(self, pairs: Iterable[KeyValue]) -> None:
        for pair in pairs:
            self.value(pair.value, name := pair.key)
            if (masked := self._masker.text(name)) != name:
                pair.key, self.changed = masked, True

    def value(self, value: AnyValue, name: str) -> None:
        if text := value.string_value:
            if (masked := self._masker.text(text, name)) != text:
                value.string_value, self.changed = masked, True
            return
        match held := value.WhichOneof("value"):
            case "int_value" | "double_value":
                if replacement := self._masker.number(str(getattr(value, held)), name):
                    value.string_value, self.changed = replacement, True
            case "bytes_value":
                text = value.bytes_value.decode(errors="surrogateescape")
                if (masked := self._masker.text(text, name)) != text:
                    value.bytes_value, self.changed = masked.encode(errors="surrogateescape"), True
            case "array_value":
                for each in value.array_value.values:
                    self.value(each, name)
            case "kvlist_value":
                self.attributes(value.kvlist_value.values)
