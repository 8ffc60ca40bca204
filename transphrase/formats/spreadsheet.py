"""CSV and TSV as spreadsheets save them: any separator, titles above the header, decimal commas."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from itertools import chain, islice

from transphrase.errors import InputError, NotMusicError
from transphrase.formats.text import decode, numbered_lines

SEPARATORS = ",\t;| "
HEADER_WITHIN_LINES = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
"""A cell that starts with one of these is written behind an apostrophe, so that it stays text."""

Row = dict[str, str]
_TRUE = {"1", "1.0", "1,0", "true", "t", "yes", "y", "x", "wahr", "vrai", "ja", "oui", "end"}
_FALSE = {"", "0", "0.0", "0,0", "false", "f", "no", "n", "-", "falsch", "faux", "nein", "non"}


def rows(
    data: bytes, columns: Mapping[str, str], is_header: Callable[[set[str]], bool], wanted: str
) -> Iterator[tuple[int, Row]]:
    """The rows with their line numbers, keyed by the columns' own names.

    `columns` gives a pattern for each name. It is matched against a heading in lower case, with
    every run of other signs as one underscore.
    """
    lines = (line for _, line in numbered_lines(decode(data)))
    top = list(islice(lines, HEADER_WITHIN_LINES))
    for skipped, line in enumerate(top):
        for separator in SEPARATORS:
            cells = next(
                csv.reader(
                    [line[:10_000].replace("\0", "")], delimiter=separator, skipinitialspace=True
                ),
                [],
            )
            names = [_column(cell, columns) for cell in cells]
            if is_header(set(names)) and (separator != " " or all(names[:2])):
                body = chain(top[skipped + 1 :], lines)
                return _body(body, separator, cells, names, skipped + 1)
    raise NotMusicError(f"no header row; name the columns {wanted}")


def _column(heading: str, columns: Mapping[str, str]) -> str:
    plain = re.sub(r"[\W_]+", "_", heading.lower()).strip("_")
    return next((name for name, pattern in columns.items() if re.fullmatch(pattern, plain)), "")


def _body(
    lines: Iterator[str], separator: str, headings: list[str], names: list[str], offset: int
) -> Iterator[tuple[int, Row]]:
    if twice := [name for name in names if name and names.count(name) > 1]:
        both = " and ".join(
            repr(h) for h, name in zip(headings, names, strict=True) if name == twice[0]
        )
        raise InputError(f"the columns {both} each give the {twice[0]}; keep one", line=offset)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=False)
    used = [(index, name) for index, name in enumerate(names) if name]
    try:
        for cells in reader:
            line = offset + reader.line_num
            if (
                cells == headings
                or not "".join(cells).strip()
                or (cells[0].startswith(("#", "```")) and len(cells) < len(used))
            ):
                continue
            if "".join(cells[len(names) :]).strip():
                raise InputError(
                    "the row has more cells than the header; quote any decimal commas", line=line
                )
            cells += [""] * (len(names) - len(cells))
            yield line, {name: cells[index].strip() for index, name in used}
    except csv.Error as error:
        raise InputError(
            f"not a table ({error}); save it again", line=offset + reader.line_num
        ) from None


def text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def number(cell: str, column: str) -> float:
    """
    >>> number("1,5", "onset"), number("1/4", "onset"), number("1 1/2", "onset")
    (1.5, 0.25, 1.5)
    """
    plain = cell.lstrip("'").replace(",", ".").replace("\u2212", "-")
    try:
        if "/" in plain and re.fullmatch(r"(\d{1,9} )?-?\d{1,9}/\d{1,9}", plain):
            return float(sum(map(Fraction, plain.split())))
        if abs(value := float(plain)) < 1e300:
            return value
    except (ValueError, ZeroDivisionError):
        pass
    raise InputError(f"the {column} {cell[:30]!r} is not a number; write one such as 1.5 or 3/2")


def flag(cell: str) -> bool | None:
    return True if cell.lower() in _TRUE else False if cell.lower() in _FALSE else None
