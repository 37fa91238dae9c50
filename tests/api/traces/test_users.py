from tests.support.client import COMPLETED
from tests.support.console import signed_in
from tests.support.sampling import RULES, explained_as, set_rule
from tests.support.spans import agent, chat, trace
from tests.support.tables import tables_holding

USER = "zq7customer@example.com"


async def test_runs_are_found_by_user_and_release_and_erasure_forgets_the_user(judging):
    rule = await set_rule(judging, COMPLETED, where={"user_id": USER})
    run_id = await judging.ingest(trace(agent(chat(), user__id=USER), resource={"service.version": "1.4"}))
    await judging.ingest(trace(agent(chat(), user__id="another")))
    await explained_as(judging, run_id, rule, "scored")
    await judging.request("DELETE", f"{RULES}/{rule['rule_id']}")

    pseudonym = (await judging.get(f"/runs/{run_id}"))["metadata"]["user_id"]
    for where in (f"user_id={USER}", f"user_id={pseudonym}", "release=1.4"):
        assert await judging.run_ids(where) == {run_id}, where
    assert (await judging.get(f"/runs/{run_id}/content"))["user_id"] == USER
    assert USER in await (await signed_in(judging)).read(f"/runs/{run_id}")
    assert USER not in await (await signed_in(await judging.with_scopes("read"))).read(f"/runs/{run_id}")
    await judging.set_policy(tool_arguments={"read": "allow"})
    assert (await judging.get(f"/runs/{run_id}/content"))["user_id"] is None

    await judging.request("DELETE", f"/runs/{run_id}/content")
    assert (await judging.get(f"/runs/{run_id}"))["metadata"] == {"release": "1.4"}
    assert [await tables_holding(judging, text) for text in (USER, pseudonym)] == [set(), set()]
