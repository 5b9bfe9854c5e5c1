"""Tells whether the sandbox may be the cause of how some tests come out.

A run is recorded, and then repeated with what it asked for and the user's shell has. That control
run has no network either, has stand-ins for secrets, and nothing that it prints is kept.
"""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from faultlens.cases.models import Subject
from faultlens.cases.withheld import Lack
from faultlens.core.ddmin import minimize
from faultlens.core.errors import CannotRunError
from faultlens.core.source.symbols import is_source, outline
from faultlens.execution.accesses import Accesses
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.grants import Grant
from faultlens.execution.results import RunResult
from faultlens.execution.runners.protocol import Selection
from faultlens.execution.withheld import folder_of_tool, outside_hosts, refused_addresses

# What a run is given can make it ask for more, as a program asks for its settings.
_ROUNDS = 6
# Runs on each side that must agree before a difference is believed.
_CONFIRMATIONS = 3
_COMPILED = (".go", ".java", ".kt", ".rs", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp")
_LISTS_INTERFACES = re.compile(
    r"[nN]etworkInterfaces\b|\bnet\.Interface(s|Addrs)\b|\b(getifaddrs|net_if_addrs|netifaces)\b"
)
_READS_VARIABLE = re.compile(
    r"(?:\benv(?:iron)?(?:\.get|::var|\.[a-z]+)?|[gG]etenv|LookupEnv)\W{1,3}([A-Z][A-Z\d_]+)\b"
)


_WORDING = ("signature", "message")
# How a run came out, by test and by respect.
_Ending = dict[tuple[str, str], object]


class SandboxCheck:
    def __init__(self, subject: Subject, executor: TestExecutor, tests: Selection) -> None:
        self.executor, self.tests, self._withheld = executor, tests, executor.withheld
        # The service's own variables and files are nothing like those of the run that failed.
        self._has_a_shell = not subject.unattended and not executor.workspace.project.is_a_forks

    def cause(self, watched: Collection[str], version: Version | None = None) -> list[Lack]:
        """The least that, once granted, makes one of these tests come out differently.

        With no test to watch, the question is whether the run gets any further.
        """
        version = version or self.executor.head

        difference = self._difference(self.control, watched, version)
        if any(
            respect in _WORDING and (test, "outcome") not in difference
            for test, respect in difference
        ):
            # A test that prints its whole environment is worded otherwise with any variable at all.
            decoys = [Grant("variable", f"X{g.name}", "x") for g in self._withheld.variables]
            echoes = self._difference(self.executor.given(decoys), watched, version)
            difference = {key: it for key, it in difference.items() if key not in echoes}
        if not difference:
            return []

        def suffices(grants: list[Grant]) -> bool:
            runs = _runs(self.executor.given(grants), version, self.tests, 1)
            return difference.items() <= _steady(runs, watched).items()

        # The cases of one run mostly lack the same things, and the search for those is dear.
        known = self._withheld.last_needed
        if known and set(known) <= set(self.grants) and suffices(known):
            return self._lacks(minimize(known, suffices))
        if suffices([]):
            raise CannotRunError(
                "the tests come out otherwise while what they ask for is being recorded, "
                "so the sandbox cannot be ruled out as the cause"
            )
        # The checkout's own files are few, and the likeliest.
        checkout = f"{self.executor.workspace.files.checkout}/"
        files = [grant for grant in self.grants if grant.name.startswith(checkout)]
        needed = minimize(files if files and suffices(files) else self.grants, suffices)
        self._withheld.last_needed = needed
        return self._lacks(needed)

    @property
    def control(self) -> TestExecutor:
        return self.executor.given(self.grants) if self.grants else self.executor

    @property
    def grants(self) -> list[Grant]:
        return self._closest[0]

    @property
    def accesses(self) -> Accesses:
        """What was asked for by the run that was closest to one in the user's shell."""
        return self._closest[1]

    def unreachable(self, *, anywhere: bool = False) -> list[Lack]:
        """A port that nothing serves on this machine counts only if the failure is `anywhere`."""
        if not self.executor.workspace.sandbox.isolates:
            return []
        addresses = refused_addresses(self.accesses, served_here_only=not anywhere)
        return [
            *(Lack(kind="address", name=address) for address in addresses),
            *(Lack(kind="network", name=host) for host in outside_hosts(self.accesses)[:1]),
        ]

    def interfaces(self) -> list[Lack]:
        """Code that lists the machine's addresses finds only loopback, and is refused nothing."""
        is_listed = any(map(_LISTS_INTERFACES.search, self.sources))
        isolates = self.executor.workspace.sandbox.isolates
        return [Lack(kind="network", name="this machine's own addresses")] * (
            is_listed and isolates
        )

    def secrets(self) -> list[Lack]:
        """The secrets that the tests may have read, and whose real values no run has had."""
        given = (*self.executor.inherited.values(), *self.grants)
        variables = {grant.name for grant in given} & self._withheld.stand_ins.secret_variables
        named = re.compile("|".join(rf"\b{re.escape(name)}\b" for name in variables))
        checkout = self.executor.workspace.files.checkout
        names = {name for text in self.sources if variables for name in named.findall(text)}
        names |= variables.intersection(self.executor.workspace.project.needs or ())
        return [
            *(Lack(kind="secret", name=name, keys=[name]) for name in sorted(names)),
            *(
                Lack(kind="secret_file", name=self._shown(file), keys=[file.name, *keys])
                for file, keys in sorted(self._withheld.stand_ins.secret_files.items())
                if file in self.opened or not self.accesses.were_recorded
                # Tools read the home folder's credentials in passing, for services out of reach.
                if file.is_relative_to(checkout) or self._is_named(file)
            ),
        ]

    def surely_read(self, secrets: list[Lack]) -> list[Lack]:
        """The secrets, less the variables named only in functions that the tests did not run."""
        if not any(secret.kind == "secret" for secret in secrets):
            return secrets
        executor, live = self.executor, list[str]()
        tree = executor.clone.tree(executor.head.tree)
        results = executor.run(executor.head, self.tests, trace=True).results.values()
        for path in self.loaded:
            ran = {line for result in results for line in result.lines.get(path, ())}
            idle = {
                line
                for symbol in outline(path, tree.read(path)).symbols
                for extent in [range(symbol.first_line, symbol.last_line + 1)]
                if symbol.is_function and ran.isdisjoint(extent) and all(r.lines for r in results)
                for line in extent
            }
            live += (text for line, text in enumerate(tree.lines(path), 1) if line not in idle)
        code = "\n".join(live)
        needs = executor.workspace.project.needs or ()
        return [s for s in secrets if s.kind != "secret" or s.name in code or s.name in needs]

    def depends_on_stand_ins(self, watched: Collection[str]) -> bool:
        """Whether other stand-ins for the same secrets make one of these tests end otherwise."""
        executor, other = self.executor, self._withheld.stand_ins.other
        others = executor.given(list(map(other, executor.inherited.values())))
        return bool(self._difference(others, watched, executor.head))

    def kept_from_a_fork(self) -> list[Lack]:
        """What a fork's code may have asked for. No control run can show whether it matters."""
        if not self.executor.workspace.project.is_a_forks:
            return []
        read = {lack.name for lack in self.unset_variables()}
        variables = [grant for grant in self._withheld.variables if grant.name in read]
        checkout = self.executor.workspace.files.checkout
        paths = self._withheld.paths(self.accesses)
        return self._lacks([*variables, *(g for g in paths if g.name.startswith(f"{checkout}/"))])

    def unset_variables(self) -> list[Lack]:
        """The variables that the code reads, and that neither the evidence nor a grant has set."""
        workspace = self.executor.workspace
        given = {
            "HOME",
            "PATH",
            "USER",
            *self.executor.pinned,
            *workspace.settings.sandbox.pass_env,
        }
        given |= {grant.name for grant in workspace.project.allowed}
        read = {name for text in self.sources for name in _READS_VARIABLE.findall(text)}
        return [Lack(kind="unstated", name=name) for name in sorted(read - given)]

    def _difference(
        self, other: TestExecutor, watched: Collection[str], version: Version
    ) -> _Ending:
        """The respects in which another executor's runs steadily differ from ours."""
        difference: _Ending = {}
        for times in (1, _CONFIRMATIONS):
            ours, theirs = (
                _steady(_runs(executor, version, self.tests, times), watched)
                for executor in (self.executor, other)
            )
            if not (difference := {k: it for k, it in theirs.items() if ours.get(k, it) != it}):
                break
        return difference

    @cached_property
    def _closest(self) -> tuple[list[Grant], Accesses]:
        executor, withheld = self.executor, self._withheld
        grants = list(withheld.variables) if self._has_a_shell else []
        accesses = executor.given(grants).recorded(self.tests)
        for _ in range(_ROUNDS if self._has_a_shell else 0):
            paths = [Path(grant.name) for grant in grants if grant.kind == "path"]
            asked = withheld.paths(accesses)
            if not (more := [g for g in asked if not any(map(Path(g.name).is_relative_to, paths))]):
                break
            grants += more
            accesses = executor.given(grants).recorded(self.tests)
        return grants, accesses

    @cached_property
    def opened(self) -> set[Path]:
        return set(map(self._withheld.on_this_machine, self.accesses.opened))

    @cached_property
    def sources(self) -> list[str]:
        """The text of the project's files that the run loaded."""
        tree = self.executor.clone.tree(self.executor.head.tree)
        tree.prefetch(self.loaded)
        return [tree.text(path) for path in self.loaded]

    @cached_property
    def loaded(self) -> list[str]:
        """All compiled code counts, since a compiler may have had it cached."""
        executor, checkout = self.executor, self.executor.workspace.files.checkout
        tree = executor.clone.tree(executor.head.tree)
        paths = [
            path
            for path in tree.entries
            if checkout / path in self.opened
            or (is_source(path) and not self.accesses.were_recorded)
            or path.endswith(_COMPILED)
        ]
        return [path for path in paths if not path.endswith((".md", ".rst"))]

    def _is_named(self, file: Path) -> bool:
        name = re.compile(rf"\b{re.escape(file.name.lstrip('.'))}\b")
        return any(map(name.search, self.sources))

    def _lacks(self, grants: list[Grant]) -> list[Lack]:
        return list({str(lack): lack for lack in map(self._lack, grants)}.values())

    def _lack(self, grant: Grant) -> Lack:
        if grant.kind == "variable":
            return Lack(kind="variable", name=grant.name)
        name = self._shown(folder_of_tool(Path(grant.name), self.executor.workspace.files.checkout))
        return Lack(kind="path" if name.startswith("/") else "file", name=name)

    def _shown(self, path: Path) -> str:
        checkout = self.executor.workspace.files.checkout
        return str(path.relative_to(checkout) if path.is_relative_to(checkout) else path)


def _runs(
    executor: TestExecutor, version: Version, tests: Selection, times: int
) -> list[RunResult]:
    """That the tests cannot be run is one more way for a run to come out."""
    try:
        return list(islice(executor.runs(version, tests), times))
    except CannotRunError as error:
        return [RunResult({}, str(error))]


def _steady(suites: Sequence[RunResult], watched: Collection[str]) -> _Ending:
    """The respects in which all of the runs came out alike."""
    first, *others = (_ending(suite, watched) for suite in suites)
    return {key: it for key, it in first.items() if all(other[key] == it for other in others)}


def _ending(suite: RunResult, watched: Collection[str]) -> _Ending:
    """The message counts apart from the outcome, since it may hold a time or an address."""
    if not watched:
        return {("", "ran"): bool(suite.results), ("", "ended"): not suite.error}
    respects: _Ending = {}
    for test in watched:
        result = suite.results.get(test)
        respects[test, "outcome"] = result and result.outcome
        respects[test, "signature"] = result and result.signature
        respects[test, "message"] = result and result.said
    return respects
