"""Finds the values that an expression has at a line, by a run with one more statement there."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from faultlens.cases.reproduction import Target
from faultlens.core.decoding import decode
from faultlens.core.source.symbols import is_source, language_of, parse
from faultlens.execution import exchange
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.repair.llm.errors import DeclinedError
from faultlens.repair.llm.files import content_of
from faultlens.repair.llm.prompts import fill
from faultlens.reproduce.test_outcomes import TestOutcome, describe, outcome_of, selection

# Their children are statements, so one more can go between any two.
_BLOCKS = (
    "module", "program", "block", "statement_block", "statement_list", "constructor_body",
    "switch_case", "switch_default", "switch_block_statement_group",
)  # fmt: skip
_STATEMENT = re.compile(r".*_(statement|declaration|definition)|switch_expression")
_MOST_BYTES = 1 << 18


@dataclass(frozen=True)
class Values:
    # One for each visit, as the language prints it. They are not redacted.
    seen: list[str]
    # The line was visited more often than this shows.
    is_cut: bool


def probe(
    executor: TestExecutor,
    version: Version,
    targets: Sequence[Target],
    place: tuple[str, int],
    expression: str,
    expected: TestOutcome = TestOutcome.FAILED,
    after: Sequence[str] = (),
) -> Values:
    """`after` holds tests that run first. Their visits count too."""
    path, line = place
    content = content_of(executor.clone.tree(version.tree), path)
    if not is_source(path):
        raise DeclinedError(f"{path} is not in a language that can be probed")
    file = exchange.new_file(executor.workspace)
    files = _with_probe(path, content, line, expression, file)
    suite = executor.run(executor.clone.with_contents(version, files), selection(targets, after))
    values = _read(file)
    # The values of a run that went another way would say nothing of the failure.
    for target in targets:
        if outcome_of(suite, target) != expected:
            verb = "pass" if expected == TestOutcome.PASSED else "fail"
            cause = "\n".join(filter(None, [describe(suite, target), suite.error]))
            raise DeclinedError(f"with the probe {target.test} does not {verb} as before: {cause}")
    return values


def _with_probe(
    path: str, content: bytes, line: int, expression: str, file: Path
) -> dict[str, bytes]:
    language = language_of(path).replace("typescript", "javascript")
    root = parse(path, content)
    if not (statement := _statement_at(root, line - 1)):
        raise DeclinedError(f"no statement of a block starts at {path}:{line}")
    values = {"expression": " ".join(expression.splitlines()).strip(), "file": file}
    code = fill(f"probe.{language}", most_bytes=_MOST_BYTES, **values).encode()
    before, rest = content[: statement.start_byte], content[statement.start_byte :]
    indent = before.rpartition(b"\n")[2].removeprefix(b"\xef\xbb\xbf")
    joint = b"; " if language == "python" and indent.strip() else b"\n" + indent * indent.isspace()
    files = {path: before + code + joint + rest}
    if language == "go":
        # Go imports by the file, and refuses an import that is there twice.
        package = next((n.text for n in root.children if n.type == "package_clause"), None) or b""
        name = "faultlens_probe_test.go" if path.endswith("_test.go") else "faultlens_probe.go"
        helper = fill("probe_file.go", package=package.decode(), most_bytes=_MOST_BYTES, **values)
        files[posixpath.join(posixpath.dirname(path), name)] = f"{helper}\n".encode()
    return files


def _statement_at(root: Node, row: int) -> Node | None:
    """The outermost that starts on the row. Of one that only goes on there, nothing is certain."""
    stack = [root]
    while stack:
        node = stack.pop()
        in_block = node.parent and node.parent.type in _BLOCKS
        if in_block and node.start_point[0] == row and _STATEMENT.fullmatch(node.type):
            return node
        stack += (c for c in reversed(node.children) if c.start_point[0] <= row <= c.end_point[0])
    return None


def _read(file: Path) -> Values:
    written = exchange.take(file, 4 * _MOST_BYTES)
    # What follows the last mark is empty, or half a value, in which a secret would not be known.
    return Values(decode(written).split("\0")[:-1], len(written) >= _MOST_BYTES)
