import re
import subprocess
import sys
from pathlib import Path

import pytest
from transphrase.tools.main import COMMANDS

import transphrase
from scripts.reference import reference
from tests.conftest import BIN
from tests.tunes import EXAMPLES
from transphrase.models import load_model

ROOT = Path(__file__).parents[2]
HEAVY = {"torch", "sklearn", "music21", "matplotlib"}


def imported(*arguments):
    line = [sys.executable, "-X", "importtime", "-m", "transphrase.tools", *map(str, arguments)]
    report = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +(\w+)$", report, re.MULTILINE))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_imports_nothing_heavy(command):
    modules = imported(command, "--help")
    assert "typer" in modules
    assert modules.isdisjoint(HEAVY)


def test_the_defaults_import_nothing_heavy():
    modules = imported("themes", EXAMPLES)
    assert "onnxruntime" in modules
    assert modules.isdisjoint(HEAVY)


def test_version_completion_and_wrong_usage(run):
    assert run("--version").stdout.decode() == f"transphrase {transphrase.__version__}\n"
    words = {
        "_TRANSPHRASE_COMPLETE": "complete_bash",
        "COMP_WORDS": "transphrase seg",
        "COMP_CWORD": "1",
    }
    assert run(env=words).stdout == b"segment\n"
    run("segment", "--methd", "pause", status=2)
    run("segment", "--shard", "0/4", status=2)


def test_a_bare_environment(tmp_path):
    """No variables, the C locale, and a home that cannot be written to."""
    (tmp_path / "Höhe.abc").write_bytes(EXAMPLES.read_bytes())
    script = f"""
        {BIN}/segment *.abc | {BIN}/themes > all.jsonl
        for out in a.png a.html; do {BIN}/transphrase show all.jsonl --out $out; done
        {BIN}/transphrase export --to musicxml --out x all.jsonl
        {BIN}/transphrase show all.jsonl
    """
    done = subprocess.run(
        ["/bin/bash", "-eo", "pipefail", "-c", script],
        env={"LC_ALL": "C", "HOME": "/dev/null"},
        cwd=tmp_path,
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert "Höhe.abc#1".encode() in done.stdout


def test_segmenting_leaves_no_trace_in_the_home_folder(run, tmp_path):
    """onnxruntime's telemetry would store a device id there."""
    run("segment", EXAMPLES, env={"HOME": str(tmp_path)})
    assert list(tmp_path.iterdir()) == []


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text() == reference()


def test_bundled_models_are_small_and_have_cards():
    models = list((ROOT / "transphrase" / "models").glob("*.model"))
    assert sum(path.stat().st_size for path in models) < 25e6
    for path in models:
        assert all(row["credit"] and row["terms"] for row in load_model(path).card["data"].values())
        assert load_model(path).card["data"]
