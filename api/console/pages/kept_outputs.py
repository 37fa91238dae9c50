"""The form on the settings page that has a project's experiments keep their outputs."""

from typing import Annotated

from fastapi import Form, Response

from api.auth import Admin
from api.console.rendering import redirect
from api.console.routing import pages
from api.dependencies import AppContext
from services.experiments import settings
from services.experiments.settings import ExperimentSettings

router = pages("/settings/outputs")


@router.post("")
async def put_choice(ctx: AppContext, caller: Admin, keep: Annotated[bool, Form()]) -> Response:
    """The button names the new value, so an older page cannot undo a save by accident."""
    await settings.put(ctx, caller, ExperimentSettings(keep_outputs=keep))
    return redirect("/settings", done="outputs-kept" if keep else "outputs-not-kept")
