"""Copies of one captured run, each under a new id."""

import secrets

from benchmarks.load import Requester, timed
from tests.support.captures import capture

RUNS_A_REQUEST = 80
SENDERS = 2

_CAPTURE = capture("anthropic-openinference/sdk-span-off")
_BODY = _CAPTURE.files[0].read_bytes()
_TRUTH = _CAPTURE.truth["runs"][0]
_SPAN_IDS = [bytes.fromhex(record.record_id) for record in _CAPTURE.records[_TRUTH["run_id"]]]
_SESSION = b"sess-anthropic-openinference-sdk-span-off"
SPANS_A_RUN = len(_SPAN_IDS)
INPUT_TOKENS = _TRUTH["input_tokens"]


def new_ids(count):
    return [secrets.token_hex(16) for _ in range(count)]


def batches(run_ids):
    return [run_ids[start : start + RUNS_A_REQUEST] for start in range(0, len(run_ids), RUNS_A_REQUEST)]


def body_of(run_ids):
    """Protobuf messages that are joined end to end read as one."""
    return b"".join(_copy(bytes.fromhex(each)) for each in run_ids)


def in_session(run_id, key):
    """A copy whose session is named after `key`, which is any run's id."""
    return body_of([run_id]).replace(_SESSION, key.encode().ljust(len(_SESSION), b"-"))


async def ingest(jurat, count):
    run_ids, requester = new_ids(count), Requester(jurat.server.url, jurat.key)
    await timed(lambda some: requester.export(body_of(some)), batches(run_ids), SENDERS)
    return run_ids


def _copy(run_id):
    """Its spans get new ids too: Phoenix drops a span whose id it has seen in any trace."""
    body = _BODY.replace(bytes.fromhex(_TRUTH["run_id"]), run_id)
    for number, span_id in enumerate(_SPAN_IDS):
        body = body.replace(span_id, run_id[:7] + bytes([number]))
    return body
