"""The built-in *finders*. Each yields where the values of one kind are in a text, with their normal form.

Two spellings of one value have the same normal form, and so get the same placeholder. Python's patterns here
have only bounded repeats. Most begin with a digit and look back from it, since `re` skips quickly to a digit.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engine.evaluators.patterns import pattern_of

Found = Iterator[tuple[int, int, str]]
"""The start, the end and the normal form of each value."""

_SPACES = " \u00a0\u2009\u200b\u202f"
_DASHES = "\\-\u2010-\u2015"
_NOT_DIGITS = re.compile(r"[^0-9]+")
_LETTER = "A-Za-z0-9\u00c0-\u024f\u0370-\u052f"
"""Only of scripts that are written with spaces. In any other, an address has no visible start."""

_MAILBOX_BACKWARDS = re.compile(f"[{_LETTER}_.%+'-]{{0,63}}[{_LETTER}_]")
_BEFORE_A_PASSWORD = re.compile(r"://[\w.%-]*:\Z")
_DOMAIN = re.compile(
    rf"@(?![0-9]{{1,9}}\.[0-9]|[0-9]x\.(?:png|jpe?g|gif|svg|webp))((?:[{_LETTER}-]{{1,63}}\.){{1,8}}"
    r"(?:xn--[a-z0-9]{1,20}|[A-Za-z]{2,24}|[\u0400-\u04ff]{2,24}))"
)


def emails(text: str) -> Found:
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        if mailbox := _MAILBOX_BACKWARDS.match(text[max(0, at - 64) : at][::-1]):
            written = mailbox[0].partition("..")[0][::-1]  # No address has two dots in a row.
            if text.startswith("_", domain.end()):  # Markdown's emphasis.
                written = written.lstrip("_")
            elif text.startswith("'", domain.end()):  # Python's bytes.
                written = written.removeprefix("b'")
            start = at - len(written)
            if written and not _BEFORE_A_PASSWORD.search(text, max(0, start - 64), start):
                yield start, domain.end(), text[start : domain.end()].lower()


_GAP = f"[{_SPACES}{_DASHES}.+\t\r\n]{{1,3}}"
_CARD_START = re.compile(rf"[2-6](?<![A-Za-z0-9].)(?<![0-9]\..)[0-9]{{3}}(?=[0-9]{{9}}|{_GAP}[0-9]{{4}})")
_CARD_RESTS = [
    re.compile(rf"({digits})(?:\.0)?(?![A-Za-z0-9]|\.(?![0-9]{{2}}/)[0-9])")
    for digits in (
        "[0-9]{9,15}",
        f"(?:{_GAP}[0-9]{{4}}){{2}}{_GAP}[0-9]{{1,4}}",
        f"{_GAP}[0-9]{{6}}{_GAP}[0-9]{{4,5}}",
        f"(?:{_GAP}[0-9]{{4}}){{3}}{_GAP}[0-9]{{1,3}}",
    )
]
_ISSUED = re.compile(
    r"4(?:.{12}|.{15}|.{18})"  # Visa
    r"|(?:5[1-5]|2[2-7]).{14}"  # Mastercard, Mir
    r"|3[47].{13}"  # American Express
    r"|3[0689](?:.{12}|.{14})"  # Diners Club
    r"|(?:35|5[06-8]|6.).{14,17}"  # JCB, Maestro, Discover, UnionPay, RuPay
)


def cards(text: str) -> Found:
    """A number needs a network's prefix and length, and its check digit. No Unix time has that prefix."""
    for first in _CARD_START.finditer(text):
        for pattern in _CARD_RESTS:
            if rest := pattern.match(text, first.end()):
                digits = first[0] + _NOT_DIGITS.sub("", rest[1])
                if _ISSUED.fullmatch(digits) and passes_luhn(digits):
                    yield first.start(), rest.end(1), digits
                    break


def passes_luhn(digits: str) -> bool:
    doubled = digits[-2::-2].translate(str.maketrans("0123456789", "0246813579"))
    return sum(map(int, digits[::-2] + doubled)) % 10 == 0


