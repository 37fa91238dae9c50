"""Every command that the manual shows is one that `jurat` takes, and every link leads somewhere."""

import re
import shlex
from functools import cache

import pytest
import typer
from typer.core import TyperGroup

from cli.main import build, with_default_command
from tests.support.manual import FENCED, PAGES, code_in, shell_blocks

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def root():
    return typer.main.get_group(build())


def fault(line, is_whole):
    """Prose may name a command or a flag without its arguments. A line to be typed may not."""
    words = shlex.split(line, comments=True)
    end = next((n for n, word in enumerate(words) if word in ("|", ">", ">>", "&", "&&", "||")), None)
    command, words = root(), with_default_command(root(), words[1:end])
    while isinstance(command, TyperGroup) and words and not words[0].startswith("-"):
        if (name := words.pop(0)) not in command.commands:
            return f"there is no command {name}"
        command = command.commands[name]
    flags = {"--help", *(flag for each in command.params for flag in each.opts + each.secondary_opts)}
    if unknown := {word.partition("=")[0] for word in words if word.startswith("--")} - flags:
        return f"there is no {min(unknown)}"
    if not is_whole or "--help" in words:
        return None
    try:
        # Only the parser runs: the files that an example names need not exist.
        given, extra, _ = command.make_parser(typer.Context(command)).parse_args(words)
    except Exception as error:
        return str(error)
    missing = [each.name for each in command.params if each.required and not given.get(each.name)]
    return f"{missing} missing, {extra} left over" if missing or extra else None


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_every_command_parses(page):
    script = "".join(shell_blocks(page)).replace("\\\n", "")
    typed = re.findall(
        r"^ *(?:\w+=\S+ |docker compose (?:exec|run) .*?)*(jurat [a-z].*)", script, re.MULTILINE
    )
    named = [re.sub(r"[\[\]]", "", code) for code in code_in(prose(page)) if re.match(r"jurat\s", code)]
    faults = {line: fault(line, line in typed) for line in typed + named}
    assert {line: found for line, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    "line",
    [
        "jurat runs lsit",
        "jurat runs list --newest",
        "jurat runs show",
        "jurat explain A B",
        "jurat runs --since",
    ],
)
def test_a_wrong_command_is_caught(line):
    assert fault(line, is_whole=True)


@each_page
def test_every_relative_link_resolves(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
