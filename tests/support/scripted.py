"""A project whose tests are looked up and not run, so that a case costs no process but git's.

A module is one line, `STATE = "right"`, and has one test, whose file says `CHECK = "strict"`.
The stages, the executor, the scratch clone and the history are the real ones.
"""

import random
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.core.errors import CannotRunError
from faultlens.core.settings import Settings
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult, TestResult
from faultlens.ingest.intake import Delivery, ingest
from support import blanks
from support.repos import Repo

# The states of a module. Beside these it may be "flaky", "unloadable" (its test file fails at
# import) or "unrunnable" (no test of the project starts).
ERRORS = {
    "right": None,
    "skipped": None,
    "wrong": ("AssertionError", "assert 275 == 225"),
    "crashes": ("KeyError", "'percent'"),
    "lacking": ("ModuleNotFoundError", "No module named 'left_pad'"),
}


def id_of(module):
    return f"tests/test_{module}.py::test_it"


def code(module, state):
    return {f"{module}.py": f'STATE = "{state}"\n'}


def check(module, kind):
    """A "strict" test sees a wrong module, a "weak" one does not, and a "mistaken" one always."""
    return {f"tests/test_{module}.py": kind and f'CHECK = "{kind}"\n'}


def stack_of(module, error):
    frame = Frame(f"tests/test_{module}.py", 1, "test_it", "assert total() == 225", in_repo=True)
    return Stack([Raised(*error, [frame])], "python")


class Run(NamedTuple):
    """One run of one test, for a script to decide the outcome of."""

    module: str
    # What the module's file says in this version.
    state: str
    # The modules whose tests ran before it in this process.
    after: tuple[str, ...]
    variables: dict[str, str]
    # How many runs of these tests came before it, on these files and under these conditions.
    number: int


def as_written(run):
    return run.state


class ScriptedRunner:
    command = "scripted"

    def __init__(self, workspace, script):
        self.notes = []
        self._workspace, self._script = workspace, script
        self._runs, self._luck = Counter(), random.Random(0)
        # The states that were shown, for each test under each set of identical conditions.
        self.shown = defaultdict(list)

    def run(self, version, spec):
        workspace = self._workspace
        tree = workspace.clone.tree(version.tree)
        said = {path: tree.text(path).split('"')[1] for path in tree.entries if ".py" in path}
        if "unrunnable" in said.values():
            raise CannotRunError("the test command does not start")
        modules = [path[len("tests/test_") : -3] for path in sorted(said) if "/" in path]
        modules = [m for m in modules if spec.tests is None or id_of(m) in spec.tests]
        variables = dict(workspace.pinned)
        conditions = (version.tree, *modules, *variables.items(), *workspace.trial_grants)
        number = self._runs[conditions]
        self._runs[conditions] += 1
        results = []
        for at, module in enumerate(modules):
            written = said.get(f"{module}.py", "unloadable")
            state = self._script(Run(module, written, tuple(modules[:at]), variables, number))
            state = self._as_checked(state, said[f"tests/test_{module}.py"])
            self.shown[module, conditions].append(state)
            results.append(_result(module, state, spec.trace))
        return RunResult({result.test: result for result in results}, runtime="Script 1")

    def _as_checked(self, state, kind):
        if state == "flaky":
            state = self._luck.choice(["right", "wrong"])
        if state in ("right", "wrong"):
            return {"weak": "right", "mistaken": "wrong"}.get(kind, state)
        return state

    def command_for(self, tests):
        return " ".join([self.command, *tests])

    def missing_dependency(self, stack):
        return "left_pad" if stack.exceptions[0].type == "ModuleNotFoundError" else None


def _result(module, state, is_traced):
    path = f"tests/test_{module}.py"
    if state == "unloadable":
        stack = stack_of(module, ("SyntaxError", "invalid syntax"))
        return TestResult(path, "errored", "file", path=path, stack=stack)
    error = ERRORS[state]
    return TestResult(
        id_of(module),
        "failed" if error else "skipped" if state == "skipped" else "passed",
        path=path,
        stack=error and stack_of(module, error),
        lines={f"{module}.py": [1]} if is_traced else {},
    )


