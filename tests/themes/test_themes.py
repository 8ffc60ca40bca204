import random

import numpy as np
import pytest

import transphrase
from tests.tunes import SCALE, line, melody, record, song
from transphrase.melody import phrase_spans
from transphrase.themes import METHODS, cosiatec


def themes_of(tune, *arguments, **options):
    return next(transphrase.find_themes([transphrase.from_record(tune)], *arguments, **options))


def covered(theme):
    return {note for span in theme.spans for note in range(*span)}


def with_variant(change):
    """Four lines, of which the third is the first after `change`."""
    rng = random.Random(5)
    first, second, fourth = line(rng), line(rng), line(rng)
    lines = [first, second, change(*map(list, first)), fourth]
    ends = np.cumsum([len(pitch) for pitch, _ in lines]) - 1
    pitch, duration = ([value for own in lines for value in own[k]] for k in (0, 1))
    return record(pitch, duration, phrases={"ends": ends.tolist()})


CHANGES = {
    "transposed": lambda p, d: ([pitch + 5 for pitch in p], d),
    "moved up the scale": lambda p, d: ([SCALE[SCALE.index(pitch) + 1] for pitch in p], d),
    "ornamented": lambda p, d: ([p[0], p[0] + 2, *p[1:]], [d[0] / 2, d[0] / 2, *d[1:]]),
    "with another ending": lambda p, d: ([*p[:-2], p[-2] + 4, p[-1] - 3], d),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_varied_repeat_is_an_occurrence(change):
    tune = with_variant(CHANGES[change])
    found, spans = themes_of(tune), phrase_spans(tune["phrases"]["ends"])
    assert found.themes.ranked[0].spans == [spans[0], spans[2]]
    assert found.phrases.labels == ["A", "B", "A'", "C"]
    assert not any(
        set(spans[2]) <= set(span)
        for t in themes_of(tune, variation=0).themes.ranked
        for span in t.spans
    )


def test_small_timing_errors_do_not_hide_a_repeat():
    tune, rng = song(4, "ABAC"), random.Random(0)
    tune["onset"] = [onset + rng.gauss(0, 0.03) for onset in tune["onset"]]
    assert themes_of(tune).phrases.labels == ["A", "B", "A", "C"]


def test_the_command_gives_ranked_themes_with_their_details(run):
    tune = song(2, "ABCBDBAEB")
    (found,) = run("themes", "--top", 2, input=[tune | {"themes": "unread"}]).records
    first, second = found["themes"]["ranked"]
    spans = phrase_spans(tune["phrases"]["ends"])
    assert {tuple(span) for theme in (first, second) for span in theme["spans"]} == {
        spans[k] for k in (0, 1, 3, 5, 6, 8)
    }
    assert first["similarity"][first["prototype"]] == 1
    assert found["phrases"] == tune["phrases"] | {"labels": list("ABCBDBAEB")}


def test_melodies_without_a_repeat_get_an_empty_list():
    rng = random.Random(0)
    tunes = [
        melody(rng.choices(range(55, 80), k=n), rng.choices((0.5, 1, 2), k=n))
        for n in range(1, 200, 3)
    ]
    assert [m.themes.ranked for m in transphrase.find_themes(tunes)] == [[]] * len(tunes)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_planted_theme(run, method):
    tune = song(7, "ABACADAE")
    bare = {key: tune[key] for key in ("id", "pitch", "onset", "duration")}
    chord = record([60] * 20, id="chord") | {"onset": [0] * 20}
    found = run("themes", "--method", method, input=[tune, bare, record([60]), chord]).records
    planted = {note for span in phrase_spans(tune["phrases"]["ends"])[::2] for note in range(*span)}
    for own in map(transphrase.from_record, found[:2]):
        assert len(covered(own.themes.ranked[0]) & planted) > 0.35 * len(planted)
    assert found[2]["themes"]["ranked"] == []


def test_five_thousand_notes():
    rng = random.Random(1)
    form = "".join(rng.choice("AAAABCDEFGHIJKLMNOPQRSTUVWXYZ") for _ in range(380))
    tune = song(1, form)
    found = themes_of(tune)
    assert len(tune["pitch"]) > 5000
    assert len(found.themes.ranked[0].spans) > 5
    assert len({label.rstrip("'0123456789") for label in found.phrases.labels}) < 40


def test_cm_takes_the_longest_pattern_of_under_thirty_notes():
    rng = random.Random(3)
    head, filler = rng.choices(SCALE[7:15], k=40), [SCALE[20]]
    assert themes_of(record(head + filler + head), "cm").themes.ranked[0].spans == [
        (0, 29),
        (41, 70),
    ]


def plain_cosiatec(points):
    """The definition, with sets."""
    everything, left = set(points), set(points)
    while True:
        vectors = {(c - a, d - b) for a, b in left for c, d in left if (a, b) < (c, d)}
        classes = []
        for dx, dy in vectors:
            pattern = sorted((x, y) for x, y in left if (x + dx, y + dy) in left)
            moved = (
                [(x - pattern[0][0] + a, y - pattern[0][1] + b) for x, y in pattern]
                for a, b in sorted(left)
            )
            occurrences = [own for own in moved if set(own) <= left]
            cover = {point for own in occurrences for point in own}
            boxed = min(
                sum(
                    own[0][0] <= x <= own[-1][0]
                    and min(p for _, p in own) <= y <= max(p for _, p in own)
                    for x, y in everything
                )
                for own in occurrences
            )
            ratio = len(cover) / (len(pattern) + len(occurrences) - 1)
            if len(pattern) > 1:
                classes.append(
                    (
                        ratio,
                        len(pattern) / boxed,
                        len(cover),
                        len(pattern),
                        [(-x, -y) for x, y in occurrences[0]],
                        occurrences,
                    )
                )
        if not classes:
            return
        _, compactness, *_, occurrences = max(classes)
        yield occurrences, compactness
        left -= {point for own in occurrences for point in own}


@pytest.mark.parametrize("seed", range(40))
def test_cosiatec_equals_the_brute_force_version(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 26)
    tune = melody(
        rng.choices(range(60, 60 + rng.randint(1, 6)), k=size), rng.choices((0.5, 1, 1), k=size)
    )
    points = list(zip(tune.onset.tolist(), tune.pitch.tolist(), strict=True))
    ours = [
        ([[points[n] for n in own] for own in tec.occurrences], tec.compactness)
        for tec in cosiatec.cover(tune)
    ]
    assert ours == list(plain_cosiatec(points))


def test_cosiatec_states_its_limit(run):
    assert (
        "at most 6,000 notes"
        in run("themes", "--method", "cosiatec", input=[record([60] * 6001)], status=1).stderr
    )
