"""The tools for datasets and experiments. A docstring here is what the model is told."""

from typing import Annotated

from pydantic import Field

from cli.mcp.arguments import Cursor, Name, Offset, RunId
from cli.mcp.replies import facts, page, shortened, text_from
from jurat.client import Api, Json, segment
from jurat.references import dataset_path

_ADDING_SECONDS = 300


def list_datasets(api: Api, cursor: Cursor = None) -> Json:
    """Lists the datasets, each at its newest version."""
    return page(
        api, "/datasets", lambda each: _version(each["newest"]) | facts(each, "baseline"), {"cursor": cursor}
    )


def read_dataset(
    api: Api, dataset: Annotated[str, Field(description="Such as refunds@2.")], cursor: Cursor = None
) -> Json:
    """Lists a dataset's items, with their long texts cut."""
    return page(api, f"{dataset_path(dataset)}/items", _item, {"cursor": cursor})


def add_runs_to_dataset(
    api: Api,
    dataset_id: Name,
    run_ids: Annotated[list[RunId], Field(min_length=1, max_length=25)],
    tags: list[str] | None = None,
) -> Json:
    """Makes test cases of runs, in a new version of a dataset. It creates the dataset if there is none."""
    body = {"run_ids": run_ids, "tags": tags or []}
    added = api.post(f"/datasets/{segment(dataset_id)}/runs", body, _ADDING_SECONDS)
    runs = [facts(each, "run_id", "change", "item_id", "notes") for each in added["runs"]]
    return {**_version(added["version"]), "is_new_version": added["created"], "runs": runs}


def list_experiments(api: Api, dataset_id: str | None = None, cursor: Cursor = None) -> Json:
    """Lists the experiments, newest first."""

    def row(experiment: Json) -> Json:
        named = facts(experiment, "experiment_id", "state", "is_baseline", "baseline_name", "created_at")
        return named | _version(experiment["dataset"])

    return page(api, "/experiments", row, {"dataset_id": dataset_id, "cursor": cursor})


def read_experiment(api: Api, experiment_id: Name, offset: Offset = 0) -> Json:
    """Gives an experiment's report: its scores, the items that changed, and its gate's verdict."""
    return text_from(api.get(f"/experiments/{segment(experiment_id)}/result")["text"], offset)


def _version(version: Json) -> Json:
    return {"dataset": f"{version['dataset_id']}@{version['version']}", "item_count": version["item_count"]}


def _item(item: Json) -> Json:
    """Unlike `facts`, it keeps empty values and exact numbers, since these are the user's own."""
    return shortened({name: value for name, value in item.items() if value is not None})