class History:
    """Commits, by their number, that one `git fast-import` writes."""

    def __init__(self):
        self.files, self.parents = [], []

    def add(self, changes, *parents):
        """On top of the last commit, unless `parents` are given. None deletes a file."""
        parents = parents or ((len(self.files) - 1,) if self.files else ())
        files = (self.files[parents[0]] if parents else {}) | changes
        files["NOTES"] = f"{len(self.files)}\n"
        self.files.append({path: text for path, text in files.items() if text})
        self.parents.append(parents)
        return len(self.files) - 1

    def says(self, commit, files):
        return files.items() <= self.files[commit].items()

    def write(self, folder):
        """Returns the commits' ids. The last commit is on `main`."""
        stream = ""
        for number, (files, parents) in enumerate(zip(self.files, self.parents, strict=True)):
            stream += f"commit refs/heads/main\nmark :{number + 1}\n"
            stream += f"committer Test <test@example.invalid> {1_750_000_000 + number} +0000\n"
            stream += f"data <<END\nCommit {number}\nEND\n"
            stream += "".join(
                f"{'merge' if at else 'from'} :{parent + 1}\n" for at, parent in enumerate(parents)
            )
            stream += "deleteall\n"
            for path, text in files.items():
                stream += f"M 644 inline {path}\ndata {len(text)}\n{text}\n"
            stream += f"get-mark :{number + 1}\n"
        return Repo(folder).git("fast-import", "--quiet", stdin=stream.encode()).split()


class _UnstoredCases:
    """Puts results together as the store does, without a Parquet file for each."""

    def open(self, case):
        self._case = case

    def record(self, case, result):
        self._case = self._case.model_copy(update=result.changes(self._case))
        return self._case


class ScriptedContext(Context):
    """With the default repeat counts, and a red build from CI in its store."""

    def __init__(self, home):
        super().__init__(home, settings=Settings.model_validate({"sandbox": {"kind": "none"}}))
        blanks.add_warehouse(home)
        evidence = home.root.with_name("evidence")
        evidence.mkdir()
        report = '<testsuite><testcase name="test_it"><failure/></testcase></testsuite>'
        (evidence / "junit.xml").write_text(report)
        # With lines per test in the evidence, no traced run is added to the store.
        (evidence / "lcov.info").write_text("TN:test_it\nSF:fee.py\nDA:1,1\nend_of_record\n")
        ingest(self.store, Delivery([evidence], None, run_id="ci"))
        # The store stays as it is, and each connection would cost more than a bisection's step.
        self.store.warehouse.rows = cache(self.store.warehouse.rows)
        self.cases = _UnstoredCases()

    def executor(self, subject, variables=None, failing=()):
        return self._executor.with_env(variables or {})

    def investigate(self, folder, history, failing, script=as_written, good=None):
        """Reruns and bisects the reported failure of these modules' tests at the last commit.

        Returns the case, and the commits' ids.
        """
        self.close()
        commits = history.write(folder)
        hint = None if good is None else commits[good]
        subject = Subject(repo=str(folder), commit=commits[-1], good=hint)
        workspace = self.workspace(subject, [])
        self.runner = ScriptedRunner(workspace, script)
        self._executor = TestExecutor(workspace, self.store.redactor, lambda _: None, self.runner)
        failures = [Failure(test=id_of(m), stack=stack_of(m, ERRORS["wrong"])) for m in failing]
        case = Case(id="scripted", subject=subject, run_id="ci", failures=failures)
        self.cases.open(case)
        for stage in investigation.STAGES:
            if stage.name in ("reproduction", "culprit"):
                case = investigation.run(self, stage, case) or case
        return case, commits
