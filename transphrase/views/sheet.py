"""What is shown of one melody: its notes, and a lane for each labeller's phrases or themes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from transphrase.evaluation.panel import check_same_notes
from transphrase.evaluation.phrases import phrase_row
from transphrase.evaluation.themes import theme_row
from transphrase.melody import Melody, Span, form_letter, phrase_spans

Verdict = Literal["plain", "hit", "miss", "false alarm"]
PHRASE_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#b8860b",
    "#56a0d3",
    "#6a3d9a",
    "#555555",
)
THEME_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#999999")
"""After Okabe and Ito, so that they differ for colour-blind readers too."""


class Stretch(NamedTuple):
    span: Span
    label: str
    colour: str
    confidence: float | None = None


@dataclass
class Lane:
    kind: Literal["phrases", "themes"]
    by: str
    stretches: list[Stretch]
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    """By the note on which a phrase ends, or should have."""
    f1: float | None = None


@dataclass
class Sheet:
    melody: Melody
    lanes: list[Lane]
    has_gold: bool

    @property
    def main_phrases(self) -> list[Stretch]:
        """The phrases that colour the notes: the first labeller's other than the gold."""
        lanes = [lane for lane in self.lanes if lane.kind == "phrases"]
        return lanes[min(self.has_gold, len(lanes) - 1)].stretches if lanes else []

    @property
    def disagreement(self) -> float | None:
        scores = [lane.f1 for lane in self.lanes if lane.f1 is not None]
        return 1 - sum(scores) / len(scores) if scores else None


def sheets(
    melodies: Iterable[Melody], gold: Iterable[Melody] = (), gather: bool = True
) -> Iterator[Sheet]:
    """Records of one melody share a sheet. Without `gather`, only those in a row do."""
    references: dict[str, list[Melody]] = {}
    for melody in gold:
        references.setdefault(melody.id, []).append(melody)
    groups: dict[tuple[str, bytes], list[Melody]] = {}
    for melody in melodies:
        key = melody.id, melody.pitch.tobytes()
        if not gather and groups and key not in groups:
            yield _sheet(groups.popitem()[1], references)
        groups.setdefault(key, []).append(melody)
    yield from (_sheet(group, references) for group in groups.values())


def _sheet(records: Sequence[Melody], references: dict[str, list[Melody]]) -> Sheet:
    gold = references.get(records[0].id, [])
    for reference in gold:
        check_same_notes(reference, records[0], "the gold", "the input")
    first = gold[0] if gold else None
    labelled = [*((m, None, "gold: ") for m in gold), *((m, first, "") for m in records)]
    lanes = [_phrase_lane(*entry) for entry in labelled if entry[0].phrases]
    lanes += [_theme_lane(*entry) for entry in labelled if entry[0].themes]
    return Sheet(records[0], lanes, bool(first and first.phrases))


def _phrase_lane(melody: Melody, gold: Melody | None, prefix: str) -> Lane:
    assert melody.phrases
    layer = melody.phrases
    labels = layer.labels or [""] * len(layer.ends)
    letters = [form_letter(label) or str(index % 2) for index, label in enumerate(labels)]
    order = {letter: index for index, letter in enumerate(dict.fromkeys(letters))}
    stretches = [
        Stretch(
            span,
            labels[i],
            PHRASE_COLOURS[order[letters[i]] % len(PHRASE_COLOURS)],
            layer.confidence[i] if layer.confidence else None,
        )
        for i, span in enumerate(phrase_spans(layer.ends))
    ]
    lane = Lane(
        "phrases",
        prefix + (layer.by or "phrases"),
        stretches,
        dict.fromkeys(layer.ends[:-1], "plain"),
    )
    if gold and gold.phrases:
        truth = set(gold.phrases.ends[:-1])
        lane.verdicts = dict.fromkeys(truth, "miss")
        lane.verdicts |= {end: "hit" if end in truth else "false alarm" for end in layer.ends[:-1]}
        lane.f1 = phrase_row(gold.phrases.ends, layer.ends)["f1"]
    return lane


def _theme_lane(melody: Melody, gold: Melody | None, prefix: str) -> Lane:
    assert melody.themes
    stretches = [
        Stretch(span, str(rank + 1), THEME_COLOURS[rank % len(THEME_COLOURS)])
        for rank, theme in reversed(list(enumerate(melody.themes.ranked)))
        for span in theme.spans
    ]
    lane = Lane("themes", prefix + (melody.themes.by or "themes"), stretches)
    if gold and gold.themes:
        lane.f1 = theme_row(gold, gold.themes.ranked, melody.themes.ranked)["f1"]
    return lane


def pitch_name(pitch: int) -> str:
    return "C C# D Eb E F F# G G# A Bb B".split()[pitch % 12] + str(pitch // 12 - 1)  # noqa: SIM905
