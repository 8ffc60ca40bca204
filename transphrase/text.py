"""Users' text, made safe to show."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    r"""One line in which no character can steer a terminal or is forbidden in XML.

    >>> printable("a\x1b[2J\nb")
    'a\\x1b[2J\\nb'
    """
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))
