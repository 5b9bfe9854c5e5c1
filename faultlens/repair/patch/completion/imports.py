"""How Python, JavaScript, Go and Java name their modules, and read and write an import.

A module is a file in Python and JavaScript, a folder in Go, and a package's name in Java.
"""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Node

from faultlens.core.git.repository import Tree
from faultlens.core.source.nodes import descendants, field, spelling, text
from faultlens.core.source.symbols import language_of

EVERYTHING = "*"
_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts")
_LOADS = re.compile(r"require|import|(jest|vi)\.(\w*[mM]ock|requireActual|importActual)")


class Target(NamedTuple):
    """What an import binds."""

    # None for one that is not the project's.
    module: str | None
    # None for the whole module.
    name: str | None
    # What the importing file calls it.
    local: str


@dataclass(frozen=True)
class Import:
    statement: Node
    # The part that says from where, and the part that says what. A form may lack either.
    source: Node | None
    item: Node | None
    target: Target
    # The module as it is written, which `Dialect.resolve` takes.
    written: str


class Spelling(NamedTuple):
    source: str | None
    item: str | None
    statement: str


# The module that a file means by this text, or meant before the change.
Find = Callable[[str], str | None]


class Dialect(ABC):
    @abstractmethod
    def read(self, root: Node, find: Find, trees: tuple[Tree, ...]) -> Iterator[Import]: ...

    @abstractmethod
    def resolve(self, tree: Tree, path: str, written: str) -> str | None: ...

    @abstractmethod
    def spell(self, tree: Tree, path: str, target: Target, like: Import | None) -> Spelling:
        """An import for the file at `path`, in the style of another one there."""

    def module_of(self, path: str, content: bytes) -> str:
        return path

    def has(self, tree: Tree, module: str) -> bool:
        return module in tree

    def local_name(self, tree: Tree, module: str, like: Import) -> str:
        """What a whole module is called after it has moved here."""
        return like.target.local


class Python(Dialect):
    def read(self, root: Node, find: Find, trees: tuple[Tree, ...]) -> Iterator[Import]:
        for statement in descendants(root, "import_statement", "import_from_statement"):
            source = field(statement, "module_name")
            stars = descendants(statement, "wildcard_import")
            for item in (*statement.children_by_field_name("name"), *stars):
                name, base = spelling(field(item, "name") or item), spelling(source)
                local, whole = (
                    text(field(item, "alias")) or name,
                    base + "." * bool(base.strip(".")),
                )
                if (module := find(whole + name)) or not source:
                    yield Import(statement, source, item, Target(module, None, local), whole + name)
                else:
                    yield Import(statement, source, item, Target(find(base), name, local), base)

    def resolve(self, tree: Tree, path: str, written: str) -> str | None:
        dots, parents = len(written) - len(written.lstrip(".")), PurePosixPath(path).parents
        tops = [str(top) for top in parents if str(top / "__init__.py") not in tree]
        roots = list(map(str, parents))[dots - 1 : dots] if dots else [*tops, *_roots(tree)]
        stems = (posixpath.join(root, *written[dots:].split(".")) for root in roots)
        files = (posixpath.normpath(s + end) for s in stems for end in ("/__init__.py", ".py"))
        return next((file for file in files if file in tree), None)

    def spell(self, tree: Tree, path: str, target: Target, like: Import | None) -> Spelling:
        source, name = self._dotted(tree, path, target.module or "", like), target.name
        if not name:
            head, dot, name = source.rpartition(".")
            base = head if head.strip(".") else head + dot
            source, name = (base, name) if like and like.source else ("", source)
        item = name if name == target.local else f"{name} as {target.local}"
        return Spelling(source or None, item, f"from {source} " * bool(source) + f"import {item}")

    def local_name(self, tree: Tree, module: str, like: Import) -> str:
        if like.item and like.item.type == "aliased_import":
            return like.target.local
        return _stem(module).name if like.source else self._dotted(tree, "", module, like)

    def _dotted(self, tree: Tree, path: str, module: str, like: Import | None) -> str:
        stem, here = _stem(module), PurePosixPath(path).parent
        if like and like.written.startswith(".") and stem.parts[:1] == here.parts[:1]:
            steps = posixpath.relpath(stem, here).split("/")
            return "." * (1 + steps.count("..")) + ".".join(s for s in steps if s.strip("."))
        roots = [PurePosixPath(root) for root in _roots(tree)]
        if like and like.target.module and not like.written.startswith("."):
            # A package needs no `__init__.py`, so the import at hand knows best where they start.
            roots = [_stem(like.target.module).parents[like.written.count(".")], *roots]
        return ".".join(stem.relative_to(next(filter(stem.is_relative_to, roots))).parts)


