"""Runs that fall in a chosen part of the labels, and a scripted judge that follows its instructions."""

import secrets
from dataclasses import replace

from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.improvement.parts import group_of, is_held_out
from engine.improvement.record import Improvement, LabelCounts
from engine.jobs.job import JobState, JobType
from services.jobs.jobs import new_job
from store.evaluators.evaluators import find_version
from store.jobs import jobs
from tests.support.judges import unsealed
from tests.support.scripted_model import replies
from tests.support.scripted_model.judge import criterion_names
from tests.support.spans import agent, chat, trace

IMPROVEMENTS = "/evaluation/improvements"
RULE = "Fail an answer that gives a guarantee."


def name_in_part(held_out, kind=SubjectKind.RUN, metric="grounded"):
    names = iter(lambda: SubjectName(kind, secrets.token_hex(16)), None)
    return next(name.ref for name in names if is_held_out(metric, group_of(name, None)) == held_out)


def run_in_part(held_out, good, session=None):
    """Its answer has a parcel number of its own, and says which part it is in."""
    parcel = f"{'HELD' if held_out else 'WORK'}{secrets.randbelow(10**9):09}"
    answer = f"Parcel {parcel} is on its way." if good else f"I guarantee that parcel {parcel} comes today."
    steps = agent(chat(answer=answer), **({"session__id": session} if session else {}))
    return trace(steps, run_id=name_in_part(held_out))


def obedient_judge(call):
    """Fails a guarantee if its instructions have the rule, and any parcel that they name. Passes the rest."""
    shown = unsealed(call.first_message)
    shown.pop("worked_examples", None)
    words = set(str(shown).split())
    named = words & {word for word in call.system.split() if word.startswith(("HELD", "WORK"))}
    fails = named or (RULE in call.system and "guarantee" in words)
    return replies.verdict(dict.fromkeys(criterion_names(call), 0.1 if fails else 0.9))


def cases_in(call):
    return unsealed(call.first_message, "input")["cases"]


async def ended_improvement(jurat, ref):
    """Stores a job that was cancelled at once, since a real one takes dozens of labels. Gives its id."""
    labels = LabelCounts(working=0, disagreements=0, tested=0, imported=0, unused={})
    async with jurat.server.db.write() as conn:
        version = await find_version(conn, jurat.project.project_id, ref["evaluator_id"], ref["version"])
        data = Improvement(test_on_imported=False, labels=labels, cases=())
        job = new_job(JobType.IMPROVE, version, version.definition, data)
        return (await jobs.create(conn, replace(job, state=JobState.CANCELLED))).job_id
