"""Makes recorded text readable: it decodes JSON's escapes, and leaves out encoded images and other files.

All else stays as it was written, and JSON that a length limit cut short is handled like any other text.
"""

import json
import re

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)("?)', re.S)
_CUT_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{0,3}$")
_MAX_NESTING = 4

_RUN = r"[A-Za-z0-9+/_-]"
_BASE64 = re.compile(rf"(?<!{_RUN}){_RUN}{{60,}}+(?:(?:\r?\n|(?:\\r)?\\n){_RUN}{{60,}}+)*+={{0,2}}")
_FILE_STARTS = ("iVBORw0KGg", "/9j/", "_9j_", "R0lGOD", "UklGR", "JVBERi0")
"""PNG, JPEG, GIF, WebP or WAV, and PDF."""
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
    has_json = '{"' in text or text.lstrip().startswith(("{", "[", '"'))
    if depth > _MAX_NESTING or not has_json or not ("\\u" in text or "\\/" in text):
        return text

    def decoded(string: re.Match[str]) -> str:
        try:
            value = json.loads(f'"{string[1] if string[2] else _CUT_ESCAPE.sub("", string[1])}"')
        except ValueError:
            return string[0]
        return json.dumps(without_escapes(value, depth + 1), ensure_ascii=False)[:-1] + string[2]

    return _STRING.sub(decoded, text)


def without_files(text: str) -> str:
    text = _BASE64.sub(_mark_if_file, text)
    return _PYTHON_BYTES.sub(_mark, text) if "\\x" in text else text


def _mark_if_file(found: re.Match[str]) -> str:
    run, before = found[0], found.string[max(0, found.start() - 20) : found.start()]
    is_long = len(run) > _LONGEST_TOKEN and all(kind.search(run) for kind in _KINDS_OF_CHARACTER)
    return _mark(found) if is_long or run.startswith(_FILE_STARTS) or _BEFORE_A_FILE.search(before) else run


def _mark(found: re.Match[str]) -> str:
    return f"[{len(found[0]):,} characters of encoded data left out]"
