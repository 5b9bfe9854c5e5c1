"""What only someone who has the fix can tell. The product never sees any of it."""

import shutil
from pathlib import Path

from faultlens.cases.model import Case, Subject
from faultlens.cases.verification import Verification
from faultlens.code.statements import tokens
from faultlens.code.symbols import is_source
from faultlens.evaluation.bugs import Bug, NotSetUpError
from faultlens.evaluation.results import Gated
from faultlens.evaluation.staging import Oracle
from faultlens.execution.results import Suite
from faultlens.home import Home
from faultlens.registry import Registration
from faultlens.reproduce.rerun import reproduce
from faultlens.verify import verify
from faultlens.workbench import Workbench


class Referee:
    def __init__(
        self, bug: Bug, oracle: Oracle, product: Workbench, subject: Subject, scratch: Path
    ) -> None:
        self._bug, self._oracle, self._product, self._scratch = bug, oracle, product, scratch
        self._subject = subject.model_copy(update={"commit": oracle.fixed, "good": None})

    def run_fixed(self) -> Suite:
        """Pins decide what passes, so only tests that pass here can show the bug."""
        with self._workbench() as workbench:
            bench = workbench.bench(self._subject)
            suite = bench.run(bench.head, None)
        if not suite.having("passed"):
            failure = next((r for r in suite.results.values() if r.stack), None)
            raised = failure and failure.stack and failure.stack.exceptions[0]
            cause = f"{raised.type}: {raised.message}" if raised else suite.trouble or "none ran"
            raise NotSetUpError(f"no test passes on the fixed version: {cause.strip()}")
        return suite

    def is_falsely_reproduced(self, case: Case) -> bool:
        """Gives the product the same evidence, at the version that does not have the bug."""
        opened = Case(id=case.id, subject=self._subject, run_id=case.run_id, failures=case.failures)
        with self._workbench() as workbench:
            return reproduce(workbench, opened).outcome in ("reproduced", "order_dependent")

    def gate_the_fix(self, case: Case) -> tuple[Gated, Gated]:
        """As a person's patch, and as a generated one."""
        oracle = self._oracle
        options = ("-p", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")
        diff = oracle.repository.git.run("diff-tree", *options, oracle.buggy, oracle.fixed)
        with self._workbench() as workbench:
            mine, generated = (
                _gated(verify(workbench, case, diff, by)) for by in ("user", "agent")
            )
        return mine, generated

    def is_correct(self, diff: str) -> bool | None:
        """True for the maintainers' fix, but for layout and comments. Of another, none can tell."""
        oracle, repository = self._oracle, self._oracle.repository
        git = repository.git.using(GIT_INDEX_FILE=str(self._scratch / "index"))
        git.run("read-tree", oracle.buggy)
        git.run("apply", "--cached", "--whitespace=nowarn", stdin=diff.encode())
        patched = git.text("write-tree", "--missing-ok")
        ours, theirs = repository.tree(patched), repository.tree(oracle.fixed)
        # Release notes and the like are no part of the fix, unless the patch touches them too.
        touched = git.changed_paths(oracle.buggy, patched)
        if all(
            tokens(path, ours.read(path)) == tokens(path, theirs.read(path))
            if is_source(path)
            else path not in touched
            for path in git.changed_paths(patched, oracle.fixed)
        ):
            return True
        return None

    def _workbench(self) -> Workbench:
        """On a throwaway copy of the product's store, so that nothing flows back into that."""
        home, product = Home(self._scratch / "home"), self._product
        shutil.rmtree(home.root, ignore_errors=True)
        shutil.copytree(product.store.home.root, home.root, symlinks=True)
        workbench = Workbench(home, settings=product.settings, progress=product.progress)
        place = registration(self._bug, self._oracle.repository.root)
        workbench.registry.put(self._subject.repo, place)
        return workbench


def _gated(verification: Verification) -> Gated:
    stop = verification.stopped_at
    cause = f"{stop.name}: {stop.detail}" if stop else None
    return Gated(outcome=verification.outcome, cause=cause)


def registration(bug: Bug, git_dir: Path) -> Registration:
    """A user's own project keeps its folder, with the environment in it, but not its history."""
    if bug.checkout:
        return Registration(path=bug.checkout, git_dir=git_dir)
    return Registration(path=git_dir.parent if git_dir.name == ".git" else git_dir)
