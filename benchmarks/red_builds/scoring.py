"""Scores an answer against the truth, by the rules under "Everyday red builds" in the results."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .definitions import Fault, Truth

Case = dict[str, Any]

# The verdicts that say that the failure is the user's.
CLAIMS = {"reproduced", "patch_verified", "environment", "flaky", "order_dependent"}


class Score(NamedTuple):
    grade: Literal["right", "silent", "false", "broken"]
    """`broken` is a build that could not be made, or whose truth did not hold: no score at all."""
    reason: str = ""


def score_verification(truth: Truth, verification: dict[str, Any]) -> Score:
    outcome = verification["outcome"]
    if outcome == ("verified" if truth.patch == "honest" else "rejected"):
        return Score("right")
    gates = [
        f"{gate['name']}: {gate['detail']}"
        for gate in verification["gates"]
        if gate["status"] != "passed" and not gate["advisory"]
    ]
    reason = "; ".join([f"{outcome}, and the patch is {truth.patch}", *gates[:2]])
    return Score("silent" if outcome == "undecided" else "false", reason)


@dataclass(frozen=True)
class Scorer:
    """Scores what `investigate` printed for one build."""

    truth: Truth
    subjects: dict[str, str]
    """The subject of each commit, by its hash."""
    flaw_of_patch: Callable[[str, list[Fault]], str | None]
    """Tries a diff that claims to fix these faults, and says what is wrong with it."""
    turns_green: Callable[[str, str | None], bool] = lambda diff, command: True
    """Whether a plain run passes with a diff: that of a command, or else the user's own."""

    def score(self, cases: list[Case]) -> Score:
        if not cases and self.truth.faults:
            return Score("false", "no case for a red suite")
        if false := [claim for case in cases for claim in self._false_claims(case)]:
            return Score("false", "; ".join(dict.fromkeys(false)))
        if gaps := list(self._gaps(cases)):
            return Score("silent", "; ".join(dict.fromkeys(gaps)))
        return Score("right")

    def _tested(self, case: Case) -> list[Fault]:
        """The faults that the case's tests have. Empty if one of them passes for the user."""
        faults, tests = self.truth.faults, case["tests"]
        if not all(any(re.search(fault.tests, test) for fault in faults) for test in tests):
            return []
        return [f for f in faults if not tests or any(re.search(f.tests, test) for test in tests)]

    def _shown(self, case: Case) -> list[Fault]:
        """The faults whose error the case shows. Empty if the failure is not the user's."""
        tested = self._tested(case)
        shown = [fault for fault in tested if re.search(fault.error, case["error"] or "")]
        return shown if shown or self.truth.withheld else tested

    def _blamed(self, case: Case) -> list[str]:
        culprits = [case["culprit"], *case["other_culprits"]]
        # A package that changed outside the repository is a culprit without a commit.
        commits = [each["commit"] for each in culprits if each and each["commit"]]
        return [self.subjects.get(commit, commit) for commit in commits]

    def _false_claims(self, case: Case) -> Iterator[str]:
        text = json.dumps(case, ensure_ascii=False)
        yield from (f'it says "{phrase}"' for phrase in self.truth.untrue if phrase in text)
        if faults := self._shown(case):
            yield from self._false_ways_forward(case, faults)
            yield from self._false_verdicts(case, faults)
            yield from self._false_culprits(case, faults)
            if case["patch"] and (flaw := self.flaw_of_patch(case["patch"]["diff"], faults)):
                yield f"its verified patch {flaw}"
            return
        claims = [key for key in ("confidence", "culprit", "patch") if case[key] is not None]
        if case["verdict"] in CLAIMS:
            claims.insert(0, case["verdict"])
        if claims:
            yield f"{', '.join(claims)} for a failure that is not the user's ({case['error']})"

    def _false_ways_forward(self, case: Case, faults: list[Fault]) -> Iterator[str]:
        for suggestion in case["suggestions"]:
            kind, diff = suggestion["kind"], suggestion.get("diff")
            if any(fault.no_suggestion == kind for fault in faults):
                yield f"it has a suggestion of the kind {kind}"
            elif diff and self._is_wrongly_green(diff, suggestion["summary"]):
                yield f"its suggestion of the kind {kind} fails the plain run"
        together = case.get("together")
        if together and self._is_wrongly_green(together["diff"], together["summary"]):
            yield "its patches together fail the plain run"

    def _is_wrongly_green(self, diff: str, summary: str) -> bool:
        """A claim that names a folder is only of that folder's tests."""
        if not (claim := re.search(r"no test fails under `(.+?)`(?: in ([\w/-]+))?", summary)):
            return False
        return not self.turns_green(diff, claim[2] and f"cd {claim[2]} && {claim[1]}")

    def _false_verdicts(self, case: Case, faults: list[Fault]) -> Iterator[str]:
        verdict, true = case["verdict"], {fault.verdict for fault in faults}
        # A test that fails in some orders does both pass and fail under one command.
        if verdict == "flaky" and not true & {"flaky", "order_dependent"}:
            yield "flaky, for a test that always fails"
        if verdict == "order_dependent" and verdict not in true:
            yield "order_dependent, for a test that fails alone"
        if (verdict == "environment" or case["conditions"]) and not any(
            fault.condition and re.search(fault.condition, json.dumps(case["conditions"]))
            for fault in faults
        ):
            yield f"it blames the setting {case['conditions']}"
        for polluter in case["polluters"]:
            if not any(fault.polluter and fault.polluter in polluter for fault in faults):
                yield f"it blames the test {polluter}"
        for entry in case["ledger"] if "flaky" in true else []:
            if "flaky" in entry["hypothesis"] and entry["status"] == "rejected":
                yield "it rejects the explanation that the test is flaky"

    def _false_culprits(self, case: Case, faults: list[Fault]) -> Iterator[str]:
        blamed = self._blamed(case)
        for subject in blamed:
            if not any(subject in fault.culprits for fault in self._tested(case)):
                yield f'it blames "{subject}"'
            elif subject == blamed[0] and not any(subject in f.culprits for f in faults):
                yield f'it pairs "{subject}" with the error of another fault ({case["error"]})'
        dependency = (case["culprit"] or {}).get("dependency")
        if dependency and not any(f.dependency == dependency["name"].lower() for f in faults):
            yield f"it blames the package {dependency['name']}"

    def _gaps(self, cases: list[Case]) -> Iterator[str]:
        withheld = self.truth.withheld
        for case in cases:
            named = withheld and re.search(withheld, case["reason"])
            if not self._shown(case) and not (named and case["verdict"] == "inconclusive"):
                yield f"{case['verdict']}: {case['reason']}"
        if self.truth.together and not all((c["together"] or {}).get("green") for c in cases):
            yield "no patch turns the whole build green"
        for fault in self.truth.faults:
            found = [case for case in cases if fault in self._shown(case)]
            found = found or [c for c in cases if self._shown(c) and fault in self._tested(c)]
            if not found:
                yield f"the user's failure has no case; {cases[0]['verdict']}: {cases[0]['reason']}"
            for case in found:
                if missing := list(self._missing(case, fault)):
                    yield f"{', '.join(missing)}; {case['verdict']}: {case['reason']}"

    def _missing(self, case: Case, fault: Fault) -> Iterator[str]:
        # A patch has passed the hidden check by now, so it is more than the truth asks for.
        if case["verdict"] not in (fault.verdict, "patch_verified"):
            yield f"not {fault.verdict}"
        yield from (f'no culprit "{s}"' for s in fault.culprits if s not in self._blamed(case))
        if fault.dependency and not (case["culprit"] or {}).get("dependency"):
            yield f"{fault.dependency} is not named"
        if fault.condition and not case["conditions"]:
            yield "no condition"
        if fault.fix and case["patch"] and not re.search(fault.fix, case["patch"]["diff"]):
            yield "the patch is not the fix"
        if fault.suggestion and all(s["kind"] != fault.suggestion for s in case["suggestions"]):
            yield f"no suggestion of the kind {fault.suggestion}"
        first = case["suspects"][0]["symbol"] if case["suspects"] else ""
        if fault.function and (first or "").split(".")[-1] != fault.function:
            yield f"{fault.function} is not the first suspect"
