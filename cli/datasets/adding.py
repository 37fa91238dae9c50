"""What `jurat datasets add-runs` does: make the items, verify them, and add them to a dataset and a file."""

from dataclasses import asdict, replace

from cli.datasets.suite_file import SuiteFile
from cli.datasets.verify import Verification, verify
from engine.datasets.additions import Change
from engine.datasets.items import Item
from engine.datasets.reproduction import Reproduced
from jurat.client import Api, Json, segment
from jurat.errors import JuratError, Refused
from jurat.experiments.remote import SLOW_SECONDS

NOT_ADDED = "not_added"
"""The `change` of a run whose case did not reproduce."""


def add_runs(
    api: Api, name: str, body: Json, file: SuiteFile | None, how: Verification | None, dry_run: bool
) -> Json:
    """Returns the server's answer, with what the verification and the file add to it."""
    path = f"/datasets/{segment(name)}"
    if not (dry_run or file or how):
        return _add_directly(api, path, body)
    answer = api.post(f"{path}/runs/preview", body, SLOW_SECONDS) | {"created": False}
    runs = [run for run in answer["runs"] if run["item"]]
    if file:
        items = [_item(run) for run in runs]
        for run, addition in zip(runs, file.additions(items, once_each="filter" in body), strict=True):
            run["file_change"] = addition.change
            if addition.change is Change.REPAIRED:  # It is to be verified with the file's expectations.
                run["item"] = addition.item.as_json()
    if dry_run:
        return answer
    new = [run for run in runs if Change(run["change"]).is_new or _is_new_to_the_file(run)]
    if how and new:
        new = _verified(api, answer, new, how)
    elif how:
        answer["notes"] = ["Nothing was verified, because no case is new. The target was not called."]
    if file:
        written, rewritten = file.add([_item(run) for run in new if _is_new_to_the_file(run)])
        answer["file"] = {"path": str(file.path), "written": written, "rewritten": rewritten}
    if stored := [_item(run).as_json() for run in new if Change(run["change"]).is_new]:
        added = api.post(f"{path}/items", {"items": stored}, SLOW_SECONDS)
        answer |= {"version": added["version"], "created": added["created"]}
    return answer | {"runs": [run | {"item": None} for run in answer["runs"]]}


def verification_exit_code(answer: Json) -> int:
    """0 if every case reproduced, 1 if some passed, and otherwise 3 if some could not be told or made."""
    outcomes = {run["verification"]["outcome"] for run in answer["runs"] if "verification" in run}
    if Reproduced.NO in outcomes:
        return 1
    skipped = any(run["change"] == Change.SKIPPED for run in answer["runs"])
    return 3 if skipped or Reproduced.UNKNOWN in outcomes else 0


def _add_directly(api: Api, path: str, body: Json) -> Json:
    try:
        return api.post(f"{path}/runs", body, SLOW_SECONDS)
    except Refused as refused:
        if refused.code != "nothing_to_add":
            raise
        return refused.problem["selection"] | {"version": None, "created": False}


def _verified(api: Api, answer: Json, runs: list[Json], how: Verification) -> list[Json]:
    """Notes each run's verification, and returns those that reproduced."""
    if not how.evaluators:
        if not answer["failed_by"]:
            raise JuratError("That evaluator's failures have gone. Give --evaluator.")
        how = replace(how, evaluators=[answer["failed_by"]])
    items = {run["item_id"]: _item(run) for run in runs}
    verified = verify(api, list(items.values()), how)
    answer["experiment_id"], answer["notes"], found = verified.experiment_id, verified.notes, verified.by_item
    for run in runs:
        run["verification"] = asdict(found[run["item_id"]])
    rejected = {item_id for item_id, each in found.items() if each.outcome is not Reproduced.YES}
    for run in runs:
        if run["item_id"] in rejected:
            if Change(run["change"]).is_new:
                run["change"] = NOT_ADDED
            if _is_new_to_the_file(run):
                run["file_change"] = NOT_ADDED
    return [run for run in runs if run["item_id"] not in rejected]


def _is_new_to_the_file(run: Json) -> bool:
    return Change(run.get("file_change", Change.KNOWN)).is_new


def _item(run: Json) -> Item:
    return Item.model_validate({name: value for name, value in run["item"].items() if name != "withheld"})
