"""Routes that erase runs, sessions and users, give the receipts, and set a project's retention."""

from fastapi import APIRouter, Response
from starlette.convertors import PathConvertor, register_url_convertor

from api.auth import Admin, ReaderOrAdmin
from api.dependencies import AppContext, Paged
from api.preconditions import SeenRevision, set_etag
from engine.options import Retention
from services.erasure import requests, users
from services.paging import Page
from services.tenancy import retention


class _AnyText(PathConvertor):
    """An id may hold a line break, which `path` does not match."""

    regex = "(?s:.*)"


register_url_convertor("text", _AnyText())
router = APIRouter(prefix="/api/v1", tags=["erasure"])


@router.delete("/runs/{run_id}/content")
async def erase_run_content(
    ctx: AppContext, caller: Admin, run_id: str, copies: bool = False
) -> requests.RunErasure:
    """Erases the run's content for good, and names the copies that are left. `copies` erases those too."""
    return await requests.erase_one_run(ctx, caller, run_id, copies)


@router.delete("/sessions/{key:text}/content")
async def erase_session_content(
    ctx: AppContext, caller: Admin, key: str, copies: bool = False
) -> requests.SessionErasure:
    """Erases every run that is in the session, or was. `copies` erases the items made from them too."""
    return await requests.erase_session(ctx, caller, key, copies)


@router.delete("/users/{user_id:text}/content", status_code=202)
async def erase_user_content(
    ctx: AppContext, caller: Admin, user_id: str, response: Response
) -> users.Receipt:
    """Starts to erase a user's runs, and the dataset items made from them. `Location` has the receipt."""
    receipt = await users.start(ctx, caller, user_id)
    response.headers["Location"] = f"/api/v1/erasures/{receipt.erasure_id}"
    return receipt


@router.get("/erasures")
async def list_erasures(ctx: AppContext, caller: Admin, paging: Paged) -> Page[users.Receipt]:
    """Lists the receipts of users' erasures, newest first."""
    return await users.page(ctx, caller, paging)


@router.get("/erasures/{erasure_id}")
async def get_erasure(ctx: AppContext, caller: Admin, erasure_id: str) -> users.Receipt:
    return await users.get(ctx, caller, erasure_id)


@router.get("/retention")
async def get_retention(
    ctx: AppContext, caller: ReaderOrAdmin, response: Response
) -> retention.RetentionView:
    found = await retention.get(ctx, caller)
    set_etag(response, found.project)
    return found


@router.put("/retention")
async def put_retention(
    ctx: AppContext, caller: Admin, body: Retention, seen: SeenRevision, response: Response
) -> retention.RetentionView:
    """Replaces both of the project's limits. One that is left out is the server's again."""
    saved = await retention.put(ctx, caller, body, seen)
    set_etag(response, saved.project)
    return saved
