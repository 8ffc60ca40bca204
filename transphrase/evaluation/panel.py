"""Records sorted by who labelled them and by melody."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

from transphrase.errors import TransphraseError, UsageError
from transphrase.melody import Melody, Phrases, Themes

Layer = Literal["phrases", "themes"]
LAYERS: tuple[Layer, ...] = ("phrases", "themes")
Files = Mapping[str, Iterable[Melody]]
"""Melodies by the name of their file, which stands in where a layer has no `by`."""
Panel = dict[str, dict[str, Melody]]
"""By annotator or system, then by id."""


def layer_of(melody: Melody, layer: Layer) -> Phrases | Themes | None:
    return melody.phrases if layer == "phrases" else melody.themes


def only_layer(melodies: Iterable[Melody]) -> Layer:
    found = {layer for melody in melodies for layer in LAYERS if layer_of(melody, layer)}
    if not found:
        raise TransphraseError("the labels hold neither phrases nor themes; give labelled records")
    if len(found) > 1:
        raise UsageError("the labels hold phrases and themes; choose with --task")
    return found.pop()


def panel(files: Files, layer: Layer, whole_files: bool = False) -> Panel:
    """With `whole_files`, a file in which no id has two labellers is one system, whatever its `by`.

    A name that two files use for one melody gets the file's name added.
    """
    result: Panel = {}
    for source, melodies in files.items():
        own: Panel = {}
        for melody in melodies:
            if not (labels := layer_of(melody, layer)):
                raise TransphraseError(
                    f"{source}: {melody.id}: has no {layer}; label it or leave it out"
                )
            by = labels.by or source
            earlier = own.setdefault(by, {}).setdefault(melody.id, melody)
            if earlier is not melody and not _same_labels(earlier, melody, layer):
                raise TransphraseError(
                    f"{source}: {melody.id}: stands twice under {by!r} with different {layer}; "
                    "give each melody its own id, and each annotator their own by"
                )
        if (
            whole_files
            and max(Counter(id for ids in own.values() for id in ids).values(), default=1) == 1
        ):
            own = {
                "+".join(own) or source: {id: m for ids in own.values() for id, m in ids.items()}
            }
        for by, labelled in own.items():
            clashes = by in result and (whole_files or result[by].keys() & labelled.keys())
            result.setdefault(f"{by} ({source})" if clashes else by, {}).update(labelled)
    return result


def by_melody(labellers: Panel) -> Panel:
    """The same by id and then by labeller, after checking that all mean the same notes."""
    result: Panel = {}
    for by, labelled in labellers.items():
        for id, melody in labelled.items():
            for other, earlier in list(result.setdefault(id, {}).items())[:1]:
                check_same_notes(earlier, melody, other, by)
            result[id][by] = melody
    return result


def check_same_notes(one: Melody, other: Melody, one_by: str, other_by: str) -> None:
    if not one.same_notes(other):
        raise TransphraseError(
            f"{one.id}: {other_by} has other notes than {one_by}; label the very same records"
        )


def _same_labels(one: Melody, other: Melody, layer: Layer) -> bool:
    return one.same_notes(other) and layer_of(one, layer) == layer_of(other, layer)
