"""A worker's checks of itself, for `jurat doctor`: its database, models, prices and tool servers."""

import asyncio
from collections.abc import Iterable

from activities.contracts.worker import CheckupInput
from clients.mcp.servers import ToolServers
from clients.models.diagnosis import find_endpoint
from clients.models.profile import ModelProfile
from clients.models.registry import Models
from clients.telemetry import propagation_headers
from clients.urls import shown_url
from engine.checks import Check, failed, ok, warning
from engine.evaluations.outcomes import Failed, ProfileProblem
from engine.evaluations.reasons import PROFILE_REMEDIES, reason_for
from engine.evaluators.defaults import JudgeDefaults
from engine.evaluators.judge import DEFAULT_PROFILE
from engine.judge.messages import FaultKind, ModelFault, ModelRequest, UserMessage
from engine.judge.prompt_templates.v1 import REPLY_SCHEMA
from engine.judge.tools import SERVER_SEPARATOR, ToolError
from engine.usage import Usage
from services.context import WorkerContext
from services.evaluators.configured_tools import check_versions
from store.database import StoreUnavailable, now
from store.tenancy import projects

_TIMEOUT_SECONDS = 45
_TEST_CALL_TOKENS = 16
_REASONS_SHOWN = 10
_DEFAULT_KEYS = "ANTHROPIC_API_KEY or OPENAI_API_KEY"
_FINDINGS = {
    ProfileProblem.URL: "has the wrong URL",
    ProfileProblem.KEY: "has a key that was refused",
    ProfileProblem.MODEL: "names a model that its server does not have",
}
_MODEL_REMEDIES = {
    FaultKind.TRANSIENT: "Check its base_url and the worker's network, or wait out the provider's outage.",
    FaultKind.PERMANENT: "Check that the model takes structured output, or set structured_output = false.",
}
_API_NAMES = {"anthropic": "Anthropic's Messages API", "openai": "OpenAI's Chat Completions API"}


async def examine_worker(ctx: WorkerContext, params: CheckupInput) -> list[Check]:
    if name := params.only_profile:
        if name not in ctx.judge_defaults.profiles:
            return [failed("judge", f"The workers have no profile {name}.", f"Add [models.{name}] for them.")]
        return [await _check_profile(ctx.models, ctx.judge_defaults, name, params.call_model)]
    remedy = "Give the workers the API's JURAT_DATABASE_URL, and each deployment a task queue of its own."
    try:
        async with ctx.db.read() as conn:
            every = await projects.with_organisation_names(conn)
    except StoreUnavailable:
        return [failed("worker", "A worker answered, but it cannot reach its database.", remedy)]
    selected = [project for _, project in every if params.project_id in (None, project.project_id)]
    if params.project_id and not selected:
        return [failed("worker", "A worker answered, but its database lacks this project.", remedy)]
    names = [project.name for project in selected]
    judging, versions = await asyncio.gather(
        check_judging(ctx.models, ctx.judge_defaults, ctx.tools, names, params.call_model),
        check_versions(ctx, selected),
    )
    return [ok("worker", f"{ctx.orchestrator.client.identity} answered."), *judging, *versions]


async def check_judging(
    models: Models,
    defaults: JudgeDefaults,
    tools: ToolServers,
    project_names: Iterable[str],
    call_model: bool,
) -> list[Check]:
    servers = {server: project for project in project_names for server in tools.names(project)}
    checks = await asyncio.gather(
        *(_check_profile(models, defaults, name, call_model) for name in defaults.profiles),
        *(_check_tool_server(tools, project, server) for server, project in servers.items()),
    )
    judges, tool_servers = checks[: len(defaults.profiles)], checks[len(defaults.profiles) :]
    prices = dict.fromkeys(_check_price(defaults, name) for name in defaults.profiles)
    return [*judges, *prices, *(tool_servers or [ok("tool servers", "None is configured.")])]


