"""Users' names and values, as they appear in messages and are looked up from options."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import InputError
from ..options import Names, as_names

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u00ad\ufeff"))
_DECIMAL = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]*)?")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(items: Iterable[str], most: int = 8) -> str:
    names = list(items)
    shown = ", ".join(name if len(name) <= 80 else name[:77] + "..." for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def joined(names: Sequence[str]) -> str:
    """All of a few names, as in a sentence: a, b and c."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def classes_in_words(classes: Sequence[str]) -> str:
    if len(classes) == 2:
        return f"{classes[1]} (positive) against {classes[0]}"
    return listed(classes, 10)


def shown(value: Any) -> str:
    """A label as text: 1.000000 is "1"."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    return str(value)


def squeezed(text: str) -> str:
    """With one form of each accent, single spaces, and no invisible characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def folded(text: str) -> str:
    """What is left of a label when spelling that people do not mean is set aside."""
    text = unicodedata.normalize("NFKC", squeezed(text)).casefold()
    return shown(float(text)) if _DECIMAL.fullmatch(text) else text.removesuffix(".")


def position(wanted: Any, names: Sequence[str]) -> int | None:
    """Where a name stands: as it is spelled, or else the only one spelled nearly so."""
    text = shown(wanted)
    if text in names:
        return names.index(text)
    key = folded(text)
    near = [index for index, name in enumerate(names) if folded(name) == key]
    return near[0] if len(near) == 1 else None


def names_in(wanted: Names | None, names: Sequence[str]) -> tuple[str, ...]:
    """An option's items. A column whose own name holds a comma needs no quotes."""
    whole = [name for name in names if "," in name] if isinstance(wanted, str) else []
    if whole := [name for name in whole if name.lower() in str(wanted).lower()]:
        choices = "|".join(map(re.escape, sorted(whole, key=len, reverse=True)))
        wanted = re.sub(
            rf'(?i)(^|,) *(?:"[^"]*"|((?:{choices})(?:=[^,]*)?) *(?=,|$))',
            lambda item: item[1] + '"' + item[2].replace('"', '""') + '"' if item[2] else item[0],
            str(wanted),
        )
    return as_names(wanted)


def find_all(wanted: Names | None, names: Sequence[str], option: str) -> list[str]:
    """The columns that an option names, each once."""
    return list(dict.fromkeys(find(name, names, option) for name in names_in(wanted, names)))


def find(wanted: Any, names: Sequence[str], option: str, kind: str = "column") -> str:
    if (index := position(wanted, names)) is not None:
        return names[index]
    near = difflib.get_close_matches(str(wanted), names[:2000], n=1)
    hint = f"Did you mean {near[0]!r}? " if near else ""
    raise InputError(
        f"{option}: there is no {kind} {str(wanted)!r}. {hint}Choose from {listed(names, 30)}."
    )
