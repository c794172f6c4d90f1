"""The command line as a script sees it: exit codes, streams and JSON."""

import json
import os
import subprocess
import sys

import pytest

from support import run_cli

QUICK = ("compare", "--backends", "numpy")


def loaded_modules(*arguments):
    """By the command and by its workers."""
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    lines = run_cli(*arguments, env=environment).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_the_main_job_fits_80_columns_and_prints_no_noise():
    done = run_cli("compare", "--check")
    assert done.returncode == 0
    assert [
        line for line in done.stderr.splitlines() if "step" not in line and "ing" not in line
    ] == []
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "They agree" in done.stdout


def test_json_has_the_promised_names():
    done = run_cli(*QUICK, "--json")
    record = json.loads(done.stdout, parse_constant=pytest.fail)
    assert record["format"] == 1
    data = record["data"]
    assert (data["rows_train"], data["rows_test"], data["rows_dropped"]) == (120, 30, 0)
    assert data["classes"] == ["setosa", "versicolor", "virginica"]
    assert (record["findings"], record["inference"]) == ([], None)
    run, reference = record["runs"]
    assert (run["backend"], reference["backend"]) == ("numpy", "reference")
    assert (run["verdict"], run["causes"]) == ("optimal", [])
    assert (len(run["coef"]), len(run["coef"][0]), len(run["intercept"])) == (3, 4, 3)
    assert run["curve"]["objective"][0] == pytest.approx(1.0986122887)
    assert (run["curve"]["step"][-1], run["curve"]["objective"][-1]) == (
        run["steps"],
        run["objective"],
    )
    assert 0 <= run["gap"] < 1e-9
    assert run["metrics"]["test"]["log_loss"] > 0


def test_only_check_makes_an_unfinished_run_an_error():
    assert run_cli(*QUICK, "--steps", 5).returncode == 0
    assert run_cli(*QUICK, "--steps", 5, "--check").returncode == 1


def test_the_command_line_overrides_a_config_file(tmp_path):
    config = 'backends = ["numpy"]\nC = 0.5\nsteps = 7\ntest-size = 0.5\nstandardize = false\n'
    (tmp_path / "run.toml").write_text(config)
    done = run_cli("compare", "--config", "run.toml", "--steps=9", "--json", cwd=tmp_path)
    record = json.loads(done.stdout)
    assert [run["backend"] for run in record["runs"]] == ["numpy", "reference"]
    assert (record["runs"][0]["steps"], record["data"]["rows_test"]) == (9, 75)
    assert (record["settings"]["C"], record["settings"]["standardize"]) == (0.5, False)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.csv", "absent.csv"),
        ("rows.csv --target nope", "nope"),
        ("one.csv", "one class"),
        ("infinite.csv", "inf"),
        ("--C 0", "--C"),
        ("--C much", "much"),
        ("--backends jax", "jax"),
        ("--optimiser gd", "--optimiser"),
        ("--config absent.toml", "absent.toml"),
    ],
)
def test_bad_input_gets_one_message_and_exit_code_2(arguments, words, tmp_path):
    rows = "".join(f"{i * 0.37 % 1},{i % 2}\n" for i in range(20))
    (tmp_path / "rows.csv").write_text(f"a,y\n{rows}")
    (tmp_path / "one.csv").write_text(f"a,y\n{rows}".replace(",0\n", ",1\n"))
    (tmp_path / "infinite.csv").write_text(f"a,y\n{rows}inf,1\n")
    done = run_cli("compare", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_help_loads_nothing_heavy():
    loaded = loaded_modules("compare", "--help")
    assert "cyclopts" in loaded
    assert not loaded & {"numpy", "polars", "sklearn"}


def test_numpy_alone_loads_no_other_framework():
    loaded = loaded_modules(*QUICK)
    assert "numpy" in loaded
    assert not loaded & {"torch", "tensorflow", "numba", "altair", "dask"}


def test_backends_lists_what_is_installed():
    rows = json.loads(run_cli("backends", "--json").stdout)["backends"]
    assert [row["name"] for row in rows if row["installed"] and row["version"]] == [
        *("numpy", "torch", "tensorflow", "sklearn", "reference")
    ]


def test_an_entry_point_adds_a_backend(tmp_path):
    (tmp_path / "theirs.py").write_text(
        "from logitlab.backends.numpy_backend import NumpyBackend\n"
        "class Theirs(NumpyBackend): ...\n"
    )
    (info := tmp_path / "theirs-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[logitlab.backends]\ntheirs = theirs:Theirs\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = run_cli("compare", "--backends", "theirs", "--check", "--json", env=environment)
    assert (done.returncode, json.loads(done.stdout)["runs"][0]["backend"]) == (0, "theirs")


def test_a_script_needs_no_main_guard_and_may_have_its_own_core_and_backends(tmp_path):
    (tmp_path / "backends").mkdir()
    for name in ("core.py", "experiments.py", "backends/__init__.py"):
        (tmp_path / name).write_text("raise SystemExit('imported')\n")
    script = "import logitlab\nprint('once', logitlab.compare(backends='numpy').agree)\n"
    (tmp_path / "script.py").write_text(script)
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("once True\n", "")


def test_a_value_may_start_with_a_minus_sign(tmp_path):
    rows = "".join(f"{-98 - i % 2 if i < 6 else i * 0.37 % 1},{i % 2}\n" for i in range(40))
    (tmp_path / "rows.csv").write_text(f"a,y\n{rows}")
    done = run_cli("fit", "rows.csv", "--na-values", "-99,-98", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["data"]["rows_dropped"] == 6
