"""Keeps a tool's reply small enough for a model's context. Whatever is left out is marked."""

import json
from bisect import bisect_left
from collections.abc import Callable

from jurat.client import Api, Json, Params

MAX_CHARS = 8000
"""The most that one reply holds. In English that is 2,000 to 3,000 tokens."""
EXCERPT_CHARS = 500

_PAGE_SIZES = (20, 10, 5, 2, 1)


def as_text(reply: Json) -> str:
    """Writes compact JSON. If that is too long, it keeps less and less of each list and text."""
    text, items, chars = _json(reply), 64, 2048
    while len(text) > MAX_CHARS and items:
        text = _json(shortened(reply, chars, items))
        items, chars = items // 2, max(chars // 2, 100)
    return text if len(text) <= MAX_CHARS else _json({"left_out": "The reply is too long. Ask for less."})


class _Cut(str):
    """A text that ends in a mark. It keeps its figures, so that a second cut marks all that is missing."""

    kept: str
    missing: int


def _cut(kept: str, missing: int, mark: str) -> _Cut:
    cut = _Cut(kept + mark.format(missing))
    cut.kept, cut.missing = kept, missing
    return cut


def shortened(value: Json, chars: int = EXCERPT_CHARS, items: int = 20) -> Json:
    """Cuts each text in a value to `chars` characters, and each list to `items` items."""
    if isinstance(value, str):
        text, missing = (value.kept, value.missing) if isinstance(value, _Cut) else (value, 0)
        more = len(text) - chars
        return _cut(text[:chars], missing + more, "… [{:,} more characters]") if more > 0 else value
    if isinstance(value, list):
        is_cut = bool(value) and isinstance(value[-1], _Cut) and not value[-1].kept
        own, missing = (value[:-1], value[-1].missing) if is_cut else (value, 0)
        missing += max(len(own) - items, 0)
        rest = [_cut("", missing, "[{:,} more left out]")] if missing else []
        return [shortened(each, chars, items) for each in own[:items]] + rest
    if isinstance(value, dict):
        return {name: shortened(each, chars, items) for name, each in value.items()}
    return value


def facts(holder: Json, *names: str) -> Json:
    """Picks these fields, or all, of one of Jurat's own objects. It drops empty ones and rounds numbers."""
    picked = {name: holder.get(name) for name in names or holder}
    return {name: _tidy(value) for name, value in picked.items() if not _is_empty(value)}


def fullest(reply_with: Callable[[int], Json], available: int) -> Json:
    """Returns the reply with the most of the `available` items that fits, or else with one."""
    counts = range(1, min(available, MAX_CHARS) + 1)
    fitting = bisect_left(counts, True, key=lambda count: not _fits(reply_with(count)))
    return reply_with(min(max(fitting, 1), available))


def page(api: Api, path: str, row: Callable[[Json], Json], params: Params) -> Json:
    """Returns a page of a list. One that is too long is asked for again, so that its cursor skips nothing."""
    for limit in _PAGE_SIZES:
        found = api.request("GET", path, {**params, "limit": limit})
        reply = {**facts(found), "items": [row(item) for item in found["items"]]}
        if _fits(reply):
            break
    return reply


def text_from(text: str, offset: int, **heading: Json) -> Json:
    """Returns as much of a long text as fits, with the `next_offset` at which the rest begins."""

    def reply_with(count: int) -> Json:
        return {**heading, "text": text[offset : offset + count], **rest(offset + count, len(text))}

    return fullest(reply_with, max(len(text) - offset, 0))


def rest(end: int, total: int) -> Json:
    return {"total": total, "next_offset": end} if end < total else {"total": total}


def _is_empty(value: Json) -> bool:
    return value is None or value in ([], {})


def _tidy(value: Json) -> Json:
    if isinstance(value, dict):
        return facts(value)
    if isinstance(value, list):
        return [_tidy(each) for each in value]
    if isinstance(value, float):
        return round(value, 4) if abs(value) >= 1 else float(f"{value:.4g}")
    return value


def _fits(reply: Json) -> bool:
    return len(_json(reply)) <= MAX_CHARS


def _json(reply: Json) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
