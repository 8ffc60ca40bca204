import json
import os
import pty
import random
import resource
import select
import shutil
import signal
import sqlite3
import subprocess
import time
from functools import partial

import psutil
import pytest

from tests.conftest import BIN
from tests.tunes import EXAMPLES, midi, record, song, songs, triples
from transphrase import limits

PAUSE = ("segment", "--method", "pause")


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def start(*arguments, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([BIN / "transphrase", *map(str, arguments)], **pipes | options)


def until(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    path = tmp_path_factory.mktemp("many") / "many.jsonl"
    tunes = songs(500)
    path.write_bytes(
        jsonl(tune | {"id": f"{copy}/{tune['id']}"} for copy in range(10) for tune in tunes)
    )
    return path


@pytest.fixture
def pile(tmp_path):
    folder = tmp_path / "pile"
    (folder / "inner").mkdir(parents=True)
    for seed in range(12):
        (folder / "inner" / f"{seed:02}.MID").write_bytes(midi(triples(song(seed))))
    shutil.copy(EXAMPLES, folder / "new\nline.abc")
    for name, content in {
        "empty.mid": "",
        "cover.jpg": "JFIF",
        "list.csv": "a,b\n1,2",
        "log.jsonl": '{"a":1}',
    }.items():
        (folder / name).write_text(content)
    return folder


def test_a_bad_record_costs_one_line(run):
    lines = (
        jsonl([song(1)])
        + b"\r\n{broken\n"
        + jsonl([record([60, 61], id="K\x1b[2J") | {"onset": [1, 0]}, song(2)])
    )
    result = run(*PAUSE, input=lines, status=1)
    assert [r["id"] for r in result.records] == ["song1", "song2"]
    first, second = result.stderr.splitlines()
    assert first.startswith("segment: stdin:3: not JSON")
    assert (
        second
        == r"segment: stdin:4: K\x1b[2J: note 1 starts before note 0; sort the notes by onset"
    )
    strict = run(*PAUSE, "--strict", input=lines, status=1)
    assert (len(strict.records), strict.stderr.count("\n")) == (1, 1)


def test_any_number_of_workers_gives_the_same_bytes(run, many):
    outputs = {run("segment", many, "--jobs", jobs).stdout for jobs in (1, 3)}
    assert len(outputs | {run("segment", input=many.read_bytes()).stdout}) == 1


def test_a_slow_producer_is_answered_line_by_line():
    with start("segment") as process:
        for tune in songs(3):
            process.stdin.write(jsonl([tune]))
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 30)[0]
            assert json.loads(process.stdout.readline())["id"] == tune["id"]


def test_a_terminal_gets_an_explanation_or_a_table(many):
    leader, follower = pty.openpty()
    with start("segment", stdin=follower) as process:
        assert (process.wait(30), b"expects JSONL" in process.stderr.read()) == (2, True)
    with start("score", "--gold", many, "--pred", many, stdout=follower) as process:
        assert process.wait(60) == 0
    assert "─" in os.read(leader, 9999).decode()


def test_folders_file_lists_rejects_and_the_budget(run, pile, tmp_path):
    rejects = tmp_path / "rejects.jsonl"
    walked = run("read", pile, "--rejects", rejects, status=1)
    assert len(walked.records) == 15
    assert json.loads(rejects.read_text())["source"] == str(pile / "empty.mid")
    listed = b"".join(bytes(path) + b"\0" for path in sorted(pile.rglob("*")) if path.is_file())
    assert (
        run("read", "--files-from", "-", "--max-failures", "10%", input=listed).stdout
        == walked.stdout
    )
    run("read", pile, "--max-failures", "5%", status=1)


def test_shards_under_gnu_parallel_make_up_the_single_run(run, pile):
    if not shutil.which("parallel"):
        pytest.skip("needs GNU parallel")
    whole = run(*PAUSE, pile, status=1)
    parts = subprocess.run(
        ["parallel", BIN / "transphrase", *PAUSE, pile, "--shard", "{}/4", ":::", *"1234"],
        capture_output=True,
    )
    assert sorted(parts.stdout.splitlines()) == sorted(whole.stdout.splitlines())
    assert parts.stderr.count(b"empty.mid") == 1
    first = run(*PAUSE, pile, "--shard", "1/4", "--max-failures", 1).stdout
    assert b"" != first == run(*PAUSE, "--shard", "1/4", input=whole.stdout).stdout != whole.stdout


def test_resuming_after_ten_kills_gives_the_same_bytes(run, many, tmp_path):
    out, rng = tmp_path / "out.jsonl", random.Random(0)
    began = time.monotonic()
    expected = run("segment", many).stdout
    seconds = time.monotonic() - began
    for _ in range(10):
        with start("segment", many, "--out", out, "--resume") as process:
            time.sleep(rng.uniform(0.05, 0.7) * seconds)
            process.kill()
        assert not out.exists() or out.read_bytes() == expected
    run("segment", many, "--out", out, "--resume")
    assert out.read_bytes() == expected


def test_the_next_night_does_only_what_changed(run, pile, tmp_path):
    out = tmp_path / "out.jsonl"
    night = (*PAUSE, pile, "--out", out, "--resume", "--max-failures", 1)
    run(*night)
    with sqlite3.connect(f"{out}.journal") as journal:  # Mark what is on file, to see it reused.
        journal.execute(
            "UPDATE results SET lines = CAST(replace(CAST(lines AS TEXT), 'pause', 'FILED')"
            " AS BLOB)"
        )
    (pile / "inner" / "00.MID").unlink()
    (pile / "inner" / "01.MID").write_bytes(midi(triples(song(99))))
    run(*night)
    assert [json.loads(line)["phrases"]["by"] for line in out.open()] == ["pause", *["FILED"] * 13]
    run("segment", "--method", "lbdm", *night[3:])
    assert b"FILED" not in out.read_bytes()


@pytest.fixture
def busy(many, tmp_path):
    """A run with workers that stays open, as its input never ends."""
    arguments = ("segment", many, "-", "--jobs", 2, "--out", tmp_path / "out.jsonl")
    # Tests started as a background job would hand down an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start(*arguments, start_new_session=True, preexec_fn=heed) as process:
        process.workers = until(lambda: psutil.Process(process.pid).children())
        yield process
        process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing_behind(busy, tmp_path, number):
    os.killpg(busy.pid, number)
    assert busy.wait(10) == 128 + number
    assert b"Traceback" not in busy.stderr.read()
    assert list(tmp_path.iterdir()) == []


def test_a_killed_worker(busy, tmp_path):
    busy.workers[0].kill()
    assert busy.wait(10) == 3
    assert busy.stderr.read().decode().startswith("segment: a worker was killed")
    assert list(tmp_path.iterdir()) == []


def test_workers_end_with_a_killed_parent(busy):
    busy.kill()
    assert until(lambda: all(not w.is_running() or w.status() == "zombie" for w in busy.workers))


def test_a_second_run_on_the_same_output_is_refused(run, busy, tmp_path):
    assert (
        "another run is writing"
        in run(*PAUSE, EXAMPLES, "--out", tmp_path / "out.jsonl", status=1).stderr
    )
    assert (tmp_path / ".out.jsonl.partial").exists()


def test_a_closed_pipe_ends_quietly(many):
    with start("segment", many) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(10), process.stderr.read()) == (141, b"")


