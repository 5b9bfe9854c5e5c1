"""XML as test tools write it, which is not always XML. No entity is fetched or expanded."""

import re
from typing import TypeAlias

from lxml import etree

from faultlens.core.errors import InputError
from faultlens.ingest.sources import Source

Element: TypeAlias = etree._Element

_START = re.compile(
    r"(?P<prolog>(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+)"
    r"<(?:[\w.-]+:)?(?P<root>[^\W\d][\w.-]*)(?=[\s/>]|$)",
    re.DOTALL,
)
_DECLARED = re.compile(r"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w.-]+)""", re.IGNORECASE)
_COLOUR = re.compile(r"(?:\x1b|&#0*27;|&#x0*1[bB];)\[[0-9;]*m")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,5})|([0-9]{1,6}));")


def root_name(source: Source) -> str | None:
    """The name of the root element. None unless the file starts like XML."""
    start = _START.match(source.head)
    return start["root"] if start else None


def load_root(source: Source) -> Element:
    """The root element. Tags come without their namespace."""
    text = _text(source).rstrip("\0")
    start = _START.match(text)
    if not start:
        raise InputError(source.name, "not well-formed XML: there is no root element")
    # The parser expands entities in attributes whatever it is told, so it must not see one.
    if "<!ENTITY" in start["prolog"]:
        raise InputError(source.name, "it declares an XML entity, and entities are never expanded")
    try:
        root = _parse(text)
    except (etree.XMLSyntaxError, UnicodeEncodeError):
        try:
            root = _parse(_cleaned(text))
        except etree.XMLSyntaxError as error:
            ended = re.search(rf"</(\S+:)?{re.escape(start['root'])}\s*>", text)
            cause = error.msg if ended else "the file ends in the middle of an element"
            raise InputError(source.name, f"not well-formed XML: {cause}") from None
    if root.tag.startswith("{"):
        for element in root.iter("{*}*"):
            element.tag = element.tag.rpartition("}")[2]
    return root


def spell_forbidden(text: str) -> str:
    """Writes each character that XML cannot hold as pytest does: ESC becomes `#x1B`."""
    return _FORBIDDEN.sub(lambda found: f"#x{ord(found[0]):0{2 if found[0] < ' ' else 4}X}", text)


def _text(source: Source) -> str:
    declared = _DECLARED.match(source.head)
    if not declared or source.encoding != "utf-8":
        return source.text()
    try:
        return source.bytes().decode(declared[1], errors="replace")
    except (LookupError, UnicodeError):
        raise InputError(source.name, f"unknown encoding {declared[1]!r}") from None


def _parse(text: str) -> Element:
    # Never `recover`: it drops whatever follows a fault, and says nothing.
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
    )
    return etree.fromstring(text.encode(), parser)


def _cleaned(text: str) -> str:
    """Without what tests print and XML forbids, whether it stands raw or as a reference."""

    def reference(found: re.Match[str]) -> str:
        character = chr(int(found[1], 16) if found[1] else int(found[2]))
        return character if _FORBIDDEN.match(character) else found[0]

    return spell_forbidden(_REFERENCE.sub(reference, _COLOUR.sub("", text.lstrip())))
