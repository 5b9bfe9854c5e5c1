"""Which source of patches is asked when, and which verified patch leads."""

from collections.abc import Callable
from dataclasses import dataclass

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Repair
from faultlens.cases.verification import Attempt
from faultlens.core.errors import CannotRunError
from faultlens.core.source.diff_size import hunks_of, size_of_diff, size_of_edit
from faultlens.repair.llm.source import propose_from_model
from faultlens.repair.patch import expectations
from faultlens.repair.patch.completion import propose_completion
from faultlens.repair.patch.outdated import propose_updated_tests
from faultlens.repair.patch.past_fixes import propose_past_fix
from faultlens.repair.patch.regeneration import propose_command
from faultlens.repair.patch.revert import propose_revert
from faultlens.repair.patch.template_source import propose_from_templates


@dataclass(frozen=True)
class PatchSource:
    # Gives its candidates best first. With none, it may say why in its notes.
    propose: Callable[[Context, Case], Repair]
    # What its patch is called in a sentence.
    noun: str
    # It can fix a commit without undoing it, and so is asked even after a revert was verified.
    goes_forward: bool = False
    # It offers no patch, but what to do if the change was meant.
    only_suggests: bool = False


# Cheapest first, by the name that their patches bear.
SOURCES = {
    "completion": PatchSource(propose_completion, "completion of the change"),
    "revert": PatchSource(propose_revert, "revert"),
    "command": PatchSource(propose_command, "command", only_suggests=True),
    "tests": PatchSource(propose_updated_tests, "update of the tests", only_suggests=True),
    "history": PatchSource(propose_past_fix, "past fix"),
    "template": PatchSource(propose_from_templates, "fix from a template", goes_forward=True),
    "model": PatchSource(propose_from_model, "fix from the model", goes_forward=True),
}


def propose(ctx: Context, case: Case) -> Repair:
    """The case's repair, with what the next sources said, up to the first that has a new patch."""
    repair = case.repair or Repair()
    if not repair.asked and expectations.expectation_changed(ctx, case):
        notes = [*repair.notes, expectations.NOTE]
        return repair.model_copy(update={"notes": notes, "asked": list(SOURCES)})
    known = len(repair.candidates)
    for name, source in SOURCES.items():
        so_far = case.model_copy(update={"repair": repair})
        if name not in repair.asked and is_open(so_far, name) and len(repair.candidates) == known:
            offer = _ask(ctx, so_far, source)
            seen = {patch.diff for patch in repair.candidates}
            repair = Repair(
                candidates=repair.candidates + [p for p in offer.candidates if p.diff not in seen],
                suggestions=repair.suggestions + offer.suggestions,
                notes=repair.notes + offer.notes,
                consultation=offer.consultation or repair.consultation,
                search=offer.search or repair.search,
                other_culprits=offer.other_culprits or repair.other_culprits,
                asked=[*repair.asked, name],
            )
    return repair


def is_open(case: Case, source: str) -> bool:
    """Whether a patch from this source could still be the case's."""
    # An edit that only moves a draw or a line passes under the known provocation, and so many do.
    varies = case.reproduction and case.reproduction.varies
    if varies and (source == "template" or SOURCES[source].only_suggests):
        return False
    # One guess is enough. It keeps only the search for further guesses from going on.
    offered = case.repair.suggestions if case.repair else []
    if source == "template" and (case.suggestions or any(it.command for it in offered)):
        return False
    passed = [attempt.patch for attempt in _proven(case.attempts)]
    if any(patch.source == "completion" for patch in passed):
        # The change may be a slip, for which the revert stays at hand.
        return source == "revert" and len(passed) == 1
    if source == "completion":
        return True
    if SOURCES[source].only_suggests:
        # A caller that has not followed the change explains the failure, and the tests are right.
        is_explained = any(attempt.patch.source == "completion" for attempt in case.suggestions)
        return not is_explained and not any(it.diff for it in offered)
    # Nothing keeps more of a commit than a revert of one token does.
    return all(
        patch.source == "revert" and SOURCES[source].goes_forward and size_of_diff(patch.diff) > 1
        for patch in passed
    )


def best_first(attempts: list[Attempt]) -> list[Attempt]:
    """The first verified patch is the case's, unless it is a revert and a fix does better.

    One that finishes the culprit's change always does.
    """
    passed = _proven(attempts)
    if len(passed) < 2 or passed[0].patch.source != "revert":
        return attempts
    revert, *fixes = passed
    better = (fix for fix in fixes if _outdoes(fix, revert))
    best = min(better, key=lambda fix: size_of_diff(fix.patch.diff), default=revert)
    return [best, *(attempt for attempt in attempts if attempt is not best)]


def _proven(attempts: list[Attempt]) -> list[Attempt]:
    """Those of our own sources."""
    ours = (attempt for attempt in attempts if attempt.patch.source in SOURCES)
    return [
        attempt for attempt in ours if attempt.verification.passed and not attempt.patch.is_guess
    ]


def _outdoes(fix: Attempt, revert: Attempt) -> bool:
    """A revert brings back code that is known to have worked, so being smaller is not enough."""
    if fix.patch.source == "completion":
        return True
    size = size_of_diff(revert.patch.diff)
    is_doubted = len(fix.verification.advice) > len(revert.verification.advice)
    if is_doubted or size_of_diff(fix.patch.diff) >= size:
        return False
    mine, undone = (list(hunks_of(attempt.patch.diff)) for attempt in (fix, revert))
    if [hunk.old for hunk in mine] != [hunk.old for hunk in undone]:
        return True
    # On the very same lines it must be a step towards that code, and not a third way.
    return sum(size_of_edit(a.new, b.new) for a, b in zip(mine, undone, strict=True)) < size


def _ask(ctx: Context, case: Case, source: PatchSource) -> Repair:
    redactor = ctx.store.redactor
    try:
        offer = source.propose(ctx, case)
    except CannotRunError as error:
        why = redactor.text(str(error)).removesuffix(".")
        return Repair(notes=[f"The search for a {source.noun} was cut short: {why}."])
    # A diff is never rewritten, so one that adds a secret cannot be stored.
    storable = [patch for patch in offer.candidates if not redactor.adds_secret(patch.diff)]
    suggestions = [it for it in offer.suggestions if not redactor.adds_secret(it.diff or "")]
    if (storable, suggestions) == (offer.candidates, offer.suggestions):
        return offer
    note = f"A {source.noun} was found and is withheld: it adds a secret."
    return offer.model_copy(
        update={"candidates": storable, "suggestions": suggestions, "notes": [note, *offer.notes]}
    )
