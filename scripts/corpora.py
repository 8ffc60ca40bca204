"""The corpora as the scripts use them: Essen by region, and the rest from their archives."""

from collections.abc import Sequence
from pathlib import Path

from scripts.data import unpacked
from transphrase.corpora import Split, load_corpus
from transphrase.melody import Melody

PHRASE_CORPORA = {
    "europe": "Essen, Europe",
    "china": "Essen, China",
    "meertens": "Meertens",
    "chorales": "Chorales",
    "jazz": "Jazz",
    "makam": "Makam",
}
VALIDATION_FOLD = 9


class MissingArchiveError(SystemExit):
    """Ends a script with its message, unless the script can do without the corpus."""


class Corpora:
    def __init__(self, archives: Path | None) -> None:
        self._archives = archives
        self._loaded: dict[str, list[Melody]] = {}

    def folder(self, name: str) -> Path:
        if self._archives is None:
            raise MissingArchiveError(f"this needs the {name} archive; give its folder with --data")
        return unpacked(self._archives, name)

    def part(self, name: str, split: Split | None = None) -> list[Melody]:
        corpus = "essen" if name in ("europe", "china") else name
        if corpus not in self._loaded:
            folder = None if corpus == "essen" else self.folder(corpus)
            self._loaded[corpus] = list(load_corpus(corpus, folder))
        return [
            melody
            for melody in self._loaded[corpus]
            if split in (None, melody.meta["split"]) and name in (corpus, melody.meta.get("region"))
        ]

    def credits(self) -> dict[str, dict[str, str]]:
        """For a model's card: the corpora loaded so far."""
        return {
            name: {key: melodies[0].meta[key] for key in ("credit", "terms")}
            for name, melodies in self._loaded.items()
        }


def validation_split(melodies: Sequence[Melody]) -> tuple[list[Melody], list[Melody]]:
    return (
        [melody for melody in melodies if melody.meta["fold"] != VALIDATION_FOLD],
        [melody for melody in melodies if melody.meta["fold"] == VALIDATION_FOLD],
    )
