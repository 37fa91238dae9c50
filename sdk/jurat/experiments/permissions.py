"""What a throwaway Jurat must have been given before it can call a model."""

from collections.abc import Callable, Collection, Sequence

from jurat.errors import JuratError
from jurat.experiments.inputs import Evaluator, EvaluatorFile

_CALL_A_MODEL = ("llm_judge", "classifier", "pairwise", "simulated_user")


def require_model_access(
    evaluators: Sequence[Evaluator],
    how_to_permit: str | None,
    keyless_profiles: Callable[[], Collection[str]],
) -> None:
    """Refuses a judge that could not run, before the target spends money on answers for it.

    `how_to_permit` is None if the policy and the budget were both given.
    """
    for each in evaluators:
        if not isinstance(each, EvaluatorFile):
            continue
        if str(each.written.get("kind")).lower().removeprefix("evaluator_kind_") not in _CALL_A_MODEL:
            continue
        if how_to_permit:
            raise JuratError(f"{each.path} sends content to a model, which costs money. {how_to_permit}")
        config = each.written.get("config")
        # Any other fault of the file is named when it is stored.
        name = str(config.get("model_profile", "default")) if isinstance(config, dict) else None
        if name in keyless_profiles():
            raise JuratError(
                f"{each.path} is a judge, and its model profile {name} has no key. Set ANTHROPIC_API_KEY or "
                "OPENAI_API_KEY, or the profile's api_key."
            )
