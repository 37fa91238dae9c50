"""Reads the fields of a label's form, which the review queue and a run's own label share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from api.console.forms import Field, Fields, validate
from engine.access import Caller
from engine.evaluations.subjects import SubjectName
from engine.validation import Invalid
from services.calibration import labels
from services.calibration.labels import BareLabel, NewLabel
from services.context import Context
from services.evaluators.rubric import Rubric


@dataclass(frozen=True)
class TypedLabel:
    label: str = ""
    choices: tuple[str, ...] = ()
    note: str = ""

    def fields(self, rubric: Rubric) -> dict[str, object]:
        """The fields of a `ReviewAnswer`."""
        if not rubric.choices and not self.label:
            raise Invalid("label", "Press Pass or Fail.")
        return {"note": self.note} | ({"choices": self.choices} if rubric.choices else {"label": self.label})

    def repeats(self, given: BareLabel) -> bool:
        same = (self.label or "classified", set(self.choices)) == (given.label, set(given.choices))
        return same and self.note.strip() in ("", given.note)

    async def save(self, ctx: Context, caller: Caller, rubric: Rubric, subject: SubjectName) -> None:
        """Gives it as a hand-picked label. Sending the same form again adds none."""
        about = {"metric_name": rubric.metric_name, "subject_kind": subject.kind, "subject_ref": subject.ref}
        await labels.create(ctx, caller, validate(NewLabel, **about, **self.fields(rubric)), repeat=False)


async def _typed(choice: Fields, label: Field = "", note: Field = "") -> TypedLabel:
    return TypedLabel(label, tuple(choice), note)


SentLabel = Annotated[TypedLabel, Depends(_typed)]
