"""Turns the form of a monitor into its settings, and back."""

from decimal import Decimal

from api.console.formatting import exact_dollars
from api.console.forms import validate
from api.console.typed import Typed, exact, where_lines
from engine.access import Caller
from engine.money import COST_UNIT
from engine.monitoring.monitors import MonitorConfig
from engine.validation import Invalid
from services.context import Context
from services.traces.runs import split_where

NEW_MONITOR = {name: str(MonitorConfig.model_fields[name].default) for name in ("window", "min_count")}
SHOWN_AT = {"floor": "limit", "ceiling": "limit", "score": "evaluator"}
_A_LIMIT = "Write a number such as 0.8, a share such as 80%, a time such as 1.5 s, or a cost such as $0.25."
_MILLISECONDS = {"ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000}


async def read_monitor(ctx: Context, caller: Caller, typed: Typed) -> MonitorConfig:
    if not typed["monitor_id"]:
        raise Invalid("monitor_id", "Give it a name, such as quality.")
    watched: dict[str, object] = {"score": typed["evaluator"].removeprefix("score:").strip()}
    unit = None
    if not typed["evaluator"].startswith("score:"):
        version = await typed.version(ctx, caller, "evaluator")
        watched = {"evaluator": {"evaluator_id": version.evaluator_id, "version": version.version}}
        unit = version.config.measures_in
    return validate(
        MonitorConfig,
        **watched,
        **typed.given("monitor_id", "criterion", "choice", "subject_kind", "statistic", "window"),
        **{"ceiling" if typed["side"] == "ceiling" else "floor": _limit(typed, unit)},
        min_count=typed.whole("min_count", 1, 10**9),
        where=split_where(ctx, typed.conditions("where")),
        enabled=not typed["paused"],
    )


def form_of(monitor: MonitorConfig, unit: str | None) -> Typed:
    limit = (monitor.ceiling or 0) if monitor.floor is None else monitor.floor
    written = f"{exact(limit, 100)}%" if unit == "%" else exact(limit)
    return Typed(
        monitor.model_dump(
            mode="json",
            exclude_none=True,
            include={"monitor_id", "criterion", "choice", "subject_kind", "statistic", "window"},
        ),
        evaluator=str(monitor.evaluator or f"score:{monitor.score}"),
        side="ceiling" if monitor.floor is None else "floor",
        limit=f"${exact_dollars(int(limit))}" if unit == COST_UNIT and not limit % 1 else written,
        min_count=str(monitor.min_count),
        where=where_lines(monitor.where),
        paused="on" * (not monitor.enabled),
    )


def figures_for(typed: Typed) -> dict[str, str]:
    """The statistics to choose from, by value. A monitor's own percentile is always among them."""
    usual = {"": "The usual one", "pass_rate": "Pass rate", "mean": "Mean"}
    return usual | {
        each: each for each in ("p50", "p90", "p95", "p99", typed["statistic"]) if each not in usual
    }


def _limit(typed: Typed, unit: str | None) -> float | str:
    """Reads a limit as the console prints one."""
    if typed["limit"].startswith("$"):
        return typed["limit"]
    scales = _MILLISECONDS if unit == "milliseconds" else {} if unit else {"%": Decimal("0.01")}
    suffix = next((each for each in scales if typed["limit"].endswith(each)), "")
    return float(typed.number("limit", _A_LIMIT, suffix) * scales.get(suffix, 1))
