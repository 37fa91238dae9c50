"""A kind that only declares its traits is given content, under the content policy."""

from types import SimpleNamespace

import pytest

from engine.evaluations.evaluation import Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Label, Scored, Unmeasured
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.base import EvaluatorConfig
from engine.options import Options
from services.evaluations.score import ToScore, score_batch
from store.evaluations import subjects
from tests.support.captures import READER
from tests.support.spans import support_run


class Apologises(EvaluatorConfig):
    @property
    def reads_content(self):
        return True

    def score(self, subject):
        if (answer := subject.content.answer) is None:
            return Unmeasured(("the answer",))
        return Scored(1, Label.PASS, "It does.") if "sorry" in answer.text else Scored(0, Label.FAIL, "No.")


async def outcome(jurat, run_id, narrowed=False):
    version = SimpleNamespace(project_id=jurat.project.project_id, config=Apologises(), digest="sha256:0")
    request = Request(version, SubjectName(SubjectKind.RUN, run_id), Origin.BACKFILL, narrowed=narrowed)
    ctx = SimpleNamespace(db=jurat.server.db, reader=READER, options=Options())
    loaded = await subjects.read(ctx.db, READER, version.project_id, request.subject, with_content=False)
    [(_, result)] = await score_batch(ctx, [ToScore(request, loaded.subject, loaded.revision)], "a-workflow")
    return result.outcome


@pytest.mark.parametrize(("answer", "score"), [("I am sorry.", 1), ("It has shipped.", 0)])
async def test_it_scores_the_runs_text(judging, answer, score):
    assert (await outcome(judging, await judging.ingest(support_run(answer=answer)))).score == score


async def test_it_is_withheld_until_the_policy_allows_it_and_unmeasured_after_an_erasure(jurat):
    run_id = await jurat.ingest(support_run(answer="I am sorry."))
    assert (await outcome(jurat, run_id)).state == "withheld"
    await jurat.allow_judging()
    await jurat.request("DELETE", f"/runs/{run_id}/content")
    assert (await outcome(jurat, run_id)).state == "unmeasured"


async def test_it_is_withheld_from_a_key_that_may_not_read_content(judging):
    withheld = await outcome(judging, await judging.ingest(support_run()), narrowed=True)
    assert "content:read" in withheld.refusal.explain()
