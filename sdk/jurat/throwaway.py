"""A throwaway Jurat, run by the `jurat` program, which may live in another environment.

The program stops and removes its files when its input ends, so it does not outlive even a killed caller.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from jurat.async_client import AsyncClient
from jurat.checks.files import CheckFile
from jurat.errors import JuratError
from jurat.experiments.inputs import FilePath
from jurat.experiments.lifecycle import ExperimentPlan
from jurat.experiments.permissions import require_model_access
from jurat.sync_client import Client
from jurat.text import print_note
from jurat.threads import in_thread

_STOP_SECONDS = 60
_PERMIT = (
    'Permit that with allow=["judge_transfer"] and evaluations=N, or in pytest with '
    "--jurat-allow judge_transfer and --jurat-evaluations N."
)


@dataclass(frozen=True)
class Throwaway:
    """Where a throwaway Jurat listens, and what it was started with."""

    url: str
    key: str
    may_judge: bool
    keyless_profiles: Sequence[str]
    checks: Sequence[str]

    def __repr__(self) -> str:
        return f"Throwaway({self.url!r})"

    def client(self) -> Client:
        client = Client(self.url, self.key)
        client.throwaway = self
        return client

    def require_able_to_run(self, plan: ExperimentPlan) -> None:
        if plan.settings["batch"]:
            raise JuratError("batch needs a Jurat that outlasts the batch, and a throwaway one does not.")
        for each in plan.evaluators:
            if isinstance(each, CheckFile) and str(each.path.resolve()) not in self.checks:
                raise JuratError(
                    "Jurat runs only code that it was started with. "
                    f"Start it with jurat.embedded(checks=[{str(each.path)!r}])."
                )
        require_model_access(
            plan.versions_used, None if self.may_judge else _PERMIT, lambda: self.keyless_profiles
        )


class embedded:
    """A throwaway Jurat for a `with` or `async with` block, which gets a client of it.

    `checks` are Python files of `@jurat.check` functions. A judge needs `allow=["judge_transfer"]` and
    `evaluations`, the most to judge, and `dollars` caps the money. `program` is the `jurat` command.
    """

    def __init__(
        self,
        *,
        checks: Sequence[FilePath] = (),
        allow: Sequence[str] = (),
        evaluations: int | None = None,
        dollars: float | str | None = None,
        port: int | None = None,
        program: FilePath = "jurat",
        env: Mapping[str, str] | None = None,
    ) -> None:
        files = [checks] if isinstance(checks, str | os.PathLike) else checks
        self._checks = list(dict.fromkeys(str(Path(each).resolve()) for each in files))
        single = {"python": sys.executable, "evaluations": evaluations, "dollars": dollars, "port": port}
        self._options = [
            *(f"--{name}={value}" for name, value in single.items() if value is not None),
            *(f"--allow={each}" for each in ([allow] if isinstance(allow, str) else allow)),
            *(f"--checks={each}" for each in self._checks),
        ]
        self._program, self._env, self._running = os.fspath(program), env, ExitStack()

    def start(self) -> Throwaway:
        command = [*_words_of(self._program), "experiments", "embedded", *self._options]
        with ExitStack() as stack:
            log = stack.enter_context(tempfile.TemporaryFile())
            pipe = subprocess.PIPE
            try:
                # In a session of its own it is spared Ctrl-C, and so can take the last answers.
                process = subprocess.Popen(
                    command,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=log,
                    bufsize=0,
                    env=self._env,
                    start_new_session=True,
                )
            except OSError as error:
                raise JuratError(f"Cannot start {command[0]}: {error.strerror}.") from None
            stack.callback(_stop, process)
            assert process.stdout
            try:
                said = json.loads(process.stdout.readline())
                found = Throwaway(
                    said["url"], said["key"], said["may_judge"], said["keyless_profiles"], self._checks
                )
            except (ValueError, KeyError, TypeError):
                _stop(process)
                why = _text_of(log) or f"{command[0]} exited with {process.returncode}, and gave no address."
                raise JuratError(f"The throwaway Jurat did not start. {why}") from None
            self._running, self._log = stack.pop_all(), log
            self._process = process
        return found

    def stop(self) -> None:
        """Waits until it has removed its files, and passes on its warnings, such as a check's failures."""
        with self._running:
            _stop(self._process)
            if said := _text_of(self._log):
                print_note(said)

    def __enter__(self) -> Client:
        return self._running_client(self.start())

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def __aenter__(self) -> AsyncClient:
        found = await in_thread(self.start)
        client = AsyncClient(found.url, found.key)
        client.sync = self._running_client(found)
        return client

    async def __aexit__(self, *_: object) -> None:
        await in_thread(self.stop)

    def _running_client(self, found: Throwaway) -> Client:
        return self._running.enter_context(found.client())


def _words_of(program: str) -> list[str]:
    try:
        words = [program] if shutil.which(program) else shlex.split(program)
    except ValueError:
        words = []
    if words and shutil.which(words[0]):
        return words
    if program == "jurat" and (beside := shutil.which(program, path=Path(sys.executable).parent)):
        return [beside]
    raise JuratError(
        f"A throwaway Jurat needs the `jurat` program, and {program} is not one that can be run here. "
        "Install the server with pipx or `uv tool`, or give its path as program= or --jurat-program."
    )


def _stop(process: "subprocess.Popen[bytes]") -> None:
    if process.stdin and not process.stdin.closed:
        # Closing is not enough if a fork of this process still holds the pipe.
        with suppress(subprocess.TimeoutExpired):
            process.communicate(b"\n", _STOP_SECONDS)
    if process.poll() is None:
        process.terminate()
        process.wait()


def _text_of(log: IO[bytes]) -> str:
    log.seek(0)
    return log.read().decode(errors="replace").strip()
