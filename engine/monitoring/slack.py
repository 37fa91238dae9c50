"""Words a webhook message for Slack's incoming webhooks, in Block Kit.

Text from outside goes through `_name` or `_text`, and only into `verbatim` blocks, where Slack turns no bare
address or @word into a link or a mention. The top-level `text` cannot be verbatim, so it holds fixed words.
"""

import html
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from engine.evaluations.outcomes import BudgetLimit
from engine.monitoring.events import EventType

Data = Mapping[str, Any]
"""A message's `data` in the JSON format. One that an earlier release queued lacks the newer fields."""

_MAX_NAME_CHARS = 100
_MAX_TEXT_CHARS = 590
"""Escaping makes a character five at most, and a section holds 3,000."""


@dataclass(frozen=True)
class Wording:
    title: str
    sections: Callable[[Data], list[str]]
    link_text: str


def slack_body(json_body: bytes) -> bytes:
    message = json.loads(json_body)
    wording, data = WORDINGS[EventType(message["type"])], message["data"]
    footer = f"Project {_name(data['project'])}"
    if data["url"]:
        footer = f"<{_escape(data['url']).replace('|', '%7C')}|{wording.link_text}> · {footer}"
    elif "approval_id" in data:
        footer = f"Run `jurat approvals show {data['approval_id']}` · {footer}"
    blocks = [
        {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
        for text in (f"*{wording.title}*", *wording.sections(data), footer)
    ]
    body = {"text": wording.title, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}
    return json.dumps(body).encode()


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _text(value: object, limit: int = _MAX_TEXT_CHARS) -> str:
    """One line of text, in which nothing is a mention, a link or code."""
    line = "".join(each if each.isprintable() else " " for each in str(value)).replace("`", "'")
    return _escape(line if len(line) <= limit else f"{line[: limit - 1]}…")


def _name(value: object) -> str:
    """A name, as code, so that its underscores and colons are not read as styles or emoji."""
    return f"`{_text(value, _MAX_NAME_CHARS)}`"


def _time(iso_time: str) -> str:
    """Slack shows this in each reader's own time zone."""
    at = datetime.fromisoformat(iso_time)
    return f"<!date^{int(at.timestamp())}^{{date_short_pretty}} at {{time}}|{at:%F %H:%M} UTC>"


def _evaluator(data: Data) -> str:
    return _name("{evaluator_id}@{version}".format_map(data["evaluator"]))


def _subject(data: Data) -> str:
    kind = data["subject_kind"].removeprefix("SUBJECT_KIND_").removeprefix("AGENT_").replace("_", " ")
    return f"the {kind.lower()} {_name(data['subject_ref'])}"


def _approval(data: Data) -> list[str]:
    said = [f"{_evaluator(data)} asks to call {_name(data['tool_name'])}, to judge {_subject(data)}."]
    required, given = data.get("approvers_required", 1), data.get("approved_by", [])
    if given:
        said.append(
            f"Approved so far by {', '.join(map(_name, given))}. It needs {required - len(given)} more."
        )
    elif required > 1:
        said.append(f"It needs {required} different approvers.")
    if data.get("people_only"):
        said.append("Only a signed-in person may approve it.")
    return [*said, f"It expires {_time(data['expires_at'])}, and the evaluation then fails."]


def _failed_result(data: Data) -> list[str]:
    score = "" if data["score"] is None else f", with a score of {data['score']:.3g}"
    return [f"{_evaluator(data)} failed {_subject(data)}{score}."]


def _failed_evaluation(data: Data) -> list[str]:
    return [
        f"{_evaluator(data)} gave no score for {_subject(data)}: {_name(data['error_type'])}. "
        "Further errors like it are not reported this hour."
    ]


def _budget(data: Data) -> list[str]:
    owner, day = _text(data.get("budget_of", "organisation")), _text(data["day"])
    if data["limit"] == BudgetLimit.MONEY:
        said = (
            f"On {day}, the {owner}'s money cap had no room for the most that an evaluation could cost. "
            "Cheaper ones may still run."
        )
    else:
        said = f"On {day}, the {owner} used all of its judged evaluations, so no new one can start."
    return [f"{said} The budget resets at 00:00 UTC, and `jurat budget set` raises it sooner."]


def _monitor(data: Data) -> list[str]:
    watched = _evaluator(data) if data.get("evaluator") else _name(f"score:{data['score']}")
    watched += "".join(f" / {_name(data[part])}" for part in ("criterion", "choice") if data.get(part))
    statistic = "share" if data.get("choice") else data["statistic"].replace("_", " ")

    def figure(number: float) -> str:
        return (
            f"{round(number * 100, 1):g}%"
            if statistic in ("share", "pass rate")
            else f"{round(number, 3):,.12g}"
        )

    side, limit = ("most", data["ceiling"]) if data.get("floor") is None else ("least", data["floor"])
    found = f"It has {data['scored']:,} results, and needs {data['min_count']:,}."
    if data["value"] and data["scored"] >= data["min_count"]:
        found = f"It is {figure(data['value']['estimate'])}, over {data['scored']:,} results."
    said = [
        f"{_name(data['monitor_id'])} holds the {_text(statistic)} of {watched} to at {side} "
        f"{figure(limit)} over {_text(data['window'])}. {found}"
    ]
    if why := data.get("why"):
        sentences = [why["summary"], *(each["sentence"] for each in why["slices"] + why["scoring"])]
        said += [_text(sentence) for sentence in dict.fromkeys(sentences) if sentence]
    return said


def _test(data: Data) -> list[str]:
    return [f"The webhook {_name(data['webhook'])} works. Nothing needs doing."]


WORDINGS = {
    EventType.APPROVAL_REQUESTED: Wording("A tool call waits for approval", _approval, "Open the approval"),
    EventType.APPROVAL_PARTLY_APPROVED: Wording(
        "A tool call needs another approver", _approval, "Open the approval"
    ),
    EventType.APPROVAL_EXPIRING: Wording("An approval expires soon", _approval, "Open the approval"),
    EventType.RESULT_FAILED: Wording("A result was labelled fail", _failed_result, "Open the evaluation"),
    EventType.EVALUATION_FAILED: Wording(
        "An evaluation ended in an error", _failed_evaluation, "Open the evaluation"
    ),
    EventType.BUDGET_SPENT: Wording("A daily budget has run short", _budget, "Open the console"),
    EventType.MONITOR_FIRING: Wording("A monitor is firing", _monitor, "Open the monitors"),
    EventType.MONITOR_RESOLVED: Wording("A monitor is ok again", _monitor, "Open the monitors"),
    EventType.MONITOR_NO_DATA: Wording("A monitor has too few results", _monitor, "Open the monitors"),
    EventType.TEST: Wording("A test message from Jurat", _test, "Open the console"),
}
