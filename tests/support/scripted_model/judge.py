"""The default script: a judge that likes everything it reads."""

import json
import re

from tests.support.scripted_model.call import Call, Json
from tests.support.scripted_model.replies import (
    Reply,
    classification,
    draft,
    proposed_kinds,
    reasoned_verdict,
    user_turn,
    verdict,
)

_CRITERIA = re.compile(r"^Criteria: (\[.*\])$", re.MULTILINE)
_CHOICES = re.compile(r"^Choices: (\[.*\])$", re.MULTILINE)
_SPAN_ID = re.compile(r'"span_id":"([0-9a-f]{16})"')
_CONVERSATION = re.compile(r"^<conversation>\n(.*)\n</conversation>$", re.MULTILINE)
_INPUT = re.compile(r"^<input>\n(.*)\n</input>$", re.MULTILINE)
_SIMULATED = "A scripted stand-in wrote this message."


def dialogue_of(call: Call) -> list[str]:
    """The messages that a simulated user is asked to go on from. Empty for any other call."""
    found = _CONVERSATION.search(call.first_message)
    return [entry["text"] for entry in json.loads(found[1])["dialogue"]] if found else []


def is_drafting(call: Call) -> bool:
    return call.system.startswith("You improve the instructions of a judge")


def failures_shown(call: Call) -> list[Json]:
    """The failures that a model is asked to find kinds in. Empty for any other call."""
    found = _INPUT.search(call.first_message) if call.system.startswith("You group the failures") else None
    return json.loads(found[1])["failures"] if found else []


def _criteria(call: Call) -> list[Json]:
    line = _CRITERIA.search(call.system)
    return json.loads(line[1]) if line else []


def criterion_names(call: Call) -> list[str]:
    return [criterion["name"] for criterion in _criteria(call)]


def plausible_judge(call: Call) -> Reply:
    """Scores 0.9, or 1 for a criterion that has levels. On template 2 it gives reasons too.

    A classifier picks its first choice. A simulated user speaks once, and is then content. Failures are
    all of one kind.
    """
    if dialogue := dialogue_of(call):
        return user_turn("" if _SIMULATED in dialogue else _SIMULATED)
    if is_drafting(call):
        return draft("A scripted stand-in wrote these instructions.", 1)
    if failures := failures_shown(call):
        return proposed_kinds(("a scripted kind", [each["number"] for each in failures]))
    if choices := _CHOICES.search(call.system):
        return classification(json.loads(choices[1])[0]["name"])
    scores = {each["name"]: 1 if "levels" in each else 0.9 for each in _criteria(call)}
    return (reasoned_verdict if "(template 2)" in call.system else verdict)(
        scores,
        explanation="A scripted stand-in gave this verdict; no model read the run.",
        evidence=_SPAN_ID.findall(call.first_message)[:1],
    )
