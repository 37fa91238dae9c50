import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import uvloop

from engine.datasets.items import MAX_ITEM_BYTES
from engine.text import _UNSTORABLE, MAX_DEPTH
from jurat.errors import JuratError
from jurat.experiments import outputs, targets
from jurat.experiments.targets import CommandTarget, Crashed, HttpTarget, Task, command_environment
from tests.support.waiting import until

PARENT = f"00-{'a' * 32}-{'b' * 16}-01"
TASK = Task("1", "$(touch x); 'é'", 2, PARENT)
SENT = {"id": "1", "input": "$(touch x); 'é'", "repetition": 2}


async def shell(script, task=TASK):
    return await CommandTarget(["sh", "-c", script]).call(task, {"PATH": "/usr/bin:/bin"})


@contextmanager
def endpoint(status, media_type, body):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(status)
            self.send_header("Content-Type", media_type)
            self.end_headers()
            self.wfile.write(body)

    seen = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield HttpTarget.parse(f"http://127.0.0.1:{server.server_port}/ask", ["X-Token: t"]), seen
        finally:
            server.shutdown()


async def test_a_command_gets_the_input_and_the_traceparent():
    assert json.loads(await shell("cat")) == SENT
    assert await shell('echo "$TRACEPARENT"') == PARENT


async def test_a_command_may_ignore_a_large_input_and_print_any_bytes():
    large = Task("1", "x" * 500_000, 1, PARENT)
    assert await shell(r"printf 'a\377\0'", large) == "a\ufffd\ufffd"


@pytest.mark.parametrize(
    ("script", "kind", "detail"),
    [("echo oops >&2; exit 3", "error", "code 3\noops"), ("yes", "output_too_large", "over 1,048,576 bytes")],
)
async def test_a_command_that_fails_or_floods_has_crashed(script, kind, detail):
    with pytest.raises(Crashed) as raised:
        await shell(script)
    assert raised.value.kind == kind
    assert detail in raised.value.detail


@pytest.mark.parametrize("size", [1, 1_000_000])
@pytest.mark.parametrize("script", ["echo ok", "exec <&-; echo ok"])
def test_a_command_may_leave_its_input_unread_on_the_commands_own_event_loop(script, size):
    task = Task("1", "x" * size, 1, PARENT)

    async def many():
        return await asyncio.gather(*(shell(script, task) for _ in range(20)))

    with ThreadPoolExecutor() as threads:
        assert threads.submit(uvloop.run, many()).result() == ["ok"] * 20


async def test_a_child_that_holds_the_pipes_does_not_hold_up_the_answer():
    async with asyncio.timeout(60):
        answer, crash = await asyncio.gather(
            shell("sleep 600 & echo ok"), shell("sleep 600 & exit 4"), return_exceptions=True
        )
    assert (answer, crash.detail) == ("ok", "it exited with code 4")


async def test_a_program_that_cannot_start_is_an_error_and_not_a_crash(tmp_path):
    (program := tmp_path / "agent").write_text("#!/no/such/interpreter\n")
    program.chmod(0o755)
    with pytest.raises(JuratError, match="Cannot start"):
        await CommandTarget.parse(str(program)).call(TASK, {})


async def test_a_call_that_is_given_up_takes_the_commands_children_with_it(tmp_path):
    file = tmp_path / "pid"
    call = asyncio.create_task(shell(f"sleep 600 & echo $! > {file}; wait"))
    command_line = Path("/proc", await until(lambda: file.exists() and file.read_text().strip()), "cmdline")
    call.cancel()
    await asyncio.wait([call])
    await until(lambda: not command_line.exists() or not command_line.read_text())


def test_a_command_inherits_nothing_that_opens_jurat(monkeypatch):
    for name in ("JURAT_API_KEY", "SOME_COPY", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"):
        monkeypatch.setenv(name, "Bearer admin-key")
    monkeypatch.setenv("JURAT_DATABASE_URL", "sqlite:///jurat.db")
    monkeypatch.setenv("AGENT_MODE", "fast")
    env = command_environment("http://127.0.0.1:1", "admin-key", "ingest-key")
    assert not [name for name, value in env.items() if "admin-key" in value or name.startswith("JURAT_")]
    assert (env["AGENT_MODE"], env["OTEL_EXPORTER_OTLP_HEADERS"]) == (
        "fast",
        "Authorization=Bearer%20ingest-key",
    )


@pytest.mark.parametrize(
    ("media_type", "body", "output"),
    [
        ("text/plain", b'{"output": 1}', '{"output": 1}'),
        ("application/json", b'{"output": "Paris", "ms": 3}', "Paris"),
        ("application/json", b'{"city": "Paris"}', {"city": "Paris"}),
        ("application/json", b'{"output": null}', "null"),
        ("application/json", b"{broken", "{broken"),
    ],
)
async def test_an_endpoints_answer_is_its_output(media_type, body, output):
    with endpoint(200, media_type, body) as (target, seen):
        async with target.connected() as call:
            assert await call(TASK) == output
    [(headers, sent)] = seen
    assert (sent, headers["traceparent"], headers["X-Token"], headers["Authorization"]) == (
        SENT,
        PARENT,
        "t",
        None,
    )


async def test_an_endpoint_that_answers_an_error_has_crashed():
    with endpoint(500, "text/plain", b"Paris") as (target, _):
        async with target.connected() as call:
            with pytest.raises(Crashed):
                await call(TASK)


@pytest.mark.parametrize("command", ["", "no-such-program", "MODE=fast sh", "sh 'open"])
def test_a_command_that_cannot_run_is_refused_at_once(command):
    with pytest.raises(JuratError, match="--command"):
        CommandTarget.parse(command)


def test_the_runner_keeps_to_the_servers_limits():
    assert (targets.MAX_OUTPUT_BYTES, outputs._MAX_DEPTH) == (MAX_ITEM_BYTES, MAX_DEPTH)
    assert outputs._UNSTORABLE == _UNSTORABLE
