"""How people write numbers, dates and missing values. The patterns suit both `re` and polars."""

import re
from collections.abc import Sequence

from .wording import folded

MISSING = frozenset(["", "na", "n/a", "#n/a", "#na", "#nv", "<na>", "nan", "null", "?", "\\n"])
"""In lower case."""
MISSING_NUMBER = MISSING | {
    *("none", "missing", "n.a.", "-nan", ".", "..", "-", "--", "\u2013", "\u2014"),
    *("#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?", "#wert!", "#zahl!", "#bezug!"),
}
"""Among numbers these are gaps too; among words they may be levels."""

ANSWERS = {
    **dict.fromkeys(["no", "n", "false", "falsch", "0"], "no"),
    **dict.fromkeys(["yes", "y", "true", "wahr", "1"], "yes"),
}

CURRENCY = r"(?:(?:US|R)?[$€£¥₹]|USD|EUR|GBP|CHF)"


def _number(mark: str, group: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"^[-+]?(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?$"


WITH_POINT = _number(r"\.", "[, '\u2019]")
WITH_COMMA = _number(",", "[. '\u2019]")
PADDED_CODE = r"^0[0-9]{4,}$"

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
    "|januar|februar|mrz|märz?|mai|ju[nl]i|okt(?:ober)?|dez(?:ember)?)"
)
DATE = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?(?:$|[ T])|(?:19|20)\d\d-[01]\d$"
    r"|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?(?:$|[ ,])|\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)?$"
    rf"|\d\d?\.?[- ]?{_MONTH}(?:\b|\d)|{_MONTH}\.?[- ]\d)"
)

_ANY_NUMBER = re.compile(
    rf"""(?:="|')?[-+\u2212(]?\s*{CURRENCY}?\s*[-+\u2212(]?[.,]?\d[\d.,'\u2019\s]*"""
    rf"""(?:[eE][-+]?\d+)?(?:{CURRENCY}|%)?[-)"']?|[-+]?(?i:inf)"""
    rf"|{CURRENCY}\s*-|-\s*{CURRENCY}"
)


def matches(theirs: Sequence[str], ours: Sequence[str]) -> list[int]:
    """Where each of their levels stands among ours, however it is spelled; -1 if nowhere."""
    exact = {level: code for code, level in enumerate(ours)}
    if all(level in exact for level in theirs):
        return [exact[level] for level in theirs]
    near = {folded(level): code for level, code in exact.items()}
    if len(near) < len(exact):
        near = {}
    elif sorted(ANSWERS.get(key, key) for key in near) == ["no", "yes"]:
        answers = {ANSWERS[key]: code for key, code in near.items()}
        near = {word: answers[answer] for word, answer in ANSWERS.items()}
    return [exact.get(level, near.get(folded(level), -1)) for level in theirs]


def is_number(cell: str) -> bool:
    """Loosely: enough to tell data from a header."""
    return len(cell) < 400 and _ANY_NUMBER.fullmatch(cell) is not None
