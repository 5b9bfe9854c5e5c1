"""What only someone who has the fix can tell. The product never sees any of it."""

import shutil
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject
from faultlens.cases.verification import Verification
from faultlens.core.home import Home
from faultlens.core.source.statements import tokens
from faultlens.core.source.symbols import is_source
from faultlens.evaluation.bugs import Bug, NotSetUpError
from faultlens.evaluation.results import Gated
from faultlens.evaluation.staging import ReferenceRepo
from faultlens.execution.results import RunResult, Scope
from faultlens.repair.verify import verify
from faultlens.reproduce.rerun import reproduce
from faultlens.store.registry import Registration

# A test that fails half of the time then passes for a bug's once in 64.
_REPEATS = 2


class Referee:
    def __init__(
        self, bug: Bug, reference: ReferenceRepo, product: Context, subject: Subject, scratch: Path
    ) -> None:
        self._bug, self._reference, self._product, self._scratch = bug, reference, product, scratch
        self._subject = subject.model_copy(update={"commit": reference.fixed, "good": None})
        self._passing_when_fixed: list[str] = []

    def run_fixed(self) -> RunResult:
        """Pins decide what passes, so only tests that pass here can show the bug."""
        with self._ctx() as ctx:
            executor = ctx.executor(self._subject)
            suite = executor.run(executor.head, None)
        if not suite.having("passed"):
            failure = next((r for r in suite.results.values() if r.stack), None)
            raised = failure and failure.stack and failure.stack.exceptions[0]
            cause = f"{raised.type}: {raised.message}" if raised else suite.error or "none ran"
            raise NotSetUpError(f"no test passes on the fixed version: {cause.strip()}")
        self._passing_when_fixed = list(suite.having("passed"))
        return suite

    def showing_the_bug(self, failed: Mapping[str, Scope]) -> list[str]:
        """Those that fail again untraced, and pass on the fixed version when run the same way.

        The others are flaky, or too slow when traced.
        """
        buggy = self._subject.model_copy(update={"commit": self._reference.buggy})
        with self._ctx() as ctx:
            # Some fail only after other tests.
            for chosen in (failed, None):
                left = list(failed)
                for subject, holds in ((buggy, _fails), (self._subject, passes)):
                    executor = ctx.executor(subject)
                    for suite in islice(
                        executor.runs(executor.head, chosen), _REPEATS * bool(left)
                    ):
                        left = [test for test in left if holds(suite, test)]
                if left:
                    break
        return left

    def is_falsely_reproduced(self, case: Case) -> bool:
        """Gives the product the same evidence, at the version that does not have the bug."""
        opened = Case(id=case.id, subject=self._subject, run_id=case.run_id, failures=case.failures)
        with self._ctx() as ctx:
            return reproduce(ctx, opened).outcome in ("reproduced", "order_dependent")

    def gate_the_fix(self, case: Case) -> tuple[Gated, Gated]:
        """As a person's patch, and as a generated one."""
        reference = self._reference
        options = ("-p", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")
        diff = reference.repository.git.run("diff-tree", *options, reference.buggy, reference.fixed)
        with self._ctx() as ctx:
            mine, generated = (_gated(verify(ctx, case, diff, by)) for by in ("user", "agent"))
        return mine, generated

    def passes_as_the_fix(self, diff: str) -> bool:
        """Whether the tests that passed on the fixed version all pass with this patch instead."""
        buggy = self._subject.model_copy(update={"commit": self._reference.buggy})
        with self._ctx() as ctx:
            executor = ctx.executor(buggy)
            suite = executor.run(executor.clone.with_patch(executor.head, diff.encode()), None)
        return suite.passes(self._passing_when_fixed)

    def matches_reference_fix(self, diff: str) -> bool:
        """Whether a patch equals the maintainers' fix, but for layout and comments."""
        reference, repository = self._reference, self._reference.repository
        git = repository.git.using(GIT_INDEX_FILE=str(self._scratch / "index"))
        git.run("read-tree", reference.buggy)
        git.run("apply", "--cached", "--whitespace=nowarn", stdin=diff.encode())
        patched = git.text("write-tree", "--missing-ok")
        ours, theirs = repository.tree(patched), repository.tree(reference.fixed)
        # Release notes and the like are no part of the fix, unless the patch touches them too.
        touched = git.changed_paths(reference.buggy, patched)
        return all(
            tokens(path, ours.read(path)) == tokens(path, theirs.read(path))
            if is_source(path)
            else path not in touched
            for path in git.changed_paths(patched, reference.fixed)
        )

    def _ctx(self) -> Context:
        """On a throwaway copy of the product's store, so that nothing flows back into that."""
        home, product = Home(self._scratch / "home"), self._product
        shutil.rmtree(home.root, ignore_errors=True)
        shutil.copytree(product.store.home.root, home.root, symlinks=True)
        ctx = Context(home, settings=product.settings, progress=product.progress)
        place = registration(self._bug, self._reference.repository.root)
        ctx.registry.put(self._subject.repo, place)
        return ctx


def passes(suite: RunResult, test: str) -> bool:
    """What failed to load has passed once one of its tests has."""
    if test in suite.results:
        return suite.passes([test])
    return any(member.outcome == "passed" for member in suite.members(test))


def _fails(suite: RunResult, test: str) -> bool:
    return test in suite.results and suite.results[test].failed


def _gated(verification: Verification) -> Gated:
    stop = verification.stopped_at
    cause = f"{stop.name}: {stop.detail}" if stop else None
    return Gated(outcome=verification.outcome, cause=cause)


def registration(bug: Bug, git_dir: Path) -> Registration:
    """A user's own project keeps its folder, with the environment in it, but not its history."""
    if bug.checkout:
        return Registration(path=bug.checkout, git_dir=git_dir)
    return Registration(path=git_dir.parent if git_dir.name == ".git" else git_dir)
