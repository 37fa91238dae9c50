"""Replaces values in text and JSON with *placeholders*, such as `[email:kqzvtbnwrhxdcm]`.

A placeholder names its value's kind, and ends in a digest of the value under the project's key. Text that is
JSON is masked one string or number at a time, at any depth of encoding, so it stays JSON. All else in it is
kept as it was written.
"""

import hmac
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, overload

import re2
from pydantic import JsonValue

from engine.evaluators.patterns import pattern_of
from engine.masking.escapes import HIDES_A_VALUE, unescaped
from engine.masking.finders import BUILT_IN, cards, names_a_phone
from engine.masking.rules import KIND, MaskingRules
from engine.text import storable

_LETTERS = "bcdfghjklmnpqrstvwxz"
"""With no digit and no vowel, a digest holds no number and no word."""
_DIGEST_LETTERS = 14
PLACEHOLDER = re.compile(rf"\[({KIND}):([{_LETTERS}]{{{_DIGEST_LETTERS}}})\]")

_OPENS_JSON = re.compile(r'\s*+(?:(?P<surely>(?:\[\s*+)*+\{\s*+"[^"\n]*+"\s*+:)|["\[])')
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)', re.DOTALL)
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+(?:"(?:\s*+:)?)?|[^"]++', re.DOTALL)
"""A string, with its colon if it is a key, or what stands between two strings."""
_PUNCTUATION = re.compile(
    r"(?:[\s\[\]{}:,]++|-?[0-9]++(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?(?![^\s\]},])|true|false|null)*+"
)
_NUMBER = re.compile(r"-?[0-9][0-9.eE+-]*")
_BEFORE_A_NUMBER = re.compile(r'(\\*")\s?:\s?$')
_MAX_ENCODINGS = 8
_MEASURE = re.compile(
    r"(?:tokens|(?<!ac)count|time|timestamp|nanos?|cost|price|amount|total|[._](?:at|ms|ns))$", re.I
)
_ID = re.compile(r"(?:(?:^|[._-])(?i:ids?|seed|version)|Ids?|IDs?)$")
_OF_A_CARD = re.compile("card|pay", re.IGNORECASE)
_PHONE_LABEL = "phone: "


class Finding(NamedTuple):
    kind: str
    written: str
    placeholder: str


class MaskedValue(str):
    """A filter's value as it is stored now. `original` is how it was stored before masking was turned on."""

    original: str


