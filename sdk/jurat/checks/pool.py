"""Runs a file's checks in worker processes, so that a crash or an endless loop costs only its own call.

The file is loaded again when it, or a module that it imports from its folder, has changed.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jurat.errors import JuratError

Json = dict[str, Any]

_LONGEST_LINE = 16 << 20
_START = """
import importlib.util, pathlib, sys
spec = importlib.util.spec_from_file_location("jurat", sys.argv[1])
sys.modules["jurat"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["jurat"])
from jurat.checks.worker import main
main(pathlib.Path(sys.argv[2]))
"""
"""Lends the worker this copy of `jurat`, so that the user's environment needs none."""
_PACKAGE = Path(__file__).parents[1] / "__init__.py"


class LoadError(JuratError):
    """The file could not be loaded. No subject was involved, so the message holds no content."""


def default_python() -> str:
    """The interpreter of the active virtual environment, or else this one."""
    python = Path(os.environ.get("VIRTUAL_ENV") or sys.prefix, "bin", "python")
    return str(python) if python.exists() else sys.executable


@dataclass
class _Worker:
    process: Process
    checks: dict[str, Json]
    stamps: dict[str, tuple[int, int] | None]
    """The time and size of each file that it loaded."""

    @property
    def is_current(self) -> bool:
        return self.process.returncode is None and _stamps(self.stamps) == self.stamps


class Pool:
    def __init__(self, path: Path, python: str | None = None, workers: int = 1) -> None:
        self._path, self._python = path.absolute(), python or default_python()
        self._turns = asyncio.Semaphore(workers)
        self._idle: list[_Worker] = []
        self._newest: _Worker | None = None

    async def describe(self) -> dict[str, Json]:
        """Returns each check's `description` and `config`, by its name. Raises LoadError."""
        if self._newest and _stamps(self._newest.stamps) == self._newest.stamps:
            return self._newest.checks
        async with self._turns:
            self._idle.append(worker := await self._take())
        return worker.checks

    async def call(self, name: str, variables: Json, headers: Mapping[str, str]) -> Json:
        """Returns the check's reply, or an `error` and its `traceback`. Cancelling this kills the worker."""
        async with self._turns:
            worker = await self._take()
            try:
                if name not in worker.checks:
                    return {"error": "No such check", "traceback": ""}
                request = json.dumps({"name": name, "variables": variables, "headers": headers})
                assert worker.process.stdin
                worker.process.stdin.write(f"{request}\n".encode())
                return await _read(worker.process) | {
                    "code_digest": worker.checks[name]["config"]["code_digest"]
                }
            except BaseException:
                await _stop(worker.process)
                raise
            finally:
                self._idle.append(worker)

    async def aclose(self) -> None:
        while self._idle:
            await _stop(self._idle.pop().process)

    async def _take(self) -> _Worker:
        while self._idle:
            if (worker := self._idle.pop()).is_current:
                return worker
            await _stop(worker.process)
        self._newest = await self._start()
        return self._newest

    async def _start(self) -> _Worker:
        if not self._path.is_file():
            raise LoadError(f"There is no file {self._path}.")
        command, before = (self._python, "-B", "-c", _START, _PACKAGE, self._path), _stamps([str(self._path)])
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, limit=_LONGEST_LINE
            )
        except OSError as error:
            raise LoadError(
                f"Cannot start {self._python}: {error.strerror}. Name another with --python."
            ) from None
        try:
            described = await _read(process)
            if "error" in described:
                cause = described["traceback"] or described["error"]
                raise LoadError(f"{self._path.name} could not be loaded by {self._python}:\n{cause}".strip())
            if not described["checks"]:
                raise LoadError(f"{self._path.name} has no check. Mark a function with @jurat.check.")
        except BaseException:
            await _stop(process)
            raise
        return _Worker(process, described["checks"], _stamps(described["files"]) | before)


def _stamps(files: Iterable[str]) -> dict[str, tuple[int, int] | None]:
    stamps: dict[str, tuple[int, int] | None] = dict.fromkeys(files)
    for file in stamps:
        with suppress(OSError):
            status = Path(file).stat()
            stamps[file] = status.st_mtime_ns, status.st_size
    return stamps


async def _read(process: Process) -> Json:
    assert process.stdout
    if line := await process.stdout.readline():
        reply: Json = json.loads(line)
        return reply
    return {"error": f"Its process ended with code {await process.wait()}", "traceback": ""}


async def _stop(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    if process.stdin:
        process.stdin.close()
    with suppress(TimeoutError):  # A child of its own may hold its pipes open.
        await asyncio.wait_for(process.wait(), 1)
