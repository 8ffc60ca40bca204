"""The stated limits on input. Each lies far above real music and is checked before the work."""

from transphrase.errors import InputError

MAX_FILE_BYTES = 64 * 2**20
"""One music file, or one line of JSONL. A stream of records has no limit."""

MAX_MIDI_BYTES = 8 * 2**20
"""One MIDI file: over a million notes."""

MAX_UNPACKED_BYTES = 128 * 2**20
"""What a model may unpack to. Compressed music may unpack to `MAX_FILE_BYTES`."""

MAX_XML_ELEMENTS = 2_500_000

MAX_NOTES = 250_000
"""Notes in one melody, one MIDI track, or one MusicXML or MEI file."""

MAX_QUARTERS = 1_000_000
"""Distance of any time from zero, in quarter notes."""


def check_size(size_bytes: int, limit_bytes: int = MAX_FILE_BYTES) -> None:
    if size_bytes > limit_bytes:
        raise InputError(f"larger than the limit of {limit_bytes >> 20} MiB; split it into parts")


def check_notes(count: int) -> None:
    if count > MAX_NOTES:
        raise InputError(f"more than the limit of {MAX_NOTES:,} notes; split it into parts")


def check_time(quarters: float) -> None:
    if not abs(quarters) <= MAX_QUARTERS:
        raise InputError(
            f"a time lies past the limit of {MAX_QUARTERS:,} quarter notes; "
            "give times in quarter notes, not ticks or milliseconds"
        )
