"""What a user asks for, and whether some texts hold it.

A *phrase* is one or more words that must stand together. Whatever is typed without a space is one, such as
`A-1234`, and so is whatever is in quotes. Nothing else is syntax.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice, product

from engine.policy import ContentKind
from engine.search.texts import Place, Section, Text
from engine.search.words import composed, word_spans, words
from engine.validation import Invalid

MAX_CHARS = 1000
MAX_WORDS = 64

_PHRASE = re.compile(r'["“„]([^"“”]*)["“”]|(\S+)')
_CHARS_BEFORE, _EXCERPT_CHARS = 60, 200

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Match:
    text: Text
    excerpt: str


@dataclass(frozen=True)
class Query:
    phrases: tuple[Phrase, ...]
    sections: frozenset[Section]

    def match(self, texts: Iterable[Text]) -> Match | None:
        """If each phrase is in one of the texts, returns the first text that holds the most of them."""
        wanted = [_spaced(phrase) for phrase in self.phrases]
        found: set[str] = set()
        best: tuple[Text, int] | None = None
        most = 0
        for text in texts:
            if text.section not in self.sections:
                continue
            if text.section.place is Place.SYSTEM and len(found) == len(wanted):
                break  # Every run has the same system prompt, so it makes a poor excerpt.
            spaced = _spaced(words(text.text))
            held = [phrase for phrase in wanted if phrase in spaced]
            found.update(held)
            if len(held) > most:
                most, best = len(held), (text, spaced.count("\0", 0, spaced.index(held[0])))
            if most == len(wanted):
                break
        if best is None or len(found) < len(wanted):
            return None
        return Match(best[0], _excerpt(best[0].text, best[1]))


def parse(typed: str, places: Collection[Place], readable: Collection[ContentKind]) -> Query:
    """Builds a query that looks in these places, and only at text that is wholly of the readable kinds."""
    if len(typed) > MAX_CHARS:
        raise Invalid("q", f"It has {len(typed):,} characters. Search for at most {MAX_CHARS:,}.")
    split = (tuple(words(quoted or bare)) for quoted, bare in _PHRASE.findall(typed))
    if not (phrases := tuple(dict.fromkeys(filter(None, split)))):
        raise Invalid("q", "It has no letter or digit. Search finds words, and not punctuation or emoji.")
    if (count := sum(map(len, phrases))) > MAX_WORDS:
        raise Invalid("q", f"It has {count} words. Search for at most {MAX_WORDS}.")
    subsets = {frozenset(), frozenset(readable), *(frozenset([kind]) for kind in readable)}
    return Query(phrases, frozenset(Section(*pair) for pair in product(places, subsets)))


def _spaced(some_words: Iterable[str]) -> str:
    return "\0" + "\0".join(some_words) + "\0"


def _excerpt(text: str, word_number: int) -> str:
    text = composed(text)
    word_start, _ = next(islice(word_spans(text), word_number, None))
    start = max(0, word_start - _CHARS_BEFORE)
    if start and (space := text.find(" ", start, word_start)) >= 0:
        start = space + 1
    end = start + _EXCERPT_CHARS
    return ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")