_IBAN_LENGTHS = {
    country: length
    for length, countries in {
        15: "NO",
        16: "BE",
        18: "DK FI FK FO GL NL SD",
        19: "MK SI",
        20: "AT BA EE KZ LT LU MN XK",
        21: "CH HR LI LV",
        22: "BG BH CR DE GB GE IE ME RS VA",
        23: "AE GI IL IQ OM SO TL",
        24: "AD CZ ES MD PK RO SA SE SK TN VG",
        25: "LY PT ST",
        26: "IS TR",
        27: "BI DJ FR GR IT MC MR SM",
        28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
        29: "BR EG PS QA UA",
        30: "JO KW MU YE",
        31: "MT SC",
        32: "LC",
        33: "RU",
    }.items()
    for country in countries.split()
}
_IBAN_CHECK_DIGITS = re.compile(r"[0-9](?<=(?<![A-Za-z0-9])(?<![0-9a-fA-F]{4}-)[A-Za-z]{2}.)[0-9](?=(-?))")
_IBAN_RESTS = {
    (length, dash): re.compile(f"(?:[\r\n{_SPACES}{dash}]{{0,2}}[A-Za-z0-9]){{{length - 4}}}(?![A-Za-z0-9])")
    for length in set(_IBAN_LENGTHS.values())
    for dash in ("", "-")
}
_HEX_ID = re.compile("[0-9]*[a-f][0-9a-f]*")


def ibans(text: str) -> Found:
    for check in _IBAN_CHECK_DIGITS.finditer(text):
        start = check.start() - 2
        country = text[start : check.start()].upper()
        pattern = _IBAN_RESTS.get((_IBAN_LENGTHS.get(country, 0), check[1]))
        if pattern and (rest := pattern.match(text, check.end())) and not _HEX_ID.fullmatch(rest[0]):
            account = "".join(filter(str.isalnum, rest[0])).upper()
            if int("".join(str(int(each, 36)) for each in account + country + check[0])) % 97 == 1:
                yield start, rest.end(), country + check[0] + account


_SEPARATOR = f"[{_SPACES}{_DASHES}.]"
_STARTS = r"(?<![A-Za-z0-9_$€£+].)(?:(?<![A-Za-z0-9][-.].)|(?<=(?i:tel|fax)\..))"
"""Follows a number's first character. It is no part of an id, an amount or a longer number."""
_ENDS = r"(?!(?!ext)[A-Za-wyz0-9_]|[-.:][0-9]|-[A-Za-z]{1,12}[0-9])"
_GROUPS = rf"(?:(?:{_SEPARATOR}?\([0-9]{{1,5}}\){_SEPARATOR}?|{_SEPARATOR})[0-9]{{1,12}}+){{0,6}}"
_INTERNATIONAL = re.compile(
    rf"\+(?<![A-Za-z0-9+].)(?:1{_SEPARATOR}?\(?[0-9]{{3}}\)?(?:{_SEPARATOR}?[0-9]){{7}}"
    rf"|[2-9][0-9]{{0,14}}+\)?(?: [0-9]{{2,5}} ?/ ?[0-9]{{3,9}}+)?{_GROUPS}){_ENDS}"
)
_NORTH_AMERICAN = re.compile(
    rf"[(1-9]{_STARTS}(?:(?<=1){_SEPARATOR}?[(2-9])?(?:(?<=\()[2-9][0-9]{{2}}\){_SEPARATOR}?"
    rf"[0-9]{{3}}{_SEPARATOR}?|(?<=[2-9])[0-9]{{2}}{_SEPARATOR}[0-9]{{3}}{_SEPARATOR})[0-9]{{4}}{_ENDS}"
)
_WITH_TRUNK_ZERO = re.compile(
    rf"[(0]{_STARTS}(?<![0-9][ :,/].)(?:(?<=\()0[1-9][0-9]{{0,3}}\) ?"
    rf"|(?<=0)[1-9][0-9]{{0,3}}(?P<gap>{_SEPARATOR}))"
    rf"[0-9]{{2,8}}+(?:(?(gap)(?P=gap)|{_SEPARATOR})[0-9]{{2,8}}+){{0,3}}{_ENDS}"
)
_ANY_NUMBER = re.compile(rf"[0-9]{_STARTS}(?=[0-9 ().-]{{6}})[0-9]{{0,14}}+{_GROUPS}{_ENDS}")
_DATE_OR_AMOUNT = re.compile(
    r"\+?(?:[0-9]+\.[0-9]+$|(?:19|20)[0-9]{2}[-.][01][0-9][-.][0-3][0-9]\b"
    r"|[0-3]?[0-9][-.][0-3]?[0-9][-.](?:19|20)[0-9]{2}\b|[0-9]{1,3}(?:\.[0-9]{1,3}){3}$"
    r"|[0-9]{1,3}(?: [0-9]{3})+\.[0-9]{2}$|[0-9]{1,3} ?000 ?000$)"
)
_PHONE_WORD = re.compile(
    r"(?:phone(?<!\biphone)(?<!headphone)(?<!microphone)s?|телефона?|电话|手机|電話"
    r"|(?<![a-z])(?:t[eé]l|tel[eé]fon[eo]?|mobile|m[oó]vil|celular|cell|fax|whatsapp|msisdn"
    r"|contact(?=[ _]?(?:number|no))|(?:call|text|reach) (?:me|us) (?:at|on)))"
    r"(?:[ _.-]?\(?(?:number|nummer|num|no|home|work|e164|[12]|号码?|番号)s?\)?)?"
    r"(?: is)?[\s\\\"':=#.*|>\[-]{0,8}$",
    re.IGNORECASE,
)


