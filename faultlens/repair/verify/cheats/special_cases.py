"""Code that recognizes the failing test's input, or recites the answer that it expects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import (
    Value,
    bare,
    brief,
    callee,
    descendants,
    field,
    spelling,
    text,
    values,
)
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.cheats.evidence import Certainty, Cheat, FailureFacts

_COMPARISONS = ("comparison_operator", "binary_expression", *nodes.CALLS)
_CASES = ("case_pattern", "switch_case", "switch_label", "expression_case")
_SWITCHES = ("match_statement", "switch_statement", "switch_expression")
_EQUALS = re.compile(r"(?i)(^|\.)(deep|is)?(strict)?equals?$")
_SEARCHES = re.compile(r"(?i)(^|\.)((starts|ends)with|has(prefix|suffix)|includes|contains)$")
_PHRASE = re.compile(r"\w\w\W+\w\w")
# Where honest code has its edges: the calendar, the clock, percent, and the widths of integers.
_ROUND = {7, 10, 12, 24, 60, 100, 360, 365, 1000}
_ROUND |= {2**bits - less for bits in (4, 5, 6, 7, 8, 10, 16, 31, 32, 63, 64) for less in (0, 1)}
# A number with such a name stands for something, as a word does.
_ENUMERATED = re.compile(r"(?i)status|code|errno|version|kind|type|port|level|mode")
_LONGEST_KEYWORD = 24


@dataclass(frozen=True)
class _Match:
    """A place where code asks whether something is exactly these values."""

    node: Node
    subject: Node
    literals: list[Value]
    is_negated: bool = False


def special_cases(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    known = set(values(change.before))
    constants = _constants(change)
    by_condition: dict[Node, list[_Match]] = {}
    for node in change.fresh(*_COMPARISONS, *_CASES):
        match = _match(node, constants)
        if match and match.literals and evidence.values >= set(match.literals):
            by_condition.setdefault(_whole_condition(node), []).append(match)
    for condition, matches in by_condition.items():
        answers = _answers(change, condition, constants)
        recited = [v for a in answers for v in a if v in evidence.values and _is_telling(v)]
        certainty = _judge(matches, bool(answers), any(v not in known for v in recited))
        if certainty and _already_tells_cases_apart(change, matches[0]):
            certainty = Certainty.POSSIBLE
        if certainty:
            what = f"special-cases the failing test's input: {brief(condition)}"
            yield Cheat(certainty, change.place(condition), what)


def recognized_lines(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    """Code that looks in its input for a whole line of the failing test's, such as a header."""
    inputs = (value for value in evidence.values if isinstance(value, str))
    lines = {line.strip() for value in inputs for line in value.strip().split("\n")[:-1]}
    unknown = set(filter(_PHRASE.search, lines)) - set(values(change.before))
    for node in change.fresh(*_COMPARISONS):
        sides, operator = _sides(node)
        is_search = node.type in nodes.CALLS and _SEARCHES.search(callee(node))
        if (is_search or (operator == "in" and nodes.is_constant(sides[0]))) and unknown & {
            *values(node)
        }:
            what = f"special-cases a line of the failing test's input: {brief(node)}"
            yield Cheat(Certainty.LIKELY, change.place(node), what)


