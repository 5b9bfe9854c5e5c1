"""Finds the commit at which a reproduced failure began."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from faultlens.cases.bisection import Bisection, Step
from faultlens.cases.context import Context
from faultlens.cases.models import UNCOMMITTED, Case, Subject
from faultlens.cases.repair import Culprit
from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Repository
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.core.text import count, every_time, short, some
from faultlens.execution.accesses import Accesses
from faultlens.execution.packages.history import recorded_versions
from faultlens.reproduce import hypotheses
from faultlens.reproduce.boundary import Chain
from faultlens.reproduce.confirming import Boundary, confirmed
from faultlens.reproduce.dependencies import CulpritDoubt
from faultlens.reproduce.doubts import Doubts
from faultlens.reproduce.drift import Drift
from faultlens.reproduce.later_commits import LaterCommits
from faultlens.reproduce.narrowing import Narrowing
from faultlens.reproduce.no_culprit import NoCulpritError, why_none_passes, with_what_to_grant
from faultlens.reproduce.own_packages import OwnPackages
from faultlens.reproduce.prober import Prober, with_tests_of
from faultlens.reproduce.ruling_out import check_of
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of


def bisect(ctx: Context, case: Case, *, with_runner: bool = False) -> Bisection:
    """Each commit gets its own test runner only once the installed one may be to blame."""
    search = _Search(ctx, case, with_runner=with_runner)
    try:
        found = search.with_new_tests(search.run())
    except (NoCulpritError, CannotRunError) as why:
        # The first test may be new with the breaking commit, and so pass nowhere. Older ones tell.
        others = [target for target in case.targets if target.test in search.passed]
        if others and case.targets[0] not in others and case.reproduction:
            reproduction = case.reproduction.model_copy(update={"targets": others})
            older = case.model_copy(update={"reproduction": reproduction})
            return search.with_new_tests(bisect(ctx, older, with_runner=with_runner))
        found = search.without_culprit(str(why))
    if search.may_rest_on_the_runner(found):
        return bisect(ctx, case, with_runner=True)
    found = with_what_to_grant(found, case, ctx.repository(case.subject), search.packages.unmet)
    green = search.fails_where_green or _hint(case) or search.passed_before
    fails_there, is_provoked = bool(search.fails_where_green), bool(case.flake)
    weighed = hypotheses.of_bisection(
        found, green, fails_there=fails_there, is_provoked=is_provoked
    )
    return found.model_copy(update={"ledger": weighed})


def _hint(case: Case) -> str | None:
    return case.subject.good or (case.ranking.last_green if case.ranking else None)


class _Search:
    def __init__(self, ctx: Context, case: Case, *, with_runner: bool) -> None:
        self._ctx, self._case, self._progress = ctx, case, ctx.progress
        self._settings = ctx.settings
        self._executor = ctx.executor_for(case)
        self._repository = ctx.repository(case.subject)
        self._check = check_of(ctx, case)
        self.packages = OwnPackages(ctx, case, self._check, with_runner=with_runner)
        self._doubts = Doubts(ctx, case, self._check, self.packages)
        self.steps: list[Step] = []
        self.notes: list[str] = []
        self.passed: set[str] = set()
        self.fails_where_green: str | None = None
        self._is_the_tests_fault = False
        passes = ctx.store.warehouse.rows(
            "earlier_passes", run_id=case.run_id, test=case.targets[0].reported_as
        )
        ancestors = set(self._repository.ancestors(case.subject.commit, 1 << 30)) if passes else ()
        # The commit and the run in which the test passed when Faultlens last ran it as it does now.
        green = next((row for row in passes if row["commit_sha"] in ancestors), {})
        self.passed_before: str | None = green.get("commit_sha")
        self._green_run: str = green.get("run_id", "")

    def run(self) -> Bisection:
        case = self._case
        prober, drift = self._prober(), Drift(self._ctx, case, self.packages, self.notes)
        if self.packages.head != self._executor.head:
            match prober.mark(case.subject.commit, is_check=True):
                case "good":
                    return self._with_log(drift.from_the_pins())
                case "skipped":
                    why = self.steps[-1].detail
                    raise NoCulpritError(
                        f"other versions are installed than it asks for, and {why}"
                    )
        before, given = self.passed_before, case.subject.good
        is_superseded = before and given and self._repository.is_ancestor(before, given)
        if before and not is_superseded and prober.mark(before, is_check=True) == "bad":
            if upgraded := drift.since(self._green_run, before):
                self.fails_where_green = before
                return self._with_log(upgraded)
            raise self._no_longer_green(prober, before, "passed in an earlier run here")
        hint = _hint(case)
        if hint and prober.mark(hint, is_check=True) == "bad":
            prober = self._with_todays_tests(hint, prober)
        # Production may not have been sent that request then, so this one is only tried.
        healthy = case.incident and case.incident.between and case.incident.between[0]
        if healthy and not hint and self._repository.is_ancestor(healthy, case.subject.commit):
            hint = healthy if prober.mark(healthy, is_check=True) == "good" else None
        found = self._past_test_changes(self._find(prober, case.subject.commit, hint))
        targets = confirmed(self._ctx, case, found)
        self._doubts.refuse_if_not_its_own(found)
        bisection = Bisection(
            reason=f"it fails {self._times} and its parent passes {self._times}",
            good=found.good,
            bad=found.bad,
            tests=[target.test for target in targets],
            steps=self.steps,
            notes=self.notes,
        )
        if not found.between:
            times = self._settings.repeats.confirm
            culprit = culprit_of(self._repository, case.subject, found.good, found.bad, times)
            narrowing = Narrowing(self._ctx, case, self.packages, self.notes)
            bumped = narrowing.of_commit(
                *(found.prober.versions[c] for c in (found.good, found.bad))
            )
            update = {"culprit": culprit, "dependency": bumped}
            return self._with_log(bisection.model_copy(update=update))
        candidates = [case.subject.public(commit) for commit in (found.bad, *found.between)]
        reason = (
            f"it is one of {count(len(candidates), 'commit')} after {short(found.good)}, "
            "all but the newest of which cannot be tested or fail in another way: "
            f"{some(list(map(short, candidates)))}"
        )
        return bisection.model_copy(update={"reason": reason, "candidates": candidates})

    def with_new_tests(self, found: Bisection) -> Bisection:
        """Adds the tests that the culprit brought, and that fail there as the older ones do."""
        old = [target for target in self._case.targets if target.test in found.tests]
        alike = [
            target
            for target in self._case.targets
            if old and target not in old and target.signature == old[0].signature
        ]
        if not found.culprit or not alike:
            return found
        new = self._prober().brought(alike, found.good or "", found.bad or "", found.culprit.runs)
        tests = [target.test for target in new]
        notes = [f"{some(tests)} came with the culprit, and was never seen to pass."] * bool(tests)
        return found.model_copy(update={"tests": found.tests + tests, "notes": found.notes + notes})

    def may_rest_on_the_runner(self, found: Bisection) -> bool:
        """Whether no change to the product explains it, and the runner has had other versions.

        A test that a newer runner rejects fails from the commit that wrote it.
        """
        if found.dependency or (self.packages.unmet and not found.culprit):
            return False
        if found.good and found.bad and not self._is_the_tests_fault:
            changed = self._repository.git.changed_paths(found.good, found.bad)
            if any(is_source(p) and not is_test_path(p) and ".config." not in p for p in changed):
                return False
        failing = [found.bad] if found.bad else [self._oldest_bad, self._case.subject.commit]
        with suppress(CannotRunError):
            then = recorded_versions(self._ctx.store.home, self._green_run)
            return any(
                any(self.packages.does_not_fit(commit, package) for commit in failing)
                or (bool(self.fails_where_green) and package.version not in then.of(package))
                for package in self.packages.left_as_installed
            )
        return False

    def _with_log(self, found: Bisection) -> Bisection:
        return found.model_copy(update={"steps": self.steps, "notes": self.notes})

    def without_culprit(self, reason: str) -> Bisection:
        results = {step.result for step in self.steps}
        if "bad" in results and "good" not in results:
            reason = self._doubts.why_all_fail(self._oldest_bad) or reason
        return Bisection(
            reason=reason, leads=self._doubts.leads, steps=self.steps, notes=self.notes
        )

    @property
    def _oldest_bad(self) -> str:
        failing = [s.commit for s in self.steps if s.result == "bad" and s.commit != UNCOMMITTED]
        return failing[-1] if failing else self._case.subject.commit

    def _prober(self, *, todays_tests_only: bool = False) -> Prober:
        return Prober(
            self._case,
            self._executor,
            self.packages,
            self._progress,
            self.steps,
            self.passed,
            todays_tests_only=todays_tests_only,
        )

    def _with_todays_tests(self, hint: str, failed: Prober) -> Prober:
        """The good commit may fail only in the form that the test had there."""
        executor = self._executor
        carried = with_tests_of(executor.clone, executor.head, executor.clone.version(hint))
        if carried.tree != failed.versions[hint].tree:
            prober = self._prober(todays_tests_only=True)
            passes = prober.mark(hint, is_check=True) == "good"
            if passes and prober.versions[hint].tree == carried.tree:
                self.notes.append(
                    f"The test fails at {short(hint)} as it was then, and passes there as it is "
                    "now, so every commit ran today's tests."
                )
                return prober
        raise self._no_longer_green(
            failed, hint, "was given as good" if self._case.subject.good else "was green"
        )

    def _no_longer_green(self, prober: Prober, commit: str, was: str) -> NoCulpritError:
        """It passed within the whole suite, which is therefore the run that could refute this."""
        executor, named = self._executor, short(self._case.subject.public(commit))
        suite = executor.run(prober.versions[commit], None)
        if outcome_of(suite, self._case.targets[0]) == TestOutcome.PASSED:
            return NoCulpritError(
                f"at {named} the test passes only within the whole suite, so it cannot be bisected "
                "alone: it needs something that another test sets up"
            )
        self.fails_where_green = commit
        return NoCulpritError(
            f"{named} {was} but fails the same way now, so the cause may lie outside the "
            "repository: a dependency, the date or this machine"
        )

    @property
    def _times(self) -> str:
        return every_time(self._settings.repeats.confirm)

    def _find(self, prober: Prober, bad: str, hint: str | None) -> Boundary:
        """Along first parents, whose commits are likeliest to work, and then into a merge."""
        repository = self._repository
        found = self._along(prober, [], bad, hint)
        for branch in [] if found.between else repository.parents(found.bad)[1:]:
            if (mark := prober.mark(branch)) == "good":
                continue
            with suppress(NoCulpritError):
                inner = self._find(prober, branch, found.good) if mark == "bad" else None
                # A fault from before the branch began was fixed since, and the merge undid that.
                if inner and not repository.is_ancestor(inner.bad, found.good):
                    return inner
            self.notes.append(
                "The merge brought the failure in. No commit of its branch "
                f"({short(branch)}) could be shown to have begun it."
            )
        return found

    def _along(self, prober: Prober, newer: list[str], tip: str, hint: str | None) -> Boundary:
        """Searches the `newer` commits, and after them `tip` and its first parents."""
        limits, repository = self._settings.search, self._repository
        since_hint = (
            len(repository.ancestors(tip, 1 << 30, "--first-parent", f"^{hint}")) if hint else 0
        )
        older = repository.ancestors(tip, max(limits.max_commits, since_hint) + 1, "--first-parent")
        commits = newer + older
        chain = Chain(
            len(commits),
            test=lambda position, is_check: prober.mark(commits[position], is_check=is_check),
            has_budget=lambda: sum(not step.is_check for step in self.steps) < limits.max_steps,
        )
        if newer:
            chain.mark(len(newer) - 1)
        if 0 < since_hint < len(older):
            chain.mark(len(newer) + since_hint, is_check=True)
        accesses = self._check.accesses
        asked = accesses.opened | accesses.lacked("read", "look", "run")
        later = LaterCommits(
            self._executor.clone,
            commits,
            prober.versions[commits[0]],
            prober.passes,
            self._within_the_project(accesses, asked),
            self.packages.pins_anew,
            prober.functions_run,
            limits.max_steps,
            self.notes.append,
            chain.good or len(commits),
            self._within_the_project(accesses, accesses.got("list")),
            prober.depends_on,
        )
        chain.relevant = later.relevant
        is_newest = chain.search(later.to_try, limits.max_steps)
        first_bad, next_older = commits[chain.bad], commits[chain.bad + 1 : chain.bad + 2]
        parents = repository.parents(first_bad)
        # The test and the code that it needs came with a branch, so only that can tell.
        if parents[1:] and next_older == parents[:1] and prober.cannot_have_the_test(parents[0]):
            return self._along(prober, commits[: chain.bad + 1], parents[1], None)
        if chain.good is None:
            files = [name for name, it in self._executor.inherited.items() if it.kind == "path"]
            why = why_none_passes(repository, self._case, commits, chain, prober, files)
            raise NoCulpritError(why)
        if not is_newest:
            raise self._doubts.only_a_lead(
                first_bad,
                CulpritDoubt(
                    "undoing it does not fix today's failure, and too many later commits may have "
                    "fixed and broken the test again; raise `max_steps` under [search]"
                ),
            )
        between = commits[chain.bad + 1 : chain.good]
        return Boundary(commits[chain.good], first_bad, between, prober)

    def _within_the_project(self, accesses: Accesses, paths: Iterable[str]) -> set[str] | None:
        root = self._executor.workspace.root
        inside = (Path(path).relative_to(root) for path in paths if Path(path).is_relative_to(root))
        return {"/".join(path.parts) for path in inside} if accesses.were_recorded else None

    def _past_test_changes(self, found: Boundary) -> Boundary:
        """A commit that makes a test stricter exposes a fault that an older commit brought in."""
        changed = filter(is_test_path, self._repository.git.changed_paths(found.good, found.bad))
        then, now = map(self._repository.tree, (found.good, found.bad))
        # Another mode alone asks nothing more of the code.
        if all(then.read(path) == now.read(path) for path in changed):
            return found
        prober = self._prober(todays_tests_only=True)
        exposed = short(self._case.subject.public(found.bad))
        if not found.prober.ran_its_own_tests(found.good) or prober.mark(found.good) != "bad":
            return found
        try:
            older = self._find(prober, found.good, _hint(self._case))
        except NoCulpritError:
            self._is_the_tests_fault = True
            self.notes.append(
                f"The test was changed ({exposed}), and as changed it passes on no older "
                "commit that was tried."
            )
            return found
        self.notes.append(f"The fault lay unseen until the tests were changed ({exposed}).")
        return older


def culprit_of(repository: Repository, subject: Subject, good: str, bad: str, runs: int) -> Culprit:
    described, commit = repository.git.describe(bad), subject.public(bad)
    return Culprit(
        commit=commit,
        confirmed=True,
        parent=good,
        subject=described.subject,
        body=described.body,
        author=described.author if commit == bad else "",
        date=described.author_date if commit == bad else "",
        runs=runs,
    )
