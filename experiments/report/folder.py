"""Writes a run's files whole or not at all, and loses nothing that was there."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import InputError

RESULT = "result.json"
RESUME = ".resume"
"""A folder inside a run's own, for work that a second call can take up. Saving leaves it alone."""
# The names that a run wrote, so that --force can remove those and no others.
MANIFEST = ".run-files"
STAGING, EARLIER = ".unfinished-run-", "earlier-run-"


def check_destination(path: str | os.PathLike[str], force: bool = False) -> None:
    """Refuse, before any training, a folder that holds something or cannot be written."""
    folder = _folder(path)
    with _as_input_error(path):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{path} is a file. A run is saved in a folder: give another name.")
        names = os.listdir(folder) if folder.exists() else []
        if not force and RESULT in names:
            raise InputError(
                f"{path} already holds a run. Name another folder, or use --force to replace it."
            )
        if not force and any(not name.startswith((RESUME, STAGING)) for name in names):
            raise InputError(
                f"{path} is not empty. Name another folder, or use --force to write into it, "
                "which replaces files of the same names."
            )
        with _staging(folder):
            pass


def write_folder(path: str | os.PathLike[str], files: Mapping[str, bytes], force: bool) -> Path:
    check_destination(path, force)
    folder = _folder(path)
    if strange := [name for name in files if Path(name).name != name]:
        raise ValueError(f"{strange[0]!r} is not a plain file name")
    with _as_input_error(path), _staging(folder) as staging:
        (new := staging / "new").mkdir()
        for name, content in {**files, MANIFEST: "\n".join(files).encode()}.items():
            with open(new / name, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # some file systems report a full disk no sooner
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
        elif force:
            _swap(folder, new)
        else:
            _claim_and_swap(folder, new)
    return Path(path).expanduser()


def _claim_and_swap(folder: Path, new: Path) -> None:
    """Of two runs that both found the folder empty, only one can create its manifest."""
    (folder / MANIFEST).touch(exist_ok=False)
    try:
        _swap(folder, new)
    except BaseException:
        (folder / MANIFEST).unlink(missing_ok=True)
        raise


def _swap(folder: Path, new: Path) -> None:
    """Move the earlier run out and the new one in; if that fails, move everything back."""
    manifest, arriving = folder / MANIFEST, set(os.listdir(new))
    earlier = manifest.read_text("utf-8", "replace").splitlines() if manifest.is_file() else []
    leaving = {*earlier, *arriving} & set(os.listdir(folder))
    for name in leaving:
        if (folder / name).is_dir():
            raise InputError(f"Cannot save the run: {folder / name} is a folder, not a file.")
    # Apart from the staging folder, so that the earlier run outlives even a failure to move back.
    old = Path(tempfile.mkdtemp(prefix=EARLIER, dir=folder))
    # result.json leaves first and arrives last, so a folder that has one holds a whole run.
    moves = [(folder / name, old / name) for name in sorted(leaving, key=RESULT.__ne__)]
    moves += [(new / name, folder / name) for name in sorted(arriving, key=RESULT.__eq__)]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        try:
            for source, target in reversed(begun):
                if not os.path.lexists(source):
                    target.rename(source)
        except OSError as error:
            why = f"{error.strerror}. Some of the earlier run's files are now in {old}"
            raise InputError(f"Cannot save the run in {folder}: {why}.") from error
        old.rmdir()
        raise
    shutil.rmtree(old, ignore_errors=True)


def _folder(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise InputError(f"--out needs the name of a folder, not {path!r}.")
    return Path(os.path.realpath(os.path.expanduser(path)))


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A scratch folder on the destination's file system, where a rename cannot be half done."""
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    staging = Path(tempfile.mkdtemp(prefix=STAGING, dir=nearest))
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _as_input_error(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        why = error.strerror or error
        raise InputError(f"Cannot save the run in {path}: {why}. Nothing was changed.") from error
