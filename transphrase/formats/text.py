"""Bytes to text, for the formats that people type."""

import io
from collections.abc import Iterator

from bs4.dammit import UnicodeDammit


def decode(data: bytes, legacy: str = "windows-1252") -> str:
    """Unicode where the bytes are Unicode, and otherwise the format's `legacy` code page."""
    return UnicodeDammit(data, user_encodings=["utf-8", legacy, "latin-1"]).unicode_markup or ""


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines with any line ends, numbered from 1 and split only as far as they are read."""
    return enumerate(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), 1)
