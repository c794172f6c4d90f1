import json
import os
import signal
import subprocess
import sys
import time

import pytest

import logitlab
from logitlab.experiments.cv import journal
from logitlab.experiments.cv.options import CvSettings
from logitlab.experiments.cv.run import run_cv
from support import make_data

X, y = make_data(60, 3)
OPTIONS = {"repeats": 5, "backends": "numpy"}


def run(out, *, stop_at=None, X=X, y=y, **options):
    """The result, and how many splits were fitted for it."""
    bars = []

    def show(line):
        if "/5 splits" in line:
            bars.append(line)
        if f"{stop_at}/5 splits" in line:
            raise KeyboardInterrupt

    result = run_cv(X, y, CvSettings.from_keywords(OPTIONS | options), out, show)
    assert bars[-1].startswith("█" * 24 + " 5/5 splits")
    return result.to_json(), len(bars) - 1


def interrupt(out, **options):
    with pytest.raises(KeyboardInterrupt):
        run(out, stop_at=3, **options)


@pytest.mark.parametrize("options", [{}, {"C": "0.1,inf"}])
def test_a_resumed_run_fits_only_what_is_left_and_gives_the_same_result(options, tmp_path):
    interrupt(tmp_path, **options)
    assert run(tmp_path, **options) == (run(None, **options)[0], 2)


def one_cell_changed():
    changed = X.copy()
    changed[-1, -1] += 1e-9
    return changed


@pytest.mark.parametrize(
    "change",
    [
        {"X": one_cell_changed()},
        {"y": y[::-1]},
        {"sample_weight": 1.0 + y},
        {"class_weight": {1: 2.0}},
        {"positive": 0},
        {"features": "x1,x2"},
        {"C": 1.000001},
        {"seed": 1},
        {"test_size": 0.3},
        {"standardize": False},
        {"steps": 5},
        {"backends": "reference"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_changed_data_or_settings_reuse_nothing(change, tmp_path):
    interrupt(tmp_path)
    assert run(tmp_path, **change) == (run(None, **change)[0], 5)


def test_another_version_of_a_library_reuses_nothing(tmp_path, monkeypatch):
    interrupt(tmp_path)
    monkeypatch.setattr(journal, "version", lambda _: "99")
    assert run(tmp_path)[1] == 5


def test_a_file_that_was_cut_short_is_made_again(tmp_path):
    interrupt(tmp_path)
    (file,) = tmp_path.glob(".resume/*/1.json")
    file.write_text(file.read_text()[:100])
    assert run(tmp_path) == (run(None)[0], 3)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("place", [[], ["--scheduler=local"]], ids=["here", "cluster"])
def test_ctrl_c_ends_quietly_and_the_command_resumes(place, tmp_path):
    if place:
        pytest.importorskip("distributed")
    command = [sys.executable, "-m", "logitlab", "cv", "--repeats=80", "--backends=numpy"]
    command += ["--json", f"--out={tmp_path}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command + place, start_new_session=True, **pipes) as process:
        while process.poll() is None and not any(tmp_path.glob(".resume/*/5.json")):
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (130, "")
    assert "the same command resumes" in errors
    assert "Traceback" not in errors

    resumed = subprocess.run(command, timeout=120, **pipes)
    assert "Resuming" in resumed.stderr
    whole = logitlab.cv(repeats=80, backends="numpy").to_json()
    for ours, theirs in zip(json.loads(resumed.stdout)["fits"], whole["fits"], strict=True):
        assert ours == theirs | {"metrics": pytest.approx(theirs["metrics"], abs=1e-9)}
    assert not (tmp_path / ".resume").exists()
