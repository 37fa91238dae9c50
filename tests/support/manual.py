"""Reading the manual, so that tests can hold it and the product to each other."""

import re

from tests.support.server import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("examples/*/*.md")]
ROUTES_PAGE = ROOT / "docs/reference/routes.md"
SETTINGS_PAGE = ROOT / "docs/reference/settings.md"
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
    return {
        route.strip("`"): [set(code_in(each)) for each in scopes.split(" or ")]
        for route, scopes, _ in rows(ROUTES_PAGE.read_text())
    }


def documented_body_limits():
    """In bytes, by the start of the path."""
    return {
        code_in(path)[0]: int(size.removesuffix(" MiB")) << 20 for path, size in rows(reference("Limits"))
    }
