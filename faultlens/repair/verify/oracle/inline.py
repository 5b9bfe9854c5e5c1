"""Tests that stand in the same file as the product's code."""

import re
from collections.abc import Iterator

from faultlens.core.source.nodes import descendants, field, spelling, text
from faultlens.core.source.symbols import is_source, language_of, parse
from faultlens.repair.verify.additions import weakenings
from faultlens.repair.verify.additions.rust import Rust

_PYTHON_TEST = re.compile(
    r"(?:@.*\n)*(?:(?:async )?def _?test|class (?:Test|\w+\([\w.]*TestCase))|assert\b"
    r"|if __name__[\s\S]*(?:\bassert|unittest|doctest)"
)


def inline_tests(path: str, content: bytes) -> bytes:
    """Their source, as if it were a file of its own. Empty if there are none."""
    parts: Iterator[str] = iter(())
    if path.endswith(".rs"):
        parts = Rust().inline_tests(Rust().parse(path, content))
    elif path.endswith(".py"):
        parts = filter(_PYTHON_TEST.match, map(text, parse(path, content).named_children))
    elif is_source(path) and language_of(path).endswith("script") and b".vitest" in content:
        parts = (
            text(field(choice, "consequence")).removeprefix("{").removesuffix("}")
            for choice in descendants(parse(path, content), "if_statement")
            if spelling(field(choice, "condition")) == "(import.meta.vitest)"
        )
    return "\n".join([*parts, ""]).encode()


def inline_weakenings(path: str, old: bytes, new: bytes) -> Iterator[str]:
    if had := inline_tests(path, old):
        for objection in weakenings(path, had, inline_tests(path, new)):
            # Its lines are not the file's.
            yield re.sub(r"line \d+", "a statement", f"in its inline tests, {objection}")
    if path.endswith(".rs"):
        before, after = (Rust().doc_examples(Rust().parse(path, c)) for c in (old, new))
        if not all(any(kept.startswith(example) for kept in after) for example in before):
            yield "a doctest is changed"