class Script(Dialect):
    def read(self, root: Node, find: Find, trees: tuple[Tree, ...]) -> Iterator[Import]:
        for node in descendants(root, "import_statement", "export_statement", "call_expression"):
            statement, string, pattern = node, field(node, "source"), node
            if node.type == "call_expression":
                arguments = field(node, "arguments")
                is_load = arguments and _LOADS.fullmatch(spelling(field(node, "function")))
                string = (
                    arguments.named_child(0)
                    if arguments and is_load and arguments.named_child_count
                    else None
                )
                holder = node.parent
                if holder and holder.type == "variable_declarator" and holder.parent:
                    is_alone = holder.parent.named_child_count == 1
                    statement, pattern = holder.parent if is_alone else holder, holder.children[0]
            if string and string.type == "string" and string.named_child_count == 1:
                source = string.named_children[0]
                module = find(text(source))
                for item, name, local in list(_bindings(pattern)) or [(None, None, spelling(node))]:
                    yield Import(statement, source, item, Target(module, name, local), text(source))

    def resolve(self, tree: Tree, path: str, written: str) -> str | None:
        places = [posixpath.join(posixpath.dirname(path), written)] * written.startswith(".")
        if written.startswith(("@/", "~/")):
            tops = PurePosixPath(path).parents
            places = [f"{top}/{sources}{written[2:]}" for top in tops for sources in ("src/", "")]
        # TypeScript names a module by the file that it is compiled to.
        stems = [stem for place in places for stem in (place, re.sub(r"\.[cm]?jsx?$", "", place))]
        ends = ["", *_SCRIPTS, *(f"/index{end}" for end in _SCRIPTS)]
        files = (posixpath.normpath(stem + end) for stem in stems for end in ends)
        return next((file for file in files if file in tree), None)

    def spell(self, tree: Tree, path: str, target: Target, like: Import | None) -> Spelling:
        file = posixpath.relpath(target.module or "", posixpath.dirname(path) or ".")
        stem = posixpath.splitext(file if file.startswith("../") else f"./{file}")[0]
        is_required = not like or "require" in text(like.statement)
        if like is None and re.search(r"(?m)^export ", tree.text(path)):
            is_required = False
        ending = posixpath.splitext(like.written if like else "" if is_required else file)[1]
        source = stem + ending if ending in _SCRIPTS else stem.removesuffix("/index")
        if not target.name or target.name == EVERYTHING:
            return Spelling(source, None, "")
        alias = f"{':' if is_required else ' as'} {target.local}" * (target.name != target.local)
        item, model = target.name + alias, text(like.statement) if like else '";'
        quote, end = '"' if '"' in model else "'", ";" * model.endswith(";")
        place, verb = quote + source + quote, "export" if model.startswith("export") else "import"
        forms = f"{verb} {{ {item} }} from {place}", f"const {{ {item} }} = require({place})"
        return Spelling(source, item, forms[is_required] + end)


class Go(Dialect):
    def module_of(self, path: str, content: bytes) -> str:
        folder = posixpath.dirname(path) or "."
        is_outside = re.search(rb"(?m)^package \w+_test\b", content)
        return f"{folder}_test" if is_outside else folder

    def has(self, tree: Tree, module: str) -> bool:
        return module in _go_files(tree)

    def read(self, root: Node, find: Find, trees: tuple[Tree, ...]) -> Iterator[Import]:
        for item in descendants(root, "import_spec"):
            written, holder = text(field(item, "path"))[1:-1], item.parent
            module = find(written)
            names = (self.package(tree, module or "") for tree in trees)
            local = text(field(item, "name")) or next(filter(None, names), written.split("/")[-1])
            statement = holder if holder and holder.type == "import_declaration" else item
            yield Import(statement, None, item, Target(module, None, local), written)

    def resolve(self, tree: Tree, path: str, written: str) -> str | None:
        folders = (
            posixpath.normpath(f"{top}/{written.removeprefix(name)}")
            for top, name in _go_modules(tree).items()
            if f"{written}/".startswith(f"{name}/")
        )
        return next((folder for folder in folders if self.has(tree, folder)), None)

    def spell(self, tree: Tree, path: str, target: Target, like: Import | None) -> Spelling:
        folder, modules = PurePosixPath(target.module or ""), _go_modules(tree)
        top = next((str(top) for top in (folder, *folder.parents) if str(top) in modules), ".")
        written = posixpath.normpath(f"{modules.get(top)}/{folder.relative_to(top)}")
        alias = f"{target.local} " * (target.local != self.package(tree, str(folder)))
        item = f'{alias}"{written}"'
        is_listed = like and like.statement.type == "import_spec"
        return Spelling(None, item, item if is_listed else f"import {item}")

    def local_name(self, tree: Tree, module: str, like: Import) -> str:
        has_alias = like.item and field(like.item, "name")
        return like.target.local if has_alias else self.package(tree, module)

    def package(self, tree: Tree, module: str) -> str:
        found = re.search(r"(?m)^package (\w+)", tree.text(_go_files(tree).get(module, "")))
        return found[1] if found else ""


