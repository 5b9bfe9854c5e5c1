"""Makes a failure of the errors that a compiler, type checker or linter printed."""

import dataclasses
import posixpath

from faultlens.core.git.repository import Tree
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.diagnostics import find_diagnostics, stack_of
from faultlens.core.stacks.models import Stack
from faultlens.execution.results import TestResult
from faultlens.execution.runners.phrases import plain
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor

# The id of a failure that stands for every test.
EVERYTHING = "."


def diagnosed(output: str, tree: Tree, redactor: Redactor, folder: str = ".") -> Stack | None:
    """The errors in the output of a tool that ran in `folder`, those in the repository first."""
    matcher, errors = PathMatcher(tree.entries), []
    for error in find_diagnostics(plain(output)):
        path = matcher.match(under(tree, folder, error.path))
        errors.append((not path, dataclasses.replace(error, path=path or error.path)))
    # Tools that work in parallel do not print in a steady order.
    ordered = [error for _, error in sorted(set(errors))]
    return Resolver(tree, redactor).stacks.stack(stack_of(ordered)) if ordered else None


def compile_error(
    output: str, tree: Tree, redactor: Redactor, folder: str = "."
) -> TestResult | None:
    if not (stack := diagnosed(output, tree, redactor, folder)):
        return None
    lines = [f"{e.frames[0].path}:{e.frames[0].line}: {e.message}" for e in stack.exceptions]
    site = stack.exceptions[0].frames[0]
    return TestResult(
        EVERYTHING,
        "errored",
        "file",
        path=site.path,
        line=site.line,
        stack=stack,
        summary=lines[0],
        details="\n".join(dict.fromkeys(lines)),
    )


def under(tree: Tree, folder: str, file: str) -> str:
    """The path from the repository's root, if the tree has that file in that folder."""
    joined = posixpath.normpath(posixpath.join(folder, file))
    return joined if joined in tree else file
