"""Reading a user's file, up to a limit."""

import io
import os
from pathlib import Path
from typing import BinaryIO

from jurat.errors import JuratError

MAX_FILE_BYTES = 256 << 20
"""The most that the server takes."""
_PIECE_BYTES = 1 << 20


def read_within(file: BinaryIO, limit: int) -> bytes | None:
    """Reads up to the limit, or returns None if there is more. A pipe has no size, so it reads in pieces."""
    if os.fstat(file.fileno()).st_size > limit:
        return None
    data = io.BytesIO()
    while data.write(file.read(_PIECE_BYTES)):
        if data.tell() > limit:
            return None
    return data.getvalue()


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = read_within(file, limit)
    except OSError as error:
        raise JuratError(f"Cannot read {path}: {error.strerror}.") from None
    if data is None:
        raise JuratError(f"{path} is over the limit of {limit:,} bytes. Split it.")
    return data
