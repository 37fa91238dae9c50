"""Calls to Jurat's HTTP API, in plain JSON. The typed `Client` and the commands are built on it."""

import random
import threading
import time
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from jurat.errors import Refused, Unreachable

if TYPE_CHECKING:
    import httpx2

Json = Any
Params = Mapping[str, Any]

abandoned: ContextVar[threading.Event] = ContextVar("abandoned")
"""Is set when the async caller of an operation has been cancelled, so that a wait can end."""

TIMEOUT_SECONDS = 30
DELETING_SECONDS = 3600
"""Erasing a session or deleting an experiment goes through its runs one by one."""
TOOL_LISTING_SECONDS = 120
"""For a route that asks tool servers. Their own timeouts must end first, so that the error names them."""
_LARGEST_PAGE = 1000


class Api:
    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url, key
        self._opened: httpx2.Client | None = None
        self._opening = threading.Lock()

    @property
    def _http(self) -> "httpx2.Client":
        """Opens at the first request, because importing httpx2 and loading certificates are slow."""
        import httpx2

        with self._opening:
            self._opened = self._opened or httpx2.Client(
                headers={b"Authorization": f"Bearer {self.key}".encode()},
                trust_env=not self.url.startswith("http://127.0.0.1:"),
            )
            return self._opened

    def close(self) -> None:
        with self._opening:
            opened, self._opened = self._opened, None
        if opened:
            opened.close()

    def get(self, path: str, **params: Any) -> Json:
        return self.request("GET", path, params=params)

    def post(self, path: str, body: Json = None, timeout: float = TIMEOUT_SECONDS) -> Json:
        return self.request("POST", path, json=body, timeout=timeout)

    def put(self, path: str, body: Json) -> Json:
        return self.request("PUT", path, json=body)

    def items(self, path: str, most: int | None = None, **params: Any) -> Iterator[Json]:
        """A list's items across its pages, up to `most`."""
        cursor = None
        while most is None or most > 0:
            page = self.get(path, **params, cursor=cursor, limit=min(most or _LARGEST_PAGE, _LARGEST_PAGE))
            yield from page["items"]
            most = most and most - len(page["items"])
            if not (cursor := page["next_cursor"]):
                return

    def request(
        self,
        method: str,
        path: str,
        params: Params | None = None,
        timeout: float = TIMEOUT_SECONDS,
        **options: Any,
    ) -> Json:
        """`path` is under /api/v1. Parameters that are None are left out; `options` go to httpx2.

        While the project's queue is full, it waits and asks again, for up to `timeout` seconds.
        """
        given = {name: value for name, value in (params or {}).items() if value is not None}
        deadline = time.monotonic() + timeout
        while True:
            response = self._send(method, f"/api/v1{path}", timeout, params=given, **options)
            try:
                return self._answer(response)
            except Refused as refused:
                if refused.code != "queue_full":
                    raise
                # Callers who were refused together must not come back together.
                pause = int(response.headers.get("retry-after", 1)) * random.uniform(1, 1.5)
                if time.monotonic() + pause > deadline or abandoned.get(threading.Event()).wait(pause):
                    raise

    def export_spans(self, body: bytes) -> Json:
        """Posts an OTLP/JSON export. That route refuses in OTLP's form, which is raised as `Refused` too."""
        headers = {"Content-Type": "application/json"}
        response = self._send("POST", "/v1/traces", TIMEOUT_SECONDS, content=body, headers=headers)
        if not response.is_success and _media_type(response) == "application/json":
            problem = {"code": "spans_refused", "detail": response.json().get("message")}
            raise Refused(response.status_code, problem)
        return self._answer(response)

    def _send(self, method: str, path: str, timeout: float, **options: Any) -> "httpx2.Response":
        import httpx2

        try:
            return self._http.request(method, f"{self.url}{path}", timeout=timeout, **options)
        except httpx2.TimeoutException:
            raise Unreachable(f"Jurat at {self.url} did not answer within {timeout:g} seconds.") from None
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            raise Unreachable(
                f"Cannot reach Jurat at {self.url} ({type(error).__name__}). "
                "Start it with `jurat dev`, or correct JURAT_URL."
            ) from None

    def _answer(self, response: "httpx2.Response") -> Json:
        if _media_type(response) == "application/problem+json":
            raise Refused(response.status_code, response.json())
        if not response.is_success or _media_type(response) != "application/json":
            raise Unreachable(
                f"{self.url} answered {response.status_code}, but not as Jurat does. Check JURAT_URL."
            )
        return response.json()


def _media_type(response: "httpx2.Response") -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0]


def segment(name: str) -> str:
    """A name made safe for one segment of a URL path."""
    # An HTTP client would read a name of dots as a step in the path.
    return name.replace(".", "%2E") if name in (".", "..") else quote(name, safe="")
