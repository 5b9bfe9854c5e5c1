"""Reads what the failing tests are made of."""

import re
from collections.abc import Iterable, Iterator

from pydantic import JsonValue

from faultlens.core.decoding import decode_lines
from faultlens.core.source import nodes
from faultlens.core.source.nodes import Value, descendants
from faultlens.core.source.symbols import is_source, outline, parse


def values_of_test(path: str, content: bytes, test: str, lines: Iterable[int] = ()) -> set[Value]:
    """The literals of a test, and of the fixtures and constants beside it that it names.

    The test is found by its id or by `lines`. Failing that, the whole file stands for it.
    """
    if not is_source(path):
        return set()
    symbols, words = outline(path, content), set(re.findall(r"\w+", test.partition("[")[0]))
    own = [s for s in symbols.symbols if s.is_function and s.name.rpartition(".")[2] in words]
    own += filter(None, map(symbols.at, lines))
    root = parse(path, content)
    if not own:
        return set(nodes.values(root))
    source = decode_lines(content)
    body = "\n".join(line for s in own for line in source[s.first_line - 1 : s.last_line])
    named = {*re.findall(r"\w+", body), "setUp"}
    own += (
        s
        for s in symbols.symbols
        if (s.is_function or s.is_binding) and s.name.rpartition(".")[2] in named
    )
    within = {line for s in own for line in range(s.first_line, s.last_line + 1)}
    literals = descendants(root, *nodes.STRINGS, *nodes.NUMBERS)
    return {v for n in literals if n.start_point[0] + 1 in within for v in nodes.values(n)}


def values_in_text(text: str) -> set[Value]:
    """The values in a failure's message or a test's id, which show inputs read from a file."""
    numbers = re.findall(r"(?<![\w.])\d{1,18}(?:\.\d+)?(?![\w.])", text)
    return {*map(float, numbers), *(word for _, word in re.findall(r"""(["'])(.*?)\1""", text))}


def values_in_json(value: JsonValue) -> Iterator[Value]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from values_in_json(inner)
    elif isinstance(value, str):
        yield value
        for part in re.split(r"[/?&= ]", value):
            yield from (part, *values_in_text(part))
    elif value is not None:
        yield from values_in_text(str(value))
