"""Whether an old test only grew: by assertions in its body, or by rows in its table."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import ancestors, descendants, field, text
from faultlens.repair.verify.additions.dialect import TestSyntax
from faultlens.repair.verify.additions.tables import CHECKS, is_table, is_text_table

_EXITS = {"return", "break", "continue", "goto", "yield", "del", "delete", "global", "defer"}
# Calls that end a test without failing it, or that replace what it tests.
_NEUTRALISES = re.compile(
    r"(.*\.)?(importorskip|skipTest|SkipNow|Skipf|xfail|assume(True|False|That|NotNull)|Goexit"
    r"|mock(Return|Resolved|Implementation|Static)\w*|spyOn|setattr|[sS]etenv)|monkeypatch\..*"
    # The product may have methods of these names, as in `client.patch()`.
    r"|((\w+\.)?(pytest|mock|mocker|t|b|this|ctx|context|test|sinon|sys|os|process|System"
    r"|Assumptions)(\.|::))?([sS]kip|_?[eE]xit|abort|todo|pending|done|patch(\.\w+)?|stub|recover)"
)
_CLOSURES = (*nodes.FUNCTIONS, "closure_expression", "function_item")
_DECLARATIONS = ("short_var_declaration", "var_spec", "variable_declarator", "let_declaration")
_ASSIGNMENTS = (
    "assignment", "augmented_assignment", "named_expression", "assignment_expression",
    "augmented_assignment_expression", "assignment_statement", "update_expression",
    "inc_statement", "dec_statement", "compound_assignment_expr", "as_pattern_target",
)  # fmt: skip
# These hold for the whole block, wherever in it they stand.
_HOISTED = ("function_declaration", "variable_declaration", "function_item", "use_declaration")


def only_grew(dialect: TestSyntax, old: Node, new: Node) -> bool:
    if dialect.tokens(old) == dialect.tokens(new):
        return True
    if old.type != new.type or dialect.attributes(old) != dialect.attributes(new):
        return False
    if is_text_table(old):
        lines = iter(map(str.strip, text(new).split("\n")))
        return all(line.strip() in lines for line in text(old).split("\n"))
    if old.type in nodes.BLOCKS and (test := next(filter(dialect.is_test, ancestors(old)), None)):
        return _block_grew(dialect, test, old, new)
    if is_table(old):
        rows = iter(map(dialect.tokens, dialect.statements(new)))
        if all(dialect.tokens(row) in rows for row in dialect.statements(old)):
            return True
    olds, news = dialect.parts(old), dialect.parts(new)
    return 0 < len(olds) == len(news) and all(
        only_grew(dialect, a, b) for a, b in zip(olds, news, strict=True)
    )


def _block_grew(dialect: TestSyntax, test: Node, old: Node, new: Node) -> bool:
    rest = dialect.statements(new)
    for statement in dialect.statements(old):
        at = successor(dialect, statement, rest, lambda a, b: only_grew(dialect, a, b))
        if at is None or not _leave_alone(dialect, rest[:at], test, statement.start_byte):
            return False
        rest = rest[at + 1 :]
    if test in (old.parent, old.type == "statement_list" and old.parent and old.parent.parent):
        # Nothing of the test is left to be affected.
        return not any(_neutralises(dialect, statement, test) for statement in rest)
    return _leave_alone(dialect, rest, test, old.end_byte)


def successor(
    dialect: TestSyntax, old: Node, news: list[Node], succeeds: Callable[[Node, Node], bool]
) -> int | None:
    """The place of the new statement that stands for an old one. An exact copy comes first."""
    tokens = dialect.tokens(old)
    same = (at for at, new in enumerate(news) if dialect.tokens(new) == tokens)
    grown = (at for at, new in enumerate(news) if succeeds(old, new))
    at = next(same, None)
    return next(grown, None) if at is None else at


def _leave_alone(dialect: TestSyntax, added: list[Node], test: Node, position: int) -> bool:
    """Whether statements only check things, with names that the rest of the test does not use."""
    later = {text(name) for name in descendants(test, "identifier") if name.start_byte >= position}
    own: set[str] = set()
    for statement in added:
        targets = list(_targets(statement))
        names = {text(name) for target in targets for name in descendants(target, "identifier")}
        reaches_in = any(
            re.search(r"[.\[*]", text(target)) and _first_word(target) not in own
            for target in targets
        )
        if names & later or reaches_in or _neutralises(dialect, statement, test):
            return False
        is_own = names or _first_word(statement) in own
        if not is_own and not CHECKS.search(text(statement)):
            return False
        own |= names
    return True


def _targets(statement: Node) -> Iterator[Node]:
    """What it gives a value to, as far as the statements after it can see."""
    for node in descendants(statement, *_ASSIGNMENTS, *_DECLARATIONS, "for_statement"):
        is_scoped = node.type in _DECLARATIONS and not statement.type.endswith("_declaration")
        target = field(node, "left", "name", "pattern", "argument")
        if not is_scoped and (target or node.type != "for_statement"):
            yield target or node
    if statement.type.startswith("import"):
        yield statement.named_children[-1]


def _neutralises(dialect: TestSyntax, statement: Node, test: Node) -> bool:
    used = set(map(text, descendants(test, "identifier")))
    if statement.type in _HOISTED and used.intersection(dialect.bound(statement)):
        return True
    stack = [(statement, False)]
    while stack:
        node, in_closure = stack.pop()
        called = nodes.callee(node) if node.type in nodes.CALLS else ""
        leaves = not node.is_named and node.type in _EXITS and not in_closure
        skips = node.type in nodes.THROWS and re.search("Skip|Abort|Assum", text(node))
        if leaves or skips or _NEUTRALISES.fullmatch(called):
            return True
        stack += ((child, in_closure or node.type in _CLOSURES) for child in node.children)
    return False


def _first_word(node: Node) -> str:
    return text(next(descendants(node, "identifier"), None))
