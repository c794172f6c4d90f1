"""Hands large arrays to workers as one mapped file, so that none of them holds a copy."""

import mmap
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from loky.backend import resource_tracker

from ..core.errors import InputError

SMALLEST_SHARED_BYTES = 1 << 20
ALIGNMENT = 64


@dataclass(frozen=True)
class Handle:
    skeleton: bytes
    path: str | None = None
    spans: tuple[tuple[int, int], ...] = ()

    def open(self) -> Any:
        if self.path is None:
            return pickle.loads(self.skeleton)
        with open(self.path, "rb") as file:
            # Copy on write: a backend that changes its data changes no one else's.
            memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        return pickle.loads(self.skeleton, buffers=[memory[start:end] for start, end in self.spans])


@contextmanager
def shared(value: Any) -> Iterator[Handle]:
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    if sum(buffer.raw().nbytes for buffer in buffers) < SMALLEST_SHARED_BYTES:
        yield Handle(pickle.dumps(value, protocol=5))
        return
    with tempfile.TemporaryDirectory(prefix="logitlab-", ignore_cleanup_errors=True) as folder:
        resource_tracker.register(folder, "folder")  # removes the user's data if we are killed
        try:
            yield Handle(skeleton, f"{folder}/rows", _write(f"{folder}/rows", buffers))
        finally:
            resource_tracker.unregister(folder, "folder")


def _write(path: str, buffers: list[pickle.PickleBuffer]) -> tuple[tuple[int, int], ...]:
    spans = []
    try:
        with open(path, "wb") as file:
            for buffer in buffers:
                file.write(bytes(-file.tell() % ALIGNMENT))
                spans.append((file.tell(), file.tell() + file.write(buffer.raw())))
    except OSError as error:
        message = f"Cannot pass the rows to the workers through {path}: {error.strerror}."
        raise InputError(f"{message} Set TMPDIR to a folder with room.") from error
    return tuple(spans)
