"""Hands large arrays to workers as mapped files, so that none of them holds a copy."""

import io
import mmap
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from loky.backend import resource_tracker

from ..core.arrays import Matrix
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
        memory = memoryview(_own_view(self.path))
        return pickle.loads(self.skeleton, buffers=[memory[start:end] for start, end in self.spans])


@contextmanager
def shared(value: Any) -> Iterator[Handle]:
    buffers: list[pickle.PickleBuffer] = []
    skeleton = _pickled(value, buffers.append)
    if sum(buffer.raw().nbytes for buffer in buffers) < SMALLEST_SHARED_BYTES:
        yield Handle(_pickled(value, None))
        return
    with ExitStack() as files:
        try:
            path = files.enter_context(_scratch_path())
            spans = _write(path, buffers)
        except OSError as error:
            message = f"Cannot pass the rows to the workers through a file: {error.strerror}."
            raise InputError(f"{message} Set TMPDIR to a folder with room.") from error
        yield Handle(skeleton, path, spans)


@contextmanager
def shared_matrices() -> Iterator[Callable[[Matrix], Matrix]]:
    """Gives an `empty_like` whose matrices `shared` need not copy, until the block is left."""
    with ExitStack() as files:

        def empty_like(like: Matrix) -> Matrix:
            # Without room set aside, a full disk would kill the process. `shared` reports one.
            if like.nbytes >= SMALLEST_SHARED_BYTES and hasattr(os, "posix_fallocate"):
                with suppress(OSError):
                    memory = _FileMemory.reserved(files.enter_context(_scratch_path()), like.nbytes)
                    return np.ndarray(like.shape, buffer=memory)
            return np.empty_like(like)

        yield empty_like


class _FileMemory(mmap.mmap):
    path: str

    @classmethod
    def reserved(cls, path: str, size: int) -> "_FileMemory":
        with open(path, "w+b") as file:
            os.posix_fallocate(file.fileno(), 0, size)
            memory = cls(file.fileno(), size)
        memory.path = path
        return memory


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and isinstance(value.base, _FileMemory):
            return _matrix_in, (value.base.path, value.shape)
        return NotImplemented


def _pickled(value: Any, take_buffer: Callable[[pickle.PickleBuffer], None] | None) -> bytes:
    _Pickler(stream := io.BytesIO(), protocol=5, buffer_callback=take_buffer).dump(value)
    return stream.getvalue()


def _matrix_in(path: str, shape: tuple[int, int]) -> Matrix:
    return np.ndarray(shape, buffer=_own_view(path))


def _own_view(path: str) -> mmap.mmap:
    """Copy on write: a backend that changes its data changes no one else's."""
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


@contextmanager
def _scratch_path() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="logitlab-", ignore_cleanup_errors=True) as folder:
        resource_tracker.register(folder, "folder")  # removes the user's data if we are killed
        try:
            yield f"{folder}/rows"
        finally:
            resource_tracker.unregister(folder, "folder")


def _write(path: str, buffers: list[pickle.PickleBuffer]) -> tuple[tuple[int, int], ...]:
    spans = []
    with open(path, "wb") as file:
        for buffer in buffers:
            file.write(bytes(-file.tell() % ALIGNMENT))
            spans.append((file.tell(), file.tell() + file.write(buffer.raw())))
    return tuple(spans)
