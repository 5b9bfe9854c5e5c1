"""Runs the tests of a version with some of its Python functions watched."""

import ast
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.statements import statements
from faultlens.core.source.symbols import Symbol, outline, parse
from faultlens.execution import exchange
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import Scope
from faultlens.repair.verify.behaviour.trials import Sample
from faultlens.repair.verify.changes import ChangedFile

_MOST_BYTES, _MOST_LITERALS, _LONGEST_LITERAL = 32 << 20, 16, 20
_DECORATOR = "__faultlens_watch__"
_IMPORT = f'{_DECORATOR} = __import__("faultlens_collector.sampling").sampling.watcher'

# The names of functions, by their file.
Functions = dict[str, set[str]]


def functions_of(changes: Sequence[ChangedFile]) -> Functions:
    found: Functions = {}
    for change in changes:
        for symbol in _touched(change):
            found.setdefault(change.path, set()).add(symbol.name)
    return found


def _touched(change: ChangedFile) -> list[Symbol]:
    """The functions of the new file that a change edits or adds, or whose constants it changes."""
    new = outline(change.path, change.new)
    symbols = [*change.symbols, *filter(None, map(new.at, change.added))]
    names = {symbol.name for symbol in symbols if symbol.is_function}
    constants = {symbol.name.rpartition(".")[2] for symbol in symbols if symbol.is_binding}
    for use in nodes.descendants(change.after, "identifier") if constants else ():
        if nodes.text(use) in constants and (user := new.at(use.start_point[0] + 1)):
            names.add(user.name)
    # With those that they are nested in.
    return [
        symbol
        for symbol in new.symbols
        if symbol.is_function and any(f"{name}.".startswith(f"{symbol.name}.") for name in names)
    ]


def written_lines(change: ChangedFile) -> set[int]:
    """In the new file: the statements that it writes, or those beside what it only removes."""
    code = statements(change.path, change.new)
    beside = (b for a, b in change.kept.items() if {a - 1, a + 1} & change.removed.keys())
    written = {code[line] for line in change.added or beside if line in code}
    return {line for line, statement in code.items() if statement in written}


def literals(path: str, content: bytes | None, names: Collection[str]) -> Iterator[object]:
    """The numbers and short strings in these functions, and the file's constants that they name."""
    symbols, root = outline(path, content), parse(path, content or b"")

    def owner(node: Node) -> str:
        symbol = symbols.at(node.start_point[0] + 1)
        return symbol.name if symbol else ""

    used = {nodes.text(n) for n in nodes.descendants(root, "identifier") if owner(n) in names}
    constants = {s.name for s in symbols.symbols if s.is_binding and s.name.split(".")[-1] in used}
    for node in nodes.descendants(root, "integer", "float", "string"):
        is_short = node.end_byte - node.start_byte <= _LONGEST_LITERAL
        if is_short and (owner(node) in names or owner(node) in constants):
            with suppress(ValueError, SyntaxError):
                if type(value := ast.literal_eval(nodes.text(node))) in (int, float, str):
                    yield value


class Watch:
    """The functions to watch, the tests that call them, and values to try."""

    def __init__(
        self,
        executor: TestExecutor,
        functions: Functions,
        tests: Mapping[str, Scope],
        failing: Collection[str],
        constants: Sequence[object],
        pool: Mapping[str, list[object]],
    ) -> None:
        self._executor, self._functions, self._tests = executor, functions, tests
        kept = list(dict.fromkeys(constants))[:_MOST_LITERALS]
        self._plan = {"failing": list(failing), "literals": kept, "pool": pool}

    def sample(
        self, version: Version, like: Sample | None, lines: Mapping[str, set[int]] | None = None
    ) -> Sample:
        """With the inputs of `like`, or else its own. Reaching one of the `lines` is noted.

        Raises `CannotRunError`.
        """
        executor, clone = self._executor, self._executor.clone
        plan, file = (exchange.new_file(executor.workspace) for _ in range(2))
        chosen: dict[str, list[str]] = {key: [] for key in like.calls} if like else {}
        for key, label in like.trials if like else ():
            chosen[key] += [label] * bool(label)
        plan.write_text(
            json.dumps(self._plan | {"file": str(file), "chosen": chosen if like else None})
        )
        tree = clone.tree(version.tree)
        files = {
            path: _watched(path, source, names, str(plan), (lines or {}).get(path, set()))
            for path, names in self._functions.items()
            if (source := tree.read(path))
        }
        try:
            watched = clone.with_contents(version, files)
            suite = executor.run_with_short_timeout(watched, self._tests, ())
        finally:
            plan.unlink(missing_ok=True)
        return Sample.read(exchange.take(file, _MOST_BYTES), suite.having("passed"))


def _watched(path: str, source: bytes, names: set[str], plan: str, lines: set[int]) -> bytes:
    """The decorator is the innermost, so that properties, routes and closures are watched too."""
    root, symbols, rows = parse(path, source), outline(path, source), source.split(b"\n")
    inserted: list[tuple[int, str]] = []
    for node in nodes.descendants(root, "function_definition"):
        row, column = node.start_point
        if (symbol := symbols.at(row + 1)) and symbol.name in names:
            indent = rows[row][:column].decode(errors="ignore")
            inserted.append((row, f"{indent}@{_DECORATOR}({f'{path}::{symbol.name}'!a})"))
    if not inserted:
        return source
    inserted.sort()
    top = max(n.start_point[0] for n in root.children if n.start_point[0] <= inserted[0][0])
    moved = [line + 1 + sum(row < line for row, _ in inserted) for line in lines if line > top]
    for row, text in reversed([(top, f"{_IMPORT}({plan!a}, {moved})"), *inserted]):
        rows.insert(row, text.encode())
    return b"\n".join(rows)
