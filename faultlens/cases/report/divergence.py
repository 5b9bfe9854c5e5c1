"""A divergence in words."""

import re

from faultlens.cases.explanation import NOT_CALLED, RAISED, YIELDED, Divergence, Link
from faultlens.cases.models import UNCOMMITTED
from faultlens.core.text import count, quoted, short

_LONGEST = 120


def lead(divergence: Divergence) -> str:
    """As in "`boxes(42000)` returned `16`, and `17` before 3f9a1c2"."""
    origin, other = divergence.origin, divergence.other
    commit = "your uncommitted changes" if other == UNCOMMITTED else short(other)
    when = {"commit": f"before {commit}", "run": other, "test": f"in {quoted(other)}, which passes"}
    is_inside = (
        origin.kind in ("variable", "input", "branch", "edit") and origin.symbol != origin.name
    )
    place = f"In {quoted(origin.symbol)}, " if is_inside else ""
    return f"{place}{wording(origin, when[divergence.against])}."


def wording(link: Link, when: str = "") -> str:
    """Without `when`, the passing side follows in brackets."""
    name, ours, theirs = map(_exactly, (link.name, link.failing, link.passing))
    is_short = link.name_before and len(link.name + link.name_before) < _LONGEST
    old_name = f"{_exactly(link.name_before or '')} " if is_short and when else ""
    match link.kind:
        case "result" | "call":
            (verb, ours), (past, theirs) = _ending(link.failing), _ending(link.passing)
            now, then = f"{name} {verb} {ours}", theirs if verb == past else f"{past} {theirs}"
        case "branch":
            verb, past = ("is", "was") if link.failing in ("true", "false") else ("goes", "went")
            now, then = f"{name} {verb} {link.failing}", f"{old_name}{past} {link.passing}"
        case "edit" if link.failing and link.passing:
            now, then = f"{ours} runs", f"{theirs} did"
        case "edit" if link.failing:
            now, then = f"{ours} runs", "was not there"
        case "edit":
            now, then = f"{theirs} is gone", "ran"
        case "signature":
            now, then = f"{name} takes {ours}", f"took {theirs}"
        case "failure":
            now, then = f"{name} fails", f"{old_name}passed"
        case "argument":
            variable, _, function = link.name.partition(" of ")
            now, then = f"{quoted(function)} was given {quoted(variable)} = {ours}", theirs
        case _:
            now, then = f"{name} is {ours}", f"was {theirs}"
    if when:
        return f"{now}, and {then} {when}"
    return now if link.kind == "failure" else f"{now} (passing: {then.removeprefix('was ')})"


def caveats(divergence: Divergence) -> list[str]:
    said = []
    if divergence.left_out:
        said.append(f"From the middle of the chain, {count(divergence.left_out, 'step')} left out.")
    unseen = "something that was not recorded, such as a file, generated code or a library's state"
    if divergence.is_sole_change:
        why = "No other changed function runs"
        if divergence.against == "run":
            why = "It is the first difference in what the revert undoes"
        said.append(f"{why}. From there it goes through {unseen}.")
    elif not divergence.is_complete:
        said.append(
            f"This is as far back as it can be followed. The change reaches it through {unseen}."
        )
    if divergence.against == "test":
        said.append("The two tests have other inputs, so this may be as it should be.")
    return said


def _ending(result: str) -> tuple[str, str]:
    if result == NOT_CALLED:
        return "was", f"{NOT_CALLED} at that point"
    verb = next((word for word in (RAISED, YIELDED) if result.startswith(word)), "")
    return verb.strip() or "returned", _exactly(result.removeprefix(verb))


def _exactly(text: str) -> str:
    """Prose would fold a run of spaces into one, and they may be all that differs."""
    return quoted(re.sub(" {2,}", lambda run: "␣" * len(run[0]), text), _LONGEST)
