"""Ingestion with masking, beside a second Jurat without it. No two runs are alike, which would flatter it."""

import json
import random
from contextlib import AsyncExitStack

from benchmarks import copies
from benchmarks.figures import ratio
from benchmarks.load import Requester, timed
from benchmarks.rig import Rig
from engine.masking.finders import BUILT_IN
from tests.support.spans import agent, chat, message, tool, trace

_ROUNDS = 4
_TURNS = 3
_RULES = {
    "Ingestion with every built-in kind, to without": {"builtin": list(BUILT_IN)},
    "  with a pattern too": {"builtin": list(BUILT_IN), "patterns": [r"\bEMP-\d{6}\b"]},
}
_POLICY = "Refund an order only within 30 days of its delivery, and never more than its total. " * 20


def _run():
    """Seven spans. Each prompt repeats the history, and each turn has an email, a phone number and a card."""
    history, steps = [message("system", _POLICY)], []
    for _ in range(_TURNS):
        n = random.randrange(10**6, 10**7)
        email, phone = f"customer{n}@example.com", f"+1 415 {n}"
        history.append(message("user", f"Where is order A-{n}?\nWrite to {email}, or ring {phone}."))
        order = {"id": n, "email": email, "card": "4111 1111 1111 1111", "placed": "2024-05-15T10:00:00"}
        result = json.dumps(order | {"lines": [{"sku": f"S-{n + k}", "price": 19.99} for k in range(8)]})
        answer = f"Order A-{n} has shipped, and arrives on Friday. I have sent the details to {email}."
        steps.append(tool("lookup_order", arguments={"order_id": f"A-{n}"}, result=result))
        history.append(message("tool", result))
        steps.append(chat(answer=answer, gen_ai__input__messages=json.dumps(history)))
        history.append(message("assistant", answer))
    return trace(agent(*steps))


async def measure(rig):
    async with AsyncExitStack() as stack:
        sides = {None: await rig.start()}
        for name, rules in _RULES.items():
            other = await stack.enter_async_context(Rig(rig.plan, rig.cluster))
            other.server.configure(redact=rules)
            sides[name] = await other.start()
        runs, seconds = rig.plan.of(1000), dict.fromkeys(sides, 0)
        for number in range(_ROUNDS + 1):  # The first round warms each side up.
            made = [_run() for _ in range(runs if number else 2)]
            bodies = [b"".join(each.body() for each in some) for some in copies.batches(made)]
            for name, jurat in sides.items():
                timing = await timed(Requester(jurat.server.url, jurat.key).export, bodies, copies.SENDERS)
                seconds[name] += timing.seconds if number else 0
                content = await jurat.get(f"/runs/{made[-1].run_id}/content")
                assert ("@example.com" in content["answer"]) == (name is None)
    spans = _ROUNDS * runs * (2 * _TURNS + 1)
    for name in _RULES:
        yield ratio(name, spans / seconds[name], spans / seconds[None], "spans/s")
