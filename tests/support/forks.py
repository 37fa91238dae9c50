"""Starting a Python module as a process of its own, by a fork from one that has imported the libraries.

Those imports are most of a server's start. Jurat's own code is still imported anew in each process.
"""

import multiprocessing
import os
import runpy
import sys

_LIBRARIES = [
    *("alembic.command", "anthropic", "fastapi", "genai_prices", "httpx2", "jinja2", "jsonschema", "mcp"),
    *("opentelemetry.sdk.trace", "psycopg", "pydantic_settings", "rich.progress", "scipy.stats", "structlog"),
    *("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "sqlalchemy.ext.asyncio"),
    *("temporalio.client", "temporalio.worker", "typer", "uvicorn", "yaml"),
]
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(_LIBRARIES)


class Fork:
    """Like a `Popen` of `python -m module`, with no input and all its output in `log`."""

    def __init__(self, module, arguments, env, log):
        self._process = _context.Process(target=_become, args=(module, arguments, dict(env), log))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _become(module, arguments, env, log):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(log.parent)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.stdout.reconfigure(line_buffering=True)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__")
