"""Runs the manual: each page's `sh` and `python` blocks, in order, in an empty folder.

A block that starts with `# file: NAME` is written to that file, and a command that should fail
ends with `# exits with N`. A page's Python blocks run in one interpreter.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNER = """
import json, re, subprocess, sys
namespace = {"__name__": "__main__"}
for language, code in json.load(sys.stdin):
    if file := re.match(r"# file: (\\S+)\\n", code):
        open(file[1], "w", encoding="utf-8").write(code[file.end():])
    elif language == "python":
        exec(code, namespace)
    elif language == "sh":
        code = re.sub(r"\\s+# exits with (\\d+).*", r" && exit 9 || test $? = \\1", code)
        subprocess.run(["bash", "-euxo", "pipefail", "-c", code], check=True)
"""
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pages
def test_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "-c", RUNNER],
        input=json.dumps(BLOCK.findall(page.read_text("utf-8"))),
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pages
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
