"""matplotlib set up so that users' text stays text and the same input gives the same file."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

logging.getLogger("matplotlib").setLevel(logging.ERROR)  # It remarks on a read-only home at import.

import matplotlib  # noqa: E402
from matplotlib import font_manager  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

from transphrase.text import printable  # noqa: E402

__all__ = ["Figure", "caption", "saved", "style"]

DOTS_PER_INCH = 150
_WIDE_FONTS = (
    "CJK",
    "Han Sans",
    "WenQuanYi",
    "PingFang",
    "Hiragino",
    "Arial Unicode",
    "Droid Sans Fallback",
)


@cache
def _families() -> list[str]:
    installed = sorted({font.name for font in font_manager.fontManager.ttflist})
    return [
        "DejaVu Sans",
        *[name for name in installed if any(part in name for part in _WIDE_FONTS)][:1],
    ]


@contextmanager
def style() -> Iterator[None]:
    settings: dict[Any, Any] = {
        "text.parse_math": False,
        "text.usetex": False,
        "font.size": 8,
        "pdf.fonttype": 42,
    }
    settings |= {"svg.fonttype": "none", "svg.hashsalt": "transphrase", "font.family": _families()}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def caption(text: str, kind: str, most: int = 90) -> str:
    """A character that no installed font has is spelt as its code, except in SVG."""
    text = printable(text if len(text) <= most else f"{text[: most - 1]}…")
    if kind == "svg" or text.isascii():
        return text
    fonts = [font_manager.get_font(font_manager.findfont(family)) for family in _families()]
    return "".join(
        c if any(f.get_char_index(ord(c)) for f in fonts) else f"<U+{ord(c):04X}>" for c in text
    )


def saved(figures: Iterable[Figure], kind: str) -> bytes:
    """A PDF has a page for each figure; the other kinds take one."""
    buffer = io.BytesIO()
    if kind == "pdf":
        from matplotlib.backends.backend_pdf import PdfPages

        with PdfPages(buffer, metadata={"CreationDate": None}) as pages:
            for figure in figures:
                pages.savefig(figure)
    else:
        (figure,) = figures
        figure.savefig(
            buffer, format=kind, dpi=DOTS_PER_INCH, metadata={"Date": None} if kind == "svg" else {}
        )
    return buffer.getvalue()
