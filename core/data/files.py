"""A file's bytes, unpacked, and its text as UTF-8."""

import bz2
import codecs
import difflib
import gzip
import io
import lzma
import math
import os
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from ..errors import InputError
from .arrays import BUILT_IN
from .limits import require_bytes
from .wording import listed

ZIP = b"PK\x03\x04"
UNPACKING_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile)

_PACKED: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_MARKUP = re.compile(rb'\s*(<!doctype|<html|<\?xml|%pdf|(\[\s*)?\{\s*"[^"\n]*"\s*:)', re.IGNORECASE)
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")


def read_bytes(path: Path) -> bytes:
    if os.path.isdir(path):
        raise InputError(
            f"{path} is a folder: name one file. A folder of Parquet files can only be the "
            "training data of compare or fit."
        )
    try:
        require_bytes(path.name, path.stat().st_size)
        return _unpacked(path.read_bytes(), path.name)
    except FileNotFoundError:
        readable = path.parent.is_dir() and os.access(path.parent, os.R_OK)
        nearby = os.listdir(path.parent)[:5000] if readable else []
        near = difflib.get_close_matches(path.name, [*BUILT_IN, *nearby], n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"Built in are {', '.join(BUILT_IN)}."
        raise InputError(f"There is no file {str(path)!r}. {hint}") from None
    except InputError:
        raise
    except (*UNPACKING_ERRORS, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from error


def _unpacked(content: bytes, name: str) -> bytes:
    if content.startswith(ZIP):
        return _only_member(content, name)
    for signature, opener in _PACKED.items():
        if re.match(signature, content):
            unpacked = io.BytesIO()
            with opener(io.BytesIO(content)) as packed:
                while unpacked.write(packed.read(1 << 24)):
                    require_bytes(name, unpacked.tell())
            return unpacked.getvalue()
    return content


def _only_member(content: bytes, name: str) -> bytes:
    """A workbook is a zip archive too, and stays one."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        require_bytes(name, sum(member.file_size for member in archive.infolist()))
        members = [m for m in archive.namelist() if not re.search(r"/$|^__MACOSX/", m)]
        if {"[Content_Types].xml", "mimetype"} & set(members):
            return content
        if len(members) != 1:
            raise InputError(f"{name} holds {listed(members)}. Unpack it, and name one file.")
        return archive.read(members[0])


def as_utf8(content: bytes, name: str, code_page: str | None = None) -> tuple[bytes, str]:
    """Text with no byte-order mark and with lines that end in a newline; and what it was in."""
    # A table has too few words to rank readings by: "£12" does as well in Japanese, and the minus
    # sign of UTF-8 better in Windows-1252. So the first of these that fits is taken.
    choices = ["utf_8", "utf_16", "utf_32", codecs.lookup(code_page or "cp1252").name]
    found = min(
        from_bytes(content, threshold=math.inf, cp_isolation=choices, preemptive_behaviour=False),
        key=lambda reading: reading.encoding not in choices[:-1],
        default=None,
    )
    if found is None:
        raise InputError(
            f"{name} is not delimited text in Unicode or {code_page or 'Windows-1252'}. Name its "
            "code page, as in --encoding cp932, or export it as CSV in UTF-8."
        )
    content = content if found.encoding == "utf_8" and not found.bom else str(found).encode()
    if _MARKUP.match(content) or len(_CONTROL.findall(content, 0, 1000)) > 2:
        raise InputError(
            f"{name} is not delimited text, a workbook, Parquet or svmlight. Export it as CSV."
        )
    if b"\0" in content:
        content = content.replace(b"\0", b"")
    head = content[: 1 << 20]
    if head.count(b"\r") > head.count(b"\r\n") + 1:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    blank_end = content.endswith((b"\n\n", b"\n\r\n", b"\x1a", b"\x1a\n"))
    return content.rstrip(b"\r\n\x1a") if blank_end else content, found.encoding