def test_a_full_disk(run, many, tmp_path):
    out = tmp_path / "out.jsonl"
    out.write_text("last night's")
    error = run(
        *PAUSE,
        many,
        "--out",
        out,
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
    ).stderr
    assert (error.count("\n"), out.read_text(), list(tmp_path.iterdir())) == (
        1,
        "last night's",
        [out],
    )
    with open("/dev/full", "wb") as full, start(*PAUSE, many, stdout=full) as process:  # noqa: PTH123
        assert (process.wait(30), process.stderr.read()) == (
            3,
            b"segment: No space left on device\n",
        )


def test_an_input_is_never_an_output(run, pile):
    tunes = pile / "tunes.jsonl"
    tunes.write_bytes(jsonl(songs(2)))
    for arguments in ((tunes, "--out", tunes), (pile, "--out", tunes), (tunes, "--rejects", tunes)):
        run(*PAUSE, *arguments, status=2)
    with tunes.open("ab") as appended, start(*PAUSE, tunes, stdout=appended) as process:
        assert process.wait(30) == 2
    assert tunes.read_bytes() == jsonl(songs(2))


TOO_MANY = limits.MAX_NOTES + 1
PAST_A_LIMIT = {
    "big.abc": lambda: b" " * (limits.MAX_FILE_BYTES + 1),
    "big.mid": lambda: b"MThd" + bytes(limits.MAX_MIDI_BYTES),
    "line.jsonl": lambda: b'{"id":"' + b"a" * limits.MAX_FILE_BYTES,
    "notes.jsonl": lambda: jsonl([record([60] * TOO_MANY)]),
    "notes.abc": lambda: b"X:1\nK:C\n" + b"C" * 30_000_000,
    "lines.abc": lambda: b"X:1\nK:C\n" + b"CDEF|\n" * 5_000_000,
    "rests.abc": lambda: b"X:1\nM:4/4\nK:C\nZ99999999|C",
    "notes.krn": lambda: b"**kern\n" + b"4c\n" * 10_000_000,
    "notes.esac": lambda: b"KEY[a 08 C 2/4]\nMEL[" + b"1234\n" * 5_000_000,
    "notes.csv": lambda: b"onset,pitch,duration\n" + b"0,60,1\n" * 5_000_000,
    "notes.musicxml": lambda: b"<score-partwise><part><measure>" + b"<note/>" * 9_000_000,
    "notes.mei": lambda: b"<mei><music><body>" + b"<note/>" * 9_000_000,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_a_gigabyte(run, tmp_path, name):
    (tmp_path / name).write_bytes(PAST_A_LIMIT[name]())
    result = run(
        "read",
        tmp_path / name,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    (tmp_path / name).unlink()
    assert ("limit" in result.stderr, result.stderr.count("\n")) == (True, 1)
