"""Finding out why a target's traces are missing from its experiment, or were taken for production.

A *stray* is a run that the target began on its own. It is known by the experiment's key, which a command
sends its spans with. An endpoint has a key of its own, so its strays can only be guessed: they are fragments
that ran beside its runs, or runs that ask an item's question.
"""

from engine.access import Caller
from engine.experiments.experiment import MAX_ANSWERS, Experiment
from engine.experiments.trace_facts import TraceFacts
from engine.experiments.trace_problems import describe_traces
from engine.policy import ContentKind
from engine.traces.content import Role
from services.context import Context
from services.experiments import datasets
from services.tenancy import policy
from store.experiments import strays, trace_links
from store.traces import runs

_RUNS_READ = 200


async def explain_traces(ctx: Context, caller: Caller, experiment: Experiment) -> list[str]:
    async with ctx.db.read() as conn:
        facts = await trace_links.of_answers(conn, experiment)
        facts.had_key = await strays.had_key(conn, experiment)
    found = await _strays_of(ctx, caller, experiment, facts)
    facts.strays, facts.strays_sampled = len(found), sum(found.values())
    facts.stray_example = next(iter(found), None)
    return list(describe_traces(facts, experiment.trace_wait_seconds, experiment.reads_runs))


async def _strays_of(
    ctx: Context, caller: Caller, experiment: Experiment, facts: TraceFacts
) -> dict[str, bool]:
    """Returns their ids, and whether a rule selected each."""
    async with ctx.db.read() as conn:
        # Beside a trace that was continued, a provider SDK's lone span only repeats a model call.
        found = await strays.sent_with_its_key(conn, experiment, MAX_ANSWERS, bool(facts.lacking))
        if not facts.lacking:
            return found or await strays.fragments_beside(conn, experiment, _RUNS_READ)
    if facts.had_key:
        return found
    # Whether a run asked a given question is itself content.
    if policy.why_hidden(caller, await policy.get(ctx, caller), [ContentKind.MODEL_TRANSCRIPT]):
        return {}
    return await _asking_an_item(ctx, experiment)


async def _asking_an_item(ctx: Context, experiment: Experiment) -> dict[str, bool]:
    """The runs that arrived during the experiment, in which the user said what an item's user says."""
    async with ctx.db.read() as conn:
        candidates = await strays.arrived_meanwhile(conn, experiment, _RUNS_READ)
    if not candidates:
        return {}
    asked = {
        (*(each.content.strip() for each in item.history if each.role == "user"), item.input.strip())
        for item in await datasets.all_items(ctx, experiment.dataset)
        if isinstance(item.input, str)
    }
    matching = {}
    for run_id, was_sampled in candidates.items():
        found = await runs.load_with_content(ctx.db, ctx.reader, experiment.project_id, run_id)
        if found and (question := found[1].question):
            earlier = [p for p in found[1].transcript if p.earlier_turn and p.role is Role.USER]
            if tuple(passage.text.strip() for passage in (*earlier, question)) in asked:
                matching[run_id] = was_sampled
    return matching
