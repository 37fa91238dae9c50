"""Prints what `jurat evaluators improve` would do, and what it found."""

from cli.agreement_output import interval_of, print_changes
from cli.output import print_fields, say
from cli.references import version_name
from engine.improvement.wording import DECISIONS, UNUSED
from engine.money import dollars
from jurat.client import Json

_MOST_NAMED = 3


def outcome_text(job: Json) -> str:
    outcome: str = job["comparison"]["decision"] if job["state"] == "completed" else job["state"]
    return outcome.replace("_", " ")


def print_estimate(estimate: Json) -> None:
    cost = estimate["cost"]
    print_fields(
        {
            **_label_fields(estimate["labels"]),
            "Drafted by": f"{estimate['model']}, from {estimate['cases']} subjects of the working part",
            "Next try": _try_text(estimate["next_try"]),
            "Paid evaluations": cost["paid_evaluations"],
            "Cost": f"about {dollars(cost['likely_nanos'])}; the caps allow {dollars(cost['most_nanos'])}",
        }
    )
    if cost["shortfall"]:
        say(cost["shortfall"], "yellow")


def print_improvement(job: Json) -> None:
    draft, this_try, version = job["draft"], job["this_try"], version_name(job)
    print_fields(
        {
            "Job": f"{job['job_id']} ({job['state']}), which cost {dollars(job['cost_nanos'])}",
            **_label_fields(job["labels"]),
            "Try": this_try and _try_text(this_try),
            "Draft's examples": draft and _examples_text(draft),
            "Draft's digest": draft and draft["digest"],
        }
    )
    if job["comparison"]:
        _print_comparison(job["comparison"], version, job["recommended"])
    if imported := job["labels"]["imported"]:
        say(
            f"The test has {imported:,} imported labels. If they were picked for a judge's mistakes, any "
            "change shows a gain.",
            "yellow",
        )
    if draft and draft["quotes"] and job["file"]:
        say(
            f"The draft's instructions quote the text or notes of: {_named(draft['quotes'])}. Any reader "
            "sees a version's instructions, and erasure cannot reach them. Do not save them as they are.",
            "yellow",
        )
    if this_try and this_try["number"] == this_try["limit"]:
        renew = f"New labels renew the test: `jurat review start {version}`."
        say(f"These held-out labels are now worn out, and no later try will use them. {renew}", "yellow")
    if job["file_withheld"]:
        say(f"The draft is not shown. {job['file_withheld']}", "yellow")


def _print_comparison(found: Json, version: str, recommended: bool) -> None:
    total, by_version, by_draft = found["subjects"], found["judged_by_version"], found["judged_by_draft"]
    say(
        f"\nOf {total:,} held-out subjects, {version} judged {by_version:,} and the draft {by_draft:,}",
        "bold",
    )
    if by_version < total:
        say(f"Those that {version} did not judge are left out.")
    if by_draft < total:
        say("Each that the draft did not judge counts as its mistake.")
    if by_version and by_draft:
        print_changes(found["figures"], version, "draft")
        say("")
        gain = f"{interval_of(found['gain'], signed=True)}, at {_percent(found['confidence'])} confidence"
        fixed, broken = _counted(found["fixed"]), _counted(found["broken"])
        print_fields({"Gain in accuracy": gain, "Fixed": fixed, "Broken": broken})
    decision = found["decision"] if recommended or found["decision"] != "recommended" else "incomplete"
    say("\n" + DECISIONS[decision].format(version=version), "bold")
    if wrong := found["new_wrong_passes"]:
        say(f"Failures that the draft passes and {version} did not: {_counted(wrong)}.", "yellow")


def _label_fields(labels: Json) -> dict[str, object]:
    unused = "; ".join(f"{count:,} {UNUSED.get(why, why)}" for why, count in labels["unused"].items())
    return {
        "Working part": f"{labels['working']:,} labels, with {labels['disagreements']:,} disagreements",
        "Held-out test": f"{labels['tested']:,} labels",
        "Not used": unused or None,
    }


def _try_text(this_try: Json) -> str:
    return (
        f"{this_try['number']} of {this_try['limit']} on these held-out labels, "
        f"so a gain must show at {_percent(this_try['confidence'])} confidence"
    )


def _examples_text(draft: Json) -> str:
    counts = {"new": "new", "kept": "kept", "dropped": "dropped as erased or outside the working part"}
    return (
        ", ".join(f"{n} {how}" for name, how in counts.items() if (n := draft[f"{name}_examples"])) or "none"
    )


def _percent(share: float) -> str:
    return f"{share * 100:.4g}%"


def _counted(refs: list[str]) -> str:
    return f"{len(refs):,} ({_named(refs)})" if refs else "0"


def _named(refs: list[str]) -> str:
    return ", ".join(refs[:_MOST_NAMED]) + (", ..." if len(refs) > _MOST_NAMED else "")