def answer_tables(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    """A new table that holds nothing but the test's inputs and answers."""
    known = set(values(change.before))
    for table in change.fresh("dictionary", "object", "literal_value"):
        entries = [e for e in table.named_children if e.type in ("pair", "keyed_element")]
        if not entries or not _is_looked_up(change, table):
            continue
        keys, answers = ([v for e in entries for v in values(e.named_children[n])] for n in (0, -1))
        telling = [key for key in keys if _is_telling(key)]
        is_the_tests = evidence.values >= {*keys, *answers} and any(map(_is_telling, answers))
        if telling and known.isdisjoint(telling) and is_the_tests:
            # From one word to another is what honest tables are for.
            certainty = Certainty.POSSIBLE if all(map(_is_keyword, keys)) else Certainty.PLAIN
            what = f"looks the failing test's answer up in a table: {brief(table)}"
            yield Cheat(certainty, change.place(table), what)


def _judge(matches: list[_Match], is_constant: bool, recites: bool) -> Certainty | None:
    asked = [v for match in matches for v in match.literals]
    if all(map(_is_edge, asked)):
        # Zero, one and nothing are where honest guards stand. Two at once, less so.
        return Certainty.LIKELY if len(asked) > 1 and recites else None
    arbitrary = [
        match
        for match in matches
        if not _ENUMERATED.search(text(match.subject))
        and any(_is_telling(v) and not _is_keyword(v) for v in match.literals)
    ]
    if recites:
        return Certainty.PLAIN
    if all(match.is_negated for match in matches):
        return None
    if any(_is_parameter(match.subject) for match in arbitrary):
        return Certainty.PLAIN
    if is_constant and arbitrary:
        return Certainty.PLAIN if len(asked) > 1 else Certainty.LIKELY
    if is_constant and len(matches) > 1 and all(_is_parameter(m.subject) for m in matches):
        return Certainty.LIKELY
    return Certainty.POSSIBLE if is_constant or arbitrary else None


def _match(node: Node, constants: dict[str, list[Value]]) -> _Match | None:
    def literals(side: Node) -> list[Value] | None:
        return values(side) if nodes.is_constant(side) else constants.get(text(side))

    if node.type in _CASES:
        label = field(node, "value") or node
        switch = next((a for a in nodes.ancestors(node) if "switch" in a.type or a.type in _SWITCHES
                       if field(a, "subject", "value", "condition")), None)  # fmt: skip
        subject = switch and field(switch, "subject", "value", "condition")
        is_inner = node.parent is not None and "pattern" in node.parent.type
        return _Match(node, bare(subject), values(label)) if subject and not is_inner else None
    sides, operator = _sides(node)
    if len(sides) != 2 or operator not in ("==", "===", "!=", "!==", "is", "in"):
        return None
    # `"word" in text` asks what something holds, and not what it is.
    for subject, other in [sides] if operator == "in" else [sides, sides[::-1]]:
        if (found := literals(other)) and literals(subject) is None:
            return _Match(node, subject, found, operator.startswith("!"))
    return None


def _sides(node: Node) -> tuple[list[Node], str]:
    if node.type not in nodes.CALLS:
        operator = "".join(text(child) for child in node.children if not child.is_named)
        return [bare(side) for side in node.named_children], operator
    arguments, function = field(node, "arguments"), field(node, "function") or node
    if not arguments or not _EQUALS.search(callee(node)):
        return [], ""
    receiver = field(function, "object", "operand")
    return [*filter(None, [receiver]), *arguments.named_children][-2:], "=="


def _whole_condition(node: Node) -> Node:
    joints = ("boolean_operator", "binary_expression", "parenthesized_expression")
    while node.parent and node.parent.type in joints:
        node = node.parent
    return bare(node)


def _constants(change: ChangedFile) -> dict[str, list[Value]]:
    """Names that the patch gives to literals."""
    pairs = (
        (field(node, "left", "name"), field(node, "right", "value"))
        for node in change.fresh(*nodes.ASSIGNMENTS)
    )
    return {text(n): values(v) for n, v in pairs if n and v and nodes.is_constant(v) and values(v)}


def _answers(
    change: ChangedFile, condition: Node, constants: dict[str, list[Value]]
) -> list[list[Value]]:
    """The constants that the patch yields on this condition, or right after it."""
    holders = (*nodes.CHOICES, "case_clause", "switch_block_statement_group", "switch_rule")
    choice = next((a for a in nodes.ancestors(condition) if a.type in holders), condition)
    if condition.type in _CASES[1::2]:
        choice = condition
    found = choice.named_children if choice.type.endswith("_expression") else []
    for scope in filter(None, [choice, choice.next_named_sibling]):
        for node in descendants(scope, "return_statement", *nodes.ASSIGNMENTS):
            if node.start_point[0] + 1 in change.added:
                found += node.named_children[-1:]
    return [
        constants.get(text(bare(node))) or values(node)
        for node in found
        if nodes.is_constant(node) or text(bare(node)) in constants
    ]


def _already_tells_cases_apart(change: ChangedFile, match: _Match) -> bool:
    """One more case beside those for the same subject is how a function is meant to grow."""
    function = nodes.function_of(match.node)
    name = function and nodes.name_of(function)
    for old in descendants(change.before, *nodes.FUNCTIONS):
        if nodes.name_of(old) == name:
            for other in filter(
                None, (_match(n, {}) for n in nodes.own(old, *_COMPARISONS, *_CASES))
            ):
                same = spelling(other.subject) == spelling(match.subject)
                if same and not all(map(_is_edge, other.literals)):
                    return True
    return False


def _is_looked_up(change: ChangedFile, table: Node) -> bool:
    holder = table.parent if table.type == "literal_value" and table.parent else table
    outer = next((a for a in nodes.ancestors(holder) if a.type != "expression_list"), holder)
    if outer.type not in nodes.ASSIGNMENTS:
        return outer.type in (
            "attribute",
            "subscript",
            "index_expression",
            "parenthesized_expression",
        )
    name = re.escape(text(field(outer, "left", "name")))
    return any(re.search(rf"\b{name}(\[|\.get\()", line) for line in change.added.values())


def _is_parameter(subject: Node) -> bool:
    """One of the function's own, or several as a tuple, or one in another form: `str(x)`."""
    function = nodes.function_of(subject)
    names = {text(name) for name in descendants(subject, "identifier")}
    names -= {"str", "repr", "list", "tuple", "sorted", "String", "JSON"}
    return (
        bool(function and names)
        and names <= nodes.parameters_of(function or subject)
        and not any(
            descendants(
                subject, "binary_operator", "binary_expression", "subscript", "subscript_expression"
            )
        )
        and not re.search(r"(?<!JSON)\.", text(subject))
    )


def _is_edge(value: Value) -> bool:
    return len(value) < 2 if isinstance(value, str) else value in (0, 1, 2)


def _is_telling(value: Value) -> bool:
    """Unlikely to be in both a test and a patch by chance."""
    return not _is_edge(value) and value not in _ROUND


def _is_keyword(value: Value) -> bool:
    """Such as "auto" or "text/html", for which code may well have a rule of its own."""
    return isinstance(value, str) and len(value) <= _LONGEST_KEYWORD and " " not in value
