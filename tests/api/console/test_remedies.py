"""Messages advise commands, and the console shows links in their place."""

import ast
import re
from pathlib import Path

from api.console.remedies import REMEDIES, Part, with_links
from engine.budget import BudgetLimit
from engine.evaluations.outcomes import OverBudget
from engine.evaluations.reasons import how_to_raise
from tests.support.console import signed_in

ROOT = Path(__file__).parents[3]


def messages():
    """The strings in the source, less its docstrings. `grounded@1` stands for each value in an f-string."""
    for path in (path for package in ("engine", "services") for path in (ROOT / package).rglob("*.py")):
        if not re.search(r"`jurat |--\w", source := path.read_text()):
            continue
        nodes = list(ast.walk(ast.parse(source)))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                yield "".join(
                    each.value if isinstance(each, ast.Constant) else "grounded@1" for each in node.values
                )
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                yield node.value


def test_each_remedy_matches_a_real_message_that_no_earlier_one_has_taken():
    left = [*messages(), how_to_raise(OverBudget(BudgetLimit.NO_BUDGET))]
    for remedy in REMEDIES:
        assert any(re.search(remedy.pattern, each) for each in left), remedy.pattern
        left = [re.sub(remedy.pattern, "", each) for each in left]


def test_a_page_is_linked_only_for_someone_who_may_open_it():
    advice = "Score earlier ones with `jurat backfill grounded@2`. `jurat doctor` checks the rest."
    assert Part("backfill", "/backfills/new?evaluator=grounded@2") in with_links(advice, lambda *_: True)
    for can in (None, lambda *_: False):
        texts, paths = zip(*with_links(advice, can), strict=True)
        assert "".join(texts) == "Score earlier ones with a backfill. `jurat doctor` checks the rest."
        assert not any(paths)


async def test_each_link_opens_with_its_scopes_and_an_error_page_has_one(jurat):
    pages = {remedy.page for remedy in REMEDIES if remedy.page}
    for scope in {scope for page in pages for scope in page.scopes}:
        visitor = await signed_in(await jurat.with_scopes(scope))
        for path in (re.split("[?#]", page.path)[0] for page in pages if scope in page.scopes):
            assert (await visitor.get(path)).status_code == 200, (path, scope)
    missing = await (await signed_in(jurat)).get("/monitors/gone")
    assert missing.status_code == 404 and 'href="/console/monitors">Monitors</a> lists them' in missing.text
