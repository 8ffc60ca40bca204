"""The examples in the docs, run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import BIN

ROOT = Path(__file__).parents[2]


def examples(page, language):
    """Blocks marked `sh` or `python` run. Those marked `console` install, or only illustrate."""
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/cookbook.md"])
def test_shell_examples(checkout, page):
    script = examples(page, "sh")
    if "parallel" in script and not shutil.which("parallel"):
        pytest.skip("needs GNU parallel")
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=checkout,
        env=environment,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stderr
    assert '"f1"' in done.stdout


def test_python_examples(checkout):
    done = subprocess.run(
        [sys.executable, "-c", examples("docs/python.md", "python")],
        cwd=checkout,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "The Ferry at Dawn" in done.stdout


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
