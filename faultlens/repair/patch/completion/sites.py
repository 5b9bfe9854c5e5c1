"""A place that a change has left behind, and the file as it is once such places follow it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from tree_sitter import Node

from faultlens.core.source.nodes import bare, descendants, field, spelling
from faultlens.repair.patch.completion.files import (
    SourceFile,
    is_label,
    is_local,
    line_of,
    qualifier_of,
)
from faultlens.repair.patch.completion.imports import JAVA, Dialect, Import, Spelling, Target
from faultlens.repair.patch.completion.rewrites import Rewrite, rewritten


class Change(Protocol):
    """Something that a commit did to a definition or a module, which its users must follow."""

    dialect: Dialect
    # One of these stands in every file that it concerns.
    words: list[str]
    # Such as "the rename of `a` to `b`".
    title: str

    def sites(self, file: SourceFile) -> Iterator["Site"]: ...


@dataclass(frozen=True, eq=False)
class Site:
    change: Change
    file: SourceFile
    # The first is where it is said to be.
    nodes: Sequence[Node]
    # It is known to refer to what changed. Any other may refer to something else of that name.
    is_certain: bool
    rewrites: Sequence[Rewrite] = ()
    # Imports that are to bind something else, and one to add.
    redirects: Sequence[tuple[Import, Target]] = ()
    needs: Target | None = None
    # Why its new text is a guess, or why it has none.
    doubt: str | None = None
    # By a variable that it takes and another of the caller's, the text with that other one.
    rivals: Mapping[tuple[str, str], Rewrite] | None = None

    @property
    def place(self) -> str:
        return f"{self.file.path}:{line_of(self.nodes[0])}"

    @property
    def has_edit(self) -> bool:
        return bool(self.rewrites or self.redirects or self.needs)


def uses_of(file: SourceFile, local: str) -> list[Node]:
    """Where the file refers to what it has imported under this name, which may have dots."""
    first, dot, _ = local.partition(".")
    if dot:
        found = (node for node in descendants(file.root, "attribute") if spelling(node) == local)
        return [node for node in found if not is_local(first, node)]
    return [
        token
        for token in file.names.get(local, ())
        if not qualifier_of(token) and not is_label(token) and not is_local(local, token)
    ]


def followed(file: SourceFile, sites: Sequence[Site]) -> bytes:
    rewrites = [rewrite for site in sites for rewrite in site.rewrites]
    redirects: dict[Import, Target | None] = {a: b for site in sites for a, b in site.redirects}
    had = {redirects.get(it, it.target) for it in file.imports}
    needs = [site.needs for site in sites if site.needs and site.needs not in had]
    for it in file.imports:
        target = redirects.get(it)
        if target and target.module == file.module and file.dialect is JAVA:
            is_static = "static" in spelling(it.statement)
            redirects[it] = target if is_static else None
        elif (target and (target.module == file.module or _is_there(file, target, it))) or (
            not target and not it.target.name and _loses_all_uses(file, it, rewrites)
        ):
            redirects[it] = None
    statements = defaultdict[Node, list[Import]](list)
    for it in file.imports:
        statements[it.statement].append(it)
    rewrites += _added(file, list(dict.fromkeys(needs)))
    for imports in statements.values():
        if any(it in redirects for it in imports):
            rewrites += _redirected(file, imports, redirects)
    return rewritten(file.content, rewrites)


def _is_there(file: SourceFile, target: Target, it: Import) -> bool:
    """Whether another import beside this one binds just that already."""
    others = (other for other in file.imports if other.statement.parent == it.statement.parent)
    alike = (other for other in others if other != it and other.target == target)
    return bool(it.item) and not all(map(file.is_broken, alike))


def _loses_all_uses(file: SourceFile, it: Import, rewrites: Sequence[Rewrite]) -> bool:
    """Go refuses an import that is not used, and linters do in the other languages."""
    inside = range(it.statement.start_byte, it.statement.end_byte)
    uses = [use for use in uses_of(file, it.target.local) if use.start_byte not in inside]
    replaced = {rewrite.start for rewrite in rewrites}
    return bool(uses) and all(use.start_byte in replaced for use in uses)


def _redirected(
    file: SourceFile, imports: list[Import], redirects: dict[Import, Target | None]
) -> Iterator[Rewrite]:
    """Of one statement. What comes from the same place as before stays in it, or else the first."""
    statement, source = imports[0].statement, imports[0].source
    spelt: dict[Import, Spelling] = {}
    for it in imports:
        if it not in redirects:
            spelt[it] = Spelling(it.source and spelling(it.source), None, "")
        elif target := redirects[it]:
            spelt[it] = file.dialect.spell(file.trees.new, file.path, target, it)
    sources = [each.source for each in spelt.values() if bool(each.source) == bool(source)]
    own = source and spelling(source)
    chosen = own if own in sources else next(iter(sources), own)
    staying = [it for it in spelt if spelt[it].source == chosen]
    apart = [spelt[it].statement for it in spelt if it not in staying]
    separator = _line_end(file) + _indent(file, statement)
    if not staying:
        yield Rewrite.of(statement, separator.join(apart)) if apart else _without(file, statement)
        return
    if source and chosen and chosen != own:
        yield Rewrite.of(source, chosen)
    for it in imports:
        if it.item and it not in staying:
            yield _without_item(it.item, [other.item for other in staying])
        elif it.item and (item := spelt[it].item):
            yield Rewrite.of(it.item, item)
    if apart:
        yield Rewrite(statement.end_byte, statement.end_byte, (separator + separator.join(apart),))


def _without(file: SourceFile, statement: Node) -> Rewrite:
    rest = re.compile(rb"[ \t]*\r?\n").match(file.content, statement.end_byte)
    start = statement.start_byte - len(_indent(file, statement))
    return Rewrite(start, rest.end()) if rest else Rewrite.of(statement)


def _without_item(item: Node, staying: list[Node | None]) -> Rewrite:
    kept = [other for other in staying if other and other.parent == item.parent]
    if item.next_named_sibling and any(other.start_byte > item.start_byte for other in kept):
        return Rewrite(item.start_byte, item.next_named_sibling.start_byte)
    previous = item.prev_named_sibling
    return Rewrite(previous.end_byte, item.end_byte) if previous and kept else Rewrite.of(item)


def _added(file: SourceFile, targets: list[Target]) -> Iterator[Rewrite]:
    """New imports go before the last one at the top, or else before the file's first code."""
    tops = [
        it
        for it in file.imports
        if (it.statement.parent == file.root or it.statement.type == "import_spec")
        and not field(it.statement, "function")
    ]
    like = tops[-1] if tops else None
    code = (node for node in file.root.named_children if not _is_preamble(node))
    anchor = like.statement if like else next(code, file.root)
    while not like and anchor.prev_sibling and "comment" in anchor.prev_sibling.type:
        if anchor.prev_sibling.end_point[0] + 1 < anchor.start_point[0] or not anchor.start_byte:
            break
        anchor = anchor.prev_sibling
    end = _line_end(file) + _indent(file, anchor) + _line_end(file) * (not like)
    for target in targets:
        statement = file.dialect.spell(file.trees.new, file.path, target, like).statement
        yield Rewrite(anchor.start_byte, anchor.start_byte, (statement + end,))


def _is_preamble(node: Node) -> bool:
    kinds = ("comment", "package", "hash_bang", "future_import")
    return any(kind in node.type for kind in kinds) or bare(node).type == "string"


def _indent(file: SourceFile, node: Node) -> str:
    before = file.content[node.start_byte - node.start_point[1] : node.start_byte]
    return "" if before.strip() else before.decode()


def _line_end(file: SourceFile) -> str:
    return "\r\n" if b"\r\n" in file.content else "\n"
