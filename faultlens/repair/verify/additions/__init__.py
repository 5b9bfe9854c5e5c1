"""Compares two versions of a test file: does the new one only add to the old?"""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from tree_sitter import Node

from faultlens.repair.verify.additions.dialect import ACTS_ON_OTHERS, TestSyntax
from faultlens.repair.verify.additions.go import Go
from faultlens.repair.verify.additions.growth import only_grew, successor
from faultlens.repair.verify.additions.java import Java
from faultlens.repair.verify.additions.python import Python
from faultlens.repair.verify.additions.rust import Rust
from faultlens.repair.verify.additions.script import Script, Snapshots

_DIALECTS: dict[str, TestSyntax] = {
    ".py": Python(),
    ".java": Java(),
    ".go": Go(),
    ".rs": Rust(),
    ".snap": Snapshots(),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), Script()),
}


def can_compare(path: str) -> bool:
    return PurePosixPath(path).suffix in _DIALECTS


def dialect_of(path: str) -> TestSyntax:
    return _DIALECTS[PurePosixPath(path).suffix]


def weakenings(path: str, old: bytes | None, new: bytes) -> Iterator[str]:
    """How a file that `can_compare` may check less than it did, or if new, reach other tests."""
    dialect = dialect_of(path)
    before, after = dialect.parse(path, old or b""), dialect.parse(path, new)
    if old is None:
        yield from dialect.new_file(after)
    elif after.has_error and not before.has_error:
        yield f"it is not valid {dialect.NAME}"
    else:
        yield from _compare(dialect, before, after, dialect.used(before), "")


def _compare(
    dialect: TestSyntax, before: Node, after: Node, used: set[str], scope: str
) -> Iterator[str]:
    """Every old statement must still stand, in order, and each new one must leave them alone."""
    olds, rest = dialect.statements(before), dialect.statements(after)
    own = {name for old in olds for name in dialect.bound(old)}
    taken = (dialect.within_group(used) if scope else used) | own
    # Imports go first and in any order, since tools sort them.
    for old in sorted(olds, key=lambda statement: not _is_import(dialect, statement)):
        label = dialect.label(old)
        at = successor(dialect, old, rest, partial(_succeeds, dialect))
        if at is None:
            yield f"{scope}{label} is changed or removed"
            rest = [new for new in rest if dialect.label(new) != label]
            continue
        new = rest.pop(at)
        if not _is_import(dialect, old):
            for added in rest[:at]:
                yield from _check_addition(dialect, added, taken, scope)
            rest = rest[at:]
        if dialect.imported(old):
            names = sorted(set(dialect.bound(new)) - set(dialect.bound(old)))
            yield from _check_names(dialect, names, taken, scope)
        elif (old_body := dialect.body(old)) and (new_body := dialect.body(new)):
            yield from _compare(dialect, old_body, new_body, used, f"{scope}{label}.")
    for new in rest:
        yield from _check_addition(dialect, new, taken, scope)


def _succeeds(dialect: TestSyntax, old: Node, new: Node) -> bool:
    if imported := dialect.imported(old):
        return imported <= dialect.imported(new)
    if body := dialect.body(old):
        return dialect.tokens(old, body) == dialect.tokens(new, dialect.body(new))
    return only_grew(dialect, old, new)


def _is_import(dialect: TestSyntax, statement: Node) -> bool:
    return statement.type.startswith("import") or bool(dialect.imported(statement))


def _check_addition(dialect: TestSyntax, new: Node, used: set[str], scope: str) -> Iterator[str]:
    if objection := dialect.objection(new):
        label = dialect.label(new)
        yield f"{'' if label.startswith('line ') else scope}{label} {objection}"
    else:
        yield from _check_names(dialect, dialect.bound(new), used, scope)


def _check_names(
    dialect: TestSyntax, names: list[str], used: set[str], scope: str
) -> Iterator[str]:
    for name in names:
        if name == "*" or name in used:
            yield f"{scope}{name} would replace something that the existing tests use"
        elif dialect.is_hook(name):
            yield f"{scope}{name} {ACTS_ON_OTHERS}"
