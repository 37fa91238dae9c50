"""Calling the agent under test. Whatever goes wrong with one call is that item's crash, not an error."""

import asyncio
import json
import os
import shlex
import shutil
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx2
from pydantic import JsonValue

from cli.errors import CommandError
from engine.datasets.items import MAX_ITEM_BYTES, Item
from engine.experiments.answers import Crash
from engine.text import require_storable, storable

_STDERR_BYTES = 1500
_DRAIN_SECONDS = 2


@dataclass(frozen=True)
class Task:
    item: Item
    repetition: int
    traceparent: str

    @property
    def body(self) -> bytes:
        """Without what is expected of it, which would let the agent cheat."""
        fields = {"id": self.item.id, "input": self.item.input, "repetition": self.repetition}
        return f"{json.dumps(fields)}\n".encode()


class Crashed(Exception):
    """`detail` is for the person at the terminal. The server is told only `kind`."""

    def __init__(self, kind: Crash, detail: str = "") -> None:
        self.kind = kind
        self.detail = detail or f"its output is over {MAX_ITEM_BYTES:,} bytes"


Call = Callable[[Task], Awaitable[JsonValue]]


@dataclass(frozen=True)
class CommandTarget:
    words: Sequence[str]

    @classmethod
    def parse(cls, command: str) -> "CommandTarget":
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise CommandError(f"Cannot read --command: {error}.") from None
        if not words or not shutil.which(words[0]):
            raise CommandError(
                f"--command starts with {''.join(words[:1])!r}, which is no program that can be run here. "
                "It is not given to a shell: for pipes or variables, write sh -c '...'."
            )
        return cls(words)

    async def call(self, task: Task, env: Mapping[str, str]) -> JsonValue:
        pipe = asyncio.subprocess.PIPE
        try:
            # In a session of its own, Ctrl-C does not reach it and pass for a crash.
            process = await asyncio.create_subprocess_exec(
                *self.words,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env={**env, "TRACEPARENT": task.traceparent},
                start_new_session=True,
            )
        except OSError as error:
            raise CommandError(f"Cannot start {self.words[0]}: {error.strerror}.") from None
        assert process.stdin and process.stdout and process.stderr
        process.stdin.write(task.body)
        process.stdin.close()
        complaints = asyncio.create_task(_tail(process.stderr))
        try:
            output = await _bounded(_chunks(process.stdout))
            code = await process.wait()
        except BaseException:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(_tail(process.stdout), process.wait()), _DRAIN_SECONDS)
            complaints.cancel()
            raise
        if code:
            raise Crashed(Crash.ERROR, f"it exited with code {code}\n{_text(await complaints)}".strip())
        return _text(output).removesuffix("\n").removesuffix("\r")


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
            raise CommandError("--url must start with http:// or https://, and name a host.")
        pairs = [header.partition(":") for header in headers]
        if not all(name.strip() and colon for name, colon, _ in pairs) or not all(
            header.isascii() and header.isprintable() for header in headers
        ):
            raise CommandError("Write each --header as 'Name: value', on one line of ASCII.")
        return cls(url, {name.strip(): value.strip() for name, _, value in pairs})

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Call]:
        async def call(task: Task) -> JsonValue:
            headers = {"Content-Type": "application/json", "traceparent": task.traceparent}
            try:
                async with client.stream("POST", self.url, content=task.body, headers=headers) as response:
                    if not response.is_success:
                        raise Crashed(Crash.ERROR, f"it answered {response.status_code}")
                    text = _text(await _bounded(response.aiter_bytes()))
            except httpx2.HTTPError as error:
                raise Crashed(Crash.ERROR, f"the call failed ({type(error).__name__})") from None
            return _output_in(text) if "json" in response.headers.get("content-type", "") else text

        async with httpx2.AsyncClient(
            headers=self.headers,
            timeout=None,
            limits=httpx2.Limits(max_connections=None),
            trust_env=urlsplit(self.url).hostname not in ("127.0.0.1", "localhost"),
        ) as client:
            yield call


def _output_in(body: str) -> JsonValue:
    try:
        value: JsonValue = json.loads(body)
        require_storable(value, "output")
    except (ValueError, RecursionError):
        return body
    output = value.get("output", value) if isinstance(value, dict) else value
    # A null is the target's answer, and must be scored: left unmeasured, it would drop out of the mean.
    return "null" if output is None else output


async def _chunks(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await stream.read(1 << 16):
        yield chunk


async def _bounded(chunks: AsyncIterator[bytes]) -> bytes:
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        if len(data) > MAX_ITEM_BYTES:
            raise Crashed(Crash.TOO_LARGE)
    return bytes(data)


async def _tail(stream: asyncio.StreamReader) -> bytes:
    last = b""
    async for chunk in _chunks(stream):
        last = (last + chunk)[-_STDERR_BYTES:]
    return last


def _text(data: bytes) -> str:
    return storable(data.decode("utf-8-sig", errors="replace"))
