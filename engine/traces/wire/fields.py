"""Counting a protobuf message's fields without parsing it.

Two bytes make an empty submessage, which takes some forty once parsed. So a parser cannot be the one to find
that there are too many.
"""

from collections.abc import Iterator, Sequence

from google.protobuf.message import DecodeError

_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def fields(message: memoryview, within: Sequence[int] = ()) -> Iterator[int]:
    """Each field's number, and those in the submessages numbered `within[0]`, and so on down."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, 8)
        yield number
        if wire_type == _SIZED:
            size, start = _varint(message, position)
            position = start + size
            if within and number == within[0]:
                yield from fields(message[start:position], within[1:])
        elif wire_type == _VARINT:
            _, position = _varint(message, position)
        elif wire_type in _FIXED_BYTES:
            position += _FIXED_BYTES[wire_type]
        else:
            raise DecodeError


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise DecodeError
