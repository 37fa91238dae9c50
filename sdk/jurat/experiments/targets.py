"""Calling the agent under test. Whatever goes wrong with one call is that item's crash, not an error."""

import asyncio
import json
import os
import shlex
import shutil
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Literal, Protocol, cast
from urllib.parse import urlsplit

import httpx2

from jurat.client import Json
from jurat.errors import JuratError
from jurat.experiments.outputs import can_be_stored, storable_text
from jurat.experiments.remote import RemoteExperiment

MAX_OUTPUT_BYTES = 1024 * 1024
"""The server refuses a larger output."""
_STDERR_BYTES = 1500
_DRAIN_SECONDS = 2


@dataclass(frozen=True)
class Task:
    item_id: str
    input: Json
    repetition: int
    traceparent: str
    history: Sequence[Json] = ()
    """The messages before `input`, each with a `role` and `content`."""
    recorded_tool_calls: Sequence[Json] = ()
    session_id: str | None = None
    """In a conversation, the same for all of its turns."""

    @property
    def body(self) -> bytes:
        """What the agent is sent. It lacks the expected output, which would let the agent cheat."""
        fields = {"id": self.item_id, "input": self.input, "repetition": self.repetition}
        for name in ("history", "recorded_tool_calls", "session_id"):
            if value := getattr(self, name):
                fields[name] = value
        return f"{json.dumps(fields)}\n".encode()


class Crashed(Exception):
    """`detail` is for the person at the terminal. The server is told only `kind`."""

    def __init__(self, kind: Literal["error", "timeout", "output_too_large"], detail: str = "") -> None:
        self.kind = kind
        self.detail = detail or f"its output is over {MAX_OUTPUT_BYTES:,} bytes"


Call = Callable[[Task], Awaitable[Json]]


class Target(Protocol):
    def opened(self, remote: RemoteExperiment) -> AbstractAsyncContextManager[Call]:
        """Prepares for one experiment, and gives the function that asks the agent."""


@dataclass(frozen=True)
class CommandTarget:
    words: Sequence[str]

    @classmethod
    def parse(cls, command: str) -> "CommandTarget":
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise JuratError(f"Cannot read --command: {error}.") from None
        if not words or not shutil.which(words[0]):
            raise JuratError(
                f"--command starts with {''.join(words[:1])!r}, which is no program that can be run here. "
                "It is not given to a shell: for pipes or variables, write sh -c '...'."
            )
        return cls(words)

    @asynccontextmanager
    async def opened(self, remote: RemoteExperiment) -> AsyncIterator[Call]:
        env = command_environment(remote.api.url, remote.api.key, await remote.target_key())
        yield lambda task: self.call(task, env)

    async def call(self, task: Task, env: Mapping[str, str]) -> Json:
        try:
            # In a session of its own, Ctrl-C does not reach it and pass for a crash.
            process, streams = await asyncio.get_running_loop().subprocess_exec(
                _Streams, *self.words, env={**env, "TRACEPARENT": task.traceparent}, start_new_session=True
            )
        except OSError as error:
            raise JuratError(f"Cannot start {self.words[0]}: {error.strerror}.") from None
        try:
            stdin = cast(asyncio.WriteTransport | None, process.get_pipe_transport(0))
            if stdin and not stdin.is_closing():  # A command may exit, or close it, without reading.
                stdin.write(task.body)
                stdin.close()
            return await streams.answer(process)
        finally:
            if process.get_returncode() is None or not streams.stdout_closed.is_set():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.get_pid(), signal.SIGKILL)
                await _briefly(streams.stdout_closed)
            process.close()


