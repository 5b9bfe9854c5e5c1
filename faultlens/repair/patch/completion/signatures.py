"""A function that takes other parameters than it did, and the calls that do not know it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import chain, combinations, product
from typing import NamedTuple

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import descendants, field, spelling, text
from faultlens.core.source.roles import is_test_path
from faultlens.localize.index.terms import key_of
from faultlens.repair.patch.completion.calls import Argument, Call, Parameter, calls, parameters
from faultlens.repair.patch.completion.definitions import Definition, tokens_of
from faultlens.repair.patch.completion.files import (
    SourceFile,
    function_name,
    is_label,
    is_local,
    local_names,
    qualifier_of,
)
from faultlens.repair.patch.completion.imports import PYTHON, dialect_of
from faultlens.repair.patch.completion.pairing import Pair
from faultlens.repair.patch.completion.rewrites import Part, Rewrite, span
from faultlens.repair.patch.completion.sites import Site

_LISTS = (
    "argument_list",
    "arguments",
    "keyword_argument",
    "pair",
    "object",
    "list",
    "array",
    "tuple",
    "literal_element",
)
# A text or a switch within a larger value, other than a key.
_CHOICE = re.compile(r"""["'`]\w[^"'`]*["'`](?!\s*:)|\b(?i:true|false)\b""")
_COMPOUND = re.compile(r"operator|unary|binary|ternary|conditional|lambda|arrow|await|cast|as_expr")


class Hole(NamedTuple):
    """Stands for what a call gave to this parameter before."""

    parameter: str
    # It is part of a larger expression, which may bind more tightly than the argument does.
    is_operand: bool


@dataclass(frozen=True)
class Value:
    """What a caller that the commit updated gives to a new parameter."""

    parts: tuple[str | Hole, ...]
    is_named: bool = False
    # The names in it that are its caller's own, and those that are its file's.
    variables: frozenset[str] = frozenset()
    globals: frozenset[str] = frozenset()

    @property
    def is_constant(self) -> bool:
        return not self.variables and all(isinstance(part, str) for part in self.parts)


class SignatureChange:
    def __init__(self, pair: Pair, changed: Sequence[tuple[SourceFile, SourceFile]]) -> None:
        """`changed` has the commit's files, each before and after."""
        self.pair, self.dialect = pair, dialect_of(pair.old.path)
        self.words = list(dict.fromkeys([pair.old.name, pair.new.name]))
        self.title = f"the new signature of `{pair.new.name}`"
        self._old, self._new = parameters(pair.old.function), parameters(pair.new.function)
        had = {parameter.name for parameter in self._old}
        self._added = [parameter for parameter in self._new if parameter.name not in had]
        self._replaced = self._what_each_replaces()
        # By parameter, what the updated callers give it: those of the product, and the tests.
        self._values = defaultdict[str, list[Value]](list)
        self._in_tests = defaultdict[str, list[Value]](list)
        # By old parameter, what the updated callers used to give it.
        self._given = defaultdict[str, set[str]](set)
        for before, after in changed:
            if before.dialect is self.dialect:
                self._learn(before, after)

    @staticmethod
    def is_in(pair: Pair) -> bool:
        old, new = pair.old.function, pair.new.function
        return bool(old and new) and parameters(old) != parameters(new)

    def sites(self, file: SourceFile) -> Iterator[Site]:
        old_path = file.trees.old_paths.get(file.path, file.path)
        then = SourceFile(file.trees, file.path, file.trees.old.read(old_path) or b"")
        as_before = {_identity(call) for call in calls(then, self.pair)}
        for call in calls(file, self.pair):
            given, fits = call.bind(self._old), call.fits(self._new)
            if given is not None and (_identity(call) in as_before or not fits):
                site = self._site(file, call, given)
                if site.has_edit or (site.doubt and not fits) or self._reordered(given):
                    yield site

    def _site(self, file: SourceFile, call: Call, given: dict[str, Argument]) -> Site:
        is_certain = call.is_certain and not self.pair.is_overloaded
        listed: list[list[Part]] = []
        doubts, by_name = list[str](), False
        for parameter in self._new:
            parts, is_named, doubt = self._argument(file, call, given, parameter)
            doubts += [doubt] if doubt else []
            by_name |= is_named or parameter.is_keyword_only
            if not parts and parameter.is_optional:
                by_name = True
            elif not parts or (by_name and self.dialect is not PYTHON):
                why = f"only a person can say what it should give for `{parameter.name}`"
                return Site(self, file, [call.token, call.listed], is_certain, doubt=why)
            else:
                listed.append([f"{parameter.name}="] * by_name + parts)
        used = {part for parts in listed for part in parts}
        dropped = {name: it.value for name, it in given.items() if span(it.value) not in used}
        for name, value in dropped.items():
            if any(descendants(value, *nodes.CALLS)):
                doubts.append(f"it no longer runs {nodes.brief(value)}")
            elif name in self._body(self.pair.old) and spelling(value) not in self._given[name]:
                doubts.append(f"it drops {nodes.brief(value)}, which no updated caller gave")
        doubts += self._reordered(given)
        rewrite = call.with_arguments(file.content, listed)
        places, doubt = [call.token, call.listed], next(iter(doubts), None)
        if not rewrite:
            return Site(self, file, places, is_certain, doubt=doubt)
        rivals = dict(self._rivals(call, rewrite))
        return Site(self, file, places, is_certain, [rewrite], doubt=doubt, rivals=rivals)

    def _reordered(self, given: dict[str, Argument]) -> list[str]:
        """Arguments are worked out in their written order, and a call can change another."""
        values = [given[it.name].value for it in self._new if it.name in given]
        values = [v for v in values if v.type != "identifier" and not nodes.is_constant(v)]
        return [
            f"{nodes.brief(first)} would be worked out before {nodes.brief(second)} now"
            for first, second in combinations(values, 2)
            if first.start_byte > second.start_byte
            if any(chain(*(descendants(value, *nodes.CALLS) for value in (first, second))))
        ]

    def _rivals(self, call: Call, rewrite: Rewrite) -> Iterator[tuple[tuple[str, str], Rewrite]]:
        """That two callers call a variable the same does not show that they mean the same."""
        values = (v for each in self._added for v in self._values_of(each.name))
        taken = {variable for value in values for variable in value.variables}
        spoken_for = taken.union(re.findall(r"\w+", text(call.listed)))
        others = [n for n in dict.fromkeys(local_names(call.token)) if n not in ("self", "cls")]
        for variable, other in product(sorted(taken), others):
            use = re.compile(rf"(?<![\w.]){re.escape(variable)}\b(?!\s*[=:])")
            parts = tuple(use.sub(other, p) if isinstance(p, str) else p for p in rewrite.parts)
            if other not in spoken_for and other.isidentifier() and parts != rewrite.parts:
                yield (variable, other), replace(rewrite, parts=parts)

    def _values_of(self, name: str) -> list[Value]:
        return self._values[name] or self._in_tests[name]

    def _argument(
        self, file: SourceFile, call: Call, given: dict[str, Argument], parameter: Parameter
    ) -> tuple[list[Part], bool, str | None]:
        """Its text, whether it is given by name, and why it is a guess."""
        name, was = parameter.name, {each.name: each for each in self._old}
        values = self._values_of(name)
        is_renamed = self._replaced.get(name) in was and (not values or self.does_the_same)
        if name in was or is_renamed:
            old = was[name if name in was else self._replaced[name]]
            if argument := given.get(old.name):
                why = f"`{name}` may not mean what `{old.name}` did"
                is_alike = name in was or self.does_the_same
                return [span(argument.value)], argument.is_named, None if is_alike else why
            is_known = old.default and not parameter.is_optional
            return [old.default] if old.default and is_known else [], False, None
        if parameter.is_optional and not any(not value.is_constant for value in values):
            return [], False, None
        if not values:
            constant = self._replaced.get(name, "")
            why = f"no other caller shows what to give for `{name}`, so it gives the old value"
            return (
                [constant] if re.match(r"[\d\"'`]|(?i:true|false)$", constant) else [],
                False,
                why,
            )
        value = Counter(values).most_common(1)[0][0]
        holes = [part.parameter for part in value.parts if isinstance(part, Hole)]
        is_in_scope = all(is_local(variable, call.token) for variable in value.variables)
        if not is_in_scope or not given.keys() >= set(holes):
            return [], False, None
        parts = [piece for part in value.parts for piece in _filled(part, given)]
        doubt = self._doubt(file, name, value)
        if lacking := sorted(value.globals - _own_names(file)):
            doubt = f"{file.path} may not have `{lacking[0]}`"
        return parts, value.is_named, doubt

    def _doubt(self, file: SourceFile, name: str, value: Value) -> str | None:
        """What other callers give may be their own, as an admin page's role is."""
        values = self._values[name] or self._in_tests[name] * is_test_path(file.path)
        if not values:
            return f"only tests show what to give for `{name}`"
        if len({each.parts for each in values}) > 1:
            return f"the other callers give different values for `{name}`"
        said = "".join(part for part in value.parts if isinstance(part, str))
        if value.variables and key_of(name) not in map(key_of, re.findall(r"\w+", said)):
            return f"`{min(value.variables)}` may not be what `{name}` means"
        constants = said if value.is_constant else " ".join(_CHOICE.findall(said))
        words = set(re.findall(r"\w+", constants))
        had, has = (Counter(re.findall(r"\w+", " ".join(it.tokens))) for it in self.pair[:2])
        # The old code's own constant keeps the caller doing what it did.
        if constants and not (words and words <= (had - has).keys()):
            return f"the value that other callers give for `{name}` may be their own"
        return None

    def _what_each_replaces(self) -> dict[str, str]:
        """For a new parameter, the one token of the old function that it stands in place of."""
        old, new = (self._body(function) for function in (self.pair.old, self.pair.new))
        found = defaultdict[str, set[str]](set)
        for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if tag == "replace" and d - c == 1:
                found[new[c]].add("".join(old[a:b]))
        replaced = {name: min(olds) for name, olds in found.items() if len(olds) == 1}
        if len(self._old) == len(self._new) and not old and not new:
            # An interface has no body to go by.
            replaced = {b.name: a.name for a, b in zip(self._old, self._new, strict=True)}
        return {it.name: replaced[it.name] for it in self._added if it.name in replaced}

    @property
    def does_the_same(self) -> bool:
        """But for the names of its parameters."""
        new = [self._replaced.get(token, token) for token in self._body(self.pair.new)]
        return new == self._body(self.pair.old)

    @staticmethod
    def _body(definition: Definition) -> list[str]:
        body = definition.function and field(definition.function, "body")
        return list(tokens_of(body)) if body else []

    def _learn(self, before: SourceFile, after: SourceFile) -> None:
        learnt = self._in_tests if is_test_path(after.path) else self._values
        old_calls, new_calls = (_by_function(calls(file, self.pair)) for file in (before, after))
        for function, new in new_calls.items():
            old = old_calls.get(function, [])
            # A call that the commit wrote anew shows a value too, though not where it comes from.
            pairs = zip(old if len(old) == len(new) else [None] * len(new), new, strict=True)
            for was, now in pairs:
                given, gives = (was and was.bind(self._old)) or {}, now.bind(self._new) or {}
                is_updated = not was or spelling(was.listed) != spelling(now.listed)
                is_ours = now.is_certain or (was and now.fits(self._new))
                if not (is_updated and is_ours):
                    continue
                for name, argument in given.items() if now.fits(self._new) else ():
                    self._given[name].add(spelling(argument.value))
                for name, argument in gives.items():
                    if any(name == parameter.name for parameter in self._added):
                        learnt[name].append(_value(after, argument, given))


