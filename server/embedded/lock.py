"""File locks. The kernel releases one when its holder dies, so none can go stale."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from jurat.errors import JuratError


def try_lock(file: IO[bytes]) -> bool:
    """The lock lasts until the file is closed, here and in any child that was handed it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def exclusive(data_dir: Path) -> Iterator[None]:
    """Claims a data folder for this process, creating it if need be."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (data_dir / "jurat.lock").open("ab")
    except OSError as error:
        raise JuratError(
            f"Cannot write to the data folder {data_dir}: {error.strerror}. Choose another with --data-dir."
        ) from error
    with file:
        if not try_lock(file):
            raise JuratError(
                f"Another `jurat dev` is using {data_dir}. Stop it, or choose another folder with --data-dir."
            )
        yield
