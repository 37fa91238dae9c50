"""Prints the answer of `jurat why`."""

import shlex
from urllib.parse import parse_qsl, urlsplit

from cli.output import say
from jurat.client import Json

_OPTIONS = {"subject_kind": "kind", "slice": "runs"}


def print_why(answer: Json, with_commands: bool = True) -> None:
    later, earlier = _side(answer["later"], answer["after"]), _side(answer["earlier"], answer["before"])
    say(f"{answer['watched']}: {later} against {earlier}")
    say(answer["summary"], "bold")
    marked = [(f"{number}.", each) for number, each in enumerate(answer["slices"], 1)]
    for mark, finding in marked + [("!", each) for each in answer["scoring"]]:
        say("")
        say(f"{mark:<2} {finding['sentence']}", "yellow" if mark == "!" else "")
        if finding["overlaps"]:
            say(f"   It overlaps: {', '.join(finding['overlaps'])}")
        if finding["example_run_ids"]:
            say(f"   For example: {' '.join(finding['example_run_ids'])}")
        if finding["runs_url"] and with_commands:
            say(f"   List them: {_command(finding['runs_url'])}")
    tried = answer["slices_tried"]
    if notes := answer["notes"] + ([f"Slices tried, and corrected for: {tried:,}."] if tried else []):
        say("")
    for note in notes:
        say(note)


def _side(side: Json, figures: Json) -> str:
    name = side["experiment_id"] or f"{_time(side['since'])} to {_time(side['until'])} UTC"
    return f"{name} ({figures['count']:,} scored)"


def _time(iso_time: str) -> str:
    return iso_time[:19].replace("T", " ").removesuffix(":00")


def _command(runs_url: str) -> str:
    """The command that asks what the link asks."""
    words = ["jurat", "why"]
    for name, value in parse_qsl(urlsplit(runs_url).query):
        if name == "version":
            words[-1] += f"@{value}"
        elif name in ("evaluator_id", "score"):
            words.append(f"score:{value}" if name == "score" else value)
        else:
            words += [f"--{_OPTIONS.get(name, name.removesuffix('_id'))}", value]
    return shlex.join(words)
