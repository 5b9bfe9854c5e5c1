"""Compares two versions of a Python test file: may the new one check less than the old?

Tokens are compared through tree-sitter, so comments and layout are free to change, and the file
may use syntax that is newer than the Python we run on.
"""

import doctest
import re
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.code.symbols import parse

_DEFINITIONS = ("function_definition", "class_definition")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
# Names that runners look for, and that act on other tests by merely existing.
_ACTS_ON_OTHERS = re.compile(
    r"pytest_?\w*|collect_ignore\w*|load_tests|(async)?(set_?up|tear_?down)\w*|__\w+__"
    r"|run|debug|skipTest|failureException|assert[A-Z]\w*|fail",
    re.IGNORECASE,
)


def weakenings(old: bytes, new: bytes) -> Iterator[str]:
    before, after = parse("test.py", old), parse("test.py", new)
    if after.has_error and not before.has_error:
        yield "it is not valid Python"
    else:
        yield from _compare(before, after, set(_tokens(before)), "")


def changed_doctests(path: str, old: bytes, new: bytes) -> bool:
    kept = iter(_examples(path, new))
    return not all(example in kept for example in _examples(path, old))


def _compare(before: Node, after: Node, used: set[str], scope: str) -> Iterator[str]:
    """Every old statement must still stand, in order, and each new one must leave them alone."""
    rest = _statements(after)
    # Two classes may each have a test of one name. Within one class, the second would win.
    own = {name for old in _statements(before) for name in _bound(old)}
    used = {name for name in used if not (scope and name.startswith("test"))} | own
    for old in _statements(before):
        at = next((index for index, new in enumerate(rest) if _succeeds(old, new)), None)
        if at is None:
            names = _bound(old)
            yield (
                f"{scope}{names[0] if names else f'line {old.start_point[0] + 1}'} is "
                "changed or removed"
            )
            rest = [new for new in rest if not names or _bound(new) != names]
            continue
        for new in rest[:at]:
            yield from _check_addition(new, used, scope)
        new, rest = rest[at], rest[at + 1 :]
        if old.type in _IMPORTS:
            yield from _check_names(sorted(set(_bound(new)) - set(_bound(old))), used, scope)
        elif (old_body := _class_body(old)) and (new_body := _class_body(new)):
            yield from _compare(old_body, new_body, used, f"{scope}{_bound(old)[0]}.")
    for new in rest:
        yield from _check_addition(new, used, scope)


def _succeeds(old: Node, new: Node) -> bool:
    if old.type == new.type == "import_from_statement":
        return _imported(old) <= _imported(new)
    return _tokens(old, without=_class_body(old)) == _tokens(new, without=_class_body(new))


def _check_addition(new: Node, used: set[str], scope: str) -> Iterator[str]:
    names = _bound(new)
    if not names:
        if new.type != "pass_statement" and [child.type for child in new.named_children] != [
            "string"
        ]:
            yield f"line {new.start_point[0] + 1} adds code that runs for the existing tests too"
    elif "autouse" in _tokens(new, without=_definition(new).child_by_field_name("body")):
        yield f"{scope}{names[0]} is a fixture that runs for the existing tests too"
    else:
        yield from _check_names(names, used, scope)


def _check_names(names: list[str], used: set[str], scope: str) -> Iterator[str]:
    for name in names:
        if name == "*" or name in used:
            yield f"{scope}{name} would replace something that the existing tests use"
        elif name != "pytest" and _ACTS_ON_OTHERS.fullmatch(name):
            yield f"{scope}{name} changes how the existing tests are run"


def _statements(block: Node) -> list[Node]:
    return [child for child in block.named_children if child.type != "comment"]


def _definition(node: Node) -> Node:
    return node.child_by_field_name("definition") or node


def _class_body(node: Node) -> Node | None:
    inner = _definition(node)
    return inner.child_by_field_name("body") if inner.type == "class_definition" else None


def _bound(statement: Node) -> list[str]:
    """The plain names that a statement binds; none if it does anything but define or import."""
    node = _definition(statement)
    if node.type in _DEFINITIONS:
        return _tokens(node.child_by_field_name("name"))
    if node.type in _IMPORTS:
        names = (
            name.child_by_field_name("alias") or name
            for name in node.children_by_field_name("name")
        )
        return [_tokens(name)[0] for name in names] or ["*"]
    node = node.named_children[0] if node.type == "expression_statement" else node
    left = node.child_by_field_name("left") if node.type == "assignment" else None
    return _tokens(left) if left and left.type == "identifier" else []


def _imported(node: Node) -> set[tuple[str, ...]]:
    module = _tokens(node.child_by_field_name("module_name"))
    names = node.children_by_field_name("name") or [node]
    return {(*module, "import", *_tokens(name)) for name in names}


def _tokens(root: Node | None, without: Node | None = None) -> list[str]:
    """With a mark at each end of a block, since in Python indentation is meaning."""
    tokens, stack = list[str](), list[Node | None]([root] if root else [])
    while stack:
        node = stack.pop()
        if node is None:
            tokens.append("}")
        elif node == without or node.type in ("comment", "line_continuation"):
            continue
        elif not node.children or node.type == "string":
            tokens.append((node.text or b"").decode(errors="replace").replace("\r\n", "\n"))
        else:
            stack += [None] * (node.type == "block") + node.children[::-1]
    return tokens


def _examples(path: str, content: bytes) -> list[tuple[str, str]]:
    """Each example with its expected output. Directives such as SKIP are part of its source."""
    texts = [content.decode(errors="replace")]
    if path.endswith(".py"):
        texts = [token.strip("\"'") for token in _tokens(parse(path, content)) if ">>>" in token]
    try:
        return [
            (e.source, e.want) for text in texts for e in doctest.DocTestParser().get_examples(text)
        ]
    except ValueError:
        return [(text, "") for text in texts]
