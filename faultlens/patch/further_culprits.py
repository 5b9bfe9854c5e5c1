"""The later commit that breaks a test as well, where undoing the first is not enough."""

from collections.abc import Sequence

from faultlens.cases.model import Case
from faultlens.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.patch import edits
from faultlens.patch.reversals import Reversals
from faultlens.reproduce.boundary import Chain, Mark
from faultlens.reproduce.prober import with_tests_of
from faultlens.reproduce.sightings import Sighting, selection, sight, steady
from faultlens.wording import short
from faultlens.workbench import Workbench

# A commit's parent, and the commit.
Change = tuple[str, str]
_MARKS: dict[Sighting, Mark] = {Sighting.PASSED: "good", Sighting.FAILED: "bad"}


def next_culprit(workbench: Workbench, case: Case, known: Sequence[Change]) -> Change | None:
    """With the known changes undone, it fails every time and its parent passes every time."""
    bench, repository = workbench.bench_for(case), workbench.repository(case.subject)
    lead, tests, last = case.targets[0], selection(case.targets), known[-1][1]
    span = (bench.head.commit, 1 << 30, f"^{last}")
    after = set(repository.ancestors(*span, "--ancestry-path"))
    commits = [*(c for c in repository.ancestors(*span, "--first-parent") if c in after), last]

    def undone(commit: str) -> Version | None:
        reversals = (
            r for change in known for r in Reversals(bench.clone, *change, commit).possible
        )
        changes = [edit for reversal in reversals for edit in reversal.edits]
        version = edits.apply(bench.clone, bench.clone.version(commit), changes)
        return version and with_tests_of(bench.clone, bench.head, version)

    def mark(position: int, _: bool = False) -> Mark:
        workbench.progress.doing(f"Looking for a further culprit, at {short(commits[position])}")
        try:
            version = undone(commits[position])
            seen = sight(bench.run(version, tests), lead) if version else Sighting.NOT_RUN
        except CannotRunError:
            return "skipped"
        return _MARKS.get(seen, "skipped")

    budget = workbench.settings.search.max_steps
    chain: Chain = Chain(len(commits), mark, lambda: len(chain.marks) < budget)
    if len(commits) < 2 or mark(0) != "bad" or chain.mark(len(commits) - 1) != "good":
        return None
    chain.search(lambda _: ())
    good, bad = commits[chain.good or 0], commits[chain.bad]
    if repository.parents(bad)[:1] != [good]:
        return None
    for commit, wanted in ((good, Sighting.PASSED), (bad, Sighting.FAILED)):
        version, times = undone(commit), workbench.settings.repeats.confirm
        if not version or not steady(bench.runs(version, tests), [lead], wanted, times):
            return None
    return good, bad
