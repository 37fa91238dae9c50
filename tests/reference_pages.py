"""Writes the pages in docs/reference/ from the app's routes and the settings model.

    python -m tests.reference_pages

A route or setting is described by the first line of its docstring. One whose name says it all needs none.
"""

import ast
import asyncio
import inspect
import re
from itertools import combinations, pairwise
from types import SimpleNamespace

from fastapi.routing import iter_route_contexts

from api.app import create_app
from engine.access import Caller, Scope
from server.settings import Settings
from services.problems import Problem
from tests.support.manual import ROUTES_PAGE, SETTINGS_PAGE

COMMAND = "python -m tests.reference_pages"
NOTICE = f"<!-- Generated from the code by `{COMMAND}`. Do not edit. -->\n\n"

TOPICS = {
    "traces": ("Traces", "sending-traces.md"),
    "runs": ("Runs", "runs.md"),
    "search": ("Search", "search.md"),
    "evaluators": ("Evaluators", "evaluators.md"),
    "evaluations": ("Evaluations and results", "evaluators.md"),
    "approvals": ("Approvals", "approvals.md"),
    "workbench": ("Trials", "workbench.md"),
    "outside scores": ("Outside scores", "outside-scores.md"),
    "sampling": ("Sampling", "sampling.md"),
    "summaries": ("Summaries", "monitors.md"),
    "monitors": ("Monitors and webhooks", "monitors.md"),
    "kinds of failure": ("Kinds of failure", "kinds-of-failure.md"),
    "datasets": ("Datasets", "datasets.md"),
    "experiments": ("Experiments", "experiments.md"),
    "calibration": ("Calibration", "calibration.md"),
    "improvements": ("Improving a judge", "improving-a-judge.md"),
    "configuration": ("Configuration", "configuration-in-git.md"),
    "policy": ("Content policy", "policy-and-budget.md"),
    "budget": ("Budget", "policy-and-budget.md"),
    "keys": ("Keys", "policy-and-budget.md"),
    "audit": ("Audit log", "audit-log.md"),
    "erasure": ("Erasure and retention", "erasure.md"),
    "health": ("Health", "operations.md"),
}
"""The heading and the page of the manual for each tag of the API."""

SETTING_PAGES = {
    "masking.md": "redact",
    "models.md": "judge_|anthropic_|openai_|models",
    "tool-servers.md": "tool_servers",
    "webhooks.md": "webhooks",
    "runs.md": "prices|.*settle_|.*_attributes",
    "overload.md": "max_queue_|max_concurrent_",
    "sampling.md": "max_|tick_",
    "search.md": "search",
    "sign-in.md": "sign_in",
    "experiments.md": "check_seconds",
    "erasure.md": ".*_retention_",
    "operations.md": "database_|bootstrap_|temporal_|metrics_|telemetry_",
}
"""The page that explains the settings whose names start so."""

VERBS = {
    "get": "Returns the",
    "put": "Replaces the",
    "create": "Creates a new",
    "add": "Adds the given",
    "give": "Stores a",
}

ROUTES_INTRO = """# Routes

Every path here is under `/api/v1`. A `{version}` is a version's number or its digest. "Scope" is what the key
must have. To read [content](../policy-and-budget.md), or anything derived from it, the key also needs
`content:read`, and the project's policy must allow it.

[API and settings](../api-and-settings.md) covers keys, errors and paging, and says how to get each route's
parameters and body. Outside `/api/v1` are the [OTLP routes](../sending-traces.md) and the
[health probes](../operations.md).
"""

SETTINGS_INTRO = """# Settings

Set each of these as an environment variable, or in the [config file](../api-and-settings.md#settings).

| Variable | Default | Meaning | See |
|---|---|---|---|
"""


def api_routes():
    app = create_app(SimpleNamespace(db=None, metrics=None))
    routes = iter_route_contexts(app.routes)
    return [route for route in routes if route.path.startswith("/api/v1/") and route.path != app.openapi_url]


def sentence_from_name(function_name):
    """`get_run` gives "Returns the run.", and `list_runs` gives "Lists the runs."."""
    verb, *noun = function_name.split("_")
    return " ".join([VERBS.get(verb, f"{verb.capitalize()}s the"), *noun]) + "."


async def admits(route, scopes):
    """Whether the route's `caller` dependency lets in a key with these scopes."""
    (check,) = (each.call for each in route.dependant.dependencies if each.name == "caller")
    caller = Caller(project=None, key_id="", key_name="", scopes=frozenset(scopes))
    try:
        await check(SimpleNamespace(state=SimpleNamespace(caller=caller)), None)
    except Problem:
        return False
    return True


async def scope_cell(route, also):
    for size in range(len(Scope) + 1):
        if enough := [each for each in combinations(Scope, size) if await admits(route, each)]:
            options = (" and ".join(f"`{scope}`" for scope in (*each, *also)) for each in enough)
            return " or ".join(options) or "any"
    raise AssertionError(f"No key may call {route.path}.")


async def route_row(route):
    (method,) = route.methods
    summary = (inspect.getdoc(route.endpoint) or sentence_from_name(route.name)).partition("\n")[0]
    # A route that checks a second scope in its body says so in these words.
    second_scope = r" Also needs `([\w:]+)`\."
    scopes = await scope_cell(route, re.findall(second_scope, summary))
    path = route.path_format.removeprefix("/api/v1")
    return f"| `{method} {path}` | {scopes} | {re.sub(second_scope, '', summary)} |\n"


async def routes_page():
    rows = {tag: [] for tag in TOPICS}
    for route in sorted(api_routes(), key=lambda route: (route.path_format, *route.methods)):
        rows[route.tags[0]].append(await route_row(route))
    text = ROUTES_INTRO
    for tag, (heading, page) in TOPICS.items():
        text += f"\n## {heading}\n\nSee [{page}](../{page}).\n\n"
        text += "| Route | Scope | What it does |\n|---|---|---|\n" + "".join(rows[tag])
    return text


def field_docstrings(model):
    found = {}
    for base in reversed(model.__mro__):
        if getattr(base, "__pydantic_fields__", None):
            (definition,) = ast.parse(inspect.getsource(base)).body
            for field, after in pairwise(definition.body):
                if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                    found[field.target.id] = after.value.value.partition("\n")[0]
    return found


def default_cell(name, field):
    if name == "data_dir":
        return "`~/.local/share/jurat`"  # The real default names the home folder of whoever runs this.
    default = field.get_default(call_default_factory=True)
    return "none" if default in (None, {}, ()) else f"`{str(default).lower()}`"


def settings_page():
    docstrings, rows = field_docstrings(Settings), []
    for name, field in Settings.model_fields.items():
        variable = (field.validation_alias or f"jurat_{name}").upper()
        meaning = docstrings.get(name) or f"The {name.replace('_', ' ')}.".replace(
            "temporal", "Temporal"
        ).replace("api", "API")
        see = "".join(
            f"[{page}](../{page})" for page, start in SETTING_PAGES.items() if re.match(start, name)
        )
        rows.append(f"| `{variable}` | {default_cell(name, field)} | {meaning} | {see} |\n")
    return SETTINGS_INTRO + "".join(sorted(rows))


async def pages():
    return {ROUTES_PAGE: NOTICE + await routes_page(), SETTINGS_PAGE: NOTICE + settings_page()}


if __name__ == "__main__":
    for path, text in asyncio.run(pages()).items():
        path.write_text(text)
