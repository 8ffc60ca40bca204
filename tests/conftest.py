"""Fixtures that run the real commands and find the corpus archives."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import transphrase
from scripts.data import unpacked

BIN = Path(sys.executable).parent


def pytest_addoption(parser):
    parser.addoption("--data", help="the folder of corpus archives, for the checks that need them")


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: str

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


@pytest.fixture(scope="session")
def run():
    """`run("segment", path, input=records_or_text)` runs `transphrase segment path`."""

    def run(*arguments, input=b"", status=0, **options):
        if isinstance(input, list):
            input = "".join(json.dumps(record) + "\n" for record in input)
        done = subprocess.run(
            [BIN / "transphrase", *map(str, arguments)],
            input=input.encode() if isinstance(input, str) else input,
            capture_output=True,
            **options,
        )
        result = Result(done.returncode, done.stdout, done.stderr.decode())
        assert "Traceback" not in result.stderr
        assert "internal error" not in result.stderr, result.stderr
        assert result.status == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def archive(request):
    """`archive("esac")` is that corpus's folder. Without `--data` the test is skipped."""

    def archive(name):
        folder = request.config.getoption("--data")
        if not folder:
            pytest.skip(f"needs the {name} archive; pass --data=FOLDER")
        return unpacked(Path(folder), name)

    return archive


@pytest.fixture(scope="session")
def card():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA card")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("card") if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def essen():
    return list(transphrase.load_corpus("essen"))


@pytest.fixture(scope="session")
def essen_test(essen):
    return [m for m in essen if (m.meta["split"], m.meta["region"]) == ("test", "europe")]
