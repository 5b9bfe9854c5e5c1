"""On the tests' calls and on inputs near them, the patch changes no more than it has reason to."""

from more_itertools import unique_everseen

from faultlens.core.text import count, short
from faultlens.repair.verify.behaviour.answers import answers
from faultlens.repair.verify.behaviour.differences import Behaviour, Compared
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import AdvisedError, InapplicableError, RejectedError

_SHOWN = 5


def behaviour(context: GateContext) -> str:
    if context.case.replay:
        return answers(context)
    seen = Behaviour(context)
    compared = [one for one in seen.compared if one.failing or one.good]
    if not compared:
        raise InapplicableError(
            "no call could be compared: its arguments or results differ from run to run, or the "
            "code without the patch never gets it"
        )
    # A patch may change a helper together with its caller, and then only the caller matters.
    judged = [one for one in compared if not one.call.is_inner and not one.patched.is_far]
    new, broken = (list(filter(rule, judged)) for rule in (_is_new, _is_broken))
    # Where a commit meant to change the function, its right fix is a third way too.
    third = [] if seen.has_moved_on or context.is_a_revert else list(filter(_is_third, judged))
    doubted = set(map(id, new + broken + third))
    changed = [one for one in compared if one.from_failing]
    kept = [one for one in compared if one.from_good and not one.from_failing]
    # Doubts first. Then what the failing tests do not already show, and the plainest of that.
    others = sorted(
        [*changed, *kept],
        key=lambda one: (
            id(one) not in doubted,
            not one.from_good,
            one.patched.is_far,
            not (one.is_of_passing_test or one.patched.label),
            len(one.patched.changed),
            len(str(one.call.arguments | one.patched.changed)),
        ),
    )
    spelled = (seen.spell(one) for one in others[:50])
    context.differences = list(unique_everseen(spelled))[:_SHOWN]
    if new:
        why = f"on {count(len(new), 'input')} it does what neither commit did: "
        # Where two changes of a commit cancel out, undoing only the faulty one does this too.
        error = RejectedError if context.is_written_anew else AdvisedError
        raise error(why + seen.spell(_plainest(new)))
    if broken:
        why = f"on {count(len(broken), 'input')} it breaks what seemed to work: "
        raise AdvisedError(why + seen.spell(_plainest(broken)))
    if third:
        why = f"on {count(len(third), 'input')} it does not bring back the old behaviour: "
        raise AdvisedError(why + seen.spell(_plainest(third)))
    example = f". For one, {context.differences[0]}" if context.differences else ""
    return _tally(seen, compared) + example


def _is_new(one: Compared) -> bool:
    """The good and the failing commit agree, so the fault is no reason to do otherwise."""
    if not (one.good and one.failing and one.good.has_answer):
        return False
    same = (p for p in one.from_failing if one.good.effects.get(p) == one.failing.effects.get(p))
    return one.from_good == one.from_failing and any(map(_is_public, same))


def _is_third(one: Compared) -> bool:
    """It differs from both commits, which also differ from each other."""
    both = (path for path in one.from_good if path in one.from_failing)
    return bool(one.good and one.good.has_answer) and any(map(_is_public, both))


def _is_broken(one: Compared) -> bool:
    """The old code had an answer, and the patch has none, or another for a test that passed."""
    old, paths = (one.good, one.from_good) if one.good else (one.failing, one.from_failing)
    if not (old and old.has_answer and paths):
        return False
    if one.patched.label or one.good:
        return one.patched.has_crashed or "hang" in one.patched.effects
    return one.is_of_passing_test and paths[0] in ("return", "raise", "hang")


def _is_public(path: str) -> bool:
    return "._" not in path and not path.startswith("$") and path != "message"


def _plainest(some: list[Compared]) -> Compared:
    return min(
        some, key=lambda c: (len(c.patched.changed), len(str(c.call.arguments | c.patched.changed)))
    )


def _tally(seen: Behaviour, compared: list[Compared]) -> str:
    real = sum(not one.patched.label for one in compared)
    reached = sum(one.patched.has_reached for one in compared)
    parts = [
        f"of {count(real, 'call')} by the tests and {len(compared) - real:,} near them, "
        f"{reached:,} run its lines and it changes {sum(bool(c.from_failing) for c in compared):,}"
    ]
    if known := [one for one in compared if one.good]:
        same, good = sum(not one.from_good for one in known), short(seen.good_commit or "")
        parts.append(f"it behaves as {good} on {same:,} of {len(known):,}")
    if seen.set_aside:
        parts.append(f"{seen.set_aside:,} more vary from run to run")
    return "; ".join(parts)
