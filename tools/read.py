from .options import Batch, Inputs, Reading, bundled
from .pipe import pipe


@bundled
def command(inputs: Inputs, reading: Reading, batch: Batch) -> None:
    """Turn music files into records: MIDI, ABC, kern, MusicXML, MEI, EsAC and note tables."""
    pipe("read", inputs, reading, batch)
