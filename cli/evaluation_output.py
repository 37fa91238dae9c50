"""An evaluation, a result or an approval, shown to a person."""

from cli.output import moment, plain, print_fields
from cli.references import version_name
from engine.money import dollars
from engine.plurals import counted
from jurat.client import Json
from jurat.text import call_text


def label_text(holder: Json) -> str:
    """A result's or a reviewer's label, or its choices if it has those instead."""
    if holder.get("origin") == "job" and holder["label"] == "classified":
        return "see its job"
    return (
        (", ".join(holder["choices"]) or "no choice")
        if holder["label"] == "classified"
        else str(holder["label"])
    )


def result_text(result: Json) -> str:
    """Such as "0.9 pass", "120 milliseconds" or "billing"."""
    if result["score"] is None:
        return label_text(result)
    return f"{plain(result['score'])} {result['unit'] or result['label']}"


def explanation_text(result: Json) -> str:
    """The explanation, or why it is hidden."""
    hidden = result["explanation_withheld"]
    return f"(not shown) {hidden}" if hidden else result["explanation"] or "(none given)"


def print_result(result: Json) -> None:
    marks = [name for name in ("stale", "narrowed", "superseded") if result[name]]
    parts = (result["provenance"] or {}).get("evidence_parts", 1)
    print_fields(
        {
            "Choices" if result["score"] is None else "Score": result_text(result),
            "Marked": marks or None,
            "Evaluator": version_name(result),
            "Subject": result["subject_ref"],
            "Explanation": explanation_text(result),
            "Criteria": [f"{each['name']} {plain(each['score'])}" for each in result["criteria"]] or None,
            **{plain(f"Reason for {each['name']}"): each.get("reason") for each in result["criteria"]},
            "Warning": result.get("warning"),
            "Read in": f"{parts} parts" if parts > 1 else None,
            "Evidence": [reference["span_id"] for reference in result["evidence"]] or None,
            **_spending(result["provenance"]),
            "Evaluation": result["evaluation_id"],
        }
    )


def print_evaluation(evaluation: Json) -> None:
    if evaluation["result"]:
        print_result(evaluation["result"])
        return
    print_fields(
        {
            "State": evaluation["state"],
            "Due": f"{moment(evaluation['due_at'])} UTC" if evaluation["state"] == "scheduled" else None,
            "Batched": "yes, so it may take 24 hours" if evaluation.get("batched") else None,
            "Error type": evaluation["error_type"],
            "Reason": evaluation["reason"],
            "Queued for": evaluation.get("waits_for"),
            "Waits for budget": evaluation.get("waits_for_budget"),
            "Evaluator": version_name(evaluation),
            "Subject": evaluation["subject_ref"],
            **_spending(evaluation["provenance"]),
            "Evaluation": evaluation["evaluation_id"],
            "Workflow": evaluation["workflow_id"],
        }
    )


def print_approval(approval: Json, more: dict[str, object] | None = None) -> None:
    decided = approval["decided_by"] and f"{approval['decided_by']}, at {moment(approval['decided_at'])} UTC"
    print_fields(
        {
            "Approval": approval["approval_id"],
            "State": approval["state"],
            "Call": call_text(approval),
            "Evaluator": version_name(approval),
            "Subject": approval["subject_ref"],
            "Evaluation": approval["evaluation_id"],
            "Expires": f"{moment(approval['expires_at'])} UTC" if approval["state"] == "pending" else None,
            "Needs": still_needed(approval),
            **_approvers(approval),
            "Decided by": decided,
            "Reason": approval["reason"],
            **(more or {}),
        }
    )


def still_needed(approval: Json) -> str | None:
    """Such as "1 more approver, of 2". None if one approval by anyone will do, or the wait is over."""
    required, people_only = approval.get("approvers_required", 1), approval.get("people_only")
    if approval["state"] != "pending" or (required == 1 and not people_only):
        return None
    left = required - len(approval["approvers"])
    needed = (
        counted(left, "more approver") + f", of {required}" if left < required else counted(left, "approver")
    )
    return f"{needed}, signed in to the console" if people_only else needed


def _approvers(approval: Json) -> dict[str, object]:
    several = approval["approvers"] if approval.get("approvers_required", 1) > 1 else ()
    return {
        f"Approver {number}": f"{each['name']}, at {moment(each['approved_at'])} UTC"
        + (f": {each['reason']}" if each["reason"] else "")
        for number, each in enumerate(several, 1)
    }


def tool_counts(outcomes: Json | None) -> str:
    """Such as "2 ran, 1 rejected"."""
    return ", ".join(f"{count} {outcome}" for outcome, count in (outcomes or {}).items() if count)


def _spending(provenance: Json) -> dict[str, object]:
    if not provenance or not provenance["attempts"]:
        return {}
    usage = provenance["usage"]
    tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
    tools = tool_counts(provenance.get("tool_outcomes")) or provenance["tool_calls"]
    calls = f"model calls: {provenance['attempts']}, tool calls: {tools}"
    price = f"{dollars(provenance['cost_nanos'])}{' in a batch' if provenance.get('batched') else ''}"
    return {"Model": provenance["model"], "Cost": f"{price} ({tokens}; {calls})"}
