"""Ways to turn a test green without fixing anything. Each is written once, for all languages."""

from collections.abc import Callable, Iterable, Iterator

from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.cheats import bypassing, special_cases, swallowing, tampering
from faultlens.repair.verify.cheats.evidence import Cheat, FailureFacts

DETECTORS: tuple[Callable[[ChangedFile, FailureFacts], Iterator[Cheat]], ...] = (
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


def findings(code: Iterable[ChangedFile], evidence: FailureFacts) -> list[Cheat]:
    """The most certain first."""
    kept = [change for change in code if change.new is not None]
    found = (f for detect in DETECTORS for change in kept for f in detect(change, evidence))
    return sorted(dict.fromkeys(found), key=lambda finding: -finding.certainty)
