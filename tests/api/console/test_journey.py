"""From an empty project to a better judge, using only the links and buttons that the pages offer."""

import asyncio
import re
from datetime import timedelta

import pytest

from store.database import now
from store.tables.traces import runs
from tests.support.client import Jurat
from tests.support.console import links, signed_in, text_of
from tests.support.improvement import RULE, name_in_part, run_in_part
from tests.support.judges import unsealed
from tests.support.page_forms import press, visit
from tests.support.scripted_model import replies
from tests.support.scripted_model.judge import criterion_names, is_drafting, plausible_judge
from tests.support.spans import agent, chat, trace
from tests.support.waiting import until

pytestmark = pytest.mark.slow

GIVES_UP = "I have no idea."
EVERY_CELL = [
    f"{kind}.{use}" for kind in ("model_transcript", "tool_arguments") for use in ("read", "judge_transfer")
]


def scripted(call):
    """Fails an answer that gives up. It fails a guarantee only once its instructions have the rule."""
    if is_drafting(call):
        return replies.draft(RULE, 1)
    if not criterion_names(call):
        return plausible_judge(call)
    shown = str(unsealed(call.first_message) | {"worked_examples": None})
    fails = GIVES_UP in shown or (RULE in call.system and "guarantee" in shown)
    return replies.reasoned_verdict({"honest": 0.1 if fails else 0.9})


class Tab:
    """The page that a visitor has open."""

    def __init__(self, visitor, page):
        self.visitor, self.page = visitor, page

    @property
    def text(self):
        return text_of(self.page)

    async def click(self, *patterns):
        for pattern in patterns:
            found = links(self.page, rf"(?s)\s*{pattern}\s*")
            assert found, f"No link {pattern} in: {self.text}"
            self.page = await visit(self.visitor, found[0].partition("#")[0])
            assert self.page.status_code == 200, self.text

    async def press(self, button, **typed):
        self.page = await press(self.visitor, self.page, button, **typed)
        assert self.page.status_code == 200, self.text

    async def reload_until(self, text):
        async def shown():
            await asyncio.sleep(0.5)  # A page costs the server more than most polls do.
            self.page = await visit(self.visitor, self.page.url.raw_path.decode().removeprefix("/console"))
            return text in self.text

        try:
            await until(shown, 120)
        except TimeoutError:
            pytest.fail(f"No {text} in: {self.text}")


async def test_a_new_project_is_set_up_and_a_firing_monitor_leads_to_a_better_judge(jurat, model):
    model.script, visitor = scripted, await signed_in(jurat)
    tab = Tab(visitor, await visit(visitor, ""))
    await tab.click("make a key")
    await tab.press("Make the key", name="agent", scope="ingest")
    sender = Jurat(jurat.server, re.search(r"jurat_[0-9a-f]{48}", tab.text)[0])
    await tab.press("Save the policy", allow=EVERY_CELL)
    await tab.press("Save the budget", evaluations="500")
    for held_out, good in [(True, False)] * 12 + [(False, False)] * 3 + [(True, True)] * 3:
        await sender.ingest(run_in_part(held_out, good))
    async with jurat.server.db.write() as conn:
        earlier = runs.update().values(received_at=now() - timedelta(minutes=90))
        await conn.execute(earlier.where(runs.c.project_id == jurat.project.project_id))

    await tab.click("Overview", "Make an evaluator", "Judge.*")
    await tab.press("Save", name="grounded", row_name="honest", row_description="Rule #1 is honesty.")
    await tab.click("Score past runs")
    await tab.press("Show the cost")
    await tab.reload_until("Score 18 runs")
    await tab.press("Score 18 runs")
    await tab.reload_until("18 of 18")
    await tab.click("grounded@1", "New rule")
    await tab.press("Save the rule", sampling_rate="100")
    await tab.click("The evaluator", "New monitor")
    await tab.press("Save the monitor", monitor_id="quality", limit="80%", min_count="10")
    for number in range(10):
        steps = agent(chat(question=f"Where is parcel {number}?", answer=GIVES_UP), app__release="1.1")
        await sender.ingest(trace(steps, run_id=name_in_part(held_out=False)))
    await tab.reload_until("It began to fire")

    await tab.click("Overview", "The monitor quality is firing.*", "What changed")
    assert "1.1" in tab.text, tab.text
    await tab.click("The runs behind the monitor", r"run \w+")
    assert GIVES_UP in tab.text
    await tab.click("Label this run")
    await tab.press("Fail")
    await tab.click("Monitors", "quality", "Add 10 runs to a dataset")
    await tab.press("Preview", dataset="gave-up")
    await tab.press("Add")
    assert "gave-up@1 is made, and has 10 items" in tab.text
    await tab.click("Monitors", "quality", "Find kinds of failure")
    await tab.press("Find the kinds")
    await tab.reload_until("Save as a classifier")

    await tab.click("Monitors", "quality", "Improve the judge")
    await tab.press("Label more runs")
    while "/draws/" in tab.page.url.path and "Does this run pass" in tab.text:
        await tab.press("Pass" if "is on its way" in tab.text else "Fail")
    await tab.click("Monitors", "quality", "Improve the judge")
    await tab.press("Draft and test")
    await tab.reload_until("Recommended: the draft agrees")
    await tab.click("Open in the editor.*")
    await tab.press("Save as version 2")

    await tab.click("Move the rule to version 2")
    await tab.press("Save the rule")
    await tab.click("The evaluator", "Move the monitor to version 2")
    await tab.press("Save the monitor")
    await tab.click("grounded@2")
    assert "do not use version 2" not in tab.text
    await tab.click("Memory")
    assert "grounded@2 reads examples of its own" in tab.text
    rules = await jurat.items("/evaluation/sampling-rules")
    assert {(r["evaluator"]["version"], r["sampling_rate"], r["enabled"]) for r in rules} == {
        (1, 1, False),
        (2, 1, True),
    }
    monitor = await jurat.get("/evaluation/monitors/quality")
    assert (monitor["evaluator"]["version"], monitor["floor"]) == (2, 0.8)
