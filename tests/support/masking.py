from engine.masking.finders import BUILT_IN
from engine.masking.masker import PLACEHOLDER, Masker
from engine.masking.rules import MaskingRules

CARD, EMAIL = "4111111111111111", "customer@example.com"


def masker(key=b"key", builtin=tuple(BUILT_IN), **rules):
    return Masker(MaskingRules(builtin=builtin, **rules), key)


def kinds_only(text):
    return PLACEHOLDER.sub(r"<\1>", text)
