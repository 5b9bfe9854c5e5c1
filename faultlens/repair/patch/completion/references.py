"""The places where a file refers to a definition, as far as its own text shows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import field, spelling, text
from faultlens.repair.patch.completion.definitions import is_defining, type_around
from faultlens.repair.patch.completion.files import SourceFile, is_label, is_local, qualifier_of
from faultlens.repair.patch.completion.imports import EVERYTHING, JAVA, Import
from faultlens.repair.patch.completion.pairing import Pair

_SELF = ("self", "cls", "this", "super", "super()")


class Reference(NamedTuple):
    token: Node
    is_certain: bool
    # The import that it goes through.
    through: Import | None = None


def references(file: SourceFile, pair: Pair, name: str) -> Iterator[Reference]:
    """Those that spell it as `name`, or that go through an import of that name."""
    if pair.old.owner:
        yield from _to_member(file, pair, name)
        return
    for it in file.imports:
        if it.target.name == name != it.target.local:
            tokens = filter(is_free, file.names.get(it.target.local, ()))
            yield from (Reference(token, offers(file, it, pair), it) for token in tokens)
    for token in file.names.get(name, ()):
        if qualifier := qualifier_of(token):
            through = file.import_of(spelling(qualifier))
            is_module = (
                through and not through.target.name and not is_local(through.target.local, token)
            )
            is_certain = bool(through and is_module and offers(file, through, pair))
            yield Reference(token, is_certain, through if is_certain else None)
        elif not is_free(token):
            continue
        elif through := file.import_of(name):
            if through.target.name == name:
                yield Reference(token, offers(file, through, pair), through)
        elif (is_visible := _is_visible(file, pair)) or not file.defines(name):
            yield Reference(token, is_visible)


def offers(file: SourceFile, it: Import, pair: Pair) -> bool:
    """Whether the imported module is the definition's, or one that hands it on."""
    old, new, module = pair.old, pair.new, it.target.module
    if module in (old.module, new.module):
        return True
    if not module or old.name == new.name:
        return False
    had, has = (set(re.findall(r"\w+", t.text(module))) for t in (file.trees.old, file.trees.new))
    return old.name in had - has and new.name in has - had


def lineage(place: Node) -> set[str]:
    """The names of the class around this place, and of those that it says it derives from."""
    outer = type_around(place)
    body = outer and field(outer, "body")
    head = (outer.text or b"")[: body.start_byte - outer.start_byte] if outer and body else b""
    # What stands in brackets is a type's argument, as in `List<Cart>`.
    return set(re.findall(r"\w+", re.sub(r"(?s)<.*>|\[.*\]", " ", head.decode())))


def is_free(token: Node) -> bool:
    is_part = qualifier_of(token) or is_label(token) or is_defining(token)
    return not is_part and not is_local(text(token), token)


def _is_visible(file: SourceFile, pair: Pair) -> bool:
    """Whether the file has, or had, the definition in scope with no import of its old name."""
    modules = (pair.old.module, pair.new.module)
    imported = {it.target.name for it in file.imports if it.target.module in modules}
    is_imported = imported & {EVERYTHING, pair.new.name} and not file.defines(pair.old.name)
    return file.module in modules or bool(is_imported)


def _to_member(file: SourceFile, pair: Pair, name: str) -> Iterator[Reference]:
    owners = f"(?:{re.escape(pair.old.owner)}|{re.escape(pair.new.owner)})"
    modules, imported = (pair.old.module, pair.new.module), file.import_of(pair.new.owner)
    # Another class may have the same name.
    is_ours = imported.target.module in modules if imported else not file.defines(pair.new.owner)
    is_ours |= file.module in modules
    for token in file.names.get(name, ()):
        is_within = is_ours and not lineage(token).isdisjoint((pair.old.owner, pair.new.owner))
        if qualifier := qualifier_of(token):
            is_own = is_within and spelling(qualifier) in _SELF
            yield Reference(token, is_own or (is_ours and _is_a(owners, qualifier)))
        elif is_defining(token):
            # It overrides the member.
            if is_within and not nodes.function_of(token.parent or token):
                yield Reference(token, is_certain=True)
        elif is_label(token) or token.type.startswith("shorthand"):
            yield Reference(token, is_certain=False)
        elif file.dialect is JAVA and (_is_called(token) or not is_local(name, token)):
            static = rf"import static [\w.]*\b{owners}\.({re.escape(name)}|\*);"
            yield Reference(token, is_within or bool(re.search(static.encode(), file.content)))


def _is_called(token: Node) -> bool:
    holder = token.parent
    return bool(holder and holder.type in nodes.CALLS and field(holder, "name") == token)


def _is_a(owners: str, receiver: Node) -> bool:
    """Whether it is the class, is made by it, or is a variable that is declared so."""
    said, kind = spelling(receiver), rf"(?:\w+\.)*(?:New)?{owners}"
    if re.fullmatch(rf"(?:new)?{kind}(\([^()]*\)|{{[^{{}}]*}})?", said):
        return True
    function = nodes.function_of(receiver)
    if not function or not said.isidentifier():
        return False
    declarations = (
        rf"\b{said}\s*:?=\s*(?:new |&)?{kind}(\([^()]*\)|{{[^{{}}]*}})\s*(;|$)",
        rf"\b{said}\s*(?::\s*| \*?){kind}\s*[,)=]",
        rf"\b{kind} {said}\b",
    )
    is_given_once = len(re.findall(rf"\b{said}\s*:?=(?!=)", text(function))) <= 1
    return is_given_once and bool(re.search("|".join(declarations), text(function), re.MULTILINE))
