"""The one child process that a folder may have.

The child holds a lock on its pid file for as long as it lives. A locked file therefore names a live child of
this very folder, and an unlocked one names nothing, whichever process has that pid now.
"""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, STDOUT, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from jurat.errors import JuratError
from server.embedded.lock import try_lock

PID_FILE = "server.pid"
_GRACE_SECONDS = 5.0

# The child writes its own pid, since its parent could be killed between starting it and doing so.
_RECORD_PID_AND_RUN = f'echo $$ > {PID_FILE} && exec "$@"'


async def start_child(folder: Path, command: Sequence[str], env: Mapping[str, str], log: Path) -> Process:
    """Starts it in a session of its own, out of reach of the terminal's Ctrl-C."""
    with (folder / PID_FILE).open("ab") as pid_file, log.open("wb") as output:
        if not try_lock(pid_file):
            raise _still_running(folder)
        pid_file.truncate(0)
        return await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _RECORD_PID_AND_RUN, "sh", *command),
            cwd=folder,
            env=env,
            stdin=DEVNULL,
            stdout=output,
            stderr=STDOUT,
            pass_fds=[pid_file.fileno()],
            start_new_session=True,
        )


async def stop_child(folder: Path) -> None:
    """Stops the folder's child, if it has one, whichever Jurat started it."""
    try:
        _signal(folder, signal.SIGTERM)
        await _wait_until_gone(folder)
    finally:
        _signal(folder, signal.SIGKILL)
    if not await _wait_until_gone(folder):
        raise _still_running(folder)


def _is_running(folder: Path) -> bool:
    with (folder / PID_FILE).open("ab") as pid_file:
        return not try_lock(pid_file)


def _signal(folder: Path, number: signal.Signals) -> None:
    if _is_running(folder) and (pid := (folder / PID_FILE).read_text().strip()):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(int(pid), number)


async def _wait_until_gone(folder: Path) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(_GRACE_SECONDS):
            while _is_running(folder):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
    return not _is_running(folder)


def _still_running(folder: Path) -> JuratError:
    return JuratError(
        f"An earlier Temporal still uses {folder} and would not stop. "
        f"Stop the process named in {folder / PID_FILE}, then try again."
    )
