"""Labels for a metric that has categories, and how far an evaluator's choices agree with them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.calibration.agreement import Agreement, Confusion, agreement
from engine.evaluators.choices import match_choices
from engine.statistics.intervals import Interval, rate_interval

_MAX_CONFUSIONS = 20


@dataclass(frozen=True, slots=True)
class Categories:
    """What the versions of a metric's evaluators can give, taken together."""

    names: tuple[str, ...] = ()
    several: bool = False
    pass_or_fail: bool = True

    def match(self, picked: Sequence[str]) -> tuple[str, ...] | None:
        """Returns the declared spellings, or None unless a version could have given these choices."""
        found = match_choices(picked, self.names) if self.names else None
        return found if found is not None and (self.several or len(found) == 1) else None

    def read(self, text: str) -> tuple[str, ...] | None:
        """Reads a cell that holds one choice, or several with `;`, `|` or `,` between them."""
        return (
            self.match([text])
            or self.match([each for each in re.split("[;|,]", text) if each.strip()])
            or None
        )

    @property
    def remedy(self) -> str:
        choices = (
            f"{'one or more' if self.several else 'one'} of: {', '.join(self.names)}" if self.names else ""
        )
        return f"Write {' or '.join(filter(None, ('pass or fail' * self.pass_or_fail, choices)))}."


class ChoicePair(NamedTuple):
    reviewer: frozenset[str]
    evaluator: frozenset[str]


@dataclass(frozen=True, slots=True)
class OneChoice:
    """Agreement on whether a subject has this choice. `figures.true_positive_rate` is the recall."""

    name: str
    precision: Interval | None
    figures: Agreement


@dataclass(frozen=True, slots=True)
class Mixup:
    reviewer: tuple[str, ...]
    evaluator: tuple[str, ...]
    count: int


@dataclass(frozen=True, slots=True)
class ChoiceAgreement:
    """`accuracy` and Cohen's `kappa` count a subject as agreed only if all of its choices are the same."""

    labels: int
    accuracy: Interval | None
    kappa: float | None
    choices: tuple[OneChoice, ...]
    mixups: tuple[Mixup, ...]
    """The commonest disagreements."""


def choice_agreement(pairs: Sequence[ChoicePair], names: Sequence[str]) -> ChoiceAgreement:
    count, wrong = len(pairs), Counter(pair for pair in pairs if pair.reviewer != pair.evaluator)
    agreed = count - wrong.total()
    theirs, own = Counter(pair.reviewer for pair in pairs), Counter(pair.evaluator for pair in pairs)
    by_chance = sum(theirs[picked] * own[picked] for picked in theirs)
    return ChoiceAgreement(
        labels=count,
        accuracy=rate_interval(agreed, count),
        kappa=(count * agreed - by_chance) / (count**2 - by_chance) if by_chance < count**2 else None,
        choices=tuple(_one_choice(name, pairs) for name in names),
        mixups=tuple(
            Mixup(tuple(sorted(pair.reviewer)), tuple(sorted(pair.evaluator)), times)
            for pair, times in wrong.most_common(_MAX_CONFUSIONS)
        ),
    )


def _one_choice(name: str, pairs: Sequence[ChoicePair]) -> OneChoice:
    seen = Confusion.from_pairs((name in pair.reviewer, name in pair.evaluator) for pair in pairs)
    return OneChoice(
        name, rate_interval(seen.true_positives, seen.true_positives + seen.false_positives), agreement(seen)
    )
