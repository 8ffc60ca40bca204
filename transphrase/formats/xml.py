"""XML for MusicXML and MEI, with no entity, DTD or network ever loaded."""

import codecs
from typing import Any

from lxml import etree

from transphrase.errors import InputError
from transphrase.limits import MAX_XML_ELEMENTS, check_notes

Element = etree._Element
_PARSER = etree.XMLParser(
    resolve_entities=False,
    load_dtd=False,
    no_network=True,
    remove_blank_text=True,
    remove_comments=True,
    remove_pis=True,
    collect_ids=False,
)


class _Nothing(etree.Resolver):
    """libxml2 asks for the DTD after all when ids are not collected, as repeated ones require."""

    def resolve(self, url: Any, id: Any, context: Any, /) -> Any:
        return self.resolve_string("", context)


_PARSER.resolvers.add(_Nothing())


def parse(data: bytes) -> Element:
    """Blank lines above the declaration are let through."""
    check_notes(data.count(b"<note>") + data.count(b"<note "))
    if data.count(b"<") - data.count(b"</") > MAX_XML_ELEMENTS:
        raise InputError(
            f"more than the limit of {MAX_XML_ELEMENTS:,} elements; export fewer parts"
        )
    try:
        return etree.fromstring(data.removeprefix(codecs.BOM_UTF8).lstrip(), _PARSER)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"not well-formed XML ({error.msg}); export it again", line=error.lineno
        ) from None


def number(text: str | None, element: Element, default: float | None = None) -> float:
    """A number from an element's text or attribute, with the line where it is none."""
    try:
        value = float(text) if text and text.strip() else default
    except ValueError:
        value = None
    if value is None or not abs(value) < 1e12:
        name = etree.QName(element).localname
        raise InputError(
            f"<{name}> needs a number, not {text!r}; correct it", line=element.sourceline
        )
    return value