class Masker:
    """Make one for each request. It remembers every text, since agents repeat their history."""

    def __init__(self, rules: MaskingRules, key: bytes) -> None:
        self.rules, self.is_on, self._key = rules, rules.is_on, key
        self._kinds = tuple(kind for kind in BUILT_IN if kind in rules.builtin)
        self._known: dict[tuple[str, bool], str] = {}
        self._known_tokens: dict[tuple[str, str], str] = {}
        self._placeholders: dict[tuple[str, str], str] = {}
        self._report: Callable[[Finding], object] | None = None

    def __reduce__(self) -> tuple[type["Masker"], tuple[MaskingRules, bytes]]:
        return Masker, (self.rules, self._key)

    def reporting_to(self, report: Callable[[Finding], object]) -> "Masker":
        """A masker that reports every mention of a value, and so remembers nothing."""
        masker = Masker(self.rules, self._key)
        masker._report = report
        return masker

    @overload
    def text(self, text: str, name: str = "") -> str: ...
    @overload
    def text(self, text: None, name: str = "") -> None: ...
    def text(self, text: str | None, name: str = "") -> str | None:
        """`name` is that of the field that holds the text, which may say that it is a phone number."""
        return self._text(text, name, 0) if text and self.is_on else text

    def json(self, value: JsonValue, name: str = "") -> JsonValue:
        match value:
            case _ if not self.is_on:
                return value
            case str():
                return self.text(value, name)
            case list():
                return [self.json(each, name) for each in value]
            case dict():
                return {self.text(key): self.json(each, key) for key, each in value.items()}
            case int() | float() if not isinstance(value, bool):
                return self.number(str(value), name) or value
        return value

    def number(self, written: str, name: str) -> str | None:
        """Returns the text that replaces a number, or None if it stays. Counts, times and ids stay."""
        digits = written.removesuffix(".0")
        if not digits.isdecimal() or (len(digits) < 7 and not self.rules.patterns) or _MEASURE.search(name):
            return None
        is_id = _ID.search(name) and not _OF_A_CARD.search(name)
        masked = self._plain(digits, names_a_phone(name), () if is_id else self._kinds)
        return None if masked == digits else masked

    def lookup(self, value: str, name: str = "") -> str:
        """The value to filter by, to find what was stored for this one."""
        if (masked := self.text(value, name)) == value:
            return value
        both = MaskedValue(masked)
        both.original = value
        return both

    def _text(self, text: str, name: str, depth: int) -> str:
        is_phone = len(text) < 30 and text[-1:].isdigit() and names_a_phone(name)
        if (masked := self._known.get((text, is_phone))) is not None:
            return masked
        kinds = self._kinds if self._has_hint(text) else ()
        if not (kinds or self.rules.patterns):
            masked = text
        elif depth < _MAX_ENCODINGS and _is_json(text):
            masked = self._json_text(text, depth)
        else:
            masked = self._plain(text, is_phone, kinds)
        if not self._report or masked == text:
            self._known[text, is_phone] = masked
        return masked

    def _has_hint(self, text: str) -> bool:
        """A quick test of whether it may hold a built-in kind. The operator's patterns have no such test."""
        return len(text) >= 6 and _hint(self._kinds).search(text.encode(errors="replace")) is not None

    def _json_text(self, text: str, depth: int) -> str:
        """It also takes JSON that was cut short, or that other text follows."""
        parts, name, known = [], "", self._known_tokens
        for token in _TOKEN.findall(text):
            if token[0] == '"' and token[-1] == ":":
                name = token[1:100].rpartition('"')[0]
                parts.append(known.get((token, "")) or self._token(token, "", depth))
            else:
                parts.append(known.get((token, name)) or self._token(token, name, depth))
        return "".join(parts)

    def _token(self, token: str, name: str, depth: int) -> str:
        """Masks a string with its quotes, or what stands between two strings."""
        if string := _STRING.match(token):
            masked = f'"{self._string(string[1], name, depth)}{token[string.end() :]}'
        elif len(token) < 6 and not self.rules.patterns:
            masked = token
        elif _PUNCTUATION.fullmatch(token):
            masked = self._numbers(token, name)
        else:
            masked = self._plain(token, False, self._kinds)
        if not self._report or masked == token:
            self._known_tokens[token, name] = masked
        return masked

    def _string(self, written: str, name: str, depth: int) -> str:
        """Masks what stands between a JSON string's quotes."""
        try:
            value = json.loads(f'"{written}"', strict=False) if "\\" in written else written
        except ValueError:
            return self._plain(written, False, self._kinds)
        if (masked := self._text(value, name, depth + 1)) == value:
            return written
        # Half of a surrogate pair can only be stored as an escape.
        return (
            json.dumps(masked, ensure_ascii=written.isascii())[1:-1]
            .encode(errors="backslashreplace")
            .decode()
        )

    def _numbers(self, punctuation: str, name: str) -> str:
        end_of_object = f"{punctuation}}}".index("}")

        def replace(number: re.Match[str]) -> str:
            masked = self.number(number[0], name if number.start() < end_of_object else "")
            return f'"{masked}"' if masked else number[0]

        return _NUMBER.sub(replace, punctuation)

    def _plain(self, text: str, is_phone: bool, kinds: tuple[str, ...]) -> str:
        if is_phone:
            return self._between_placeholders(text, _PHONE_LABEL, kinds)
        parts, done = list[str](), 0
        for placeholder in PLACEHOLDER.finditer(text):
            parts += self._between_placeholders(text[done : placeholder.start()], "", kinds), placeholder[0]
            done = placeholder.end()
        return "".join((*parts, self._between_placeholders(text[done:], "", kinds)))

    def _between_placeholders(self, text: str, label: str, kinds: tuple[str, ...]) -> str:
        parts, done = list[str](), 0
        for start, end, kind, normal in sorted(self._find(text, label, kinds), key=lambda f: (f[0], -f[1])):
            if end <= done:
                continue
            placeholder, written = self._placeholder(kind, normal), text[start:end]
            if self._report:
                self._report(Finding(kind, written, placeholder))
            # JSON that is quoted in other text stays JSON too.
            key = written.isdecimal() and _BEFORE_A_NUMBER.search(text[max(0, start - 12) : start])
            quote = key[1] if key and text[end : end + 1] in (",", "}", "\n") else ""
            parts += text[done:start], quote, placeholder, quote
            done = end
        return "".join((*parts, text[done:]))

    def _find(self, text: str, label: str, kinds: tuple[str, ...]) -> Iterator[tuple[int, int, str, str]]:
        plain, offset = unescaped(text)
        plain = storable(plain)
        for kind in kinds:
            before = label if kind == "phone" else ""
            for start, end, normal in BUILT_IN[kind].find(before + plain):
                yield offset(start - len(before)), offset(end - len(before)), kind, normal
        # What looked like an escape may be none, as in LIKE '%4012…' or C:\temp.
        if "card" in kinds and "%" in text:
            yield from ((start, end, "card", normal) for start, end, normal in cards(text))
        for kind, source in self.rules.patterns.items():
            for match in pattern_of(source).finditer(plain):
                if match[0]:
                    yield offset(match.start()), offset(match.end()), kind, match[0]
            if plain != text:
                for match in pattern_of(source).finditer(storable(text)):
                    if match[0]:
                        yield match.start(), match.end(), kind, match[0]

    def _placeholder(self, kind: str, normal: str) -> str:
        if (known := self._placeholders.get((kind, normal))) is None:
            digest = hmac.digest(self._key, f"{kind} {normal}".encode(), "sha256")
            letters = "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:_DIGEST_LETTERS])
            known = self._placeholders[kind, normal] = f"[{kind}:{letters}]"
        return known


NO_MASKING = Masker(MaskingRules(), b"")


def _is_json(text: str) -> bool:
    if not (opening := _OPENS_JSON.match(text)):
        return False
    try:
        return bool(opening["surely"]) or json.loads(text, parse_int=str) is not None
    except (ValueError, RecursionError):
        return False


@cache
def _hint(kinds: tuple[str, ...]) -> Any:
    options = re2.Options()
    options.encoding, options.never_capture, options.log_errors = re2.Options.Encoding.LATIN1, True, False
    return re2.compile("|".join((HIDES_A_VALUE, *(BUILT_IN[kind].hint for kind in kinds))).encode(), options)
