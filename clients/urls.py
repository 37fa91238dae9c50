from typing import Annotated

from pydantic import AfterValidator, HttpUrl


def _checked(url: str) -> str:
    HttpUrl(url)
    return url


Url = Annotated[str, AfterValidator(_checked)]
"""An http or https URL, kept as it was written."""
