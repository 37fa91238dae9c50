"""The Jurat of one test run: the configured one, or a throwaway one that starts when first needed.

With xdist the controller owns the throwaway one, so the run has one budget and survives a worker's crash.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from jurat.sync_client import Client
    from jurat.throwaway import embedded

_CHANNEL = "jurat_channel"


class Server:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._is_throwaway = bool(self._setting("embedded"))
        self._env = dict(os.environ)  # What one test's fixtures set must not shape every test's server.
        self._starting = threading.Lock()
        self._running: embedded | None = None
        self._started: dict[str, Any] | str | None = None
        """The fields of a `Throwaway`, or why it did not start."""

    def client(self, check_files: Callable[[], list[str]]) -> Client:
        from jurat.errors import JuratError
        from jurat.sync_client import Client
        from jurat.throwaway import Throwaway

        if not self._is_throwaway:
            try:
                return Client()
            except JuratError as error:
                raise JuratError(f"{error} Or use a throwaway Jurat, with --jurat-embedded.") from None
        if self._started is None and (channel := getattr(self._config, "workerinput", {}).get(_CHANNEL)):
            channel.send(check_files())
            self._started = channel.receive()
        started = self._started or self._start(check_files())
        if isinstance(started, str):
            raise JuratError(started)
        return Throwaway(**started).client()

    def offer_to(self, worker: Any) -> None:
        if self._is_throwaway:
            channel = worker.workerinput[_CHANNEL] = worker.gateway.newchannel()
            channel.setcallback(lambda check_files: channel.send(self._start(check_files)))

    def stop(self) -> None:
        with self._starting:
            self._started = "The test run has ended."
            if self._running:
                self._running.stop()

    def _start(self, check_files: list[str]) -> dict[str, Any] | str:
        from jurat.throwaway import embedded

        with self._starting:
            if self._started is None:
                try:
                    throwaway = embedded(
                        checks=check_files,
                        allow=self._setting("allow") or (),
                        evaluations=self._setting("evaluations"),
                        dollars=self._setting("dollars"),
                        program=self._program(),
                        env=self._env,
                    )
                    self._started, self._running = dict(vars(throwaway.start())), throwaway
                except Exception as error:  # A worker that waits for the answer must get one.
                    self._started = str(error) or repr(error)
            return self._started

    def _program(self) -> str:
        """A path is relative to where it was written, whatever folder a test has moved to."""
        program, config = self._setting("program") or "jurat", self._config
        in_file = config.inipath and not config.getoption("jurat_program")
        folder = config.inipath.parent if config.inipath and in_file else config.invocation_params.dir
        path = folder / os.path.expanduser(program)  # noqa: PTH111
        return str(path) if os.sep in program and path.is_file() else program

    def _setting(self, name: str) -> Any:
        return self._config.getoption(f"jurat_{name}") or self._config.getini(f"jurat_{name}") or None
