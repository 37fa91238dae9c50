"""The clients of a chaos run: agents that send traces, callers that ask for scores, and an approver."""

import asyncio
import random
from dataclasses import dataclass, field

import httpx2

from tests.chaos.model import PLANTED, case_of
from tests.support.client import GATED, GROUNDED, RUN
from tests.support.spans import PROTOBUF, support_run

MAX_COST_NANOS = 400_000_000
MAX_TOOL_ROUNDS = 2
CAPS = {"max_cost_nanos": MAX_COST_NANOS, "max_tool_rounds": MAX_TOOL_ROUNDS}
_JUDGES = (GROUNDED, GROUNDED, {**GROUNDED, "allowed_tools": ["test__lookup", "search_run"]}, GATED)
_RETRIED = {429, 503, 504}


@dataclass
class Witnessed:
    """What the clients were told and did, which the database must bear out."""

    spans: dict = field(default_factory=dict)
    """How many were acknowledged, by run id."""
    evaluation_ids: set = field(default_factory=set)
    approved: set = field(default_factory=set)
    """The cases whose gated call had not run when it was approved."""
    statuses: set = field(default_factory=set)


class Traffic:
    def __init__(self, jurat, seed, witnessed=None):
        self._jurat, self._seed = jurat, seed
        self.witnessed = witnessed or Witnessed()
        self.evaluators = []

    async def prepare(self):
        self.evaluators += [await self._jurat.evaluator(config, **CAPS) for config in _JUDGES]

    async def ask(self, number):
        """Asks twice at once, as an impatient client does."""
        run_id = await self.send(f"case-{number}")
        body = {
            "evaluator": self.evaluators[number % len(self.evaluators)],
            "subject_kind": RUN,
            "subject_ref": run_id,
        }
        options = {"json": body, "headers": {"Prefer": "respond-async"}}
        for response in await asyncio.gather(
            *(self._insist("POST", "/evaluation/evaluate", **options) for _ in "12")
        ):
            answer = response.json()
            self.witnessed.evaluation_ids.add(answer.get("result", answer)["evaluation_id"])

    async def keep_sending(self):
        while True:
            await self.send("background")
            await asyncio.sleep(0.2)

    async def keep_deciding(self):
        while True:
            for approval in await self.items("/evaluation/approvals", state="pending"):
                case = case_of(approval["arguments"]["query"])
                approving = random.Random(f"{self._seed} {case}").random() < 0.75
                if approving and case not in gated_cases(self._jurat.server):
                    self.witnessed.approved.add(case)
                decision = {"decision": "approve" if approving else "reject", "reason": f"About {PLANTED}"}
                await self._insist(
                    "POST", f"/evaluation/approvals/{approval['approval_id']}/decision", json=decision
                )
            await asyncio.sleep(0.5)

    async def unfinished(self):
        states = ("running", "awaiting_approval", "running")
        return sum([len(await self.items("/evaluation/evaluations", state=state)) for state in states])

    async def items(self, path, **params):
        return (await self._insist("GET", path, params={**params, "limit": 1000})).json()["items"]

    async def send(self, case, **more):
        trace = support_run(
            f"{case}: where is {PLANTED}?", f"{PLANTED} has shipped.", f"{PLANTED}: shipped", **more
        )
        response = await self._insist("POST", "/v1/traces", content=trace.body(), headers=PROTOBUF)
        assert response.status_code == 200, response.text
        self.witnessed.spans[trace.run_id] = len(trace.spans)
        return trace.run_id

    async def _insist(self, method, path, **options):
        """Retries what an exporter or a careful client would, a thousand times at most."""
        for _ in range(1000):
            pause = 0.3
            try:
                response = await self._jurat.request(method, path, **options)
                self.witnessed.statuses.add(response.status_code)
                if response.status_code not in _RETRIED:
                    return response
                if response.status_code == 429:
                    pause = float(response.headers.get("retry-after", pause))
            except httpx2.TransportError:
                pass
            await asyncio.sleep(min(pause, 5))
        raise AssertionError(f"{method} {path} never succeeded.")


def gated_cases(server):
    return {case_of(call["arguments"]["query"]) for call in server.tool_calls() if call["tool"] == "gated"}
