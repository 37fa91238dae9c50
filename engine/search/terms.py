"""The terms that the full-text index holds for a run or an explanation, and those that a query asks for.

A *term* is a letter for the text's section, and a checksum of one word or of two words in a row. So the index
holds no readable text and no positions, no term is too long for a database or is its query syntax, and a
search never touches the terms of content that it may not read. Checksums can collide, so the index only gives
candidates, and `Query.match` decides.

Stored terms depend on this file and on `words.py`. A change to either needs a migration that sets
`awaiting_index` on every run and evaluation, and stops old workers from indexing them.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from zlib import crc32

from engine.policy import ContentKind
from engine.search.query import Query
from engine.search.texts import Place, Section, Text
from engine.search.words import words

MAX_TERMS = 100_000
"""So many fit in PostgreSQL's tsvector, which holds 1 MB."""
TOO_LONG = "toolong"
"""The only term of a text that has more. Every query asks for it, so such a text is always read."""

_LETTERS = {Place.MESSAGES: "abcd", Place.TOOLS: "efgh", Place.SYSTEM: "ijkl", Place.EXPLANATIONS: "mnop"}
_TEN_BITS = ["".join(pair) for pair in product("0123456789abcdefghijklmnopqrstuv", repeat=2)]
"""Checksums are written in base 32, to save disk. Base 64 would not work, since FTS5 ignores case."""


def of_texts(project_id: str, texts: Iterable[Text]) -> str:
    """Returns each term once, separated by spaces."""
    found: set[str] = set()
    for text in texts:
        found |= _terms(project_id, text.section, words(text.text))
        if len(found) > MAX_TERMS:
            return TOO_LONG
    return " ".join(sorted(found))


def of_query(project_id: str, query: Query, all_of: str, any_of: str) -> str:
    """Returns the query as an expression over terms, with a database's own two operators."""

    def joined(operator: str, parts: Iterable[str]) -> str:
        return "(" + f" {operator} ".join(sorted(parts)) + ")"

    phrases = (
        joined(any_of, (joined(all_of, _terms(project_id, section, phrase)) for section in query.sections))
        for phrase in query.phrases
    )
    return joined(any_of, (joined(all_of, phrases), TOO_LONG))


def _terms(project_id: str, section: Section, some_words: Sequence[str]) -> set[str]:
    kinds = section.kinds
    letter = _LETTERS[section.place][
        (ContentKind.MODEL_TRANSCRIPT in kinds) + 2 * (ContentKind.TOOL_ARGUMENTS in kinds)
    ]
    seed = crc32(project_id.encode())
    singles = (crc32(word.encode(), seed) for word in set(some_words))
    pairs = (crc32(f"{one} {other}".encode(), seed) for one, other in set(pairwise(some_words)))
    # A pair is only asked for beside its two words, so a shorter checksum will do.
    of_pairs = {f"{letter}{_twenty_bits(each)}" for each in pairs}
    return of_pairs | {f"{letter}{_twenty_bits(each)}{_TEN_BITS[each >> 22]}" for each in singles}


def _twenty_bits(checksum: int) -> str:
    return _TEN_BITS[checksum & 1023] + _TEN_BITS[checksum >> 10 & 1023]
