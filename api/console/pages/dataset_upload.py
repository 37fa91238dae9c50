"""The form that stores an uploaded file as a dataset, or as a new version of one."""

from fastapi import Request, Response, UploadFile

from api.auth import Configurer
from api.console.dataset_names import dataset_name, named_after
from api.console.forms import Field, catch_problem
from api.console.rendering import render
from api.console.routing import pages
from api.dependencies import AppContext
from engine.files.problems import FileError
from engine.files.records import MAX_FILE_BYTES, Format
from engine.validation import Invalid
from services.experiments import datasets

MAX_UPLOAD_MIB = 16
"""Less than the API takes, since a form's body is not checked for how much memory it would take to parse."""

router = pages("/upload-dataset")
# A larger body is refused in plain text. Up to this size, the form can say what is wrong.
router.max_body_size = MAX_FILE_BYTES


@router.get("")
async def show_form(request: Request, caller: Configurer, name: str = "") -> Response:
    values = {"dataset_id": name, "columns": "", "stored": None, "most": MAX_UPLOAD_MIB}
    return await render(request, "upload_dataset", None, **values)


@router.post("")
async def upload(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    file: UploadFile | None = None,
    name: Field = "",
    columns: Field = "",
) -> Response:
    """Renders the outcome directly. A reload sends the same items, and those make no second version."""
    stored = None
    with catch_problem() as caught:
        if not (file and file.filename):
            raise Invalid("File", "Choose one.")
        if (file.size or 0) > MAX_UPLOAD_MIB << 20:
            raise Invalid("File", f"It is over {MAX_UPLOAD_MIB} MiB. Use `jurat datasets import` for it.")
        dataset_id = dataset_name(name) if name.strip() else named_after(file.filename)
        column_map = [line.strip() for line in columns.splitlines() if line.strip()]
        file_format = _format_of(file.filename)
        stored = await datasets.import_file(
            ctx, caller, dataset_id, await file.read(), file_format, column_map
        )
    values = {"dataset_id": name, "columns": columns, "stored": stored, "most": MAX_UPLOAD_MIB}
    return await render(request, "upload_dataset", caught.problem, **values)


def _format_of(file_name: str) -> Format:
    try:
        return Format.from_file_name(file_name)
    except FileError as error:
        raise Invalid("File", str(error)) from None
