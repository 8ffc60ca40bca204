"""Records that are not plain JSONL: in an array, indented by `jq`, or saved as UTF-16."""

import json
import re
from collections.abc import Generator, Iterator

from transphrase.errors import InputError
from transphrase.formats.options import ReadOptions
from transphrase.formats.text import decode, numbered_lines
from transphrase.melody import Melody
from transphrase.records import loads

_BETWEEN = re.compile(r"[\s,\[\]]*")


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    """After broken JSON, each line that opens an object at the first one's indent starts afresh."""
    text = "".join(line for _, line in numbered_lines(decode(data)))
    broken = yield from _records(text, 1, options)
    indent = re.search(r"(?m)^[ \t]*(?=\{)", text)
    if broken is None or indent is None:
        return
    skipped, *rest = re.split(rf"(?<=\n)(?={indent[0]}\{{)", text[broken:])
    line = 1 + text.count("\n", 0, broken + len(skipped))
    for piece in rest:
        yield from _records(piece, line, options)
        line += piece.count("\n")


def _records(
    text: str, line: int, options: ReadOptions
) -> Generator[Melody | InputError, None, int | None]:
    """The records up to the first broken JSON. Returns where that starts."""
    decoder, start, stop = json.JSONDecoder(), 0, 0
    while (gap := _BETWEEN.match(text, stop)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            stop = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError) as error:
            cause = re.sub(r"( starting)? at$", "", getattr(error, "msg", str(error)))
            yield InputError(f"this record is not JSON ({cause}); correct it", line=line)
            return start
        try:
            yield loads(text[start:stop], options.replaced)
        except InputError as error:
            yield error.at(line=line)
    return None
