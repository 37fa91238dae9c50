"""The interface that every kind of evaluator implements.

A *kind* is a subclass of `EvaluatorConfig`. Its fields are what a user writes under `config`. Its traits tell
the rest of Jurat how to run it, so no other code needs to know a kind by name. `kinds.py` lists them.
"""

from collections.abc import Mapping
from typing import ClassVar

from engine.evaluations.outcomes import CONTENT_ERASED, Outcome
from engine.evaluations.subjects import Subject, SubjectKind
from engine.masking.masker import Masker
from engine.policy import ContentKind
from engine.validation import Strict

BEING_WRITTEN = "being written"
"""The validation context of a new version. Keep costly checks to it, so that stored versions load quickly."""


class EvaluatorConfig(Strict):
    """The defaults describe a free, quick check of a run's metadata."""

    is_paid: ClassVar[bool] = False
    """Its evaluations need a budget, and a pause stops its bulk work. Only the judge loop charges one."""
    calls_out: ClassVar[bool] = False
    """It waits on another server. Bulk work gives each subject a workflow, instead of scoring by the page."""
    uses_model: ClassVar[bool] = False
    """The judge loop scores it, instead of `score`. Such a kind extends `JudgeConfig`."""
    compares_answers: ClassVar[bool] = False
    """It sets an experiment's answer against the baseline's, and is then given both."""
    plays_user: ClassVar[bool] = False
    """It is an experiment's simulator, and scores nothing."""
    is_task: ClassVar[bool] = False
    """It is a job's request to a model. It scores nothing, and only Jurat writes one."""
    is_slow_to_validate: ClassVar[bool] = False
    """A user's config can make validation run for ever, so it is done in a child process with limits."""

    derived_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that validation works out from the others. They are stored, but are in no digest."""

    @property
    def reads_run(self) -> bool:
        """False if a dataset item and its output are enough for it. An experiment then waits for no trace."""
        return True

    @property
    def reads_session(self) -> bool:
        """Whether an experiment gives it an answer's turns as a session."""
        return self.can_answer(SubjectKind.SESSION) and not self.can_answer(SubjectKind.RUN)

    @property
    def only_in_experiments(self) -> bool:
        """Whether it scores no run, step or session, so that no rule, backfill or review can use it."""
        return not any(map(self.can_answer, (SubjectKind.RUN, SubjectKind.STEP, SubjectKind.SESSION)))

    @property
    def is_slow_to_score(self) -> bool:
        """Whether a config or subject can make `score` run for ever. It then runs in a child process too."""
        return False

    @property
    def reads_content(self) -> bool:
        """Whether it reads the text of a run. It is then given that text, if the content policy allows."""
        return False

    @property
    def reads_only_tool_calls(self) -> bool:
        """Whether `subject.content.calls` is all the content that it needs. That is quicker to read."""
        return False

    @property
    def content_kinds(self) -> frozenset[ContentKind]:
        """The kinds of content that the policy must allow before a check is given any."""
        return frozenset(ContentKind if self.reads_content else ())

    def content_kinds_in(self, subject: Subject) -> frozenset[ContentKind]:
        """The kinds that a check would read of this subject. A message that quotes a tool has both."""
        return self.content_kinds

    @property
    def measures_in(self) -> str | None:
        """The unit of its measurement. None if it gives categories, or scores from 0 to 1."""
        return None

    @property
    def categories(self) -> tuple[str, ...]:
        """The choices that it picks from. If it has any, its results have those and no score."""
        return ()

    @property
    def picks_several(self) -> bool:
        """Whether one result may have more than one of its `categories`."""
        return False

    @property
    def criterion_names(self) -> tuple[str, ...]:
        """The criteria that each of its results scores on their own."""
        return ()

    @property
    def always_written(self) -> frozenset[str]:
        """The fields that an export keeps even at the class's default, since leaving them out means more."""
        return frozenset()

    def can_answer(self, kind: SubjectKind) -> bool:
        """Whether a subject of this kind can hold what it reads."""
        raise NotImplementedError

    def losses(self, subject: Subject) -> tuple[str, ...]:
        """Names what was lost or erased of the content that it reads. The subject is then unmeasured."""
        if not self.reads_content:
            return ()
        return (CONTENT_ERASED,) if subject.content.erased else subject.losses(reads_content=True)

    def score(self, subject: Subject) -> Outcome:
        """Scores one subject. Returns Unmeasured if it lacks what is read. Never quotes content."""
        raise NotImplementedError

    def score_masked(self, subject: Subject, masker: Masker) -> Outcome:
        """Replaces `score` while masking is on. A kind that looks for values in text must override it."""
        return self.score(subject)

    @classmethod
    def from_stored(cls, fields: Mapping[str, object]) -> "EvaluatorConfig":
        """Loads a version's config, in which every default has been filled in."""
        return cls.model_validate(fields)