class Java(Dialect):
    def module_of(self, path: str, content: bytes) -> str:
        found = re.search(rb"(?m)^\s*package\s+([\w.]+)", content)
        return found[1].decode() if found else ""

    def has(self, tree: Tree, module: str) -> bool:
        """A package does not move as a whole: each of its classes does."""
        return True

    def read(self, root: Node, find: Find, trees: tuple[Tree, ...]) -> Iterator[Import]:
        for statement in descendants(root, "import_declaration"):
            names = list(descendants(statement, "scoped_identifier"))
            # By convention only a class has a capital, and what follows it is one of its members.
            classes = [name for name in names if text(field(name, "name"))[:1].isupper()]
            if classes:
                source, item = field(classes[-1], "scope"), field(classes[-1], "name")
                target = Target(text(source), text(item), text(item))
                yield Import(statement, source, item, target, text(source))
            else:
                package = spelling(statement).removeprefix("import").removesuffix(".*;")
                yield Import(statement, None, None, Target(package, EVERYTHING, ""), package)

    def resolve(self, tree: Tree, path: str, written: str) -> str | None:
        return written

    def spell(self, tree: Tree, path: str, target: Target, like: Import | None) -> Spelling:
        return Spelling(target.module, target.name, f"import {target.module}.{target.name};")


PYTHON, SCRIPT, GO, JAVA = Python(), Script(), Go(), Java()


def dialect_of(path: str) -> Dialect:
    """For a file that `is_source`."""
    return {"python": PYTHON, "go": GO, "java": JAVA}.get(language_of(path), SCRIPT)


def _bindings(pattern: Node) -> Iterator[tuple[Node | None, str | None, str]]:
    """Of a JavaScript import: each item, the name that it takes, and the name that it gives."""
    if pattern.type == "identifier":
        yield None, None, text(pattern)
    elif pattern.type in ("import_specifier", "export_specifier", "pair_pattern"):
        name = text(field(pattern, "name", "key"))
        yield pattern, name, text(field(pattern, "alias", "value")) or name
    elif pattern.type == "shorthand_property_identifier_pattern":
        yield pattern, text(pattern), text(pattern)
    elif pattern.type != "call_expression":
        for child in pattern.named_children:
            yield from _bindings(child)


def _stem(module: str) -> PurePosixPath:
    return PurePosixPath(module.removesuffix(".py").removesuffix("/__init__"))


@lru_cache(maxsize=4)
def _roots(tree: Tree) -> list[str]:
    """The folders from which Python's modules may be named, the deepest first."""
    files = [PurePosixPath(path) for path in tree.entries if path.endswith(".py")]
    packages = {file.parent for file in files if file.name == "__init__.py"}
    tops = {folder.parent for folder in packages if packages.isdisjoint(folder.parents)}
    tops |= {top for file in files for top in file.parents if top.name == "src"} - packages
    return [*sorted(map(str, tops - {PurePosixPath()}), key=lambda top: (-len(top), top)), "."]


@lru_cache(maxsize=4)
def _go_files(tree: Tree) -> dict[str, str]:
    """A file of each package."""
    paths = (p for p in tree.entries if p.endswith(".go") and not p.endswith("_test.go"))
    return {posixpath.dirname(path) or ".": path for path in paths}


@lru_cache(maxsize=4)
def _go_modules(tree: Tree) -> dict[str, str]:
    """The name of the module in each folder that has one."""
    return {
        posixpath.dirname(path) or ".": found[1]
        for path in tree.entries
        if posixpath.basename(path) == "go.mod"
        if (found := re.search(r"(?m)^module\s+\"?([^\s\"]+)", tree.text(path)))
    }
