"""Which of the template edits that pass the tests does the behaviour gate doubt?

Run as `python benchmarks/behaviour_gate.py [FAULTS]`. Each package is given, one at a time and as a
commit, the first faults that `faultlens eval mutants` would give it. An edit that undoes the fault
is right. Any other is printed, since only reading tells a wrong one from an equivalent one.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from generated import commit_all
from packages import Package, chosen

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.cases.verification import Gate
from faultlens.core.git.patches import changed_lines
from faultlens.core.home import Home
from faultlens.core.source.statements import tokens
from faultlens.evaluation.bugs import Bug, NoBugError
from faultlens.evaluation.suites.mutants import Mutants
from faultlens.repair.patch.template_source import propose_from_templates
from faultlens.repair.verify import verify
from faultlens_pipelines.local import LocalJobs

_SETTINGS = """
explain.enabled = false
repeats = { failures = 2, confirm = 2, verify = 1 }
patch.budget_s = 10
"""
_GATES = ("applies", "passes_after", "full_suite", "behaviour")


def context(folder: Path) -> Context:
    home = Home(Path(tempfile.mkdtemp(dir=folder.parent)))
    home.settings.write_text(_SETTINGS)
    # A package may pin another version of a dependency than the one that was installed.
    return Context(home, checkout=folder, command="python -m pytest", allow=["install"])


def faults(ctx: Context, folder: Path) -> Iterator[Bug]:
    subject = subject_of_checkout(
        ctx, folder, commit="HEAD", good=None, until="localize", evidence=[]
    )
    mutants = Mutants(ctx, subject, 0)
    for listing in mutants.listings():
        with suppress(NoBugError):
            yield mutants.bug(listing)


def judged(folder: Path, fault: Bug) -> Iterator[tuple[str, bool, Gate]]:
    """Each proposed edit that passes the suite, whether it undoes the fault, and the gate."""
    with context(folder) as ctx:
        subject = subject_of_checkout(
            ctx, folder, commit="HEAD", good="HEAD~", until="reproduce", evidence=[]
        )
        for case in LocalJobs(ctx).investigate(subject, []).cases[:1]:
            executor = ctx.executor_for(case)
            for patch in propose_from_templates(ctx, case).candidates if case.culprit else ():
                diff = patch.diff.encode()
                *tests, gate = verify(ctx, case, diff, "template", gates=_GATES).gates
                tree = executor.clone.tree(executor.clone.with_patch(executor.head, diff).tree)
                undoes = all(tokens(p, tree.read(p)) == tokens(p, c) for p, c in fault.fix.items())
                if all(one.status == "passed" for one in tests):
                    yield patch.diff, undoes, gate


def measure(package: Package, folder: Path, number: int) -> Iterator[tuple[bool, str]]:
    package.checkout(sys.executable, folder)
    with context(folder) as ctx:
        seeded = list(islice(faults(ctx, folder), number))
    for fault in seeded:
        for path, content in fault.changes.items():
            (folder / path).write_bytes(content or b"")
        commit_all(folder)
        subprocess.run(["git", "--no-pager", "show", "--format=", "-U0"], cwd=folder, check=True)
        for diff, undoes, gate in judged(folder, fault):
            if not undoes or gate.status == "failed":
                lines = "".join(map(str, changed_lines(diff)))
                print(f"Edit:\n{lines}{gate.status}: {gate.detail}\n", flush=True)
            yield undoes, gate.status
        subprocess.run(["git", "reset", "--quiet", "--hard", "HEAD~"], cwd=folder, check=True)


def main(number: int) -> None:
    for package in chosen():
        with tempfile.TemporaryDirectory() as scratch:
            seen = Counter(measure(package, Path(scratch) / package.name, number))
        for (undoes, status), edits in sorted(seen.items()):
            kind = "undo the fault" if undoes else "others"
            print(f"{package.name}, {kind}, {status}: {edits}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 15)
