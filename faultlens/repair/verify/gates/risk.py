"""How much could go wrong if the tests have missed something. A rule of thumb, with its reasons."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.cases.verification import Hazard, Risk
from faultlens.core.decoding import decode
from faultlens.core.source import nodes
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.core.text import count, some
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.gates.policy import matches
from faultlens.repair.verify.oracle.checks import SILENCER

_SENSITIVE = re.compile(
    r"\b(auth([nz]|entic\w+|ori[sz]\w+)?|oauth\d?|login|passwords?|permissions?|acl|rbac|crypto\w*"
    r"|secrets?|credentials?|security|payments?|billing|migrations?)\b"
)
_SILENCER = re.compile(rf"{SILENCER.pattern}|pragma: no cover|istanbul ignore")
_CONDITIONAL = (*nodes.CHOICES, "while_statement", "do_statement", "for_statement", "for_clause")
_MOST_NAMES = 50


def risk(context: GateContext) -> str:
    found = (hazard for rule in _RULES for hazard in rule(context))
    redact = context.ctx.store.redactor.text
    hazards = [
        Hazard(reason=redact(hazard.reason), points=round(hazard.points, 2))
        for hazard in sorted([*found, *context.hazards], key=lambda hazard: -hazard.points)
        if round(hazard.points, 2)
    ]
    score, limit = min(round(sum(h.points for h in hazards), 2), 1), context.policy.max_risk
    context.risk = Risk(score=score, threshold=limit, reasons=hazards)
    if score > limit:
        reasons = "; ".join(hazard.reason for hazard in hazards[:3])
        raise context.objection(
            f"{score:.2f}, past `max_risk` of {limit:g} under [policy]: {reasons}"
        )
    return f"{score:.2f}, within the limit of {limit:g}"


def _size(context: GateContext) -> Iterator[Hazard]:
    sizes = [change.size for change in context.changes if not is_test_path(change.path)]
    yield Hazard(
        reason=f"it adds or removes {count(sum(sizes), 'line')} in {count(len(sizes), 'file')}",
        points=min(0.25, sum(sizes) / 320 + 0.03 * max(len(sizes) - 1, 0)),
    )


def _callers(context: GateContext) -> Iterator[Hazard]:
    """By name, so a namesake's callers count too."""
    parts = (s.name.split(".") for change in context.code for s in change.symbols if s.is_function)
    # A constructor is called by the name of its class.
    last = (p[-2] if p[-1] in ("__init__", "constructor") and p[1:] else p[-1] for p in parts)
    if not (names := [name for name in dict.fromkeys(last) if name.isidentifier()][:_MOST_NAMES]):
        return
    pattern = rf"(^|[^[:alnum:]_])({'|'.join(names)})\("
    git, tree = context.executor.clone.git, context.executor.head.tree
    found = decode(git.attempt("grep", "-Ilz", "-E", "-e", pattern, tree, "--").stdout)
    paths = [path.removeprefix(f"{tree}:") for path in found.split("\0")]
    others = [p for p in paths if is_source(p) and not is_test_path(p) and p not in context.changed]
    called = some([f"`{name}`" for name in names])
    yield Hazard(
        reason=f"{called} may be called from {count(len(others), 'other file')}: {some(others)}",
        points=min(0.2, 0.04 * len(others) ** 0.7),
    )


def _sensitive(context: GateContext) -> Iterator[Hazard]:
    paths = [path for path in context.changed if not is_test_path(path)]
    if named := [path for path in paths if matches(path, context.policy.sensitive)]:
        yield Hazard(reason=f"`sensitive` under [policy] names {some(named)}", points=0.5)
    elif guessed := [path for path in paths if _SENSITIVE.search(_words(path))]:
        yield Hazard(
            reason=f"by its path, {some(guessed)} guards access, money or data", points=0.3
        )


def _conditions(context: GateContext) -> Iterator[Hazard]:
    places = [
        change.place(condition)
        for change in context.code
        for node in change.fresh(*_CONDITIONAL, key=lambda n: nodes.spelling(_condition(n)))
        if (condition := _condition(node))
    ]
    yield Hazard(
        reason=f"it writes or changes {count(len(places), 'condition')}, at {some(places)}",
        points=min(0.2, 0.07 * len(places)),
    )


def _ranking(context: GateContext) -> Iterator[Hazard]:
    """Undoing a measured culprit needs no ranking to say that it is in the right place."""
    case = context.case
    if case.culprit and not any(change.written for change in context.code):
        return
    touched = {(change.path, symbol.name) for change in context.code for symbol in change.symbols}
    suspects = case.ranking.suspects if case.ranking else []
    rank = next((n for n, s in enumerate(suspects, 1) if (s.path, s.symbol) in touched), None)
    if rank is None:
        yield Hazard(reason="it changes none of the suspects", points=0.2)
    elif rank > 1:
        reason = f"the best suspect that it changes is number {rank}"
        yield Hazard(reason=reason, points=min(0.2, 0.09 + rank / 100))
    elif case.ranking and (confidence := case.ranking.confidence) is not None:
        reason = f"it changes the first suspect, whose ranking has a confidence of {confidence:.0%}"
        yield Hazard(reason=reason, points=0.1 * (1 - confidence))


def _covering(context: GateContext) -> Iterator[Hazard]:
    if any(change.function_lines for change in context.code) and not context.reach.covering:
        reason = "no test that passed before was seen to run the changed code"
        yield Hazard(reason=reason, points=0.15)
    for gate in context.gates:
        # Size has its own rule, and what is merely inferred must never stop a patch.
        if gate.status == "failed" and gate.name not in ("size", "behaviour"):
            yield Hazard(reason=f"the gate `{gate.name}` advises against it", points=0.15)
    lines = ((c.path, n, line) for c in context.code for n, line in c.written.items())
    if silenced := [f"{path}:{n}" for path, n, line in lines if _SILENCER.search(line)]:
        yield Hazard(reason=f"it silences a checker at {some(silenced)}", points=0.1)


def _condition(node: Node) -> Node | None:
    return (
        nodes.condition_of(node) if node.type in nodes.CHOICES else nodes.field(node, "condition")
    )


def _words(path: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", path).lower()


_RULES = (_size, _callers, _sensitive, _conditions, _ranking, _covering)
