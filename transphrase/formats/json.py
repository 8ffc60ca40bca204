"""Records that are not plain JSONL: in an array, indented by `jq`, or saved as UTF-16."""

import json
import re
from collections.abc import Iterator

from transphrase.errors import InputError
from transphrase.formats.options import ReadOptions
from transphrase.formats.text import decode
from transphrase.melody import Melody
from transphrase.records import loads

_BETWEEN = re.compile(r"[\s,\[\]]*")


def read(data: bytes, name: str, options: ReadOptions) -> Iterator[Melody | InputError]:
    text, decoder = decode(data), json.JSONDecoder()
    start, stop, line = 0, 0, 1
    while (gap := _BETWEEN.match(text, stop)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            stop = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError) as error:
            raise InputError(f"not JSON ({error}); correct it", line=line) from None
        try:
            yield loads(text[start:stop])
        except InputError as error:
            yield error.at(line=line)
