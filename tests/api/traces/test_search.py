import pytest

from tests.support.calibration import drafted, tried
from tests.support.client import COMPLETED, GROUNDED, SESSION, succeeded
from tests.support.console import signed_in
from tests.support.scripted_model import replies
from tests.support.spans import support_run, turn_run

pytestmark = pytest.mark.slow


async def found(jurat, q, **more):
    hits = await jurat.items("/search", q=q, **more)
    return [hit["evaluation_id"] or hit["run_id"] for hit in hits]


async def judged(jurat, model, subject, explanation, *more, config=GROUNDED, score=0.1, **options):
    model.enqueue(replies.verdict({"grounded": score}, explanation))
    return (await jurat.result(config, subject, *more, **options))["evaluation_id"]


async def test_a_search_finds_runs_and_explanations_newest_first_within_its_filters(judging, model):
    sent = support_run("Where is my zebra?", app__release="1")
    first = await judging.ingest(sent, sent.spans[:-1])
    judge = await judging.evaluator(GROUNDED, "grounded")
    await judged(judging, model, first, "An outdated zebra.", config=judge)
    await judging.ingest(sent)
    second = await judging.ingest(turn_run(1, "Another Zebra \x1b[2J, <b>please</b>.", "No."))
    failed = await judged(judging, model, first, "It invents a zebra.", config=judge, refresh=True)
    of_session = GROUNDED | {"evidence": ["session_transcript"]}
    passed = await judged(judging, model, "s-1", "A fine zebra.", SESSION, config=of_session, score=1)
    await judging.result(COMPLETED, second)
    model.enqueue(replies.verdict({"grounded": 0.1}, "A draft's zebra."))
    await tried(judging, drafted([first]))
    everything = [passed, failed, second, first]

    assert await found(judging, "zebra") == everything
    assert await found(judging, "zebra", **{"in": "runs"}) == [second, first]
    assert await found(judging, "zebra", label="fail") == [failed, first]
    assert await found(judging, "zebra", evaluator_id="grounded", version=1) == [failed, first]
    assert await found(judging, "zebra", where="release=1") == [failed, first]
    assert await found(judging, "zebra", until="1h") == []
    assert await found(await (await judging.server.project()).allow_judging(), "zebra") == []
    paged, page = [], {"next_cursor": ""}
    while page["next_cursor"] is not None:
        page = await judging.get("/search", q="zebra", limit=1, cursor=page["next_cursor"])
        paged += [hit["evaluation_id"] or hit["run_id"] for hit in page["items"]]
    assert paged == everything
    typo = await judging.request("GET", "/search", params={"q": "zebra", "evaluator_id": "grunded"})
    assert typo.status_code == 404

    ran = await judging.cli("search", "zebra")
    assert f"run {first}  grounded@1 fail, evaluation {failed}\n  It invents a zebra.\n" in ran.out
    assert "\x1b" not in ran.out
    assert "It invents a zebra." in (await judging.cli("results", "list", "--label", "fail")).out
    visitor = await signed_in(judging)
    assert "<b>please</b>" in await visitor.read("/search?q=zebra")
    assert "It invents a zebra." in await visitor.read("/evaluations?label=fail")

    succeeded(await judging.request("DELETE", f"/runs/{second}/content"))
    assert await found(judging, "zebra") == [failed, first]


async def test_only_what_the_policy_lets_the_key_read_now_can_match(judging, model):
    run_id = await judging.ingest(support_run("Where is my zebra?", result="It is in the Serengeti."))
    judgement = await judged(judging, model, run_id, "The zebra is in the Serengeti.")
    assert await found(judging, "zebra serengeti") == [judgement, run_id]

    await judging.set_policy(tool_arguments={"read": "deny"})

    page = await judging.get("/search", q="zebra")
    assert [hit["excerpt"] for hit in page["items"]] == ["Where is my zebra?"]
    assert list(page["withheld"]) == ["tool_arguments"]
    assert await judging.get("/search", q="zebra serengeti") == await judging.get("/search", q="zebra arctic")
    assert "tool_arguments was not searched" in (await judging.cli("search", "serengeti")).err
    listed = await judging.cli("results", "list", "--label", "fail")
    assert "Serengeti" not in listed.out
    assert "jurat policy set --allow tool_arguments.read" in listed.out
    visitor = await signed_in(judging)
    assert "The explanation is withheld. tool_arguments" in await visitor.read("/evaluations?label=fail")

    await judging.set_policy(tool_arguments={"read": "deny"}, model_transcript={"read": "deny"})
    refused = await judging.request("GET", "/search", params={"q": "zebra"})
    assert (refused.status_code, refused.json()["code"]) == (403, "content_withheld")