def _value(file: SourceFile, argument: Argument, given: dict[str, Argument]) -> Value:
    """The argument, with a hole wherever it holds one of the call's old arguments."""
    olds = {spelling(old.value): name for name, old in given.items()}
    root, content = argument.value, argument.value.text or b""
    parts: list[str | Hole] = []
    names: list[Node] = []
    stack, position = [root], 0
    while stack:
        node = stack.pop()
        if qualifier_of(node) or is_label(node):
            continue
        # That a constant equals an old argument is more likely chance.
        if spelling(node) in olds and not (
            node == root and nodes.is_constant(node) and len(given) > 1
        ):
            key = f"{text(node)}: " * node.type.startswith("shorthand")
            is_operand = node != root and bool(node.parent and node.parent.type not in _LISTS)
            start, end = node.start_byte - root.start_byte, node.end_byte - root.start_byte
            parts += content[position:start].decode() + key, Hole(olds[spelling(node)], is_operand)
            position = end
        else:
            names += [node] * (node.type in ("identifier", "shorthand_property_identifier", "this"))
            stack += node.named_children[::-1]
    parts.append(content[position:].decode())
    own = frozenset(text(name) for name in names if is_local(text(name), name))
    return Value(
        tuple(filter(None, parts)),
        argument.is_named,
        own,
        frozenset(map(text, names)) & _own_names(file) - own,
    )


def _filled(part: str | Hole, given: dict[str, Argument]) -> list[Part]:
    if isinstance(part, str):
        return [part]
    value = given[part.parameter].value
    return (
        ["(", span(value), ")"]
        if part.is_operand and _COMPOUND.search(value.type)
        else [span(value)]
    )


def _own_names(file: SourceFile) -> set[str]:
    imported = (it.target.local.partition(".")[0] for it in file.imports)
    return {*imported, *(it.name for it in file.definitions)}


def _identity(call: Call) -> tuple[str, str]:
    return function_name(call.token), spelling(call.listed)


def _by_function(found: Iterable[Call]) -> dict[str, list[Call]]:
    grouped = defaultdict[str, list[Call]](list)
    for call in found:
        grouped[function_name(call.token)].append(call)
    return grouped
