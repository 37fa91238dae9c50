"""Makes recorded text readable: it decodes JSON's escapes, and leaves out encoded images and other files.

All else stays as it was written, and JSON that a length limit cut short is handled like any other text.
"""

import json
import re

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)("?)', re.S)
_CUT_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{0,3}$")
_MAX_NESTING = 4
_IS_JSON = re.compile(r'\s*(?:[{\[]\s*)*"')
_HOLDS_JSON = re.compile(r'[{\[](?:\s|\\+n)*\\*"')
_ESCAPES = re.compile(r"(?<!\\)(?:\\++u(?!00[0-7])[0-9a-fA-F]{4})+")

_RUN, _NEW_LINE = r"[A-Za-z0-9+/_-]", r"(?:\r?\n|(?:\\r)?\\n)"
_WRAPPED = "|".join(rf"(?:[A-Za-z0-9+/]{{{width}}}{_NEW_LINE}){{2,}}+[A-Za-z0-9+/]*+" for width in (64, 76))
_BASE64 = re.compile(rf"(?<!{_RUN})(?={_RUN}{{60}})(?:{_WRAPPED}|{_RUN}++)={{0,2}}")
_NUMBERS = re.compile(
    r"""\[(?=137, ?80, ?78|255, ?216, ?255)[\d, ]++\]?"""
    r"""|\{(?="0": ?(?:137|255), ?"1": ?(?:80|216))[\d,:" ]++\}?"""
)
"""A PNG or a JPEG, as JavaScript writes a Buffer and a Uint8Array."""
_FILE_STARTS = ("iVBORw0KGg", "/9j/", "_9j_", "R0lGOD", "UklGR", "JVBERi0", "89504e47", "ffd8ffe")
"""PNG, JPEG, GIF, WebP or WAV, and PDF, and the first two in hex."""
_BEFORE_A_FILE = re.compile(r"""(?:;base64,|(?:blob|bytes|base64|b64_json)\\*["']: ?b?\\*["'])$""")
_LONGEST_TOKEN = 2000
"""Shorter base64 with no sign of a file may be a key or a token, which a judge may have to notice."""
_KINDS_OF_CHARACTER = tuple(map(re.compile, ("[A-Z]", "[a-z]", "[0-9]")))
_PYTHON_BYTES = re.compile(
    "|".join(
        rf"\bb'(?={slash}x89PNG|{slash}xff{slash}xd8|(?:GIF8|RIFF|%PDF-)[^'\\]*{slash}[a-z])"
        rf"(?:{slash}{slash}|{slash}'|[^'])*+'?"
        for slash in (r"\\", r"\\\\")  # Inside JSON, each backslash is doubled.
    )
)


def without_escapes(text: str, depth: int = 0) -> str:
    """Decodes escapes such as `\\u30d6` in JSON's strings, and in JSON that those hold in turn."""
    if depth > _MAX_NESTING or not ("\\u" in text or "\\/" in text):
        return text
    if not _IS_JSON.match(text):
        # JSON inside prose or a repr, where quotes need not pair up and backslashes may be doubled.
        return _ESCAPES.sub(_characters, text) if _HOLDS_JSON.search(text) else text

    def decoded(string: re.Match[str]) -> str:
        try:
            value = json.loads(f'"{string[1] if string[2] else _CUT_ESCAPE.sub("", string[1])}"')
        except ValueError:
            return string[0]
        return json.dumps(without_escapes(value, depth + 1), ensure_ascii=False)[:-1] + string[2]

    return _STRING.sub(decoded, text)


def _characters(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\", "").replace("u", "")).decode("utf-16-be", "replace")


def without_files(text: str) -> str:
    text = _NUMBERS.sub(_mark, _BASE64.sub(_mark_if_file, text))
    return _PYTHON_BYTES.sub(_mark, text) if "\\x" in text else text


def _mark_if_file(found: re.Match[str]) -> str:
    run, before = found[0], found.string[max(0, found.start() - 20) : found.start()]
    is_long = len(run) > _LONGEST_TOKEN and all(kind.search(run) for kind in _KINDS_OF_CHARACTER)
    return _mark(found) if is_long or run.startswith(_FILE_STARTS) or _BEFORE_A_FILE.search(before) else run


def _mark(found: re.Match[str]) -> str:
    return f"[{len(found[0]):,} characters of encoded data left out]"
