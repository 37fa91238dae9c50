"""The throwaway Jurat that the demo runs on. Of the user's settings it takes only the judge's."""

import asyncio
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import SecretStr

from clients.mcp.config import ToolServerConfig, ToolSettings
from engine.evaluators.judge import DEFAULT_PROFILE
from jurat.client import Api, Json
from jurat.errors import JuratError, Refused
from server.demo.stand_in import stand_in
from server.local import LocalJurat, local_jurat
from server.settings import Settings

BUNDLED = Path(__file__).parent
TRACES = ("pydantic-ai-ok", "openai-agents-ok", "langgraph-tool-error", "pydantic-ai-model-error")
WAIT_SECONDS = 360


@dataclass(frozen=True)
class DemoServer:
    """The running server, for the walkthrough to call from another thread."""

    api: Api
    jurat: LocalJurat
    scripted: bool
    loop: asyncio.AbstractEventLoop

    def stop_worker(self) -> None:
        asyncio.run_coroutine_threadsafe(self.jurat.worker.stop(), self.loop).result()

    def start_worker(self) -> None:
        self.loop.call_soon_threadsafe(self.jurat.worker.start)

    def backdate(self, run_ids: list[str], by: timedelta) -> None:
        """No API call can do this, since only the server's clock says when a run arrived."""
        from store.traces import runs  # Imported late, so that it overlaps with Temporal's start.

        async def write() -> None:
            async with self.jurat.db.write() as conn:
                await runs.backdate(conn, run_ids, by)

        asyncio.run_coroutine_threadsafe(write(), self.loop).result()


@contextmanager
def demo_settings() -> Iterator[tuple[Settings, bool]]:
    """The settings, and whether the judge's model is a stand-in."""
    own = Settings.load()
    orders = ToolServerConfig(
        command=(sys.executable, str(BUNDLED / "examples/orders_server.py")),
        tools={"lookup_order": ToolSettings(requires_approval=True)},
        timeout_seconds=WAIT_SECONDS,
    )
    with ExitStack() as stack:
        settings = Settings.model_construct(
            data_dir=Path(stack.enter_context(TemporaryDirectory(prefix="jurat-demo-"))),
            tool_servers={"orders": orders},
            metadata_attributes={"release": "app.release"},
            tick_seconds=1,
        )
        profile = own.model_copy(update={"models": {}}).profiles[DEFAULT_PROFILE]
        if profile.api_key:
            yield (
                settings.model_copy(update={"models": {DEFAULT_PROFILE: profile}, "prices": own.prices}),
                False,
            )
        else:
            url = stack.enter_context(stand_in())
            judge = {"anthropic_api_key": SecretStr("stand-in"), "anthropic_base_url": url}
            yield settings.model_copy(update=judge), True


async def run(
    walkthrough: Callable[[DemoServer], None], listener: socket.socket, keep: bool, stop: asyncio.Event
) -> None:
    with demo_settings() as (settings, scripted):
        async with local_jurat(settings, listener, stop) as jurat:
            demo = DemoServer(Api(jurat.url, jurat.key), jurat, scripted, asyncio.get_running_loop())
            running = asyncio.ensure_future(asyncio.to_thread(walkthrough, demo))
            stopping = asyncio.ensure_future(stop.wait())
            await asyncio.wait([running, stopping], return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                running.result()
            else:
                running.cancel()
            if keep:
                await stopping
            stopping.cancel()


def evaluate(demo: DemoServer, evaluator: str, run_id: str) -> Json:
    """The answer, or the problem document of a subject that was unmeasured or withheld."""
    body = {
        "evaluator": {"evaluator_id": evaluator, "version": 1},
        "subject_kind": "run",
        "subject_ref": run_id,
    }
    try:
        return demo.api.request("POST", "/evaluation/evaluate", json=body, timeout=WAIT_SECONDS)
    except Refused as refused:
        if refused.code in ("unmeasured", "content_withheld"):
            return refused.problem
        raise


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise JuratError(f"The demo's server did not finish its work in {WAIT_SECONDS} seconds.")
        time.sleep(0.2)
