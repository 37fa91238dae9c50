"""The process that loads a user's file and runs its checks, one call at a time. `pool.py` starts it.

It imports only the standard library, so it runs in any environment that has the user's packages.
It reads a line of JSON for each call, and writes a line in answer. Its first line describes the file.
"""

import asyncio
import inspect
import json
import math
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from enum import Enum
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import Any

from jurat.checks.decorator import CANNOT_TELL, DECLARED
from jurat.checks.digests import SourceFile
from jurat.checks.run import NotRecorded, run_from

Json = dict[str, Any]

_MAX_TEXT_CHARS = 2000


def main(path: Path) -> None:
    # The user's code gets neither pipe, so what it prints or reads cannot disturb a call.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lines: SimpleQueue[bytes] = SimpleQueue()

    def read_requests() -> None:
        for line in requests:
            lines.put(line)
        os._exit(0)  # The server is gone. This ends even a check that never returns.

    threading.Thread(target=read_requests, daemon=True).start()
    try:
        functions, described = _load(path)
    except BaseException as error:
        functions, described = {}, _failure(error, path)
    print(json.dumps(described, default=repr), file=replies, flush=True)
    while True:
        request = json.loads(lines.get())
        reply = _call(functions[request["name"]], request["variables"], request["headers"], path)
        sys.stdout.flush()
        print(json.dumps(reply), file=replies, flush=True)


def _load(path: Path) -> tuple[dict[str, Callable[..., Any]], Json]:
    """Runs the very text that the digests cover."""
    source = SourceFile(path)
    sys.path[0] = str(path.parent)
    module = ModuleType(f"jurat_checks_{path.stem}" if path.stem in sys.modules else path.stem)
    module.__file__, sys.modules[module.__name__] = str(path), module
    searched = set(sys.path)
    exec(compile(source.tree, str(path), "exec"), vars(module))
    source.roots += [
        Path(each).resolve() for each in sys.path if each not in searched and "-packages" not in str(each)
    ]
    functions = {
        name: each for name, each in vars(module).items() if isinstance(getattr(each, DECLARED, 0), dict)
    }
    checks = {
        name: {
            "description": inspect.getdoc(function) or "",
            "config": getattr(function, DECLARED) | {"code_digest": source.digest_of(name)},
        }
        for name, function in functions.items()
    }
    return functions, {"checks": checks, "files": [str(each) for each in source.files]}


def _call(function: Callable[..., Any], variables: Json, headers: Mapping[str, str], path: Path) -> Json:
    try:
        with _as_jurats_call(headers):
            returned = function(run_from(variables))
            if inspect.iscoroutine(returned):
                returned = _loop().run_until_complete(returned)
        is_pair = isinstance(returned, tuple) and len(returned) == 2
        if getattr(function, DECLARED).get("multiple") and is_pair and isinstance(returned[0], str | Enum):
            is_pair = returned[0] is CANNOT_TELL  # Otherwise it is two choices.
        value, explanation = returned if is_pair else (returned, None)
        return {"value": _plain(value), "explanation": None if explanation is None else _text(explanation)}
    except BaseException as error:
        causes = getattr(error, "exceptions", None) or [error]  # A task group wraps its tasks' errors.
        if all(isinstance(each, NotRecorded) for each in causes):
            return {"value": None, "explanation": str(causes[0]), "missing": getattr(causes[0], "name", None)}
        return _failure(error, path)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop serves every call, since a client that the file made at its top stays bound to the first."""
    return asyncio.new_event_loop()


def _plain(value: Any) -> Any:
    """A returned value as JSON. One that no check may give becomes an object, which Jurat refuses."""
    if value is CANNOT_TELL:
        return None
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each) for each in value]
    if isinstance(value, Enum):
        value = value.value
    elif isinstance(value, Decimal):
        value = float(value)
    elif getattr(value, "shape", None) == ():  # A NumPy scalar.
        value = value.item()
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return {"invalid": repr(value) if value is None or isinstance(value, float) else type(value).__name__}


def _text(value: object) -> str:
    return str(value)[:_MAX_TEXT_CHARS].encode(errors="replace").decode()


def _failure(error: BaseException, path: Path) -> Json:
    """`error` names the exception's type and place, and so is safe to log. `traceback` may quote content."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)] or [
        getattr(error, "lineno", None)
    ]
    place = f" at {path.name}:{lines[-1]}" if lines[-1] else ""
    own = error.__traceback__
    while own and own.tb_frame.f_globals.get("__name__", "").startswith("jurat.checks."):
        own = own.tb_next
    shown = "".join(traceback.format_exception(type(error), error, own))[-10 * _MAX_TEXT_CHARS :]
    return {"error": f"{type(error).__name__}{place}", "traceback": shown}


@contextmanager
def _as_jurats_call(headers: Mapping[str, str]) -> Iterator[None]:
    """If the user's code is traced, its spans join Jurat's own trace. A rule then never samples them."""
    if "opentelemetry.context" not in sys.modules:
        yield
        return
    from opentelemetry import context, propagate

    token = context.attach(propagate.extract(headers))
    try:
        yield
    finally:
        context.detach(token)
