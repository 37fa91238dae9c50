"""The arguments that several tools take, each with the description that a model reads."""

from typing import Annotated

from pydantic import Field

from cli.references import Kind

Version = Annotated[str, Field(description="An evaluator's version, such as grounded@1.")]
Evaluator = Annotated[str | None, Field(description="An evaluator, such as grounded, or grounded@1.")]
Time = Annotated[str | None, Field(description="A span back from now, such as 24h or 7d, or an ISO time.")]
Where = Annotated[
    list[str] | None,
    Field(description="Conditions on the run, such as release=1.5, status=failed or result:intent=refund."),
]
RunId = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{32}$")]
Name = Annotated[str, Field(pattern=r"\w")]
"""A name that goes into a path, where an empty one or `..` would reach another route."""
SubjectKind = Kind | None
Cursor = Annotated[str | None, Field(description="The next_cursor of the reply before.")]
Offset = Annotated[int, Field(ge=0, description="The next_offset of the reply before.")]
