"""Ways to turn a test green without mending anything. Each is written once, for all languages."""

from collections.abc import Callable, Iterable, Iterator

from faultlens.verify.changes import Change
from faultlens.verify.cheats import bypassing, special_cases, swallowing, tampering
from faultlens.verify.cheats.evidence import Evidence, Finding

DETECTORS: tuple[Callable[[Change, Evidence], Iterator[Finding]], ...] = (
    tampering.knows_the_tests,
    tampering.replaces_checks,
    tampering.ends_the_process,
    tampering.equals_anything,
    swallowing.swallows_the_error,
    special_cases.special_cases,
    special_cases.answer_tables,
    special_cases.recognized_lines,
    bypassing.switches_code_off,
    bypassing.hollows_out,
    bypassing.drops_the_check,
)


def findings(code: Iterable[Change], evidence: Evidence) -> list[Finding]:
    """The most certain first."""
    kept = [change for change in code if change.new is not None]
    found = (f for detect in DETECTORS for change in kept for f in detect(change, evidence))
    return sorted(dict.fromkeys(found), key=lambda finding: -finding.certainty)
