"""A runner that adds a plan's action to the project's own tests, as one more of them."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from faultlens.core.errors import CannotRunError
from faultlens.core.source.roles import is_test_path
from faultlens.core.stacks.models import Raised, Stack
from faultlens.core.stacks.signature import Signature
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.plans.judgement import Judgement, judge, judgement_of
from faultlens.execution.plans.models import Action, Call, Input, Plan, Request
from faultlens.execution.plans.tracing import PlanTracer
from faultlens.execution.plans.workspace import PlanWorkspace, Seen
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners import choose_runner
from faultlens.execution.runners.protocol import Runner, RunSpec
from faultlens.execution.runners.python.interpreter import Interpreter
from faultlens.store.redaction.redactor import Redactor

REPLAY = "replay "
_SET_UP = "the service"
_NO_CONNECTION = re.compile(
    "ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|fetch failed|[Cc]onnection refused"
    "|Network is unreachable|failure in name resolution|Name or service not known"
)


def name_of(action: Action | None) -> str:
    """What a plan's action is called among the tests."""
    match action:
        case Request(request=line):
            return f"{REPLAY}{line.partition('?')[0]}"
        case Call(call=function):
            return f"call {function}"
    return "the plan's check"


class ReplayRunner:
    def __init__(
        self,
        workspace: PlanWorkspace,
        redactor: Redactor,
        plan: Plan,
        reported: Stack,
        case_id: str,
        inferred: int = 0,
    ) -> None:
        """`reported` stands for the failure where the plan expects no error of its own.

        Of the steps before its action, the last `inferred` were made up for that.
        """
        self._setup = plan.setup[: len(plan.setup) - inferred]
        self._workspace, self._redactor = workspace, redactor
        self.plan, self._reported, self._case_id = plan, reported, case_id
        self.test = redactor.text(name_of(plan.action))
        # Never the service's start command: the gates protect the files that this one names.
        self.command = workspace.project.command or ""
        self.notes: list[str] = []
        self._tracer = PlanTracer(workspace, plan)
        # The latest run on each version.
        self.judged: dict[str, Judgement] = {}

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        own = RunResult({})
        others = spec.tests and {t: scope for t, scope in spec.tests.items() if t != self.test}
        if spec.tests is None or others:
            own = self._own_tests(version, dataclasses.replace(spec, tests=others))
        if spec.tests is not None and self.test not in spec.tests:
            return own
        result, python = self._replay(version, spec), self.python
        runtime = own.runtime or ("Python {}.{}.{}".format(*python.version) if python else None)
        results = {**own.results, result.test: result}
        return RunResult(results, own.error, runtime, can_record=self._tracer.can_record)

    @property
    def python(self) -> Interpreter | None:
        return self._workspace.tools(self.plan.steps).python

    @property
    def has_node(self) -> bool:
        return self._workspace.tools(self.plan.steps).has_node

    def try_plan(self, version: Version, plan: Plan) -> Judgement:
        return judge(self._workspace, version, plan, self._redactor)

    def try_each(
        self, version: Version, trials: Sequence[Sequence[Input]], starts: Iterator[int]
    ) -> list[Seen]:
        """Each in place of what the plan gives the service once it is up.

        One may take the service down. While `starts` last, it is started again for the rest.
        """
        seen: list[Seen] = []
        while len(seen) < len(trials) and next(starts, None) is not None:
            seen += self._workspace.try_each(version, self._setup, trials[len(seen) :])
        return seen

    def with_input(self, steps: Sequence[Input]) -> Plan:
        """The plan for another request, which is the last of the steps."""
        return self.plan.model_copy(update={"steps": [*self._setup, *steps]})

    def command_for(self, tests: Collection[str]) -> str:
        return f"faultlens plan show {self._case_id[:8]} > plan.yaml\nfaultlens plan run plan.yaml"

    def missing_dependency(self, stack: Stack) -> str | None:
        """What the sandbox lacks, if that is why the replay failed.

        In the sandbox a connection fails whatever the code does, so that shows nothing.
        """
        if any(_NO_CONNECTION.search(raised.message or "") for raised in stack.exceptions):
            return (
                "the service connects to something that is not there; start that under [replay] "
                "in faultlens.toml, or in a plan"
            )
        return None

    def _replay(self, version: Version, spec: RunSpec) -> TestResult:
        if not self._tracer.can_record or not (spec.trace or spec.record is not None):
            self.judged[version.tree] = self.try_plan(version, self.plan)
            return self._result(self.judged[version.tree])
        tracer, tree = self._tracer, self._workspace.clone.tree(version.tree)
        traced = tracer.trace(version) if spec.trace else tracer.record(version, spec.record or ())
        judged = judgement_of(traced.seen, self.plan.expect, tree, self._redactor)
        if spec.trace:
            lines = {path: ran for path, ran in traced.lines.items() if path in tree}
            return dataclasses.replace(self._result(judged), lines=lines)
        recording, values = traced.recorded(judged.stack)
        return dataclasses.replace(self._result(judged), recording=recording, values=values)

    def _result(self, judged: Judgement) -> TestResult:
        other = Stack([Raised(judged.ending, judged.detail or "not the expected failure")])
        match judged.finding:
            case "passed":
                return TestResult(self.test, "passed")
            case "reproduced":
                raised = judged.stack or self._reported
                is_alike = Signature.of(raised).matches(Signature.of(self._reported))
                return TestResult(self.test, "failed", stack=raised if is_alike else self._reported)
            case "failed_otherwise":
                return TestResult(self.test, "failed", stack=other)
            case "not_run":
                return TestResult(_SET_UP, "errored", scope="file", stack=other)

    def _own_tests(self, version: Version, spec: RunSpec) -> RunResult:
        files = self._workspace.clone.tree(version.tree).entries
        if not self._workspace.project.command and not any(map(is_test_path, files)):
            return RunResult({})
        try:
            runner = self._own
        except CannotRunError as error:
            return RunResult({}, f"the project's own tests cannot be run: {error}")
        suite = runner.run(version, spec)
        self.command, self.notes = runner.command, runner.notes
        return RunResult({}, runtime=suite.runtime) if suite.is_empty else suite

    @cached_property
    def _own(self) -> Runner:
        return choose_runner(self._workspace, self._redactor)


def runner_of(executor: TestExecutor) -> ReplayRunner:
    assert isinstance(executor.runner, ReplayRunner)
    return executor.runner