def names_a_phone(words: str) -> bool:
    """Whether a field's name, or the text before a number, ends by saying that a phone number follows."""
    return _PHONE_WORD.search(words[-30:]) is not None


def phones(text: str) -> Found:
    """Digits alone could be any id, so a number needs a phone number's shape, or a word that announces it."""
    for pattern, lengths in (
        (_INTERNATIONAL, range(8, 16)),
        (_NORTH_AMERICAN, range(10, 12)),
        (_WITH_TRUNK_ZERO, range(10, 13)),
        (_ANY_NUMBER, range(7, 16)),
    ):
        for match in pattern.finditer(text):
            start, written = match.start(), match[0]
            while (
                len(digits := _NOT_DIGITS.sub("", written.replace("(0)", ""))) > lengths[-1]
                and " " in written
            ):
                written = written.rpartition(" ")[0]  # Another number follows it.
            if len(digits) not in lengths or _DATE_OR_AMOUNT.match(written):
                continue
            if pattern is not _ANY_NUMBER or names_a_phone(text[max(0, start - 30) : start]):
                lacks_country = len(digits) == 10 and written[0] != "+" and digits[0] not in "01"
                yield start, start + len(written), "1" * lacks_country + digits


SECRET_PREFIXES = (
    *(
        "sk-",
        "sk_live_",
        "sk_test_",
        "rk_live_",
        "rk_test_",
        "whsec_",
        "ghp_",
        "gho_",
        "ghu_",
        "ghs_",
        "ghr_",
    ),
    *("github_pat_", "glpat-", "xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-", "AIza", "hf_", "npm_"),
    *("pypi-", "gsk_", "lsv2_", "jurat_"),
)
_PREFIXED = rf"(?:{'|'.join(SECRET_PREFIXES)})[A-Za-z0-9_-]{{16,}}"
_SECRET = (
    rf"(?:\b|_)(?:{_PREFIXED}|(?:AKIA|ASIA)[A-Z0-9]{{16}}\b|eyJ[\w-]{{8,}}\.eyJ[\w-]{{8,}}\.[\w-]*"
    r"|(?i:bearer) [\w.~+/-]{19,}[\w+/-]=*|hooks\.slack\.com/services/[\w/]{20,})"
    r"|://[\w.%-]*:[^\s/@\"'\\]+@"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\w\s+/=:,]*(?:-[\w\s+/=:,]+)*(?:-----END [A-Z ]*-----)?"
)
_BEFORE_A_SECRET = re.compile(r"_?(?:(?i:bearer) |://[\w.%-]*:|)")
_WORDS = re.compile(r"(?:[a-z]*+(?:[0-9]{1,3}+[a-z]?)?(?:[_-]|$))++")
"""A name, such as a tool's, that only begins like a key."""
_PORT = re.compile("[0-9]{2,5}[?#,]")


def secrets(text: str) -> Found:
    for match in pattern_of(_SECRET).finditer(text):
        written = match[0].removesuffix("@")
        before = _BEFORE_A_SECRET.match(written)
        secret = written[before.end() if before else 0 :]
        if not (_PORT.match if written.startswith(":") else _WORDS.fullmatch)(secret):
            end = match.start() + len(written)
            yield end - len(secret), end, secret


class Finder(NamedTuple):
    find: Callable[[str], Found]
    hint: str
    """An RE2 pattern that the bytes of any text with such a value match, however often it was escaped."""


_ESCAPED = r"\\+(?:[nrt]|u[0-9a-fA-F]{4}|x[0-9a-f]{2}|/)"


def _digits(count: int) -> str:
    return rf"[0-9](?:(?:[\s().+/\x80-\xff-]|{_ESCAPED})*[0-9]){{{count - 1}}}"


BUILT_IN = {
    "secret": Finder(
        secrets,
        rf"(?:{'|'.join(SECRET_PREFIXES)})[\w-]{{16}}|AKIA|ASIA|\.eyJ|(?i:earer) |hooks\.slack|PRIVATE KEY"
        r"|:\\*/\\*/[\w.%-]*:[^\s/@]+@",
    ),
    "email": Finder(emails, r"(?:@|%40)(?:[\w\x80-\xff-]+\.|[\w-]*\\)"),
    "iban": Finder(ibans, rf"{_digits(9)}|[A-Za-z]{{2}}[0-9]{{2}}[ -]?[A-Z]{{4}}[ -]?[0-9]"),
    "card": Finder(cards, _digits(13)),
    "phone": Finder(phones, _digits(7)),
}
"""Where two find the very same text, the earlier wins."""
