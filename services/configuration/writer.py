"""Updates each part of a project to match its file, and records what changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel

from engine.access import Caller, Scope
from engine.budget import Budget, BudgetFile
from engine.configuration import Action, Change, ConfigPart, Document, FileErrors, differences, pin_evaluator
from engine.evaluators.versions import Definition, Evaluator, Version, VersionRef
from engine.monitoring.monitors import MonitorConfig
from engine.policy import Grid
from engine.sampling.rules import Rule, require_no_cycle, rule_id_of
from engine.validation import Invalid
from services.context import Context
from services.evaluations.start import require_kept_for
from services.evaluators.evaluators import NewEvaluator, rename, require_same, save_version
from services.monitoring import monitors as monitor_service
from services.problems import require
from services.sampling import rules as rule_service
from services.tenancy import budget as budget_service
from services.tenancy import policy as policy_service
from store.database import Connection, now
from store.evaluators import evaluators
from store.monitoring import monitors
from store.sampling import rules
from store.tenancy import policies


@dataclass
class Writer:
    ctx: Context
    caller: Caller
    conn: Connection
    errors: FileErrors
    other_rules: dict[str, Rule]
    other_monitors: dict[str, MonitorConfig]
    """With `other_rules`, what the project has that no file has defined so far."""
    changes: list[Change] = field(default_factory=list)
    defined: dict[str, list[Version]] = field(default_factory=dict)
    sampled: set[tuple[str, str]] = field(default_factory=set)
    """The evaluators and subject kinds that the folder has a rule for."""
    budget_files: dict[str | None, tuple[str, Budget]] = field(default_factory=dict)
    """By project, or None for the organisation."""

    @classmethod
    async def begin(cls, ctx: Context, caller: Caller, conn: Connection, errors: FileErrors) -> Self:
        project_rules = {rule.rule_id: rule for rule in await rules.of_projects(conn, [caller.project_id])}
        project_monitors = {
            m.config.monitor_id: m.config for m in await monitors.list_for_project(conn, caller.project_id)
        }
        return cls(ctx, caller, conn, errors, project_rules, project_monitors)

    async def evaluator(self, file: str, request: NewEvaluator, definition: Definition) -> None:
        conn, project_id, name = self.conn, self.caller.project_id, request.evaluator_id
        new = Evaluator(name, request.display_name or name, request.metric_name or name, request.kind, now())
        await evaluators.create(conn, project_id, new)
        evaluator = await evaluators.get(conn, project_id, name) or new
        require_same(evaluator, request)
        renamed = request.display_name not in (None, evaluator.display_name)
        if renamed and name in self.defined:
            raise Invalid("display_name", f"Give every file of {name} the same one.")
        if renamed:
            await rename(conn, self.caller, evaluator, new.display_name)
        found = await evaluators.find_defined_as(conn, project_id, name, definition)
        version = found or await save_version(conn, self.caller, evaluator, definition)
        self.errors.claim(str(version), file)
        self.defined.setdefault(name, []).append(version)
        detail = f"display_name: {evaluator.display_name} -> {new.display_name}" if renamed else None
        action: Action = "created" if not found else "updated" if renamed else "unchanged"
        self.changes.append(Change(action, ConfigPart.EVALUATOR, str(version), file, version.digest, detail))

    async def rule(self, file: str, document: Document) -> None:
        parsed = rule_service.NewRule.model_validate(pin_evaluator(document, self.defined))
        key = (parsed.evaluator.evaluator_id, parsed.subject_kind)
        in_use = [r.version for r in self.other_rules.values() if (r.evaluator_id, r.subject_kind) == key]
        version = await self._version(parsed.evaluator, in_use)
        self.errors.claim(f"the rule for {parsed.evaluator} on each {parsed.subject_kind.noun}", file)
        terms = rule_service.resolve(self.ctx, parsed, version)
        await require_kept_for(self.ctx, self.conn, version, terms.delay_span)
        before = self.other_rules.pop(rule_id_of(version, parsed.subject_kind), None)
        rule = await rule_service.save(self.conn, self.caller, version, parsed.subject_kind, terms)
        self.sampled.add(key)
        self._record_change(
            ConfigPart.RULE,
            rule_service.name_of(rule),
            file,
            before.terms if before else None,
            terms,
            version.digest,
        )

    async def monitor(self, file: str, document: Document) -> None:
        parsed = MonitorConfig.model_validate(pin_evaluator(document, self.defined))
        self.errors.claim(f"the monitor {parsed.monitor_id}", file)
        before = self.other_monitors.pop(parsed.monitor_id, None)
        in_use = [before.evaluator.version] if before and before.evaluator else []
        version = await self._version(parsed.evaluator, in_use) if parsed.evaluator else None
        config = monitor_service.resolve(self.ctx, parsed, version)
        await monitor_service.save(self.conn, self.caller, config)
        digest = version.digest if version else None
        self._record_change(ConfigPart.MONITOR, config.monitor_id, file, before, config, digest)

    async def policy(self, file: str, document: Document) -> None:
        self.errors.claim("the policy", file)
        grid = Grid.model_validate(document)
        before = (await policies.get(self.conn, self.caller.project_id)).grid
        if grid != before:
            require(self.caller, Scope.ADMIN)
            await policy_service.save(self.conn, self.caller, grid)
        self._record_change(ConfigPart.POLICY, "content", file, before, grid)

    async def budget(self, file: str, document: Document) -> None:
        """Sets a project's budget. The organisation's is only noted, since it must be locked last."""
        parsed = BudgetFile.model_validate(document)
        name, caps = parsed.project, parsed.caps
        self.errors.claim(f"the budget of {name}" if name else "the budget", file)
        self.budget_files[name] = file, caps
        if name:
            before = await budget_service.save_for_project(self.conn, self.caller, name, caps)
            self._record_change(ConfigPart.BUDGET, f"project {name}", file, before, caps)

    async def other_project_budgets(self, prune: bool) -> None:
        """Handles those that no file defined. A folder with no budget file at all leaves budgets alone."""
        for name in await budget_service.project_caps(self.conn, self.caller) if self.budget_files else ():
            if name not in self.budget_files:
                if prune:
                    await budget_service.save_for_project(self.conn, self.caller, name, None)
                action: Action = "deleted" if prune else "not_in_folder"
                self.changes.append(Change(action, ConfigPart.BUDGET, f"project {name}"))

    async def organisation_budget(self, file: str, caps: Budget) -> None:
        before = await budget_service.save(self.conn, self.caller, caps)
        self._record_change(ConfigPart.BUDGET, "daily", file, before, caps)

    async def finish(self, prune: bool) -> None:
        """Handles what no file defined. A rule moved to another version goes, or both would be paid for."""
        for rule in self.other_rules.values():
            moved = (rule.evaluator_id, rule.subject_kind) in self.sampled
            if moved or prune:
                await rule_service.remove(self.conn, self.caller, rule.rule_id)
            detail = "the folder's rule is on another version" if moved else None
            action: Action = "deleted" if moved or prune else "not_in_folder"
            self.changes.append(Change(action, ConfigPart.RULE, rule_service.name_of(rule), detail=detail))
        require_no_cycle(await rules.of_projects(self.conn, [self.caller.project_id]))
        for monitor_id in self.other_monitors:
            if prune:
                await monitor_service.remove(self.conn, self.caller, monitor_id)
            action = "deleted" if prune else "not_in_folder"
            self.changes.append(Change(action, ConfigPart.MONITOR, monitor_id))

    async def _version(self, ref: VersionRef, in_use: Sequence[int | str]) -> Version:
        """Finds the version with a digest. If several share it, one that is already in use is preferred.

        One is passed over if the folder now defines that digest with another provider.
        """
        defined = [each for each in self.defined.get(ref.evaluator_id, ()) if each.digest == ref.version]
        for exact in (*in_use, *(each.version for each in defined), ref.version):
            version = await evaluators.find_version(
                self.conn, self.caller.project_id, ref.evaluator_id, exact
            )
            if version is None or version.digest != ref.version:
                continue
            if version in defined or all(version.definition.runs_on(d.definition.provider) for d in defined):
                return version
        own = "".join(f" The folder's is {each.digest}." for each in self.defined.get(ref.evaluator_id, ()))
        raise Invalid("evaluator", f"Neither this folder nor this project has {ref}.{own}")

    def _record_change(
        self,
        part: ConfigPart,
        name: str,
        file: str,
        before: BaseModel | None,
        after: BaseModel,
        digest: str | None = None,
    ) -> None:
        changed = differences(before.model_dump(mode="json"), after.model_dump(mode="json")) if before else []
        action: Action = "created" if before is None else "updated" if changed else "unchanged"
        self.changes.append(Change(action, part, name, file, digest, "; ".join(changed) or None))
