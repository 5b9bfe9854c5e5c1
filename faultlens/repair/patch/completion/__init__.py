"""Finishes the culprit's own change: a rename, move or signature that a caller did not follow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from faultlens.cases.context import Context
from faultlens.cases.models import UNCOMMITTED, Case
from faultlens.cases.repair import Patch, Repair, Suggestion
from faultlens.core.ddmin import minimize
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import short, some
from faultlens.execution.clone import Version
from faultlens.execution.results import RunResult
from faultlens.execution.sandboxes import may_run_generated_code
from faultlens.repair.patch.completion.commit import Commit
from faultlens.repair.patch.completion.files import SourceFile, line_of
from faultlens.repair.patch.completion.sites import Change, Site, followed
from faultlens.repair.patch.formatting import formatted
from faultlens.repair.patch.trials import IF_MEANT, Trials

SOURCE = "completion"
_TRIED_ALONE = 3


def propose_completion(ctx: Context, case: Case) -> Repair:
    culprit = case.culprit
    if not culprit or case.dependency or not case.bisection:
        return Repair()
    executor, good, bad = ctx.executor_for(case), case.bisection.good, case.bisection.bad
    if not good or not bad or not may_run_generated_code(executor.workspace.sandbox, ctx.settings):
        return Repair()
    commit = Commit(executor.clone, good, bad, executor.head.commit)
    trials = Trials(ctx, case, "Finishing the change")
    possible = [site for site in commit.sites if site.has_edit]
    in_product = [site for site in possible if not is_test_path(site.file.path)]
    search = SiteSearch(trials)
    sites = search.run(in_product)
    if not sites and len(possible) > len(in_product) and not case.replay:
        sites = search.run(possible)
    if not sites:
        return Repair(notes=_unfinished(commit.sites))

    version = formatted(executor, search.version(sites))
    changes = list(dict.fromkeys(site.change for site in sites))
    origin = "your uncommitted changes" if culprit.commit == UNCOMMITTED else short(culprit.commit)
    sites.sort(key=lambda site: (site.file.path, site.nodes[0].start_byte))
    places = some(list(dict.fromkeys(site.place for site in sites)))
    summary = f"Finishes {some([change.title for change in changes])} in {origin}, at {places}"
    left = [site for site in commit.sites if site.change in changes and site not in sites]
    diff = executor.clone.diff(executor.head, version)
    if any(is_test_path(site.file.path) for site in sites):
        if not (measured := trials.measure(version)):
            return Repair()
        summary = f"{summary}. {measured}"
        update = Suggestion(kind="update_tests", summary=summary, caveat=IF_MEANT, diff=diff)
        return Repair(suggestions=[update])
    doubts = _doubts(commit, changes, [*sites, *(s for s in left if s.is_certain)])
    doubt = next(chain(doubts, search.unrefuted(sites)), None)
    caveat = f"It is a guess, since {doubt}." if doubt else _left_alone(left)
    patch = Patch(diff=diff, source=SOURCE, summary=summary, caveat=caveat, is_guess=bool(doubt))
    return Repair(candidates=[patch])


class SiteSearch:
    """Finds the changes that the tests need followed, and which uncertain sites are theirs."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials

    def run(self, sites: Sequence[Site]) -> list[Site]:
        """Every certain site of those changes, tested or not, and no needless other one."""
        for changes in self._starts(sites):
            if found := self._complete([site for site in sites if site.change in changes]):
                break
        else:
            return []
        needed = minimize(
            list(dict.fromkeys(site.change for site in found)),
            lambda part: self._fixes([site for site in found if site.change in part]),
        )
        return [site for site in sites if site in found and site.change in needed]

    def version(self, sites: Sequence[Site]) -> Version:
        executor, files = self._trials.executor, defaultdict[SourceFile, list[Site]](list)
        for site in sites:
            files[site.file].append(site)
        contents = {file.path: followed(file, own) for file, own in files.items()}
        return executor.clone.with_contents(executor.head, contents)

    def unrefuted(self, sites: Sequence[Site]) -> Iterator[str]:
        """Each other variable that the tests would take in place of one that a site gives."""
        for site in sites:
            for (variable, other), rewrite in (site.rivals or {}).items():
                rival = replace(site, rewrites=[rewrite])
                passes = self._fixes([rival if each is site else each for each in sites])
                if passes or self._trials.are_used_up:
                    yield f"at {site.place} the tests do not tell `{variable}` from `{other}`"

    def _starts(self, sites: Sequence[Site]) -> Iterator[list[Change]]:
        """Those that the failure names come first."""
        every = list(dict.fromkeys(site.change for site in sites))
        said = " ".join(failure.headline for failure in self._trials.case.failures)
        named = [change for change in every if any(word in said for word in change.words)]
        starts = [named, every, *([change] for change in (named or every)[:_TRIED_ALONE])]
        yield from (start for n, start in enumerate(starts) if start and start not in starts[:n])

    def _complete(self, sites: list[Site]) -> list[Site]:
        """Follows the errors from site to site. Where they point at none, tries all the rest."""
        chosen = [site for site in sites if site.is_certain]
        while not self._fixes(chosen):
            left = [site for site in sites if site not in chosen]
            suite = self._trials.run(self.version(chosen))
            if not left or not suite:
                return []
            if not (pointed := _pointed_at(suite, left)):
                starts = (part for part in (left, *([s] for s in left[:_TRIED_ALONE])))
                pointed = next((part for part in starts if self._fixes(chosen + part)), [])
                if not pointed:
                    return []
            chosen += pointed
        certain = [site for site in chosen if site.is_certain]
        uncertain = [site for site in chosen if not site.is_certain]
        needed = minimize(uncertain, lambda part: self._fixes(certain + part))
        # Once the trials are used up, nothing is shown to be needed.
        return [] if self._trials.are_used_up else certain + needed

    def _fixes(self, sites: Sequence[Site]) -> bool:
        return bool(sites) and self._trials.fixes(self.version(sites))


def _pointed_at(suite: RunResult, sites: list[Site]) -> list[Site]:
    """For each error, the sites on the innermost of its lines that has any."""
    by_line = defaultdict[tuple[str, int | None], list[Site]](list)
    for site in sites:
        for line in set(map(line_of, site.nodes)):
            by_line[site.file.path, line].append(site)
    stacks = (result.stack for result in suite.results.values() if result.failed and result.stack)
    found = (
        next(filter(None, (by_line.get((frame.path, frame.line)) for frame in raised.frames)), [])
        for stack in stacks
        for raised in stack.exceptions
    )
    return list(dict.fromkeys(site for each in found for site in each))


def _doubts(commit: Commit, changes: list[Change], sites: list[Site]) -> Iterator[str]:
    in_product = (site for site in sites if not is_test_path(site.file.path))
    yield from (f"at {site.place} {site.doubt}" for site in in_product if site.doubt)
    yield from filter(None, map(commit.doubt, changes))


def _left_alone(sites: list[Site]) -> str | None:
    places = list(dict.fromkeys(s.place for s in sites if not is_test_path(s.file.path)))
    if not places:
        return None
    return (
        f"It leaves {some(places, 5)} alone: the name may mean something else there, and these "
        "tests do not show that it must change."
    )


def _unfinished(sites: list[Site]) -> list[str]:
    stuck = (site for site in sites if site.is_certain and not site.has_edit)
    notes = (f"{site.place} does not follow {site.change.title}: {site.doubt}." for site in stuck)
    return list(dict.fromkeys(notes))[:_TRIED_ALONE]
