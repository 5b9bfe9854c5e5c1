"""Reads a compiler's errors from a build's output, as one failure that stands for every test."""

import re

from faultlens.core.git.repository import Tree
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.execution.results import TestResult
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor

EVERYTHING = "."
_ERROR = re.compile(
    r"""# As Maven, Kotlin's compiler and javac begin one.
        ^(?:\[ERROR\]\ (?=.*:\[\d) | e:\ (?:file://)? | (?=/.*:\d+:\ error:))
        (?P<path>/.+?\.(?:java|kt)):\[?(?P<line>\d+)(?:[,:]\d+)?\]?:?\ (?:error:\ )?(?P<message>.*)
        # What could not be found comes on a later line, before the next error.
        (?:(?:\n(?!(?:\[ERROR\]\ )?/).*){0,2}?\n(?:\[ERROR\])?\ +symbol:\ +(?P<symbol>.*))?""",
    re.MULTILINE | re.VERBOSE,
)


def compile_error(output: str, tree: Tree, redactor: Redactor) -> TestResult | None:
    # Maven prints each error twice, and not in a steady order.
    errors = sorted(
        {
            (found["path"], int(found["line"])): ": ".join(
                filter(None, found.group("message", "symbol"))
            )
            for found in _ERROR.finditer(output)
        }.items()
    )
    if not errors:
        return None
    raised = [
        Raised(
            "CompilationError",
            message,
            [Frame(*place)],
            "member" if index else "raised",
            0 if index else None,
        )
        for index, (place, message) in enumerate(errors)
    ]
    stack = Resolver(tree, redactor).stacks.stack(Stack(raised, "java"))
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
        details="\n".join(lines),
    )
