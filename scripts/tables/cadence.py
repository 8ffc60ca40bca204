"""The default segmenter by style and under bad conditions."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import symusic

import transphrase
from scripts.check_midi import read
from scripts.corpora import PHRASE_CORPORA, Corpora
from scripts.doc_tables import markdown, publish
from scripts.tables.cells import percent, scored, with_interval
from transphrase.arrays import running_sum
from transphrase.learning import conditions
from transphrase.melody import Melody, Phrases, end_flags
from transphrase.phrases.method import STYLES
from transphrase.writers import midi
from transphrase.writers.options import WriteOptions

RULES = ("pause", "lbdm", "grouper")
JITTER_SECONDS = 0.02


def through_loose_midi(melody: Melody, rng: np.random.Generator) -> Melody:
    """Exported, with Gaussian jitter and lengths cut to between 70% and 100%, and read back."""
    assert melody.phrases
    score = symusic.Score.from_midi(
        midi.write(replace(melody, phrases=None), WriteOptions())[".mid"]
    )
    spread = JITTER_SECONDS * score.tempos[0].qpm / 60 * score.tpq
    for note in score.tracks[0].notes:
        note.time = max(round(note.time + rng.normal(0, spread)), 0)
        note.duration = round(note.duration * rng.uniform(0.7, 1))
    back = read(score.dumps_midi())
    ends = melody.phrases.ends
    if len(back) != len(melody):  # A lost note must not shift the later labels.
        starts = melody.onset[np.array(ends[:-1], dtype=int) + 1]
        ends = sorted({*(back.onset.searchsorted(starts - 0.1) - 1).tolist(), len(back) - 1})
    return replace(back, id=melody.id, phrases=Phrases(ends))


def condition_rows(gold: Sequence[Melody], **options: Any) -> list[tuple[str, str, str]]:
    rng, draws = np.random.default_rng(0), random.Random(0)
    kinds = [
        [m for m in gold if m.meters and m.meters[0][1:] == meter]
        for meter in ((2, 4), (3, 4), (4, 4), (6, 8))
    ]
    versions = {
        "As written": gold,
        "Without `bars` and `meters`": [conditions.without_bars(m) for m in gold],
        "With bars laid at random": [conditions.wrong_bars(m, draws) for m in gold],
        "Note values doubled": [conditions.rescaled(m, 2) for m in gold],
        "Note values halved": [conditions.rescaled(m, 0.5) for m in gold],
        "Through MIDI, with 20 ms of jitter and lengths cut to 70 to 100%": [
            through_loose_midi(m, rng) for m in gold
        ],
        "Joined into four melodies of thousands of notes": [
            conditions.medley(own) for own in kinds
        ],
    }
    rows = {name: scored(melodies, **options) for name, melodies in versions.items()}
    return [
        (name, percent(row["f1"]), percent(row["interior"]["f1"])) for name, row in rows.items()
    ]


def calibration_error(gold: Sequence[Melody], **options: Any) -> float:
    """Over the predicted boundaries but each melody's last, in ten bins of equal width."""
    pairs = [
        (confidence, end in truth.phrases.ends)
        for truth, guess in zip(gold, transphrase.segment(gold, **options), strict=True)
        if truth.phrases and guess.phrases and guess.phrases.confidence
        for end, confidence in zip(guess.phrases.ends[:-1], guess.phrases.confidence, strict=False)
    ]
    confidence, is_right = np.array(pairs).T
    bins = np.minimum(10 * confidence, 9).astype(int)
    return float(abs(np.bincount(bins, confidence - is_right)).sum() / len(pairs))


def run(corpora: Corpora) -> None:
    gold = corpora.part("europe", "test")
    publish(
        "models.md",
        "conditions",
        markdown(("Essen, Europe, fold 0", "F1", "Interior F1"), condition_rows(gold)),
    )
    tastes: dict[str, dict[str, Any]] = {"No option": {}}
    tastes |= {f"`--granularity {step}`": {"granularity": step} for step in (-4, -2, 2, 4)}
    tastes |= {f"`--style {style}`": {"style": style} for style in STYLES}
    lengths = []
    for name, options in tastes.items():
        found = list(transphrase.segment(gold, **options))
        count = sum(len(m.phrases.ends) for m in found if m.phrases)
        lengths.append(
            (
                name,
                f"{sum(map(len, gold)) / count:.1f}",
                percent(transphrase.score(gold, found)[0]["f1"]),
            )
        )
    publish(
        "models.md",
        "options",
        markdown(("Essen, Europe, fold 0", "Notes in a phrase", "F1"), lengths),
    )
    rows = []
    for name, title in PHRASE_CORPORA.items():
        test = corpora.part(name, "test")
        ours, rules = scored(test), {rule: scored(test, rule)["f1"] for rule in RULES}
        best = max(rules, key=rules.__getitem__)
        rows.append(
            (
                *(title, ours["melodies"], with_interval(ours), percent(ours["interior"]["f1"])),
                f"{percent(rules[best])} (`{best}`)",
                f"{(1 - ours['f1']) / (1 - rules[best]):.2f}",
                f"{calibration_error(test):.3f}",
            )
        )
    header = (
        "Test part",
        "Melodies",
        "F1 (95%)",
        "Interior F1",
        "Best rule",
        "Error against it",
        "Calibration error",
    )
    publish("models.md", "styles", markdown(header, rows))
    publish("models.md", "sections", _sections(corpora))


def _sections(corpora: Corpora) -> str:
    """A section is cut at a barline, so the phrase may end up to a pickup's length earlier."""
    hits, chance = [], []
    for melody in transphrase.segment(corpora.part("pop909-structure", "test")):
        assert melody.phrases
        running = running_sum(end_flags(melody.phrases.ends))
        notes = np.arange(len(melody) - 1)
        pickup = melody.onset.searchsorted(melody.onset[notes + 1] // 4 * 4 - 2) - 1
        is_near = running[notes + 1] > running[np.minimum(pickup, notes).clip(0)]
        at_barline = np.diff(melody.onset // 4) > 0
        hits += is_near[[end for end in melody.meta["section_ends"] if end < len(notes)]].tolist()
        chance += is_near[at_barline].tolist()
    return (
        f"On the POP909 test songs, a phrase starts at {np.mean(hits):.0%} of the section "
        f"boundaries or within two beats before them, against "
        f"{np.mean(chance):.0%} of all barlines."
    )
