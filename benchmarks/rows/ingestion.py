"""Ingestion. A request is acknowledged only when its runs' facts can be read."""

from benchmarks import copies
from benchmarks.figures import ratio
from benchmarks.load import Requester, timed
from benchmarks.references import bare_loop, phoenix

_ROUNDS = 4


async def measure(rig):
    jurat = await rig.start()
    requester = Requester(rig.server.url, jurat.key)
    await copies.ingest(jurat, copies.RUNS_A_REQUEST)
    runs, own_seconds, bare_seconds = rig.plan.of(2000), 0, 0
    for _ in range(_ROUNDS):
        run_ids = copies.new_ids(runs)
        bodies = [copies.body_of(some) for some in copies.batches(run_ids)]
        bare_seconds += bare_loop.seconds_to_store(bodies, rig.folder / "bare.db")
        own_seconds += (await timed(requester.export, bodies, copies.SENDERS)).seconds
        assert {run["input_tokens"] for run in await jurat.items("/runs")} == {copies.INPUT_TOKENS}
    spans = _ROUNDS * runs * copies.SPANS_A_RUN
    own = spans / own_seconds
    yield ratio("Ingestion, to a bare loop", own, spans / bare_seconds, "spans/s", ("at least", 0.3))
    if rig.plan.phoenix:
        peer = await phoenix.spans_a_second(rig.plan.phoenix, rig.folder, rig.plan.of(400))
        yield ratio("Ingestion, to Phoenix", own, peer, "spans/s", ("at least", 40))
