"""Exports a project's configuration as files. Applying them to the same project changes nothing."""

from collections import Counter
from collections.abc import Mapping

from pydantic import BaseModel, Field

from engine.access import Caller
from engine.configuration import Document, target_paths
from engine.evaluators.versions import Evaluator, Version
from engine.text import Text
from engine.validation import Strict
from services.configuration.apply import MAX_FILES
from services.configuration.equivalence import are_equivalent
from services.context import Context
from services.tenancy.budget import project_caps
from store.evaluators import evaluators
from store.monitoring import monitors
from store.sampling import rules
from store.tenancy import budgets, policies

_ALL = 2**31 - 1


class Folder(BaseModel):
    files: dict[str, Document]


class Present(Strict):
    files: dict[Text, Document] = Field(max_length=MAX_FILES)
    """The files that the folder holds now, by path."""


async def export(ctx: Context, caller: Caller, present: Mapping[str, Document]) -> Folder:
    """Exports the files. An item already in `present` keeps its path, and its wording if equivalent."""
    exported, versions = await _files(ctx, caller)
    files = {}
    for name, path in target_paths(exported, present).items():
        own, written = exported[name], present.get(path)
        same = written is not None and await are_equivalent(ctx, caller, written, own, versions.get(name))
        files[path] = present[path] if same else own
    return Folder(files=dict(sorted(files.items())))


async def _files(ctx: Context, caller: Caller) -> tuple[dict[str, Document], dict[str, Version]]:
    """Returns the files, and the version that each is about.

    For each evaluator, it exports the newest version and any other that a rule or a monitor uses.
    """
    project = caller.project
    async with ctx.db.read() as conn:
        project_rules = await rules.of_projects(conn, [project.project_id])
        project_monitors = [
            monitor.config for monitor in await monitors.list_for_project(conn, project.project_id)
        ]
        listed = await evaluators.of_project(conn, project.project_id, None, _ALL)
        grid = (await policies.get(conn, project.project_id)).grid
        budget = await budgets.get(conn, project.organisation_id) if project.is_first else None
        of_projects = await project_caps(conn, caller)
    by_name = {evaluator.evaluator_id: evaluator for evaluator, _ in listed}
    newest = [(evaluator.evaluator_id, count) for evaluator, count in listed if count]
    used = [(rule.evaluator_id, rule.version) for rule in project_rules]
    used += [(ref.evaluator_id, int(ref.version)) for config in project_monitors if (ref := config.evaluator)]
    versions = {key: await ctx.versions.get(project.project_id, *key) for key in (*newest, *used)}
    current = {name: versions[name, number].digest for name, number in newest}

    def stem(version: Version) -> str:
        # "+" sorts before ".", so an earlier version is applied before the newest.
        if version.digest == current[version.evaluator_id]:
            return version.evaluator_id
        return f"{version.evaluator_id}+{version.digest.partition(':')[2][:12]}"

    count = Counter(name for name, _ in {(v.evaluator_id, v.digest) for v in versions.values()})

    def reference(version: Version) -> str:
        name = version.evaluator_id
        return name if count[name] == 1 else f"{name}@{version.digest}"

    about = {f"evaluators/{stem(version)}.yaml": version for version in versions.values()}
    files = {name: _evaluator(by_name[version.evaluator_id], version) for name, version in about.items()}
    for rule in project_rules:
        version = versions[rule.evaluator_id, rule.version]
        name = f"rules/{stem(version)}.{rule.subject_kind.name.lower()}s.yaml"
        about[name] = version
        files[name] = {
            "evaluator": reference(version),
            "subject_kind": rule.subject_kind.value,
            **rule.terms.model_dump(mode="json", exclude_defaults=True),
        }
    for config in project_monitors:
        name = f"monitors/{config.monitor_id}.yaml"
        files[name] = config.model_dump(
            mode="json", exclude_none=True, exclude=None if config.where else {"where"}
        )
        if config.evaluator:
            about[name] = versions[config.evaluator.evaluator_id, int(config.evaluator.version)]
            files[name]["evaluator"] = reference(about[name])
    if grid:
        files["policy.yaml"] = grid.model_dump(mode="json")
    if budget:
        files["budget.yaml"] = budget.model_dump(mode="json", exclude_none=True)
    for name, caps in of_projects.items():
        files[f"budgets/{name}.yaml"] = {"project": name, **caps.model_dump(mode="json", exclude_none=True)}
    return files, about


def _evaluator(evaluator: Evaluator, version: Version) -> Document:
    name = evaluator.evaluator_id
    names = {"display_name": evaluator.display_name, "metric_name": evaluator.metric_name}
    given: Document = {field: value for field, value in names.items() if value != name}
    return {
        "evaluator_id": name,
        **given,
        "kind": evaluator.kind.value,
        "config": version.definition.portable,
    }
