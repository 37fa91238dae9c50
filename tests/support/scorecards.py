from engine.datasets.items import Item, dataset_digest
from engine.experiments.decision import decide
from engine.experiments.gate import Gate
from engine.experiments.item_digests import ItemDigests
from engine.experiments.scorecard import EvaluatorScores, MissingScore, Score, Scorecard


def scores(values, name="quality", unit=None, digest=None, version=1):
    """A value is a number, a Gap, or a list of them for an item's repetitions."""

    def trial(value):
        if isinstance(value, MissingScore):
            return value
        return Score(value, "measured" if unit else "pass" if value >= 0.7 else "fail")

    trials = {
        f"i{index}": tuple(map(trial, value if isinstance(value, list) else [value]))
        for index, value in enumerate(values)
    }
    return EvaluatorScores(
        name=name, digest=digest or f"sha256:{name}", version=version, unit=unit, trials=trials
    )


def scorecard(*evaluators, **fields):
    trials = evaluators[0].trials
    defaults = {
        "name": "run",
        "dataset_digest": "sha256:cases",
        "item_count": len(trials),
        "repetitions": max(map(len, trials.values()), default=1),
    }
    return Scorecard(evaluators=evaluators, **defaults | fields)


def suite(cases, tags=None, **fields):
    """A scorecard with digests. `cases` are pairs of an item's input and its value; `tags` is by input."""
    items = [
        Item(id=f"i{n}", input=text, tags=(tags or {}).get(text, ())) for n, (text, _) in enumerate(cases)
    ]
    digests = {item.id: ItemDigests.of(item) for item in items}
    fields = {"dataset_digest": dataset_digest(items), "items": digests} | fields
    return scorecard(scores([value for _, value in cases]), **fields)


def gate_of(on_inconclusive=None, **requirement):
    return Gate(on_inconclusive=on_inconclusive, requirements=[{"evaluator": "quality", **requirement}])


def listed(decision):
    return [(each.item_id, each.status, each.passed, each.trials) for each in decision.failing_items]


def decision_on(values, baseline=None, unit=None, **requirement):
    gate = gate_of(**requirement)
    return decide(
        gate, scorecard(scores(values, unit=unit)), baseline and scorecard(scores(baseline, unit=unit))
    )
