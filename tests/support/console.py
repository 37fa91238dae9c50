"""The console as a browser without JavaScript uses it, and data for its pages."""

import json
import re
from html import unescape

from tests.support.client import GATED, succeeded
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

EXACT = {"check": "equals_expected"}


class Visitor:
    """It keeps its own cookies, since the HTTP client is shared."""

    def __init__(self, server):
        self.server, self.cookies, self.csrf = server, {}, ""

    async def request(self, method, path, headers=None, **options):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        response = await self.server.http.request(
            method,
            f"{self.server.url}/console{path}",
            headers={"Cookie": cookie, **(headers or {})},
            **options,
        )
        self.server.http.cookies.clear()
        self.cookies |= dict(re.findall(r"(jurat_\w+)=([\w.%-]*)", response.headers.get("set-cookie", "")))
        if token := re.search(r'name="csrf" value="(\w+)"', response.text):
            self.csrf = token[1]
        return response

    async def get(self, path):
        return await self.request("GET", path)

    async def post(self, path, **fields):
        return await self.request("POST", path, data={"csrf": self.csrf, **fields})

    async def follow(self, response):
        while response.status_code == 303:
            response = await self.get(response.headers["location"].removeprefix("/console"))
        return response

    async def read(self, path):
        """The page's text."""
        response = await self.follow(await self.get(path))
        assert response.status_code == 200, text_of(response)
        return text_of(response)

    async def sign_in(self, key, **fields):
        await self.get("/sign-in")
        return await self.post("/sign-in", key=key, **fields)


def text_of(response):
    return " ".join(unescape(re.sub("<[^>]*>", "", response.text)).split())


def hidden_fields(response, path):
    """What the page's form for this path sends without being typed."""
    form = re.search(f'action="/console{re.escape(path)}".*?</form>', response.text, re.S)[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))


async def signed_in(jurat):
    visitor = Visitor(jurat.server)
    response = await visitor.follow(await visitor.sign_in(jurat.key))
    assert "Sign out" in response.text, text_of(response)
    return visitor


async def waiting_call(jurat, model, trace=None, query="A-1042"):
    model.enqueue(replies.tool_use(("test__gated", {"query": query})))
    await jurat.start(GATED, await jurat.ingest(trace or support_run()))
    return (await jurat.pending_approvals())[0]


async def two_experiments(jurat, items=30):
    """`after` gets half of the items wrong that `before` got right, and fails its gate."""
    rows = [{"id": f"item-{n:02}", "input": "?", "expected": "yes"} for n in range(items)]
    body = "\n".join(map(json.dumps, rows))
    succeeded(await jurat.request("POST", "/datasets/orders/versions", content=body))
    steady = await jurat.evaluator({"check": "regex", "pattern": "."}, "answers_at_all")
    common = {
        "keep_outputs": True,
        "dataset": {"dataset_id": "orders", "version": 1},
        "evaluators": [steady, await jurat.evaluator(EXACT, "exact")],
        "gate": {"requirements": [{"evaluator": "exact", "statistic": "pass_rate", "floor": 0.8}]},
    }
    for name, right in (("before", items), ("after", items // 2)):
        await jurat.post("/experiments", {"experiment_id": name, **common})
        answers = [{"item_id": r["id"], "output": "yes" if n < right else "no"} for n, r in enumerate(rows)]
        await jurat.post(f"/experiments/{name}/answers", {"answers": answers, "last": True})

    async def finished():
        return all(each["finished_at"] for each in await jurat.items("/experiments"))

    await until(finished)


def links(response, text):
    """The paths under /console of the links whose text matches the pattern."""
    found = re.findall(r'<a [^>]*href="/console([^"]*)"[^>]*>(.*?)</a>', response.text, re.S)
    return [unescape(path) for path, inside in found if re.fullmatch(text, re.sub("<[^>]*>", "", inside))]
