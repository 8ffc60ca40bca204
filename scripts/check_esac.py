"""Compare EsAC songs with their ABC twins: python -m scripts.check_esac --data ARCHIVES"""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from scripts.corpora import Corpora
from scripts.doc_tables import markdown, publish
from transphrase.corpora.esac import twins
from transphrase.melody import Melody

AGREE = "Same intervals and phrase ends"


def difference(song: Melody, twin: Melody) -> str:
    assert song.phrases and twin.phrases
    if len(song) != len(twin):
        more = "more" if len(song) > len(twin) else "fewer"
        return f"EsAC has {more} notes"
    apart = song.pitch - twin.pitch
    apart = apart - np.bincount(apart + 128).argmax() + 128
    if apart.any():
        return (
            "Some notes differ by a semitone"
            if abs(apart).max() == 1
            else "Some notes differ by more"
        )
    return AGREE if song.phrases.ends == twin.phrases.ends else "Same intervals, other phrase ends"


def compare(songs: Iterable[Melody]) -> dict[str, str]:
    """The kind of difference, by the id of each song that has a twin."""
    known = twins()
    found = {
        song.id: {difference(song, twin) for twin in known.get(song.meta["esac_id"], ())}
        for song in songs
    }
    return {id: AGREE if AGREE in kinds else min(kinds) for id, kinds in found.items() if kinds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    songs = Corpora(parser.parse_args().data).part("esac")
    kinds = Counter(compare(songs).values())
    rows = [(kind, count, f"{count / kinds.total():.1%}") for kind, count in kinds.most_common()]
    heading = f"Of {len(songs):,} songs read, {kinds.total():,} with a twin"
    publish("formats.md", "esac", markdown((heading, "Songs", "Share"), rows))


if __name__ == "__main__":
    main()
