"""Erasing the dataset items that were made from runs, with experiments' answers to them."""

from collections import Counter
from collections.abc import Collection

from engine.experiments.experiment import Experiment, ExperimentState
from services.traces.erasure import erase_evaluations
from store.database import Connection
from store.erasure import item_answers, items, run_users
from store.experiments import experiments
from store.traces import erasure


async def erase_made_from(
    conn: Connection, project_id: str, run_ids: Collection[str]
) -> tuple[Counter[str], set[str]]:
    """Returns the counts of what it removed, and the runs that answered or judged the items. Erase them next.

    A repeat counts nothing and returns the same runs, so a caller that was interrupted loses none.
    """
    await items.lock(conn, project_id)
    removed, answering = Counter(items=len(await items.made_from(conn, project_id, run_ids))), set[str]()
    by_version = await items.erase(conn, project_id, run_ids)
    for experiment in await experiments.lock_on_versions(conn, by_version):
        item_ids = by_version[experiment.dataset.key]
        answering |= await item_answers.run_ids(conn, experiment, item_ids)
        removed += await erase_verdicts(conn, experiment, item_ids, answering)
        removed += Counter(answers=await item_answers.end(conn, experiment, item_ids))
        if experiment.state is ExperimentState.RUNNING:
            await experiments.mark_due(conn, experiment)
    await run_users.prune(conn, project_id, run_ids)
    return removed, answering


async def erase_verdicts(
    conn: Connection, experiment: Experiment, item_ids: Collection[str], calls: set[str]
) -> Counter[str]:
    """Erases what judges wrote about these items' answers, and adds their calls' traces to `calls`."""
    judged = await item_answers.lock_evaluations(conn, experiment, item_ids)
    calls |= await erasure.judge_calls(conn, experiment.project_id, judged)
    return await erase_evaluations(conn, judged)
