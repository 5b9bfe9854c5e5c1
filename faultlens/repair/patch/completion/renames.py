"""A definition that has another name, or is in another module, and a module that has moved."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from faultlens.core.source.nodes import descendants, spelling, text
from faultlens.repair.patch.completion.files import SourceFile, is_local, qualifier_of
from faultlens.repair.patch.completion.imports import (
    EVERYTHING,
    GO,
    JAVA,
    PYTHON,
    Dialect,
    Go,
    Import,
    Target,
    dialect_of,
)
from faultlens.repair.patch.completion.pairing import Pair
from faultlens.repair.patch.completion.references import (
    Reference,
    is_free,
    lineage,
    offers,
    references,
)
from faultlens.repair.patch.completion.rewrites import Rewrite, span
from faultlens.repair.patch.completion.sites import Site, uses_of

_STRING_PARTS = ("string_content", "string_fragment", "interpreted_string_literal_content")


class Rename:
    def __init__(self, pair: Pair, *, is_moved: bool) -> None:
        """`is_moved` is for one that has left its module, and has not gone along with it."""
        self.pair, self._is_moved = pair, is_moved
        old, new = self._old, self._new = pair.old, pair.new
        self.dialect, self.words = dialect_of(old.path), [old.name]
        self.title = f"the rename of `{old.name}` to `{new.name}`"
        if old.name == new.name:
            self.title = f"the move of `{old.name}` to {new.path}"

    def sites(self, file: SourceFile) -> Iterator[Site]:
        found = list(references(file, self.pair, self._old.name))
        imports = [it for it in file.imports if it.target.name == self._old.name]
        for it in () if self._old.owner else imports:
            yield from self._of_import(file, it, [r.token for r in found if r.through == it])
        for reference in found:
            is_apart = not reference.through or not reference.through.target.name
            if is_apart and (site := self._of_reference(file, reference)).has_edit:
                yield site
        if self._old.name != self._new.name:
            yield from self._in_strings(file)

    def _of_import(self, file: SourceFile, it: Import, uses: list[Node]) -> Iterator[Site]:
        old, new, (module, _, local) = self._old, self._new, it.target
        if not module:
            return
        # The old name stays as an alias where the file has its own use for the new one.
        if local == old.name and (self.dialect is JAVA or not self._is_taken(file, uses)):
            local = new.name
        target = Target(new.module if module == old.module else module, new.name, local)
        is_local_renamed = local != it.target.local
        if target.name != old.name or (self._is_moved and target.module != module):
            rewrites = [self._renamed(file, token) for token in uses if is_local_renamed]
            nodes = [it.item or it.statement, *uses]
            yield Site(self, file, nodes, offers(file, it, self.pair), rewrites, [(it, target)])

    def _of_reference(self, file: SourceFile, reference: Reference) -> Site:
        token, is_certain, through = reference
        old, new, qualifier = self._old, self._new, qualifier_of(token)
        rewrites = [self._renamed(file, token)] * (old.name != new.name)
        is_bare = not qualifier and not old.owner
        is_left = through.target.module == old.module if through else is_bare
        needs, start = None, (qualifier or token).start_byte
        if self._is_moved and is_certain and is_left:
            prefix, needs = self._reach(file)
            is_same = not qualifier and not prefix
            rewrites = (
                rewrites if is_same else [Rewrite(start, token.end_byte, (prefix + new.name,))]
            )
            is_bare = not prefix
        doubt = None
        if is_bare and self._is_taken(file, [token]):
            doubt = f"{file.path} has another `{new.name}`"
        elif old.owner and (heir := self._heir_with_the_name(file)):
            doubt = f"`{heir}` had a `{new.name}` of its own before"
        return Site(self, file, [token], is_certain, rewrites, needs=needs, doubt=doubt)

    def _reach(self, file: SourceFile) -> tuple[str, Target | None]:
        """What to write before the name in this file, and the import that this takes."""
        new = self._new
        if file.module == new.module:
            return "", None
        for it in file.imports:
            if it.target.module == new.module and not it.target.name and "(" not in it.target.local:
                return f"{it.target.local}.", None
            if it.target.module == new.module and it.target.name in (new.name, "*"):
                return "", Target(new.module, new.name, new.name) if it.target.name != "*" else None
        if isinstance(self.dialect, Go):
            package = self.dialect.package(file.trees.new, new.module)
            return f"{package}.", Target(new.module, None, package)
        return "", Target(new.module, new.name, new.name)

    def _is_taken(self, file: SourceFile, uses: list[Node]) -> bool:
        new, it = self._new, file.import_of(self._new.name)
        is_imported = it and it.target.module not in (new.module, self._old.module)
        is_defined = file.defines(new.name) and file.module not in (new.module, self._old.module)
        modules = [
            file.module,
            *(i.target.module for i in file.imports if i.target.name == EVERYTHING),
        ]
        # Such as a built-in function, which an import of the name would hide.
        is_used = (
            not it and new.module not in modules and any(map(is_free, file.names.get(new.name, ())))
        )
        is_used &= new.name != self._old.name
        return (
            bool(is_imported)
            or is_defined
            or is_used
            or any(is_local(new.name, use) for use in uses)
        )

    def _heir_with_the_name(self, file: SourceFile) -> str | None:
        """A subclass that had a member of the new name before, which now overrides this one."""
        old, name = self._old, self._new.name
        was_at = file.trees.old_paths.get(file.path, file.path)
        then = SourceFile(file.trees, file.path, file.trees.old.read(was_at) or b"")
        heirs = (it for it in then.definitions if it.name == name and old.owner in lineage(it.node))
        return next((it.owner for it in heirs if it.owner != old.owner), None)

    def _renamed(self, file: SourceFile, token: Node) -> Rewrite:
        """`{old}` is both a key and a variable, of which only one has changed."""
        new = self._new
        if not token.type.startswith("shorthand"):
            return Rewrite.of(token, new.name)
        if new.owner:
            return Rewrite.of(token, f"{new.name}: ", span(token))
        is_own_export = file.module == new.module
        return Rewrite.of(token, new.name if is_own_export else f"{text(token)}: {new.name}")

    def _in_strings(self, file: SourceFile) -> Iterator[Site]:
        """Keys, and the names that are given to a mock or to `getattr`."""
        old = self._old.name
        for part in descendants(file.root, *_STRING_PARTS):
            if re.fullmatch(rf"([\w.]+\.)?{re.escape(old)}", text(part)):
                start = part.end_byte - len(old.encode())
                rewrite = Rewrite(start, part.end_byte, (self._new.name,))
                is_exported = file.module == self._new.module and "__all__" in spelling(_top(part))
                yield Site(self, file, [part], is_exported, [rewrite])


class ModuleMove:
    def __init__(self, dialect: Dialect, old: str, new: str) -> None:
        self.dialect, self._old, self._new = dialect, old, new
        file = PurePosixPath(old)
        self.words = [file.parent.name if file.stem in ("__init__", "index") else file.stem]
        self.title = f"the move of {old} to {new}"

    def sites(self, file: SourceFile) -> Iterator[Site]:
        moves = {self._old: self._new}
        for it in filter(file.is_broken, file.imports):
            module = it.target.module or ""
            # A file that has moved must find its neighbours from where it is now.
            is_left_behind = file.module == self._new and self.dialect.has(file.trees.new, module)
            if module == self._old or (is_left_behind and self.dialect is not GO):
                yield self._of_import(file, it, moves.get(module, module))
        if self.dialect is PYTHON:
            yield from self._in_strings(file)

    def _of_import(self, file: SourceFile, it: Import, module: str) -> Site:
        _, name, local = it.target
        uses = [] if name else uses_of(file, local)
        new = local if name else self.dialect.local_name(file.trees.new, module, it)
        other = file.import_of(new)
        is_taken = other.target.module != module if other else bool(uses_of(file, new))
        if local.isidentifier() and (is_taken or any(is_local(new, use) for use in uses)):
            new = local
        rewrites = [Rewrite.of(use, new) for use in uses if new != local]
        nodes = [it.source or it.statement, it.statement]
        return Site(self, file, nodes, True, rewrites, [(it, Target(module, name, new))])

    def _in_strings(self, file: SourceFile) -> Iterator[Site]:
        old, new = (
            path.removesuffix(".py")
            .removesuffix("/__init__")
            .removeprefix("src/")
            .replace("/", ".")
            for path in (self._old, self._new)
        )
        for part in descendants(file.root, *_STRING_PARTS):
            if re.fullmatch(rf"{re.escape(old)}([.:]\w+)*", text(part)):
                rewrite = Rewrite(part.start_byte, part.start_byte + len(old.encode()), (new,))
                yield Site(self, file, [part], False, [rewrite])


def _top(node: Node) -> Node:
    """The target of the assignment that holds a list's string, or else nothing of note."""
    while node.parent and node.parent.type in ("string", "list", "tuple"):
        node = node.parent
    holder = node.parent
    return holder.children[0] if holder and "assignment" in holder.type else node
