import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

import logitlab
from support import ROOT

PACKAGES = ("core", "backends", "experiments")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, folder / "source", ignore=unwanted)
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    subprocess.run([*command, folder / "source"], check=True, capture_output=True)
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def test_the_wheel_holds_every_source_file_and_nothing_else(wheel):
    files = [path for name in PACKAGES for path in (ROOT / name).rglob("*") if path.is_file()]
    expected = {str(path.relative_to(ROOT)) for path in files if "__pycache__" not in path.parts}
    expected |= {"__init__.py", "__main__.py", "py.typed"}
    packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {f"logitlab/{name}" for name in expected}


def test_the_wheel_runs_outside_the_checkout(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    script = (
        "import json, logitlab\n"
        "print(json.dumps([logitlab.__file__, logitlab.compare(backends='numpy').agree]))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert json.loads(done.stdout) == [str(tmp_path / "site" / "logitlab" / "__init__.py"), True]


@pytest.mark.parametrize("name", logitlab.__all__)
def test_each_public_name_loads_and_is_known_to_type_checkers(name):
    assert getattr(logitlab, name).__doc__
    assert f" import {name} as {name}\n" in (ROOT / "__init__.py").read_text()