class _Streams(asyncio.SubprocessProtocol):
    """Collects what a command prints. It may exit before its pipes close, if a child of it holds them."""

    def __init__(self) -> None:
        self._stdout, self._stderr = bytearray(), b""
        self._ended, self._printed = asyncio.Event(), asyncio.Event()
        self.stdout_closed, self._stderr_closed = asyncio.Event(), asyncio.Event()

    async def answer(self, process: asyncio.SubprocessTransport) -> str:
        await self._ended.wait()
        if code := process.get_returncode():
            await _briefly(self._stderr_closed)
            raise Crashed("error", f"it exited with code {code}\n{_text(self._stderr)}".strip())
        await self._printed.wait()  # A launcher may leave the answer to its child.
        if not self._flooded:
            await _briefly(self.stdout_closed)
        if self._flooded:
            raise Crashed("output_too_large")
        return _text(bytes(self._stdout)).removesuffix("\n").removesuffix("\r")

    @property
    def _flooded(self) -> bool:
        return len(self._stdout) > MAX_OUTPUT_BYTES

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr = (self._stderr + data)[-_STDERR_BYTES:]
        elif not self._flooded:
            self._stdout += data
            self._printed.set()
        if self._flooded:
            self._ended.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._printed.set()
            self.stdout_closed.set()
        elif fd == 2:
            self._stderr_closed.set()

    def process_exited(self) -> None:
        self._ended.set()


async def _briefly(closed: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            await closed.wait()


def command_environment(url: str, own_key: str, ingest_key: str) -> dict[str, str]:
    """This process's, less anything that gives access to Jurat or sends traces elsewhere."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("JURAT_", "OTEL_EXPORTER_OTLP_", "TRACESTATE"))
        and own_key not in value
    }
    return kept | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{ingest_key}",
    }


@dataclass(frozen=True)
class HttpTarget:
    url: str
    headers: Mapping[str, str]

    @classmethod
    def parse(cls, url: str, headers: Sequence[str]) -> "HttpTarget":
        try:
            usable = httpx2.URL(url).host and urlsplit(url).scheme in ("http", "https")
        except (httpx2.InvalidURL, ValueError):
            usable = False
        if not usable:
            raise JuratError("--url must start with http:// or https://, and name a host.")
        pairs = [header.partition(":") for header in headers]
        if not all(name.strip() and colon for name, colon, _ in pairs) or not all(
            header.isascii() and header.isprintable() for header in headers
        ):
            raise JuratError("Write each --header as 'Name: value', on one line of ASCII.")
        return cls(url, {name.strip(): value.strip() for name, _, value in pairs})

    def opened(self, remote: RemoteExperiment) -> AbstractAsyncContextManager[Call]:
        return self.connected()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Call]:
        async def call(task: Task) -> Json:
            headers = {"Content-Type": "application/json", "traceparent": task.traceparent}
            try:
                async with client.stream("POST", self.url, content=task.body, headers=headers) as response:
                    if not response.is_success:
                        raise Crashed("error", f"it answered {response.status_code}")
                    text = _text(await _bounded(response.aiter_bytes()))
            except httpx2.HTTPError as error:
                raise Crashed("error", f"the call failed ({type(error).__name__})") from None
            return _output_in(text) if "json" in response.headers.get("content-type", "") else text

        async with httpx2.AsyncClient(
            headers=self.headers,
            timeout=None,
            limits=httpx2.Limits(max_connections=None),
            trust_env=urlsplit(self.url).hostname not in ("127.0.0.1", "localhost"),
        ) as client:
            yield call


def _output_in(body: str) -> Json:
    try:
        value: Json = json.loads(body)
    except (ValueError, RecursionError):
        return body
    if not can_be_stored(value):
        return body
    output = value.get("output", value) if isinstance(value, dict) else value
    # A null is the target's answer, and must be scored: left unmeasured, it would drop out of the mean.
    return "null" if output is None else output


async def _bounded(chunks: AsyncIterator[bytes]) -> bytes:
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        if len(data) > MAX_OUTPUT_BYTES:
            raise Crashed("output_too_large")
    return bytes(data)


def _text(data: bytes) -> str:
    return storable_text(data.decode("utf-8-sig", errors="replace"))