async def _check_profile(models: Models, defaults: JudgeDefaults, name: str, call_model: bool) -> Check:
    model = defaults.profiles[name].model
    about = f"The profile {name} ({model})"
    if not models.is_configured(name):
        setting = _DEFAULT_KEYS if name == DEFAULT_PROFILE else f"api_key under [models.{name}]"
        # The default profile always exists, even where every judge names another.
        spare = name == DEFAULT_PROFILE and any(map(models.is_configured, defaults.profiles))
        remedy = f"Set {setting} for the workers, and restart them. Free evaluators work without it."
        return (warning if spare else failed)("judge", f"{about} has no key.", remedy)
    if not call_model:
        return ok("judge", f"{about} is configured. --call-model tries it.")
    messages = (UserMessage("This is a connection test."),)
    request = ModelRequest(model, "Answer briefly.", messages, (), REPLY_SCHEMA, _TEST_CALL_TOKENS)
    answer = await models.send(name, request, propagation_headers("checkup"), _TIMEOUT_SECONDS)
    if isinstance(answer, ModelFault):
        return await _diagnose(models.profiles[name], about, request, answer)
    return ok("judge", f"{about} answered a call.")


async def _diagnose(profile: ModelProfile, about: str, request: ModelRequest, fault: ModelFault) -> Check:
    """Says which of the profile's settings a failed call points at."""
    answered = f"answered {fault.status}" if fault.status else "could not be called"
    if fault.cause:
        return failed("judge", f"{about} {answered}.", reason_for(Failed(fault.cause)))
    headers = propagation_headers("checkup")
    if fault.problem is ProfileProblem.URL and (found := await find_endpoint(profile, request, headers)):
        remedy = f"Set its base_url to {shown_url(found.base_url or '')}"
        if found.provider == profile.provider:
            return failed("judge", f"{about} has the wrong path in its URL: it {answered}.", f"{remedy}.")
        detail = f"{about} has the wrong API style: its server speaks {_API_NAMES[found.provider]}."
        return failed("judge", detail, f'{remedy}, with provider = "{found.provider}".')
    if fault.problem:
        finding = _FINDINGS.get(fault.problem, "has a setting that its model refuses")
        return failed("judge", f"{about} {finding}: it {answered}.", PROFILE_REMEDIES[fault.problem])
    if fault.status is None and not fault.maybe_billed and fault.kind is FaultKind.TRANSIENT:
        answered = "could not be called: no server answers at its URL, or TLS failed"
    return failed("judge", f"{about} {answered}.", _MODEL_REMEDIES.get(fault.kind, "Check its settings."))


def _check_price(defaults: JudgeDefaults, name: str) -> Check:
    model = defaults.profiles[name].model
    if defaults.cost_nanos(name, model, Usage(), now()) is None:
        remedy = (
            f'Price it under [prices."{model}"] in the config file, or give the profile a priced_as, or '
            "free = true."
        )
        return failed("prices", f"{model} has no known price, so no judge may use it.", remedy)
    return ok("prices", f"{model} is {'free' if defaults.profiles[name].free else 'priced'}.")


async def _check_tool_server(tools: ToolServers, project: str, server: str) -> Check:
    try:
        listed = await asyncio.wait_for(tools.list_tools(project, server), _TIMEOUT_SECONDS)
    except TimeoutError:
        listed = ToolError.TIMEOUT
    if listed is ToolError.UNAUTHORIZED:
        remedy = f"Correct the headers under [tool_servers.{server}], and restart."
        return failed("tool servers", f"{server} refused Jurat's credentials (HTTP 401 or 403).", remedy)
    if isinstance(listed, ToolError):
        remedy = (
            f"Check the url, or the command and cwd, under [tool_servers.{server}] on the worker's machine."
        )
        return failed("tool servers", f"{server} did not list its tools ({listed}).", remedy)
    if stray := tools.stray_tables(server, listed):
        detail = f"{server} lists no tool for {', '.join(stray)}, so what is set there gates nothing."
        remedy = f"Use the name in `jurat tools list`, less its {server}{SERVER_SEPARATOR}, and restart."
        return failed("tool servers", detail, remedy)
    detail = f"{server} lists {len(listed)} tool{'s' * (len(listed) != 1)}."
    if checks := len(listed.checks):
        detail += f" It offers {checks} check{'s' * (checks != 1)}."
    if reasons := [f"{name} is not offered: {reason}." for name, reason in listed.not_offered.items()]:
        remedy = (
            f"Correct a tool on its server if a judge needs it. `jurat tools list` shows all {len(reasons)}."
        )
        return warning("tool servers", " ".join([detail, *reasons[:_REASONS_SHOWN]]), remedy)
    return ok("tool servers", detail)
