"""XML as test tools write it, which is not always XML. No entity is fetched or expanded."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import TypeAlias, TypeVar, cast

from lxml import etree

from faultlens.core.errors import InputError
from faultlens.ingest.sources import Source

Element: TypeAlias = etree._Element
_Result = TypeVar("_Result")

_BLOCK = 1 << 16
_UNDECLARED_ENTITY = etree.ErrorTypes.ERR_UNDECLARED_ENTITY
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


class Document:
    """A document that is parsed only as far as it is gone through. Tags lose their namespace."""

    def __init__(self, blocks: Iterator[str], root: str) -> None:
        self._blocks, self._is_whole = blocks, False
        # Never `recover`: it drops whatever follows a fault, and says nothing.
        self._parser = etree.XMLPullParser(
            events=("start",),
            tag=f"{{*}}{root}",
            encoding="utf-8",
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            huge_tree=True,
            remove_comments=True,
            remove_pis=True,
        )
        started = None
        while not (started or self._is_whole):
            self._feed()
            started = next(self._parser.read_events(), None)
        if started:
            self.root = cast("Element", started[1])
        self._has_namespace = self.root.tag.startswith("{")

    def whole(self) -> Element:
        while not self._is_whole:
            self._feed()
        return self._plain(self.root)

    def children(self, element: Element, opened: Collection[str]) -> Iterator[Element]:
        """Each is dropped once it has been seen.

        One with a tag in `opened` may come before its end, and its children must then be asked for.
        """
        while True:
            has_ended = self._has_ended(element)
            ready = list(element)[: None if has_ended else -1]
            yield from map(self._plain, ready) if self._has_namespace else ready
            # What nothing refers to is freed, which is quicker than moving it to a tree of its own.
            count, ready = len(ready), []
            del element[:count]
            if has_ended:
                return
            if len(element) and len(last := element[0]) and _local(last) in opened:
                yield last
                del element[0]
            else:
                self._feed()

    def _has_ended(self, element: Element) -> bool:
        around = (element, *element.iterancestors())
        return self._is_whole or any(it.getnext() is not None for it in around)

    def _plain(self, element: Element) -> Element:
        for inner in element.iter("{*}*") if self._has_namespace else ():
            inner.tag = _local(inner)
        return element

    def _feed(self) -> None:
        if (block := next(self._blocks, None)) is not None:
            self._parser.feed(block.encode())
            # When it is fed, lxml passes over this fault and begins a new document.
            for it in self._parser.feed_error_log.filter_types(_UNDECLARED_ENTITY):
                said = f"{it.message}, line {it.line}, column {it.column}"
                raise etree.XMLSyntaxError(said, it.type, it.line, it.column)  # type: ignore[call-arg]
        else:
            self.root = self._parser.close()
            self._is_whole = True


def load_root(source: Source) -> Element:
    """The root element, with all that is in it."""
    return read_document(source, Document.whole)


def read_document(source: Source, read: Callable[[Document], _Result]) -> _Result:
    """`read` must go to the document's end. It starts again if the text has to be cleaned."""
    if not (start := _START.match(source.head) or _START.match("".join(_blocks(source)))):
        raise InputError(source.name, "not well-formed XML: there is no root element")
    # The parser expands entities in attributes whatever it is told, so it must not see one.
    if "<!ENTITY" in start["prolog"]:
        raise InputError(source.name, "it declares an XML entity, and entities are never expanded")
    with suppress(etree.XMLSyntaxError, UnicodeEncodeError):
        return read(Document(_blocks(source), start["root"]))
    try:
        return read(Document(map(_cleaned, _blocks(source)), start["root"]))
    except etree.XMLSyntaxError as error:
        end = re.compile(rf"</(\S+:)?{re.escape(start['root'])}\s*>")
        has_end = any(map(end.search, _blocks(source)))
        cause = error.msg if has_end else "the file ends in the middle of an element"
        raise InputError(source.name, f"not well-formed XML: {cause}") from None


def spell_forbidden(text: str) -> str:
    """Writes each character that XML cannot hold as pytest does: ESC becomes `#x1B`."""
    return _FORBIDDEN.sub(lambda found: f"#x{ord(found[0]):0{2 if found[0] < ' ' else 4}X}", text)


def _blocks(source: Source) -> Iterator[str]:
    """The text, cut only before a `<`, and so in no reference, colour code or tag."""
    source.check_size()
    declared = _DECLARED.match(source.head) if source.encoding == "utf-8" else None
    encoding = declared[1] if declared else source.encoding
    try:
        with source.path.open(encoding=encoding, errors="replace") as file:
            held = [file.read(_BLOCK).lstrip()]
            while text := file.read(_BLOCK):
                before, bracket, after = text.rpartition("<")
                if bracket:
                    yield "".join([*held, before])
                    held = []
                held.append(bracket + after)
            yield "".join(held).rstrip("\0")
    except (LookupError, UnicodeError):
        raise InputError(source.name, f"unknown encoding {encoding!r}") from None


def _local(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _cleaned(text: str) -> str:
    """Without what tests print and XML forbids, whether it stands raw or as a reference."""

    def reference(found: re.Match[str]) -> str:
        character = chr(int(found[1], 16) if found[1] else int(found[2]))
        return character if _FORBIDDEN.match(character) else found[0]

    return spell_forbidden(_REFERENCE.sub(reference, _COLOUR.sub("", text)))
