"""Folders that really cannot be written, whether or not the tests run as root."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import logitlab
from support import ROOT

# Without these two capabilities, root is bound by permissions like anyone else.
BOUND = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
MINE = """
import numpy as np
from core import sigmoid
def fit(X, y, lr, steps):
    X, w = np.c_[X, np.ones(len(X))], np.zeros(X.shape[1] + 1)
    for _ in range(steps):
        w -= lr * X.T @ (sigmoid(X @ w) - y) / len(y)
    return w
"""


def python(folder, *arguments, **environment):
    command = [*BOUND * (os.geteuid() == 0), sys.executable, *map(str, arguments)]
    own = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    own |= {name: str(value) for name, value in environment.items()}
    return subprocess.run(command, cwd=folder, env=own, capture_output=True, text=True, timeout=300)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def locked(tmp_path):
    """A folder to fill, and a function that takes away the right to write in it."""
    (folder := tmp_path / "locked").mkdir()
    yield folder, lambda: subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    subprocess.run(["chmod", "-R", "u+rwX", folder], check=True)


@pytest.mark.parametrize("out", ["new/run", "earlier --force"])
def test_an_unwritable_out_is_refused_before_the_work(locked, out):
    folder, lock = locked
    (folder / "earlier").mkdir()
    (folder / "earlier/result.json").write_text("{}")
    lock()
    before = contents(folder)
    # The work would begin with a complaint about the data.
    done = python(folder, "-m", "logitlab", "compare", "absent.csv", "--out", *out.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"logitlab: Cannot save the run in {out.split()[0]}: Permission")
    assert contents(folder) == before


def test_code_that_cannot_be_read_is_refused(locked):
    folder, _ = locked
    folder.chmod(0)
    done = python(folder.parent, "-m", "logitlab", "check", "locked/mine.py:fit")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "logitlab: Cannot read locked/mine.py: Permission denied.\n"


def test_a_read_only_install_without_a_home_beside_the_users_own_core(locked, tmp_path):
    folder, lock = locked
    for name in ("core", "backends", "experiments"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / "logitlab" / name, ignore=ignored)
    shutil.copy(ROOT / "__init__.py", folder / "logitlab")
    (folder / "mine.py").write_text(MINE)
    (folder / "core.py").write_text("from scipy.special import expit as sigmoid\n")
    lock()
    before = contents(folder)
    script = """
import logitlab.core.solver.fused as kernels  # numba looks for a cache as they are defined
from logitlab.experiments.cli.app import main
print(kernels.__file__)
main()
"""
    arguments = ("check", "mine.py:fit", "--steps", 5, "--out", tmp_path / "run")
    absent = folder / "absent"
    done = python(folder, "-c", script, *arguments, HOME=absent, TMPDIR=absent, PYTHONPATH=folder)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(folder))
    assert logitlab.load(tmp_path / "run").to_json()["code"] == "correct"
    assert contents(folder) == before


def test_no_folder_for_scratch_files_gets_one_message(locked, tmp_path):
    _, lock = locked
    lock()
    rows = np.random.default_rng(0).normal(size=(20_000, 11))  # enough to be shared as a file
    rows[:, -1] = rows[:, -1] > 0
    np.savetxt(tmp_path / "rows.txt", rows, fmt="%.4f")
    # TMPDIR would not do: Python passes over it to /tmp.
    script = "import runpy, tempfile; tempfile.tempdir = 'locked'; runpy.run_module('logitlab')"
    done = python(tmp_path, "-c", script, "compare", "rows.txt", "--backends=numpy", "--out=run")
    assert (done.returncode in (1, 2), done.stdout) == (True, "")
    assert done.stderr.splitlines()[-1].startswith("logitlab: ")
    assert ("Permission denied" in done.stderr, "Traceback" in done.stderr) == (True, False)
    assert sorted(os.listdir(tmp_path)) == ["locked", "rows.txt"]
