"""Copies of one captured run, each under a new id."""

import secrets

from benchmarks.load import Requester, timed
from tests.support.captures import capture

RUNS_A_REQUEST = 80
SENDERS = 2

_CAPTURE = capture("anthropic-openinference/sdk-span-off")
_BODY = _CAPTURE.files[0].read_bytes()
_TRUTH = _CAPTURE.truth["runs"][0]
SPANS_A_RUN = len(_CAPTURE.records[_TRUTH["run_id"]])
INPUT_TOKENS = _TRUTH["input_tokens"]


def new_ids(count):
    return [secrets.token_hex(16) for _ in range(count)]


def batches(run_ids):
    return [run_ids[start : start + RUNS_A_REQUEST] for start in range(0, len(run_ids), RUNS_A_REQUEST)]


def body_of(run_ids):
    """Protobuf messages that are joined end to end read as one."""
    return b"".join(_BODY.replace(bytes.fromhex(_TRUTH["run_id"]), bytes.fromhex(each)) for each in run_ids)


async def ingest(jurat, count):
    run_ids, requester = new_ids(count), Requester(jurat.server.url, jurat.key)
    await timed(lambda some: requester.export(body_of(some)), batches(run_ids), SENDERS)
    return run_ids
