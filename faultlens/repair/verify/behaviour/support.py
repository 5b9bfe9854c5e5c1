"""Whether an edit that a search found behaves as the last good commit, beyond the tests."""

from collections.abc import Sequence
from typing import NamedTuple

from faultlens.core.decoding import decode_lines
from faultlens.core.source.diff_size import size_of_edit
from faultlens.core.source.symbols import outline
from faultlens.core.text import count, short
from faultlens.execution.clone import Version
from faultlens.repair.verify.behaviour.differences import Behaviour, Compared, culprits_changes
from faultlens.repair.verify.behaviour.watching import Functions, functions_of
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import InapplicableError

# Made-up inputs that must run the edited line. Fewer agree by luck too easily.
_ENOUGH = 20
# Each edit costs a run, and each that is looked at four more.
_MOST_EDITS, _LOOKED_AT = 20, 3


class Support(NamedTuple):
    holds: bool
    # What was seen, or why it is not enough.
    wording: str


def support_of(edits: Sequence[GateContext]) -> dict[int, Support]:
    """By index, for those that were looked at, of all the edits that pass a case's tests.

    At most one has it.
    """
    case, found = edits[0].case, dict[int, Support]()
    # A revert that is only suggested has shown that the old behaviour is not what is wanted.
    is_outdated = any(attempt.patch.source == "revert" for attempt in case.suggestions)
    if not case.culprit or case.dependency or is_outdated or len(edits) > _MOST_EDITS:
        return found
    functions = functions_of([change for edit in edits for change in edit.code])
    distances = [_distance(edit, functions) for edit in edits]
    placed = [index for index, edit in enumerate(edits) if _is_at_the_fault(edit)]
    for index in sorted(placed, key=distances.__getitem__)[:_LOOKED_AT]:
        rivals = [edit.patched for edit in edits if edit is not edits[index]]
        found[index] = _support(edits[index], rivals)
        if found[index].holds:
            break
    return found


def _support(context: GateContext, rivals: Sequence[Version]) -> Support:
    try:
        # An edit that makes up for a fault in another function leaves that one as wrong as it was.
        seen = Behaviour(context, list(culprits_changes(context)))
        good = short(seen.good_commit or "")
        known = [one for one in seen.compared if one.good and _bears_on_it(seen, one)]
        if lack := _lack(seen, known) or _switched_off(context):
            return Support(False, lack)
        alike = [rival for rival in rivals if not seen.tells_from_good(rival)]
    except InapplicableError as why:
        return Support(False, str(why))
    # They may be equivalent, or the inputs too weak. Only the old line itself settles that.
    if alike and any(change.written for change in context.code):
        return Support(False, f"no input tells it from {count(len(alike), 'other edit')}")
    told = len(rivals) - len(alike)
    return Support(
        True,
        f"It behaves as {good}, which passed, on all of {count(len(known), 'input')}. "
        f"{len(_telling(known)):,} of them are no test's own and run the edited line."
        + f" They rule out {count(told, 'other edit')} that the tests let through."
        * bool(told),
    )


def _is_at_the_fault(edit: GateContext) -> bool:
    """An edit of older lines makes up for the commit's fault, and leaves it in place."""
    return not any(change.was_good(line) for change in edit.code for line in change.removed)


def _bears_on_it(seen: Behaviour, one: Compared) -> bool:
    """The commit may have meant to change functions that the failing tests never call."""
    path, _, name = one.call.function.partition("::")
    is_edited = name in seen.patched_functions.get(path, ()) or one.patched.has_reached
    return is_edited or not one.is_of_passing_test


def _telling(known: list[Compared]) -> list[Compared]:
    """Distinct inputs that no test has, and on which a wrong edit could have shown."""
    found = {
        str((one.call.function, one.call.given | one.patched.changed)): one
        for one in known
        if one.patched.label and one.patched.has_reached and one.patched.has_answer
    }
    return list(found.values())


def _lack(seen: Behaviour, known: list[Compared]) -> str | None:
    if other := next((one for one in known if one.from_good or one.calls_from_good), None):
        return seen.spell(other)
    if seen.unsteady:
        return "the changed code does not do the same from run to run"
    own = [one for one in seen.compared if not (one.is_of_passing_test or one.patched.label)]
    if any(one.patched.has_reached and not one.good for one in own if _was_there(seen, one)):
        return "the last good commit does not get the same calls from the failing tests"
    if not any(one.from_failing for one in known):
        return "the fault does not show in what the changed functions return or change"
    telling = _telling(known)
    if len(telling) < _ENOUGH or len({str(one.patched.effects) for one in telling}) < 2:
        return "too few inputs beyond the tests' own run the edited line"
    return None


def _was_there(seen: Behaviour, one: Compared) -> bool:
    return any(other.good for other in seen.compared if other.call.function == one.call.function)


def _switched_off(context: GateContext) -> str | None:
    """Dead code behaves as a commit that did not have it."""
    reach = context.reach
    for change in context.code:
        before = {
            n for test in reach.selection for n in reach.before.get(test, {}).get(change.path, ())
        }
        after = {n for r in reach.after.results.values() for n in r.lines.get(change.path, ())}
        for line in sorted(before & change.kept.keys()):
            if not change.was_good(line) and change.kept[line] not in after:
                return f"with it no test runs {change.path}:{change.kept[line]} any more"
    return None


def _distance(context: GateContext, functions: Functions) -> int:
    """In tokens, from the last good commit. The nearest edit is the likeliest."""
    clone, bisection = context.executor.clone, context.case.bisection
    assert bisection and bisection.good

    def text(tree: str, path: str) -> str:
        content = clone.tree(tree).read(path)
        lines = decode_lines(content)
        symbols = (s for s in outline(path, content).symbols if s.name in functions[path])
        return "\n".join(line for s in symbols for line in lines[s.first_line - 1 : s.last_line])

    return sum(
        size_of_edit(text(bisection.good, p), text(context.patched.tree, p)) for p in functions
    )
