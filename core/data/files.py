"""A file's bytes, and its text as UTF-8."""

import codecs
import difflib
import gzip
import io
import os
import zlib
from pathlib import Path

from ..errors import InputError
from .arrays import BUILT_IN
from .limits import MAX_BYTES


def read_bytes(path: Path) -> bytes:
    try:
        _require_small(path, path.stat().st_size)
        content = path.read_bytes()
        if not content.startswith(b"\x1f\x8b"):
            return content
        unpacked = io.BytesIO()
        with gzip.open(io.BytesIO(content)) as packed:
            while unpacked.write(packed.read(1 << 24)):
                _require_small(path, unpacked.tell())
        return unpacked.getvalue()
    except FileNotFoundError:
        nearby = os.listdir(path.parent) if os.access(path.parent, os.R_OK) else []
        near = difflib.get_close_matches(path.name, [*BUILT_IN, *nearby[:5000]], n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"Built in are {', '.join(BUILT_IN)}."
        raise InputError(f"There is no file {str(path)!r}. {hint}") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from error


def _require_small(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path.name} holds more than the limit of {MAX_BYTES >> 30} GiB.")


def as_utf8(content: bytes, name: str) -> bytes:
    """Without a byte-order mark or blank lines at the end, and with lines that end in a newline."""
    if b"\0" in content[:4096] or not _is_utf8(content):
        from charset_normalizer import from_bytes

        choices = (
            ["utf_16", "utf_16_le", "utf_32"] if b"\0" in content[:4096] else ["cp1252", "latin_1"]
        )
        match = from_bytes(content, threshold=1, cp_isolation=choices).best()
        content = b"\0" if match is None else str(match).encode()
    if b"\0" in content or content.lstrip()[:9].lower().startswith(
        (b"<!doctype", b"<html", b"<?xml", b'{"', b"[{", b"%pdf")
    ):
        raise InputError(f"{name} is not delimited text, a workbook, Parquet or svmlight.")
    content = content.removeprefix(codecs.BOM_UTF8)
    head = content[: 1 << 20]
    if head.count(b"\r") > head.count(b"\r\n") + 1:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return (
        content.rstrip(b"\r\n\x1a")
        if content.endswith((b"\n\n", b"\n\r\n", b"\x1a", b"\x1a\n"))
        else content
    )


def _is_utf8(content: bytes) -> bool:
    try:
        return content.isascii() or bool(content.decode())
    except UnicodeDecodeError:
        return False
