import json
import shutil
from xml.etree import ElementTree

import matplotlib.image
import pytest
from playwright.sync_api import expect, sync_playwright

import transphrase
from tests.tunes import EXAMPLES, record, song

TRICKY = "</script><script>alert(1)</script> $x^$ [bold] \x1b[31m 茉莉花 {{script}}"


def test_the_terminal_roll_reads_without_colour(run, tmp_path):
    gold = record([60, 62, 64, 62], [1, 1, 2, 1], phrases={"by": "ann", "ends": [1, 3]})
    (tmp_path / "gold.jsonl").write_text(json.dumps(gold))
    guess = gold | {
        "phrases": {"by": "me", "ends": [0, 3], "labels": ["A", "B"]},
        "themes": {"ranked": [{"spans": [[2, 4]]}]},
    }
    assert run(
        "show", "--gold", tmp_path / "gold.jsonl", input=[guess]
    ).stdout.decode().splitlines()[3:-1] == [
        "         E4     o===",
        "         D4   o=    o=",
        "         C4 o=",
        "gold: ann   ---|-----|",
        "me          AxB?-----|",
        "themes          [1###]",
    ]


def test_the_roll_wraps_and_keeps_text_as_text(run):
    shown = run(
        "show", input=[song(1, "AB" * 9) | {"meta": {"title": TRICKY}}], env={"COLUMNS": "50"}
    ).stdout.decode()
    assert max(map(len, shown.splitlines()[1:])) <= 50
    assert "[bold] \\x1b[31m 茉莉花" in shown


@pytest.mark.parametrize("attention", [False, True])
def test_pictures(tmp_path, attention):
    tunes = [transphrase.from_record(song(1, "AB" * 12) | {"meta": {"title": TRICKY}})]
    for kind in ("png", "svg", "pdf"):
        transphrase.show(
            transphrase.find_themes(transphrase.segment(tunes)),
            tmp_path / f"a.{kind}",
            tunes,
            attention=attention,
        )
    assert matplotlib.image.imread(tmp_path / "a.png")[:, :, :3].std() > 0.05
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    texts = list(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert any("<script>alert(1)</script> $x^$ [bold] \\x1b[31m 茉莉花" in text for text in texts)
    assert ("Intra-phrase head" if attention else "false alarm") in texts


def test_mistakes_leave_no_file(run, tmp_path):
    assert "must end in" in run("show", EXAMPLES, "--out", tmp_path / "a.doc", status=2).stderr
    assert (
        "no melody"
        in run("show", EXAMPLES, "--id", "x", "--out", tmp_path / "a.png", status=1).stderr
    )
    assert list(tmp_path.iterdir()) == []


def test_the_page_plays_offline(run, tmp_path):
    if not (
        browser := next(
            filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
        )
    ):
        pytest.skip("needs Chromium")
    gold = run("read", EXAMPLES, "--phrases", "lines").records
    gold[2]["meta"]["title"] = TRICKY
    gold[2]["phrases"]["ends"] = [3, gold[2]["phrases"]["ends"][-1]]
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, gold)))
    analysed = run("themes", input=run("segment", input=gold).stdout).stdout
    run("show", "--gold", tmp_path / "gold.jsonl", "--out", tmp_path / "a.html", input=analysed)
    complaints, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.on(
            "console", lambda message: message.type == "error" and complaints.append(message.text)
        )
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "a.html").as_uri())
        expect(page.locator("#notation g.note")).to_have_count(len(gold[0]["pitch"]))
        assert "confidence" in page.locator("#roll .phrases title").last.text_content()
        for kind in ("phrases", "themes"):
            page.locator(f"#roll .{kind}").last.click()
            expect(page.locator("#status")).to_contain_text(f"Playing {kind[:-1]}")
            # A note lights up only once the audio clock has reached it.
            expect(page.locator("#notation .sounding").first).to_be_attached()
        page.get_by_role("button", name="Disagreement").click()
        page.locator("#index tr").first.click()
        expect(page.locator("#title")).to_have_text(TRICKY.replace("\x1b", "\\x1b"))
    assert (complaints, requests) == ([], [(tmp_path / "a.html").as_uri()])
