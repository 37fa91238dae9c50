"""The functions that an expression can call beyond CEL's own: retrieval metrics, and parsing JSON."""

from collections.abc import Callable, Sequence
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

from engine.evaluators.variables import json_or_text

NO_ID = "A document has no recorded id."
NONE_RELEVANT = "The list of relevant ids is empty."
BAD_CUTOFF = "The cutoff k must be 1 or more."
ERRORS = (NO_ID, NONE_RELEVANT, BAD_CUTOFF)
"""The errors that these functions raise. They quote no content, so they may be shown."""


def _ids(values: Sequence[Any]) -> list[str]:
    """Takes ids, or documents that have them. A repeated one keeps its first place."""
    ids = [value.get("id") if isinstance(value, dict) else value for value in values]
    if None in ids:
        raise ValueError(NO_ID)
    return list(dict.fromkeys(map(str, ids)))


def _hits(retrieved: Sequence[Any], relevant: Sequence[Any], k: int | None = None) -> list[bool]:
    if not (wanted := set(_ids(relevant))):
        raise ValueError(NONE_RELEVANT)
    if k is not None and k < 1:
        raise ValueError(BAD_CUTOFF)
    return [each in wanted for each in _ids(retrieved)[:k]]


def recall_at_k(retrieved: Sequence[Any], relevant: Sequence[Any], k: int) -> float:
    return sum(_hits(retrieved, relevant, k)) / len(_ids(relevant))


def precision_at_k(retrieved: Sequence[Any], relevant: Sequence[Any], k: int) -> float:
    return sum(_hits(retrieved, relevant, k)) / k


def mrr(retrieved: Sequence[Any], relevant: Sequence[Any]) -> float:
    """The reciprocal rank of the first relevant document, or 0. Its mean over subjects is the MRR."""
    hits = _hits(retrieved, relevant)
    return 1 / (hits.index(True) + 1) if any(hits) else 0.0


def _declare(name: str, function: Callable[..., Any], gives: cel.Type, *takes: cel.Type) -> cel.FunctionDecl:
    return cel.FunctionDecl(name, [cel.Overload(name, return_type=gives, parameters=takes, impl=function)])


def environment(variables: dict[str, cel.Type], descriptor_pool: Any = None) -> cel.Env:
    """A CEL environment with these variables, the functions above and CEL's standard extensions."""
    listed, number = cel.Type.List(cel.Type.DYN), cel.Type.DOUBLE
    functions = [
        _declare("recall_at_k", recall_at_k, number, listed, listed, cel.Type.INT),
        _declare("precision_at_k", precision_at_k, number, listed, listed, cel.Type.INT),
        _declare("mrr", mrr, number, listed, listed),
        _declare("parse_json", json_or_text, cel.Type.DYN, cel.Type.STRING),
    ]
    extensions = [
        ext_bindings.ExtBindings(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]
    return cel.NewEnv(descriptor_pool, variables=variables, extensions=extensions, functions=functions)
