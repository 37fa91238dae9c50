"""Making requests. An asynchronous HTTP client would take a good share of two cores from what it measures."""

import asyncio
import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.support.client import RUN


@dataclass(frozen=True)
class Timing:
    seconds: float
    each: list[float]
    """The seconds that each piece of work took, in order."""

    @property
    def rate(self):
        return len(self.each) / self.seconds

    def __add__(self, other):
        return Timing(self.seconds + other.seconds, self.each + other.each)


class Refusal(Exception):
    pass


class Requester:
    """Each thread keeps one connection."""

    def __init__(self, url, key="none"):
        self._host, self._key, self._own = urlsplit(url).netloc, key, threading.local()

    def request(self, method, path, body=None, content_type="application/json", **headers):
        if not hasattr(self._own, "connection"):
            self._own.connection = http.client.HTTPConnection(self._host, timeout=300)
        headers |= {"Authorization": f"Bearer {self._key}", "Content-Type": content_type}
        self._own.connection.request(method, path, body, headers)
        response = self._own.connection.getresponse()
        answer = response.read()
        if response.status not in (200, 202):
            raise Refusal(f"{method} {path}: {response.status} {answer[:300]}")
        return answer

    def export(self, body):
        self.request("POST", "/v1/traces", body, "application/x-protobuf")

    def evaluate(self, evaluator, run_id, **headers):
        body = json.dumps({"evaluator": evaluator, "subject_kind": RUN, "subject_ref": run_id})
        answer = json.loads(self.request("POST", "/api/v1/evaluation/evaluate", body, **headers))
        assert not answer.get("already_evaluated")


async def timed(work, items, at_once=1):
    def one(item):
        began = time.perf_counter()
        work(item)
        return time.perf_counter() - began

    def everything():
        began = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            each = list(pool.map(one, items))
        return Timing(time.perf_counter() - began, each)

    return await asyncio.to_thread(everything)
