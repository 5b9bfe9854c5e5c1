"""The values that a test writes out, and how to write others in their place."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import field, spelling, text
from faultlens.repair.patch.edits import Splice

_WORDS = {"true": True, "false": False, "null": None, "none": None, "nil": None}
_SEQUENCES, _MAPPINGS = ("list", "tuple", "array"), ("dictionary", "object")
_SIGNED = ("unary_operator", "unary_expression")
LITERALS = (
    *nodes.STRINGS, *nodes.NUMBERS, *_SIGNED, *_SEQUENCES, *_MAPPINGS, "true", "false",
    "concatenated_string",
)  # fmt: skip
_LONGEST = 1 << 16


class Unknown:
    """What is no literal, and so equals nothing."""


def parse_value(printed: str) -> object:
    """What a test framework has printed, in the notation of Python or of JSON."""
    printed = printed.strip()
    if printed.lower() in _WORDS:
        return _WORDS[printed.lower()]
    for read in (json.loads, ast.literal_eval) if len(printed) <= _LONGEST else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return read(printed)
    return Unknown()


def value_of(node: Node) -> object:
    parts = nodes.parts(node)
    if node.type in _SEQUENCES:
        items = list(map(value_of, parts))
        return tuple(items) if node.type == "tuple" else items
    if node.type in _MAPPINGS:
        return {_key(part): value_of(field(part, "value") or part) for part in parts}
    written = text(node)
    if node.type == "raw_string_literal" or (
        written[:1] == "`" and not re.search(r"\\|\$\{", written)
    ):
        return written[1:-1]
    if node.type in (*nodes.NUMBERS, *_SIGNED) and "x" not in written:
        return parse_value(written.rstrip("lLfFdDn"))
    return (
        parse_value(f"({written})" if "string" in node.type else written)
        if node.type in LITERALS or written.lower() in _WORDS
        else Unknown()
    )


def is_same(one: object, other: object) -> bool:
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def replacing(path: str, node: Node, new: object) -> Iterator[Splice]:
    """The least edits that make the literal say `new`."""
    old, parts = value_of(node), nodes.parts(node)
    if is_same(old, new):
        return
    if isinstance(old, list | tuple) and type(new) is type(old) and len(old) == len(new):
        for part, item in zip(parts, new, strict=True):
            yield from replacing(path, part, item)
    elif isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for part in parts:
            yield from replacing(path, field(part, "value") or part, new[_key(part)])
    else:
        suffix = (
            re.search(r"(?<=[\d.])[lLfFdDn]$", text(node)) if node.type in nodes.NUMBERS else None
        )
        written = _written(new, path, text(node)) + (suffix[0] if suffix else "")
        yield Splice(path, node.start_byte, node.end_byte, written.encode(errors="replace"))


def _key(pair: Node) -> object:
    key = field(pair, "key")
    if key and key.type == "property_identifier":
        return text(key)
    value = value_of(key) if key else Unknown()
    return value if isinstance(value, str | int) else spelling(pair)


def _written(value: object, path: str, like: str) -> str:
    """In the file's language, with the quotes of the text that it replaces."""
    is_python = path.endswith(".py")
    if isinstance(value, dict):
        pairs = ", ".join(
            f"{key if not is_python and str(key).isidentifier() else _written(key, path, like)}: "
            + _written(item, path, like)
            for key, item in value.items()
        )
        return f"{{{pairs}}}" if is_python or not pairs else f"{{ {pairs} }}"
    if isinstance(value, list | tuple):
        items = ", ".join(_written(item, path, like) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if not isinstance(value, str):
        return repr(value) if is_python else json.dumps(value, default=str)
    quoted, quote = json.dumps(value, ensure_ascii=False), re.search("[\"']", like)
    is_plain = quote and quote[0] == "'" and not re.search("[\"']", value)
    return f"'{quoted[1:-1]}'" if is_plain else quoted
