"""A run is written whole or not at all, and nothing that was there is lost."""

import errno
import os
import resource
from pathlib import Path

import pytest

from logitlab import InputError
from logitlab.experiments.report.folder import MANIFEST, check_destination, write_folder
from support import run_cli

OLD = {"result.json": b"old", "report.html": b"old page", "curves.csv": b"old curves"}
NEW = {"result.json": b"new", "report.html": b"new page" * 2000, "inference.csv": b"new table"}


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
        if path.name != MANIFEST
    }


@pytest.fixture
def used(tmp_path):
    folder = write_folder(tmp_path / "run", OLD, force=False)
    (folder / "notes.txt").write_bytes(b"mine")
    return folder


def test_new_and_empty_folders_need_no_force(tmp_path):
    assert contents(write_folder(tmp_path, NEW, force=False)) == NEW
    assert contents(write_folder(tmp_path / "a" / "b", NEW, force=False)) == NEW


def test_refusals_change_nothing(used):
    before = contents(used.parent)
    for path, force, message in [
        (used, False, "already holds a run"),
        (used.parent, False, "is not empty"),
        (used / "notes.txt", True, "is a file"),
        (used / "notes.txt" / "below", True, "Cannot save"),
        ("", True, "name of a folder"),
    ]:
        with pytest.raises(InputError, match=message):
            check_destination(path, force)
    assert contents(used.parent) == before


def test_force_replaces_the_earlier_run_and_nothing_else(used):
    (outside := used.parent / "outside.txt").write_bytes(b"mine too")
    (used / "inference.csv").symlink_to(outside)
    with open(used / MANIFEST, "a") as manifest:
        manifest.write("\n../outside.txt")
    write_folder(used, NEW, force=True)
    assert contents(used) == NEW | {"notes.txt": b"mine"}
    assert outside.read_bytes() == b"mine too"


@pytest.mark.parametrize("name", ["run", "fresh/run"])
def test_a_disk_that_fills_up_changes_nothing(used, name):
    before, limits = contents(used.parent), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(InputError, match="Nothing was changed"):
            write_folder(used.parent / name, NEW, force=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(used.parent) == before


@pytest.mark.parametrize("moves", range(1, 9))
def test_ctrl_c_after_any_move_leaves_the_earlier_run(used, monkeypatch, moves):
    before, done = contents(used), []

    def rename(source, target):
        done.append(os.rename(source, target))
        # As after a power cut: where there is a result.json, the whole of its run is there.
        if (used / "result.json").exists():
            assert any(run.items() <= contents(used).items() for run in (OLD, NEW))
        if len(done) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(KeyboardInterrupt):
        write_folder(used, NEW, force=True)
    assert contents(used) == before


def test_the_earlier_run_survives_a_disk_that_fails_midway(used, monkeypatch):
    done = []

    def rename(source, target):
        if len(done) == 2:
            raise OSError(errno.EIO, "Input/output error")
        done.append(os.rename(source, target))

    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(InputError, match="earlier-run-"):
        write_folder(used, NEW, force=True)
    assert set(OLD.values()) <= set(contents(used).values())


@pytest.mark.parametrize("command", ["compare", "fit", "report"])
def test_the_folder_is_checked_before_the_data_are_read(used, command):
    done = run_cli(command, "no-such-file.csv", "--out", used)
    assert (done.returncode, done.stdout) == (2, "")
    assert "already holds a run" in done.stderr


@pytest.mark.parametrize("exists", [False, True])
def test_a_run_that_lands_while_another_is_written_is_not_replaced(tmp_path, monkeypatch, exists):
    folder = tmp_path / "run"
    if exists:
        folder.mkdir()

    def overtaken(_):
        monkeypatch.undo()
        write_folder(folder, {"result.json": b"first"}, force=False)

    monkeypatch.setattr(os, "fsync", overtaken)
    with pytest.raises(InputError, match="Nothing was changed"):
        write_folder(folder, {"result.json": b"second"}, force=False)
    assert (folder / "result.json").read_bytes() == b"first"
