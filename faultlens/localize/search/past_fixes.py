"""The fixes that landed, for later cases and for fitting to learn from."""

from dataclasses import dataclass

from faultlens.cases.models import Case
from faultlens.cases.repair import Patch
from faultlens.core.errors import GitError
from faultlens.core.git.repository import Repository
from faultlens.core.hashing import digest
from faultlens.core.source.patch_match import PatchMatcher
from faultlens.core.text import short
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.warehouse import Warehouse


@dataclass(frozen=True)
class PastFix:
    case_id: str
    patch_id: str
    # "merged" or "edited".
    outcome: str
    landed_in: str


def verified_patches(case: Case) -> dict[str, Patch]:
    """A case's verified patches by id, but for any that held a secret and was not stored."""
    patches = (attempt.patch for attempt in case.proven)
    return {digest(patch.diff): patch for patch in patches if patch.diff}


def landed_fixes(warehouse: Warehouse, repo: str) -> dict[str, PastFix]:
    """The fixes that were merged and not reverted, by case, the latest first."""
    return {row["case_id"]: PastFix(**row) for row in warehouse.rows("landed_fixes", repo=repo)}


def as_landed(repository: Repository, redactor: Redactor, case: Case, fix: PastFix) -> Patch | None:
    """The patch itself, or what the commit that edited it did to its files."""
    patch = verified_patches(case).get(fix.patch_id)
    if not patch or fix.outcome == "merged":
        return patch
    try:
        paths = PatchMatcher(repository, case.subject.commit, patch.diff).changes
        between = (f"{fix.landed_in}^", fix.landed_in, "--", *paths)
        diff = repository.git.run("diff-tree", "-p", "--no-ext-diff", *between).decode()
    except (GitError, UnicodeDecodeError):
        return None
    if not diff or redactor.adds_secret(diff):
        return None
    summary = f"The fix of case {case.id}, as it was merged in {short(fix.landed_in)}"
    return Patch(diff=diff, source="history", summary=summary)
