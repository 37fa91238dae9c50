"""Reading the manual, so that tests can hold it and the product to each other."""

import re

from tests.support.server import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def shell_blocks(page):
    return [block for language, block in FENCED.findall(page.read_text()) if language == "sh"]


def code_in(text):
    return re.findall(r"`([^`]+)`", text)


def reference(heading):
    """The text under that heading of the API and settings page."""
    text = (ROOT / "docs/api-and-settings.md").read_text()
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def rows(text):
    """The cells of each table row that holds code, which no header does."""
    lines = (line for line in text.splitlines() if line.startswith("|") and "`" in line)
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def documented_routes():
    """By "METHOD /path" under /api/v1, the alternative sets of scopes that admit a key."""
    found = {}
    for table in reference("Routes").split("These are under `/api/v1")[1:]:
        prefix = table.partition("`")[0]
        for _, routes, scopes in rows(table):
            for route in code_in(routes):
                found[route.replace(" ", f" {prefix}")] = [set(code_in(s)) for s in scopes.split(" or ")]
    return found


def documented_body_limits():
    """In bytes, by the start of the path."""
    return {
        code_in(path)[0]: int(size.removesuffix(" MiB")) << 20 for path, size in rows(reference("Limits"))
    }
