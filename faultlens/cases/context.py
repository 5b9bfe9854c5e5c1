"""What every stage works with: the store, the settings and the scratch clones."""

import copy
import json
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from typing import Self

from faultlens.cases.models import Case, Subject
from faultlens.cases.store import CaseStore
from faultlens.core.errors import CannotRunError, FaultlensError
from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.core.progress import Progress
from faultlens.core.settings import Settings
from faultlens.core.settings.files import settings_for
from faultlens.execution.executor import TestExecutor
from faultlens.execution.fork_policy import is_a_strangers, refuse_exposure
from faultlens.execution.grants import Grant, grant_of
from faultlens.execution.plans.models import Plan, Step, Tests
from faultlens.execution.plans.replay_runner import ReplayRunner
from faultlens.execution.plans.service_plan import service_plan
from faultlens.execution.plans.workspace import PlanWorkspace
from faultlens.execution.sandboxes import CONTAINERS, choose_sandbox
from faultlens.execution.variables import Variables, admissible, flag_variables
from faultlens.execution.workspace import Project
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX
from faultlens.store.registry import Registry
from faultlens.store.remembered import Memory, Remembered
from faultlens.store.rows.runs import OWN_JOB
from faultlens.store.store import Store


class Context(ExitStack):
    def __init__(
        self,
        home: Home,
        *,
        checkout: Path | None = None,
        command: str | None = None,
        plan: Plan | None = None,
        progress: Progress | None = None,
        settings: Settings | None = None,
        allow: Sequence[str] = (),
    ) -> None:
        """Only the command line gives `checkout`: the service reads no repository's settings."""
        super().__init__()
        self.checkout = checkout
        self.settings = settings or settings_for(home, checkout)
        self.store = Store(home, self.settings.redaction)
        self.registry = Registry(home)
        self.memory = Memory(home)
        self.cases = CaseStore(self.store)
        self.progress = progress or Progress()
        # As the user gave them. A case keeps only redacted copies.
        self.plan, self.allow = plan, allow
        if checkout:
            # Now, so that a misspelt word is bad usage and not an inconclusive case.
            for what in allow:
                grant_of(what, checkout)
        planned = plan.action.command if plan and isinstance(plan.action, Tests) else None
        self._command = command or planned
        self._jobs: dict[str, str | None] = {}
        self._repositories: dict[str, Repository] = {}
        self._executors: dict[tuple[object, ...], TestExecutor] = {}
        self._inherits = checkout is not None

    @classmethod
    def of_case(
        cls,
        home: Home,
        case: Case,
        *,
        command: str | None = None,
        plan: Plan | None = None,
        progress: Progress | None = None,
        allow: Sequence[str] = (),
    ) -> Self:
        """Under the settings that the case was opened with."""
        checkout = None if case.subject.unattended else Registry(home).named(case.subject.repo).root
        return cls(
            home, checkout=checkout, command=command, plan=plan, progress=progress, allow=allow
        )

    def __enter__(self) -> Self:
        return self

    def sealed(self) -> Self:
        """The same, for running a model's code: its tests inherit nothing of the user's shell."""
        other = copy.copy(self)
        other._inherits = False
        return other

    def repository(self, subject: Subject) -> Repository:
        return self.repository_named(subject.repo)

    def repository_named(self, name: str) -> Repository:
        if name not in self._repositories:
            self._repositories[name] = self.registry.named(name)
        return self._repositories[name]

    def command(self, repo: str) -> str | None:
        """The test command that the user or operator has chosen, if any."""
        entry = self.registry.all().get(repo)
        return self._command or (entry and entry.test_command) or self.settings.tests.command

    def plan_for(self, subject: Subject) -> Plan | None:
        """The operator's plan: as it was given now, or else as the case has kept it."""
        return self.plan or subject.plan

    def service_plan(self, subject: Subject) -> Plan:
        tree = self.repository(subject).tree(subject.commit)
        return service_plan(self.settings.replay, tree, subject.folder, self.plan_for(subject))

    def is_own_run(self, run_id: str) -> bool:
        """Whether Faultlens made the run in its sandbox, and was not given it as evidence."""
        for run in () if run_id in self._jobs else self.store.warehouse.rows("run", run_id=run_id):
            self._jobs[run_id] = run["job"]
        return self._jobs.get(run_id) == OWN_JOB

    def variables(self, case: Case) -> dict[str, str]:
        """What the failing run had: its variables, and the flags that were on. A plan wins."""
        runs = self.store.warehouse.rows("run", run_id=case.run_id)
        run = runs[0] if runs else {}
        flags = json.loads(run.get("feature_flags") or "{}")
        stated: dict[str, object] = {}
        for flag, value in (flags | (case.replay.flags if case.replay else {})).items():
            names = flag_variables(self.repository(case.subject), case.subject.commit, flag)
            # Code often asks only whether a variable is set, so "false" would turn it on.
            stated |= dict.fromkeys(
                names if value not in (None, False, "false", "off") else (), value
            )
        stated |= json.loads(run.get("variables") or "{}")
        plan = self.plan_for(case.subject)
        return admissible(stated) | (plan.variables if plan else {})

    def executor_for(self, case: Case) -> TestExecutor:
        found = case.reproduction.variables if case.reproduction else {}
        variables = {**self.variables(case), **found}
        if not case.replay:
            return self.executor(case.subject, variables, self._failing_files(case))
        # A drafted replay can take the place of one that did not reproduce.
        key = (case.id, case.replay.model_dump_json(exclude={"minimal"}))
        if key not in self._executors:
            plan, redactor = self.service_plan(case.subject), self.store.redactor
            # What the case has kept of the operator's own action is redacted.
            action = (case.replay.is_given and plan.action) or case.replay.action
            plan = plan.ending_in(action, case.replay.expect, before := case.replay.before)
            workspace = self.workspace(case.subject, plan.dependencies)
            runner = ReplayRunner(
                workspace, redactor, plan, case.failures[0].stack, case.id, len(before)
            )
            self._executors[key] = TestExecutor(workspace, redactor, self.progress.counted, runner)
        return self._executors[key].with_env(variables)

    def _failing_files(self, case: Case) -> list[str]:
        """Nothing for a run of our own, whose runner is chosen already and has its runs in mind."""
        if self.is_own_run(case.run_id):
            return []
        frames = (
            f for failure in case.failures for e in failure.stack.exceptions for f in e.frames
        )
        return [
            *filter(None, (f.path for f in case.failures)),
            *(f.path for f in frames if f.in_repo),
        ]

    def executor(
        self, subject: Subject, variables: Variables | None = None, failing: Sequence[str] = ()
    ) -> TestExecutor:
        languages = frozenset(PurePosixPath(path).suffix for path in failing)
        remembered = self._remembered(subject)
        allowed = frozenset([*subject.allow, *self.allow, *remembered.allowed])
        needs = tuple(remembered.inherited) if self._inherits and not subject.unattended else None
        key = (subject.repo, subject.commit, subject.suite, languages, allowed, needs)
        if key not in self._executors:
            plan = self.plan_for(subject)
            workspace = self.workspace(subject, plan.setup if plan else [], needs)
            # CI compiles afresh, and a warning of the compiler's may be what failed there.
            is_in_place = workspace.root == workspace.files.checkout
            if is_in_place and workspace.project.needs is not None and not failing:
                workspace.clone.compiled_in = workspace.root
            self._executors[key] = TestExecutor(
                workspace, self.store.redactor, self.progress.counted, failing=failing
            )
        return self._executors[key].with_env(variables or {})

    def workspace(
        self, subject: Subject, before_tests: Sequence[Step], needs: Sequence[str] | None = None
    ) -> PlanWorkspace:
        """A new scratch clone, in the sandbox that the settings choose."""
        if subject.plan_is_redacted and not self.plan:
            raise CannotRunError("the plan held a secret, which was not stored; give --plan")
        plan, settings = self.plan_for(subject), self.settings
        repository = self.repository(subject)
        is_a_forks = self.is_a_forks(subject)
        project = Project(
            repository,
            repository.resolve(subject.commit),
            subject.folder,
            self.command_of(subject),
            plan.variables if plan else {},
            self._grants(subject, () if is_a_forks else self._remembered(subject).allowed),
            None if is_a_forks else needs,
            is_a_forks,
            subject.language,
        )
        sandbox = choose_sandbox(settings.sandbox.kind, unattended=subject.unattended)
        entry = self.registry.all().get(subject.repo)
        if subject.from_fork or (entry and entry.mirrored):
            refuse_exposure(repository, project.commit, sandbox, settings)
        if plan and plan.image:
            if sandbox not in CONTAINERS:
                raise CannotRunError(
                    'the plan names an image, which needs `kind = "podman"` or `"docker"` '
                    "under [sandbox] in faultlens.toml"
                )
            isolation = settings.sandbox.model_copy(update={"image": plan.image})
            settings = settings.model_copy(update={"sandbox": isolation})
        workspace = PlanWorkspace(project, sandbox, settings, self.store.home, before_tests)
        self.callback(workspace.close)
        return workspace

    def is_a_forks(self, subject: Subject) -> bool:
        if subject.unattended:
            return False
        if subject.from_fork is not None:
            return subject.from_fork
        return is_a_strangers(self.repository(subject), subject.commit, self.store.home.snapshots)

    def _remembered(self, subject: Subject) -> Remembered:
        is_attended = self.checkout and not subject.unattended
        return self.memory.of(subject.repo) if is_attended else Remembered()

    def _grants(self, subject: Subject, remembered: Sequence[str]) -> list[Grant]:
        root = self.repository(subject).root
        try:
            wanted = dict.fromkeys([*self.settings.sandbox.allow, *subject.allow, *self.allow])
            grants = [grant_of(what, root) for what in wanted]
        except FaultlensError as error:
            raise CannotRunError(str(error)) from None
        for what in remembered:
            # Today's shell may lack the variable or the file.
            with suppress(FaultlensError):
                grants.append(grant_of(what, root))
        for grant in grants:
            # A path would be removed from every stack trace below it.
            is_private = grant.kind == "variable" and not grant.value.startswith("/")
            self.store.redactor.learn(grant.text, grant.value if is_private else "")
        return grants

    def command_of(self, subject: Subject) -> str | None:
        command = self._command or subject.command
        if (
            command
            and PLACEHOLDER_PREFIX in command
            and not (command := self.command(subject.repo))
        ):
            raise CannotRunError(
                "the test command held a secret, which was not stored; give --test-command"
            )
        return command
