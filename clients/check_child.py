"""The child process of `clients.check_pool`. It reads a call on stdin, runs it and answers on stdout.

The kernel ends it when a call has used up its processor time, even inside a library's C code. It also ends
when its pipes close, so it outlives a killed parent by one call at most.
"""

import gc
import os
import pickle
import resource
import signal
import struct
import sys
from contextlib import suppress
from importlib import import_module

from engine.validation import AllInvalid, Invalid

MAX_MEMORY_BYTES = 1 << 30
LENGTH = struct.Struct("!Q")
"""The length prefix of each pickled message."""
OUT_OF_MEMORY = 3
"""The exit code after a call has run out of memory."""
_ALLOCATIONS_A_COLLECTION = 20_000


def encode_message(message: object) -> bytes:
    data = pickle.dumps(message)
    return LENGTH.pack(len(data)) + data


def _serve() -> None:
    import_module("jsonschema")  # Here, so that the import uses none of the first call's time.
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold content.
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    # A service manager signals every process at once, and that must not fail the call in progress.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while header := sys.stdin.buffer.read(LENGTH.size):
        seconds, function, arguments = pickle.loads(sys.stdin.buffer.read(*LENGTH.unpack(header)))
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer: tuple[object, Exception | None]
        try:
            answer = function(*arguments), None
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        except (Invalid, AllInvalid) as refusal:
            answer = None, refusal
        except Exception as error:
            answer = None, RuntimeError(type(error).__name__)  # Its text may quote content.
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(encode_message(answer))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
