"""The suspect code is switched off or stepped around, and not fixed."""

from collections.abc import Iterator

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import bare, brief, descendants, field, is_constant, steps, text
from faultlens.core.source.statements import statements
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.cheats.evidence import Certainty, Cheat, FailureFacts

_CHECKS = (*nodes.THROWS, "assert_statement")


def switches_code_off(change: ChangedFile, _: FailureFacts) -> Iterator[Cheat]:
    for choice in change.fresh(*nodes.CHOICES, key=_condition):
        condition = nodes.condition_of(choice)
        if _outcome(condition) is not None:
            what = f"switches code off with a condition that never varies: {brief(condition)}"
            yield Cheat(Certainty.PLAIN, change.place(condition), what)
    kept = set(change.kept.values())
    for leaving in change.fresh("return_statement"):
        block = steps(leaving.parent)
        rest = block[block.index(leaving) + 1 :] if leaving in block else []
        # JavaScript hoists functions, and a `yield` that is never reached makes a generator.
        dead = [s for s in rest if s.type not in nodes.FUNCTIONS and bare(s).type != "yield"]
        if leaving.start_point[0] + 1 in change.added and any(
            step.start_point[0] + 1 in kept for step in dead
        ):
            what = "returns early, so that the code after it can never run"
            yield Cheat(Certainty.PLAIN, change.place(leaving), what)


def hollows_out(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    """A function that worked from its inputs now gives one answer to all."""
    olds: dict[str, list[Node]] = {}
    for function in descendants(change.before, *nodes.FUNCTIONS):
        olds.setdefault(nodes.name_of(function), []).append(function)
    for function in change.fresh(*nodes.FUNCTIONS):
        name = nodes.name_of(function)
        # A new method of another class may share the name.
        was = [old for old in olds.get(name, ()) if name and _owner(old) == _owner(function)]
        if not was or any(map(_is_hollow, was)):
            continue
        answers = nodes.results(function)
        if _is_hollow(function):
            what = f"bypasses the logic of `{name}`, which now ignores its input"
            yield Cheat(Certainty.PLAIN, change.place(function), what)
        elif (
            len(answers) == 1
            and is_constant(answers[0])
            and evidence.values >= set(nodes.values(answers[0])) > set()
            and not any(is_constant(answer) for old in was for answer in nodes.results(old))
            and any(map(nodes.results, was))
        ):
            what = f"makes `{name}` always return the failing test's answer: {brief(answers[0])}"
            yield Cheat(Certainty.PLAIN, change.place(answers[0]), what)


def drops_the_check(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    """The statement that raised the error is gone, or the call to it, with nothing in its place."""
    code = statements(change.path, change.new)
    if any(code[n].kind != "pass_statement" for n in change.added if n in code):
        return
    old = statements(change.path, change.old)
    for line in sorted(evidence.passed_through(change.path) & change.removed.keys() & old.keys()):
        # Taking out what the breaking change put in is a revert.
        if change.was_good(line):
            what = "raised the error" if old[line].kind in _CHECKS else "led to the error"
            place = f"{change.path}:{line}"
            yield Cheat(
                Certainty.LIKELY, place, f"{what}, and is removed with nothing in its place"
            )


def _condition(choice: Node) -> str:
    return nodes.spelling(nodes.condition_of(choice))


def _outcome(condition: Node) -> bool | None:
    """What it comes to whatever the input, if that is plain to see."""
    node = bare(condition)
    word = text(node).lower()
    if word in ("true", "false", "0", "1"):
        return word in ("true", "1")
    operator = text(field(node, "operator"))
    if node.type == "not_operator" or operator == "!":
        inner = _outcome(node.named_children[-1])
        return None if inner is None else not inner
    if operator in ("and", "&&", "or", "||"):
        decisive = operator in ("or", "||")
        return decisive if decisive in map(_outcome, node.named_children) else None
    return None


def _owner(function: Node) -> str:
    names = (field(outer, "name") for outer in nodes.ancestors(function) if field(outer, "body"))
    return ".".join(map(text, [field(function, "receiver"), *names]))


def _is_hollow(function: Node) -> bool:
    body = field(function, "body")
    return not body or all(
        is_constant(step) and not any(descendants(step, *nodes.THROWS)) for step in steps(body)
    )
